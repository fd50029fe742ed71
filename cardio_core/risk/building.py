"""From a run's candidate to a model that stands alone."""

from datetime import UTC, datetime
from functools import cache, partial
from importlib.metadata import PackageNotFoundError, version

import numpy as np

from cardio_core.cohort.cohort import Cohort
from cardio_core.cohort.dataset import Dataset
from cardio_core.cohort.inputs import Inputs
from cardio_core.cohort.measurements import identify
from cardio_core.cohort.steps import KeepEligible
from cardio_core.cohort.variable import Variable
from cardio_core.events import Fit, ignore
from cardio_core.fit_cache import FitCache, specifications
from cardio_core.models import MODELS
from cardio_core.parallel import spread
from cardio_core.predictors import DecisionFunction, Predictor
from cardio_core.preprocessing.encoding import Encoding
from cardio_core.processes import usable_cores
from cardio_core.recipe import Candidate, Recipe
from cardio_core.records import Array
from cardio_core.risk.card import Origin, Profile, profile_of
from cardio_core.risk.model import RiskModel
from cardio_core.risk.overlap import Sketch
from cardio_core.splits import stratified_split
from cardio_core.statistics.metrics import Evidence
from cardio_core.statistics.usefulness import bands_by_class

_MOST_ROWS_REFITTED = 10_000
_FOR_GAINS = Candidate(name="", label="", model="xgboost")
_LIBRARIES = (
    "cardio-workbench",
    "numpy",
    "scipy",
    "pandas",
    "scikit-learn",
    "imbalanced-learn",
    "xgboost",
    "xgboost-cpu",
    "jax",
)


def build_model(
    predictor: Predictor,
    fit: Fit,
    cell: Candidate,
    recipe: Recipe,
    data: Dataset,
    evidence: Evidence,
    workers: int | None = None,
    intervals: bool = True,
) -> RiskModel:
    """A validated candidate's final `predictor`, with its card."""
    data, cohort = data.narrowed(tuple(map(data.inputs.names.index, fit.variables))), evidence.cohort
    share, kind = min(0.5, _MOST_ROWS_REFITTED / len(data.y)), data.target.kind
    settled = recipe.but(tune=False, sample_first=False, settings=recipe.settings | {cell.model: fit.settings})
    refit = partial(_refit, data, settled, predictor.encoding)
    count = 12 if MODELS[cell.model].cost < 1 and kind.has_event else 6
    seeds = range(recipe.seed, recipe.seed + count) if intervals else ()
    halves = [stratified_split(data.strata, data.patients, share, seed, same_rates=False)[1] for seed in seeds]
    work = [partial(refit, _FOR_GAINS, slice(None)), *(partial(refit, cell, rows) for rows in halves)]
    boosted, *refits = spread(work, ignore, workers or usable_cores(), cells=data.X.size)
    profiles = {one.name: profile_of(one, cohort.recorded(one.name)) for one in data.inputs.variables.values()}
    return RiskModel(
        predictor=predictor,
        label=cell.label,
        origin=_origin(cohort, evidence.design),
        recipe=recipe,
        target=data.target,
        inputs=_with_possible_ranges(data.inputs, profiles),
        profiles=profiles,
        importance=_ranked(dict(zip(data.inputs.names, _importance(predictor), strict=True))),
        gains=_ranked(boosted[1].gains if boosted else {}),
        performance=evidence.assessment.performance[cell.name],
        bands=bands_by_class(evidence.predictions, cell.name),
        refits=[function for function, _ in filter(None, refits)],
        refit_scale=np.sqrt(share / (1 - share)),
        sketch=Sketch.of(data.X, data.y["status"] if kind.horizon else data.y),
    )


def _refit(
    data: Dataset, recipe: Recipe, encoding: Encoding, candidate: Candidate, rows: Array | slice, _: object
) -> tuple[DecisionFunction, Fit] | None:
    part = data.take(rows)
    fits = FitCache(part.X, part.y, part.patients, data.inputs.predictors, data.target.kind, recipe, False, encoding)
    try:
        return fits.fit(fits.everything, specifications(candidate, recipe)[0])
    except ValueError:  # half of a small cohort may be too few
        return None


def _ranked(sizes: dict[str, float]) -> dict[str, float]:
    return {name: round(float(sizes[name]), 6) for name in sorted(sizes, key=lambda name: -sizes[name])}


def _importance(predictor: Predictor) -> Array:
    """How far risks move when one variable is swapped between made-up patients."""
    size = len(predictor.encoding.terms)
    X = predictor.copula.made_up(max(min(200, 20_000 // size), 20))
    risks, sizes = predictor.risks(X), np.zeros(size)
    for at in range(size):
        swapped = X.copy()
        swapped[:, at] = np.roll(X[:, at], 1)
        sizes[at] = np.abs(predictor.risks(swapped) - risks).sum(axis=1).mean() / 2
    return sizes


def _with_possible_ranges(inputs: Inputs, profiles: dict[str, Profile]) -> Inputs:
    """Impossible values are refused even if the training file held none."""
    variables, asked = dict(inputs.variables), {field.name for field in inputs.fields()}
    for name, variable in inputs.variables.items():
        if (found := identify(variable, profiles[name].median)) and variable.low is None and variable.high is None:
            # The profile's rounding may pass below what is possible, but no recorded value is refused.
            low, high = found.possible
            low = low if low <= profiles[name].low or profiles[name].low <= 0 < low else profiles[name].low
            variables[name] = variable.but(
                low=low, high=max(high, profiles[name].high), unit=variable.unit or found.unit
            )
        elif name in asked and _never_negative(variable, profiles[name]):
            variables[name] = variable.but(low=0)
    return inputs.but(variables=variables)


def _never_negative(variable: Variable, profile: Profile) -> bool:
    amount = bool(variable.unit) or (profile.median > 0 and profile.low == 0)
    return amount and not variable.categorical and variable.low is None and profile.low >= 0


@cache
def library_versions() -> dict[str, str]:
    versions = {}
    for name in _LIBRARIES:
        try:
            versions[name.removesuffix("-cpu")] = version(name)
        except PackageNotFoundError:
            continue
    return versions


def _origin(cohort: Cohort, design: str) -> Origin:
    return Origin(
        cohort=cohort.source.name,
        simulated=cohort.source.simulated,
        eligibility=[
            cohort.for_export(step.describe())
            for step in cohort.steps
            if step.active and isinstance(step, KeepEligible)
        ],
        columns=list(cohort.state.variables),
        design=design,
        created=datetime.now(UTC),
        versions=library_versions(),
    )
