"""From a run's candidate to a model that stands alone."""

from datetime import UTC, datetime
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import numpy as np

from cardio_core.cohort.cohort import Cohort
from cardio_core.cohort.dataset import Dataset
from cardio_core.cohort.inputs import Inputs
from cardio_core.cohort.measurements import identify
from cardio_core.cohort.steps import KeepEligible
from cardio_core.cohort.variable import Variable
from cardio_core.events import Fit, ignore
from cardio_core.fit_cache import FitCache, specifications
from cardio_core.models.posterior import posterior_draws
from cardio_core.parallel import Work, spread
from cardio_core.predictors import Ensemble, Predictor
from cardio_core.processes import usable_cores
from cardio_core.recipe import Candidate, Recipe
from cardio_core.records import Array
from cardio_core.risk.card import Origin, Profile, profile_of
from cardio_core.risk.model import RiskModel
from cardio_core.risk.overlap import Sketch
from cardio_core.risk.uncertainty import Draw, Uncertainty
from cardio_core.statistics.metrics import Evidence
from cardio_core.statistics.usefulness import bands_by_class
from cardio_core.threads import one_thread_each

_DRAWS = 40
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
) -> RiskModel:
    """A validated candidate's final `predictor`, with its card."""
    data, cohort = data.narrowed(tuple(map(data.inputs.names.index, fit.variables))), evidence.cohort
    kind = data.target.kind
    with one_thread_each():
        fits = FitCache(data.X, data.y, data.patients, data.inputs.predictors, kind, recipe, False, predictor.encoding)
        fits.sample(fits.everything, "none")  # both tasks need it
    tasks: list[Work[Any]] = [lambda _: _gains(fits), lambda _: _uncertainty(fits)]
    gains, uncertainty = spread(tasks, ignore, workers or usable_cores())
    recorded = {name: cohort.recorded(name) for name in data.inputs.variables}
    profiles = {name: profile_of(one, recorded[name]) for name, one in data.inputs.variables.items()}
    return RiskModel(
        predictor=predictor,
        label=cell.label,
        origin=_origin(cohort, evidence.design),
        recipe=recipe,
        target=data.target,
        inputs=_with_possible_ranges(data.inputs, profiles, recorded),
        profiles=profiles,
        importance=_ranked(dict(zip(data.inputs.names, _importance(predictor), strict=True))),
        gains=_ranked(gains),
        performance=evidence.assessment.performance[cell.name],
        bands=bands_by_class(evidence.predictions, cell.name),
        uncertainty=uncertainty,
        sketch=Sketch.of(data.X, data.y["status"] if kind.horizon else data.y),
    )


def _gains(fits: FitCache) -> dict[str, float]:
    try:
        return fits.fit(fits.everything, specifications(_FOR_GAINS, fits.recipe.but(tune=False))[0])[1].gains
    except ValueError:  # XGBoost cannot be loaded, which the model itself may not need
        return {}


def _uncertainty(fits: FitCache) -> Uncertainty:
    """The posterior of the event's risk or, with several classes, of each class's against the rest."""
    rows, rng = fits.recipe.preprocessing.usable_rows(fits.X), np.random.default_rng(fits.recipe.seed)
    X, (kind, y) = fits.sample(fits.everything, "none").X, fits.kind.for_one_score(fits.y[rows])
    schema = fits.encoding.features(fits.variables)
    blank = fits.filled_cells(rows, fits.encoding.owners, schema)
    outcomes = [kind.by_horizon(y)] if kind.has_event else [(y == one).astype(int) for one in range(kind.count)]
    patients, weights = fits.groups[rows], kind.case_weights(y)
    by_class = [posterior_draws(X, own, schema, blank, patients, weights, _DRAWS, rng) for own in outcomes]
    mode, *functions = (
        members[0] if kind.has_event else Ensemble(rule="one-vs-all", members=members)
        for members in zip(*([mode, *draws] for mode, draws in by_class), strict=True)
    )
    levels = kind.level_draws(mode.scores(X), y, rng)
    return Uncertainty(draws=[Draw(function=one, calibration=next(levels)) for one in functions])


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


def _with_possible_ranges(inputs: Inputs, profiles: dict[str, Profile], recorded: dict[str, Array]) -> Inputs:
    """Impossible values are refused even if the training file held none. No value that it did hold is refused."""
    variables, asked = dict(inputs.variables), {field.name for field in inputs.fields()}
    for name, variable in inputs.variables.items():
        profile, negative = profiles[name], (recorded[name] < 0).any()
        if (found := identify(variable, profile.median)) and variable.low is None and variable.high is None:
            least, high = found.possible
            low = None if negative else profile.low if (recorded[name] < least).any() else least
            variables[name] = variable.but(low=low, high=max(high, profile.high), unit=variable.unit or found.unit)
        elif name in asked and not negative and _is_an_amount(variable, profile):
            variables[name] = variable.but(low=0)
    return inputs.but(variables=variables)


def _is_an_amount(variable: Variable, profile: Profile) -> bool:
    """It has a unit, or its values run down almost to 0."""
    amount = bool(variable.unit) or (profile.median > 0 and profile.low < 0.1 * profile.high)
    return amount and not variable.categorical and variable.low is None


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
