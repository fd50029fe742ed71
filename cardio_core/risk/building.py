"""From a run's candidate to a model that stands alone."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from importlib.metadata import PackageNotFoundError, version

import numpy as np
from threadpoolctl import threadpool_limits

from cardio_core.cohort.cohort import Cohort
from cardio_core.cohort.dataset import Dataset
from cardio_core.cohort.inputs import Inputs
from cardio_core.cohort.measurements import identify
from cardio_core.cohort.steps import KeepEligible
from cardio_core.cohort.variable import Variable
from cardio_core.errors import InputError, not_found
from cardio_core.evaluation.bench import Bench, Fitted, Order, orders_for
from cardio_core.evaluation.plan import checked_dataset
from cardio_core.evaluation.predictions import Predictions
from cardio_core.evaluation.run import Run
from cardio_core.evaluation.spreading import spread, usable_cores
from cardio_core.evaluation.training import Training
from cardio_core.evaluation.usefulness import Group, bands
from cardio_core.events import ignore
from cardio_core.models import MODELS
from cardio_core.models.calibration import Calibration
from cardio_core.preprocessing.pipeline import Pipeline
from cardio_core.recipe import Candidate
from cardio_core.records import Array
from cardio_core.risk.model import Origin, Profile, RiskModel
from cardio_core.risk.overlap import Sketch
from cardio_core.splits import stratified_split

_MOST_ROWS_REFITTED = 10_000
_LIBRARIES = (
    "cardio-workbench",
    "numpy",
    "pandas",
    "scikit-learn",
    "imbalanced-learn",
    "xgboost",
    "xgboost-cpu",
    "shap",
    "jax",
)


def _recipe_applied(run: Run, name: str) -> tuple[Bench, Order, Calibration]:
    """Fitting is repeatable, so a run keeps a candidate's variables, settings and calibration, and no more."""
    summary, recipe = run.summary, run.summary.recipe
    data, cell = checked_dataset(run.cohort, recipe), summary.cells[name]
    with threadpool_limits(1):
        if fit := summary.final.fits.get(name):
            tried = orders_for(cell, recipe, tuple(map(data.inputs.names.index, fit.variables)))
            order = next((one for one in tried if dict(one.settings) == fit.settings), tried[0])
            return Bench(data, recipe), order, fit.calibration
        training = Training(data, recipe, [cell], earlier=summary.final)
    if name in training.failures:
        raise InputError(f"{cell.label} could not be fitted to all patients. {training.failures[name]}")
    return training.bench, training.trained[name].order, training.trained[name].calibration


def build_model(run: Run, name: str, workers: int | None = None) -> RiskModel:
    summary, recipe, cohort = run.summary, run.summary.recipe, run.cohort
    if name not in run.predictions.risks:
        raise not_found("fitted model", name, list(run.predictions.risks))
    bench, order, calibration = _recipe_applied(run, name)
    data, cell, variables = bench.data, summary.cells[name], order.variables
    share = min(0.5, _MOST_ROWS_REFITTED / len(data.y))
    design, own = bench.design.subset(variables), data.narrowed(variables)
    boosted = orders_for(Candidate(name="", label="", model="xgboost"), recipe.but(tune=False), variables)[0]

    def refit(number: int) -> Fitted:
        part = own.take(stratified_split(own.y, own.patients, share, recipe.seed + number, same_rates=False)[1])
        return Bench(part, recipe.but(sample_first=False), design).fitted(order.on(tuple(range(len(variables)))))

    count = 12 if MODELS[cell.model].cost < 1 and data.target.binary else 6
    # A model that is XGBoost, or holds it, has its gains once it is fitted.
    shared = boosted in (order, *order.members)
    fits = [partial(bench.fitted, one) for one in ([order] if shared else [order, boosted])]
    whole, *others = _side_by_side([*fits, *(partial(refit, number) for number in range(count))], workers)
    gains, refits = bench.fitted(boosted) if shared and whole else others[0], others[-count:]
    if whole is None:
        raise InputError(f"{cell.label} could not be fitted again.")
    pipeline = Pipeline(
        filler=bench.filler.subset(variables), design=design, scorer=whole.scorer, calibration=calibration
    )
    profiles = {one.name: profile_of(one, cohort.recorded(one.name)) for one in own.inputs.variables.values()}
    return RiskModel(
        label=cell.label,
        origin=_origin(cohort, recipe.validation.describe()),
        recipe=recipe,
        target=data.target,
        inputs=_with_possible_ranges(own.inputs, profiles),
        pipeline=pipeline,
        profiles=profiles,
        importance=_ranked(own, _importance(pipeline)),
        gains={} if gains is None or gains.gains is None else _ranked(own, gains.gains),
        performance=summary.assessment.performance[name],
        bands=bands_by_class(run.predictions, name),
        refits=[one.scorer for one in refits if one],
        refit_scale=np.sqrt(share / (1 - share)),
        sketch=Sketch.of(own.X, own.y),
    )


def _side_by_side(fits: list[Callable[[], Fitted]], workers: int | None) -> list[Fitted | None]:
    def attempt(at: int, _: object) -> tuple[int, Fitted | None]:
        try:
            return at, fits[at]()
        except ValueError:  # half of a small cohort may be too few
            return at, None

    done = dict(spread([partial(attempt, at) for at in range(len(fits))], ignore, workers or usable_cores()))
    return [done[at] for at in range(len(fits))]


def bands_by_class(predictions: Predictions, name: str) -> dict[int, tuple[Group, ...]]:
    classes = range(predictions.target.binary, len(predictions.target.classes))
    return {one: tuple(bands(predictions.sample(name, one), predictions.repeats)) for one in classes}


def _ranked(data: Dataset, sizes: Array) -> dict[str, float]:
    return {data.inputs.names[at]: round(float(sizes[at]), 6) for at in np.argsort(-sizes, kind="stable")}


def _importance(pipeline: Pipeline) -> Array:
    """How far risks move when one variable is swapped between made-up patients."""
    size = len(pipeline.design.terms)
    X = pipeline.filler.made_up(max(min(200, 20_000 // size), 20))
    risks, sizes = pipeline.risks(X), np.zeros(size)
    for at in range(size):
        swapped = X.copy()
        swapped[:, at] = np.roll(X[:, at], 1)
        sizes[at] = np.abs(pipeline.risks(swapped) - risks).sum(axis=1).mean() / 2
    return sizes


def profile_of(variable: Variable, values: Array) -> Profile:
    recorded, blank = values[~np.isnan(values)], round(float(np.isnan(values).mean()), 4)
    if not len(recorded):
        return Profile(blank=blank, shares=(0.0,) * len(variable.levels))
    if variable.categorical:
        shares = np.bincount(recorded.astype(int), minlength=len(variable.levels)) / len(recorded)
        return Profile(blank=blank, shares=shares.round(4).tolist())
    step = 10 ** np.floor(np.log10(np.ptp(recorded) or 1) - 0.7)
    limits = np.floor(recorded.min() / step) * step, np.ceil(recorded.max() / step) * step
    mean, spread, median = (float(f"{x:.4g}") for x in (recorded.mean(), recorded.std(), np.median(recorded)))
    return Profile(
        zeros=float(f"{np.mean(recorded == 0):.2g}"),
        smallest=float(f"{np.quantile(recorded[recorded != 0], 0.02):.1g}") if recorded.any() else 0.0,
        blank=blank,
        mean=mean,
        spread=spread,
        median=median,
        low=f"{limits[0]:.12g}",
        high=f"{limits[1]:.12g}",
    )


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


def library_versions() -> dict[str, str]:
    versions = {}
    for name in _LIBRARIES:
        try:
            versions[name] = version(name)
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
