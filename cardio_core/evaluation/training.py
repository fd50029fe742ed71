"""The work of one fold: prepare, select, sample, fit and calibrate every candidate."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np

from cardio_core.cohort.dataset import Dataset
from cardio_core.errors import InputError
from cardio_core.evaluation.bench import Bench, Fitted, Order, Scores, Variables
from cardio_core.evaluation.splits import stratified_folds, stratified_split
from cardio_core.events import Listener, SearchPoint, Selected
from cardio_core.models import MODELS
from cardio_core.recipe import REFERENCE, Candidate, Recipe
from cardio_core.records import Array
from cardio_core.risk.calibration import Calibration
from cardio_core.risk.pipeline import Pipeline
from cardio_core.selection import SELECTORS
from cardio_core.selection.base import Selector

_CALIBRATION_FOLDS = 3
# With this many rows in the smallest class, one split calibrates as well as three folds.
_ENOUGH_FOR_ONE_SPLIT = 1000
_MOST_CALIBRATION_ROWS = 30_000
_CALIBRATION_DRAWS = 16

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Trained:
    order: Order
    fitted: Fitted
    calibration: Calibration


def selection_name(candidate: Candidate, recipe: Recipe) -> str:
    """Candidates with the same name here share one selection."""
    sampled = recipe.sample_first and candidate.sampler != "none" and candidate.selector != "none"
    return f"{candidate.selector}+{candidate.sampler}" if sampled else candidate.selector


def reason_for(error: Exception) -> str:
    """A library's message may quote patients' values, so only its kind is passed on."""
    if isinstance(error, InputError):
        return str(error)
    log.warning("A fit failed with %s", type(error).__name__)
    if isinstance(error, MemoryError):
        return "It ran out of memory. Use fewer variables or a simpler model."
    return f"It could not be fitted to these patients ({type(error).__name__})."


class Training:
    """`trained` holds the candidates that could be fitted, and `failures` the reasons of the rest."""

    def __init__(self, data: Dataset, recipe: Recipe, fold: int, listen: Listener, advance: Callable[[float], None]) -> None:
        self.data, self.recipe, self.fold, self._listen = data, recipe, fold, listen
        self.bench = Bench(data, recipe)
        self.failures: dict[str, str] = {}
        self._candidates = recipe.candidates()
        self._selectors: dict[str, Selector] = {}
        self._chosen = self._for_each_selection(self.bench, self._select)
        advance(0.4)
        held_out = self._held_out_scores(advance)
        self.trained: dict[str, Trained] = {}
        for candidate in self._remaining():
            try:
                self.trained[candidate.name] = self._finish(candidate, held_out)
            except Exception as error:
                self.failures[candidate.name] = reason_for(error)
        advance(0.15)

    def pipeline(self, name: str) -> Pipeline:
        trained = self.trained[name]
        return Pipeline(
            filler=self.bench.filler.subset(trained.order.variables),
            design=self.bench.design.subset(trained.order.variables),
            scorer=trained.fitted.scorer,
            calibration=trained.calibration,
        )

    def _remaining(self) -> list[Candidate]:
        return [candidate for candidate in self._candidates if candidate.name not in self.failures]

    def _for_each_selection(self, bench: Bench, choose: Callable[[str, Array, Array, Array | None], Array]) -> dict[str, Variables]:
        chosen, views = {"none": bench.everything}, {}
        for candidate in self._candidates:
            name = selection_name(candidate, self.recipe)
            if name in chosen or candidate.name in self.failures:
                continue
            sampler = name.partition("+")[2] or None
            try:
                if sampler not in views:
                    views[sampler] = (*bench.for_selection(sampler), None if sampler else ~np.isnan(bench.data.X))
                chosen[name] = tuple(np.flatnonzero(choose(name, *views[sampler])).tolist())
            except Exception as error:
                sharing = [other.name for other in self._candidates if selection_name(other, self.recipe) == name]
                self.failures |= dict.fromkeys(sharing, f"Selection failed. {reason_for(error)}")
        return chosen

    def _select(self, name: str, X: Array, y: Array, recorded: Array | None) -> Array:
        method, names = name.partition("+")[0], self.data.inputs.names
        started = time.perf_counter()
        selector = self._selectors[name] = SELECTORS[method].build(self.recipe.seed, **self.recipe.settings.get(method, {}))
        selector.fit(
            X,
            y,
            patients=self.data.patients if name == method else None,
            nominal=np.array([variable.kind == "nominal" for variable in self.data.inputs.predictors]),
            keep=[names.index(forced) for forced in self.recipe.force_in],
            names=names,
            recorded=recorded,
            report=lambda point: self._listen(SearchPoint(fold=self.fold, selection=name, point=point)),
        )
        self._listen(
            Selected(
                fold=self.fold,
                selection=name,
                chosen=tuple(names[at] for at in np.flatnonzero(selector.support_)),
                ranking={names[at]: float(selector.scores_[at]) for at in selector.order_},
                verdicts=dict(zip(names, selector.verdicts_, strict=False)),
                seconds=time.perf_counter() - started,
            )
        )
        return np.asarray(selector.support_)

    def _orders(self, candidate: Candidate) -> list[Order]:
        """The settings to try for a candidate: one, unless the recipe tunes."""
        variables = self._chosen[selection_name(candidate, self.recipe)]

        def orders(model: str, tune: bool) -> list[Order]:
            method = MODELS[model]
            given = {} if candidate.name == REFERENCE else self.recipe.settings.get(model, {})
            grid = {p.name: p.search for p in method.parameters if tune and p.search and p.name not in given}
            members = tuple(orders(member, False)[0] for member in method.members)
            settings = (method.settings(given | dict(zip(grid, values, strict=True))) for values in product(*grid.values()))
            return [Order(variables, candidate.sampler, candidate.strategy, model, tuple(s.items()), members) for s in settings]

        return orders(candidate.model, self.recipe.tune and candidate.name != REFERENCE)

    def _held_out_scores(self, advance: Callable[[float], None]) -> dict[tuple[str, Order], list[Scores]]:
        """Repeat every step, selection included, on part of the training rows, and score the unsampled rest."""
        y, patients, seed = self.data.y, self.data.patients, self.recipe.seed + 1
        if np.bincount(y).min() >= _ENOUGH_FOR_ONE_SPLIT:
            splits = [stratified_split(y, patients, min(0.3, _MOST_CALIBRATION_ROWS / len(y)), seed)]
        else:
            splits = stratified_folds(y, patients, _CALIBRATION_FOLDS, seed)
        held_out: dict[tuple[str, Order], list[Scores]] = {}
        for train, test in splits:
            if len(np.unique(y[train])) == len(self.data.target.classes):
                for key, scores in self._score_inner(Bench(self.data.take(train), self.recipe), self.data.X[test]).items():
                    held_out.setdefault(key, []).append(Scores(scores.values, scores.counts, test[scores.rows]))
            advance(0.45 / len(splits))
        return held_out

    def _score_inner(self, bench: Bench, X: Array) -> dict[tuple[str, Order], Scores]:
        chosen = self._for_each_selection(bench, lambda name, *view: self._selectors[name].choose_again(*view))
        inner = {}
        for candidate in self._remaining():
            try:
                for order in self._orders(candidate):
                    again = order.on(chosen[selection_name(candidate, self.recipe)])
                    bench.fitted(again)
                    inner[candidate.name, order] = again
            except Exception as error:
                self.failures[candidate.name] = reason_for(error)
        scores = bench.score(inner.values(), X, _CALIBRATION_DRAWS)
        return {key: scores[again] for key, again in inner.items()}

    def _finish(self, candidate: Candidate, held_out: dict[tuple[str, Order], list[Scores]]) -> Trained:
        options = []
        for order in self._orders(candidate):
            parts = held_out.get((candidate.name, order), [])
            y = self.data.y[np.concatenate([part.rows for part in parts] or [self.data.y[:0]])]
            if len(np.unique(y)) < 2:
                raise InputError("Too few patients are left to calibrate its risks.")
            values, counts = np.concatenate([p.values for p in parts]), np.concatenate([p.counts for p in parts])
            if not np.isfinite(values).all():
                raise InputError("Its training diverged. Try a smaller learning rate, or scale the variables.")
            weights = self.data.target.weights(y)
            calibration = Calibration.fit(values, counts, y, weights)
            loss = -weights @ np.log(calibration.risks(values, counts)[np.arange(len(y)), y] + 1e-15)
            options.append((loss, order, calibration))
        _, order, calibration = min(options, key=lambda option: option[0])
        return Trained(order, self.bench.fitted(order), calibration)
