"""The work on one set of training rows: prepare, select, sample, fit and calibrate every candidate."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from cardio_core.cohort.dataset import Dataset
from cardio_core.errors import InputError
from cardio_core.evaluation.bench import Bench, Fitted, Order, Scores, Variables, orders_for
from cardio_core.evaluation.results import FoldSummary
from cardio_core.evaluation.selecting import chosen_by, select
from cardio_core.events import Listener, Progress, Selected, ignore
from cardio_core.models.calibration import Calibration
from cardio_core.recipe import Candidate, Recipe
from cardio_core.selection.base import Selector
from cardio_core.splits import stratified_folds, stratified_split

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


def reason_for(error: Exception) -> str:
    """A library's message may quote patients' values, so only its kind is passed on."""
    if isinstance(error, InputError):
        return str(error)
    log.warning("A fit failed with %s", type(error).__name__)
    if isinstance(error, MemoryError):
        return "It ran out of memory. Use fewer variables or a simpler model."
    return f"It could not be fitted to these patients ({type(error).__name__})."


class Training:
    """`trained` holds the candidates that could be fitted, and `failures` the reasons of the rest.

    With `choose_only`, it selects and fits nothing. Given the summary of such an `earlier` pass, it does the rest.
    """

    def __init__(
        self,
        data: Dataset,
        recipe: Recipe,
        candidates: Sequence[Candidate],
        fold: int = 0,
        listen: Listener = ignore,
        *,
        choose_only: bool = False,
        earlier: FoldSummary | None = None,
    ) -> None:
        self.data, self.recipe, self.fold, self._listen = data, recipe, fold, listen
        self.bench = Bench(data, recipe)
        self.failures: dict[str, str] = {}
        self.selections: list[Selected] = []
        self.rechosen: dict[str, list[Variables]] = {}
        self.trained: dict[str, Trained] = {}
        self._candidates, self._choose_only, self._earlier = candidates, choose_only, earlier
        self._selectors: dict[str, Selector] = {}
        self._chosen = self._for_each_selection(self._select)
        listen(Progress(share=0.3))
        held_out = self._held_out_scores()
        for candidate in self._to_fit():
            try:
                self.trained[candidate.name] = self._finish(candidate, held_out)
            except Exception as error:
                self.failures[candidate.name] = reason_for(error)
        listen(Progress(share=0.95))

    def _remaining(self) -> list[Candidate]:
        return [candidate for candidate in self._candidates if candidate.name not in self.failures]

    def _to_fit(self) -> list[Candidate]:
        return [] if self._choose_only else self._remaining()

    def _for_each_selection(self, choose: Callable[[str], Variables]) -> dict[str, Variables]:
        chosen = {"none": self.bench.everything}
        for name in dict.fromkeys(one.selection for one in self._remaining() if one.selector != "none"):
            try:
                chosen[name] = choose(name)
            except Exception as error:
                sharing = [candidate.name for candidate in self._candidates if candidate.selection == name]
                self.failures |= dict.fromkeys(sharing, f"Selection failed. {reason_for(error)}")
        return chosen

    def _select(self, name: str) -> Variables:
        if self._earlier:
            return tuple(map(self.data.inputs.names.index, self._earlier.chosen(name)))
        self._selectors[name], selected = select(self.bench, name, self.fold, self._listen)
        self.selections.append(selected)
        return chosen_by(self._selectors[name].support_)

    def _select_again(self, bench: Bench, name: str) -> Variables:
        done = self.rechosen.setdefault(name, [])
        if self._earlier:
            done.append(self._earlier.rechosen[name][len(done)])
        else:
            done.append(chosen_by(self._selectors[name].choose_again(*bench.for_selection(name.partition("+")[2]))))
        return done[-1]

    def _held_out_scores(self) -> dict[tuple[str, Order], list[Scores]]:
        """Repeat every step, selection included, on part of the training rows, and score the unsampled rest."""
        y, patients, seed = self.data.y, self.data.patients, self.recipe.seed + 1
        if np.bincount(y).min() >= _ENOUGH_FOR_ONE_SPLIT:
            splits = [stratified_split(y, patients, min(0.3, _MOST_CALIBRATION_ROWS / len(y)), seed)]
        else:
            splits = stratified_folds(y, patients, _CALIBRATION_FOLDS, seed)
        held_out: dict[tuple[str, Order], list[Scores]] = {}
        for done, (train, test) in enumerate(splits, 1):
            if len(np.unique(y[train])) == len(self.data.target.classes):
                for key, scores in self._score_inner(Bench(self.data.take(train), self.recipe), test).items():
                    held_out.setdefault(key, []).append(Scores(scores.values, scores.counts, test[scores.rows]))
            self._listen(Progress(share=0.3 + 0.45 * done / len(splits)))
        return held_out

    def _score_inner(self, bench: Bench, test: np.ndarray) -> dict[tuple[str, Order], Scores]:
        chosen, inner = self._for_each_selection(partial(self._select_again, bench)), {}
        for candidate in self._to_fit():
            try:
                for order in orders_for(candidate, self.recipe, self._chosen[candidate.selection]):
                    bench.fitted(order.on(chosen[candidate.selection]))
                    inner[candidate.name, order] = order.on(chosen[candidate.selection])
            except Exception as error:
                self.failures[candidate.name] = reason_for(error)
        scores = bench.score(inner.values(), self.data.X[test], _CALIBRATION_DRAWS)
        return {key: scores[order] for key, order in inner.items()}

    def _finish(self, candidate: Candidate, held_out: dict[tuple[str, Order], list[Scores]]) -> Trained:
        options = []
        for order in orders_for(candidate, self.recipe, self._chosen[candidate.selection]):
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
