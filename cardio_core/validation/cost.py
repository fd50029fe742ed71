"""What a recipe will cost before it starts."""

import timeit
from dataclasses import dataclass
from functools import cache

import numpy as np

from cardio_core.catalogue import Method, Setting
from cardio_core.cohort.dataset import Dataset
from cardio_core.models import MODELS
from cardio_core.recipe import Recipe
from cardio_core.sampling import SAMPLERS
from cardio_core.selection import MOST_ROWS_SEARCHED, SELECTORS

_MEMORY_BUDGET = 2.6e9
_SLOW_SECONDS = 300
# Within a run, fits share much of what each costs alone.
_PACE = 0.45
# What `_slowness` times, on a machine that takes the catalogued costs.
_SORT_SECONDS = 1.35e-3
# Each model's calibration, metrics and intervals, however small the cohort.
_JUDGING_SECONDS = 0.05
_ADD_NO_ROWS = {"none", "class-weights", "under"}
_PAIRWISE = {"svm": "xgboost", "nu-svm": "xgboost", "czcl": "disagreement", "inverse-czcl": "inverse-disagreement"}


@dataclass(frozen=True)
class Caution:
    """Why a run would be very slow, and a recipe that is not."""

    message: str
    remedy: str
    alternative: Recipe


@dataclass(frozen=True)
class Cost:
    seconds: float
    memory: float
    cautions: tuple[Caution, ...]

    @property
    def duration(self) -> str:
        return duration(self.seconds)


def duration(seconds: float) -> str:
    for unit, size in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 1.5 * size:
            return f"about {seconds / size:,.0f} {unit}"
    return f"about {max(5 * round(seconds / 5), 5)} seconds"


def _fold_memory(data: Dataset, recipe: Recipe) -> float:
    sampled = any(name not in _ADD_NO_ROWS for name in recipe.samplers)
    return data.X.nbytes * 7 * (len(data.target.classes) if sampled else 1) + 5e7


def workers_that_fit(data: Dataset, recipe: Recipe) -> int:
    """Folds run side by side within a small fixed budget, or half the free memory if that is less."""
    import psutil

    return max(int(min(_MEMORY_BUDGET, psutil.virtual_memory().available / 2) // _fold_memory(data, recipe)), 1)


@cache
def _slowness() -> float:
    """How many times the catalogued costs this machine takes. A stable sort branches much as fitting does."""
    values = np.random.default_rng(0).random(20_000)
    return min(timeit.repeat(lambda: values.argsort(kind="stable"), number=1, repeat=7)) / _SORT_SECONDS


def estimate_cost(data: Dataset, recipe: Recipe, folds: int, cores: int) -> Cost:
    """A rough figure, from each method's catalogued cost and this machine's speed."""
    selections = len({cell.selection for cell in recipe.cells})
    workers = min(cores, workers_that_fit(data, recipe), (folds + 1) * selections)
    pace = _PACE * _slowness() / workers**0.8
    by_method = {
        name: seconds * (folds + (name not in MODELS or not recipe.is_experiment)) * pace
        for name, seconds in _fold_seconds(data, recipe).items()
    }
    fixed = (0.7 + _JUDGING_SECONDS * len(recipe.cells)) * _slowness()
    seconds, cautions = fixed + sum(by_method.values()), []
    if folds > 50 and seconds > _SLOW_SECONDS:
        alternative = recipe.but(validation=recipe.validation.but(scheme="k-fold", folds=10))
        cautions.append(
            Caution(f"Validation in {folds:,} folds fits everything {folds:,} times.", "Use 10 folds", alternative)
        )
    for kind, catalogue in (("selectors", SELECTORS), ("samplers", SAMPLERS), ("models", MODELS)):
        for name in getattr(recipe, kind):
            if catalogue[name].growth > 1 and by_method.get(name, 0) > _SLOW_SECONDS and len(data.y) > 5000:
                instead = _PAIRWISE.get(name, "class-weights")
                names = tuple(dict.fromkeys(instead if one == name else one for one in getattr(recipe, kind)))
                message = (
                    f"{catalogue[name].label} compares pairs of patients, which here takes {duration(by_method[name])}."
                )
                cautions.append(
                    Caution(message, f"Use {catalogue[instead].label} instead", recipe.but(**{kind: names}))
                )
    return Cost(seconds, workers * _fold_memory(data, recipe) + 5e8, tuple(cautions))


def _fit_seconds(method: Method, rows: float, columns: float) -> float:
    """A method that grows faster than the cohort has next to no fixed cost."""
    size = (rows / 2000) ** method.growth * (columns / 40) ** method.width_growth
    return method.cost * (0.7 * size + 0.02 if max(method.growth, method.width_growth) > 1 else 0.7 * size**0.8 + 0.3)


def _selection_seconds(name: str, settings: dict[str, Setting], rows: int, columns: int, classes: int) -> float:
    rows = min(rows, MOST_ROWS_SEARCHED)
    seconds = _fit_seconds(SELECTORS[name], rows, columns) * (4 if settings.get("ranker") == "paper" else 1)
    seconds *= (min(columns, 40) / 3 if settings.get("elimination") == "each" else 1) * (
        classes / 2 if classes > 2 else 1
    )
    if settings.get("cut", "count") != "count":
        seconds += (
            3 * (18 if settings["cut"] == "curve" else 8) * _fit_seconds(MODELS[str(settings["model"])], rows, 12)
        )
    return seconds * 1.2


def _exact_splitting(settings: dict[str, Setting]) -> float:
    """How many times longer than binned trees exact ones take, which sort every cell that they sample."""
    if settings.get("splits") != "exact":
        return 1.0
    return 30 * float(str(settings["row_share"])) * float(str(settings["column_share"]))


def _fold_seconds(data: Dataset, recipe: Recipe) -> dict[str, float]:
    """Calibration repeats each fit on three parts of the rows, which triples it."""
    (rows, columns), classes = data.X.shape, len(data.target.classes)
    seconds, fitted = {"preparing": 0.07 + columns * (2e-3 + rows * 2e-6)}, set()
    for cell in recipe.candidates():
        grown = int(np.bincount(data.strata).max()) * classes if cell.sampler not in _ADD_NO_ROWS else rows
        settings = SELECTORS[cell.selector].settings(recipe.settings.get(cell.selector, {}))
        kept = columns if cell.selector == "none" else min(columns, 8 if settings.get("cut") == "forward" else 20)
        searched = grown if cell.sample_first else rows
        work = [
            (cell.selector, cell.selection, _selection_seconds(cell.selector, settings, searched, columns, classes)),
            (cell.sampler, cell.selection, 3 * _fit_seconds(SAMPLERS[cell.sampler], grown, kept)),
        ]
        for method in (MODELS[name] for name in MODELS[cell.model].members or (cell.model,)):
            tried = np.prod([len(one.search) or 1 for one in method.parameters]) if recipe.tune else 1
            each = _fit_seconds(method, grown, kept) * (1 + 2 * tried) * max(classes / 2, data.target.kind.causes)
            if not data.target.horizon:  # hazards always get binned trees
                each *= _exact_splitting(method.settings(recipe.settings.get(method.name, {})))
            work.append((method.name, f"{cell.selection} {cell.sampler} {method.strategy_for(cell.strategy)}", each))
        for name, key, cost in work:
            if (name, key) not in fitted:
                fitted.add((name, key))
                seconds[name] = seconds.get(name, 0) + float(cost)
    return seconds
