"""Selectors that rank, and the three ways to cut a ranking."""

import numpy as np
from sklearn.dummy import DummyClassifier
from sklearn.metrics import matthews_corrcoef

from cardio_core.catalogue import CLASSES, TIMES
from cardio_core.errors import InputError
from cardio_core.events import Point
from cardio_core.models import MODELS
from cardio_core.records import Array
from cardio_core.selection.base import Search, Selector, discrimination, forced_first, mean_point

_LONGEST_CURVE = 100
_POINTS_ON_CURVE = 18
_FEWEST_TRIED = 6


class Ranking(Selector):
    """Subclasses rank the variables; this keeps the top of the list.

    Parameters
    ----------
    cut
        "count" keeps `count` variables. "curve" keeps the number with which `model` scores best. "forward" adds
        variables until the error rises, trying at least six, and keeps the best by Matthews correlation.
    """

    def __init__(
        self, *, cut: str = "count", count: int = 10, model: str = "logistic", folds: int = 3, random_state: int = 0
    ) -> None:
        self.cut = cut
        self.count = count
        self.model = model
        self.folds = folds
        self.random_state = random_state

    def rank(self, search: Search, needed: int) -> tuple[Array, Array]:
        """At least the `needed` best variables in order, and a score for every variable."""
        raise NotImplementedError

    def _select(self, search: Search) -> Array:
        self.order_, self.scores_ = self.rank(search, max(self.count, 25) if self.cut == "count" else _LONGEST_CURVE)
        order, fewest = forced_first(self.order_, search.keep), max(len(search.keep), 1)
        if self.cut == "count" or not (splits := search.folds(self.folds)):
            return order[: self.count]
        if (TIMES if search.follow_up is not None else CLASSES)[0] not in MODELS[self.model].outcomes:
            raise InputError(f"{MODELS[self.model].label} cannot score a cut for this kind of outcome.")
        counts = np.arange(fewest, max(min(len(order), _LONGEST_CURVE), fewest) + 1)
        if self.cut == "curve" and len(counts) > _POINTS_ON_CURVE:
            counts = np.unique(np.geomspace(fewest, counts[-1], _POINTS_ON_CURVE).round().astype(int))
        points, errors = [], []
        for count in counts.tolist():
            trials = [trial for split in splits if (trial := self._try(search, order[:count], *split))]
            if not trials:
                break
            point, error = self._judge(search, count, trials)
            search.report(point)
            points.append(point)
            errors.append(error)
            if self.cut == "forward" and count >= _FEWEST_TRIED and len(errors) > 1 and errors[-1] > errors[-2]:
                break
        if not points:
            return order[:fewest]
        best = max(points, key=lambda point: point.score)
        search.report(best.but(chosen=True))
        return order[: best.variables]

    def _try(self, search: Search, columns: Array, train: Array, test: Array) -> tuple[Array, Array, Array] | None:
        """Held-out classes, probabilities and calls, or nothing if too few patients are complete."""
        if search.recorded is not None:
            train, test = (rows[search.recorded[np.ix_(rows, columns)].all(axis=1)] for rows in (train, test))
        if len(np.unique(search.y[train])) < search.classes or len(np.unique(search.y[test])) < 2:
            return None
        X = search.standardised(columns)
        try:
            model = MODELS[self.model].build(search.seed).fit(X[train], search.outcomes[train])
        except InputError:  # a short prefix may give a model nothing to learn, and a longer one enough
            model = DummyClassifier().fit(X[train], search.y[train])
        risks = model.predict_proba(X[test])
        calls = risks.argmax(axis=1)
        if self.cut == "forward" and search.classes == 2:
            # Not every model's output is a probability, so it flags as large a share as had the event.
            calls = risks[:, 1] > np.quantile(model.predict_proba(X[train])[:, 1], 1 - search.y[train].mean())
        return search.outcomes[test], risks, calls

    def _judge(self, search: Search, count: int, trials: list[tuple[Array, Array, Array]]) -> tuple[Point, float]:
        y, _, calls = map(np.concatenate, zip(*trials, strict=True))
        if self.cut == "curve" or search.follow_up is not None:
            point = mean_point(
                "count", count, count, [discrimination(y, risks) for y, risks, _ in trials], search.metric
            )
            return point, 1 - point.score
        return mean_point("count", count, count, [matthews_corrcoef(y, calls)], "Matthews correlation"), (
            y != calls
        ).mean()

    def _again(self, search: Search, count: int) -> Array:
        return forced_first(self.rank(search, count)[0], search.keep)[:count]


def descending(scores: Array) -> tuple[Array, Array]:
    return np.argsort(-scores, kind="stable"), scores
