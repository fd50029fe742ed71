"""The hybrid of an XGBoost gain threshold and recursive elimination, and each stage alone."""

from collections.abc import Iterator

import numpy as np

from cardio_core.events import Point
from cardio_core.records import Array
from cardio_core.selection.base import Search, Selector, abreast, mean_point
from cardio_core.selection.ranker import Ranker, eliminate_in_strides

_STEP = 0.001


class Hybrid(Selector):
    """Keep the variables above the best gain threshold, then eliminate among them by cross-validation.

    Parameters
    ----------
    ranker
        "paper" is 100 trees of depth 6; "fast" is a lighter model.
    rule
        "best" takes the best score at both stages. "fewer" takes the smallest set within one standard error of
        the best at the second.
    metric
        "auc" or "accuracy", for the second stage. The thresholds are always scored by AUC.
    elimination
        "importance" is RFECV. "each" is the paper's Algorithm 1, which tries dropping every variable in turn.
    count
        If above 0, keep this many variables whatever the scores say.
    """

    sweeps, eliminates = True, True

    def __init__(
        self,
        *,
        rule: str = "best",
        ranker: str = "fast",
        metric: str = "auc",
        elimination: str = "importance",
        count: int = 0,
        folds: int = 3,
        n_jobs: int | None = None,
        random_state: int = 0,
    ) -> None:
        self.rule = rule
        self.ranker = ranker
        self.metric = metric
        self.elimination = elimination
        self.count = count
        self.folds = folds
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _select(self, search: Search) -> Array:
        whole = Ranker(search, self.ranker)
        self.scores_ = whole.fit(search.columns).gains
        self.order_ = np.argsort(-self.scores_, kind="stable")
        self.survivors_ = search.columns
        splits = search.folds(self.folds)
        if not splits:
            return self._again(search, max(int(np.count_nonzero(self.scores_)), 1))
        rankers = [Ranker(search, self.ranker, "auc", split) for split in splits]
        if self.sweeps:
            self.survivors_ = self._sweep(search, rankers)
        if not self.eliminates:
            return self.survivors_
        if self.metric != "auc":
            rankers = [Ranker(search, self.ranker, self.metric, split) for split in splits]
        return self._try_each(search, rankers) if self.elimination == "each" else self._rfecv(search, whole, rankers)

    def _scores(self, rankers: list[Ranker], subsets: list[Array]) -> Iterator[list[float]]:
        for fits in abreast([map(ranker.fit, subsets) for ranker in rankers], len(subsets), self.n_jobs):
            yield [fit.score for fit in fits]

    def _sweep(self, search: Search, rankers: list[Ranker]) -> Array:
        forced = np.isin(search.columns, search.keep)
        subsets: dict[int, tuple[float, Array]] = {}
        for threshold in np.arange(int(self.scores_.max() / _STEP) + 1) * _STEP:
            # Many thresholds keep the same variables, and each such set is fitted once.
            columns = np.flatnonzero((self.scores_ >= threshold) | forced)
            subsets.setdefault(len(columns), (round(threshold, 3), columns))
        tried = [subset for size, subset in subsets.items() if size >= np.clip(self.count, 1, len(forced))]
        scored = zip(tried, self._scores(rankers, [columns for _, columns in tried]), strict=True)
        points = [_report(search, "threshold", x, len(columns), scores) for (x, columns), scores in scored]
        best = int(np.argmax([point.score for point in points]))
        search.report(points[best].but(chosen=True))
        return tried[best][1]

    def _rfecv(self, search: Search, whole: Ranker, rankers: list[Ranker]) -> Array:
        paths = [ranker.eliminate(self.survivors_, search.keep) for ranker in rankers]
        points = []
        for steps in abreast(paths, len(self.survivors_) - max(len(search.keep), 1) + 1, self.n_jobs):
            size = len(steps[0][0])
            points.append(_report(search, "elimination", size, size, [fit.score for _, fit in steps], self.metric))
        size = self._choose(search, points).variables
        return next(columns for columns, _ in whole.eliminate(self.survivors_, search.keep) if len(columns) == size)

    def _try_each(self, search: Search, rankers: list[Ranker]) -> Array:
        subsets, points = {}, []
        trials = [self.survivors_]
        while trials:
            scores = list(self._scores(rankers, trials))
            best = int(np.mean(scores, axis=1).argmax())
            columns = subsets[len(trials[best])] = trials[best]
            points.append(_report(search, "elimination", len(columns), len(columns), scores[best], self.metric))
            droppable = [one for one in self.order_[::-1] if one in columns and one not in search.keep]
            trials = [columns[columns != one] for one in droppable] if len(columns) > 1 else []
        return subsets[self._choose(search, points).variables]

    def _choose(self, search: Search, points: list[Point]) -> Point:
        """Points run from many variables to few; a tie goes to the fewer."""
        best = max(reversed(points), key=lambda point: point.score)
        if self.count:
            best = min(points, key=lambda point: abs(point.variables - self.count))
        elif self.rule == "fewer":
            best = next(point for point in reversed(points) if point.score >= best.score - best.error)
        search.report(best.but(chosen=True))
        return best

    def _again(self, search: Search, count: int) -> Array:
        return eliminate_in_strides(search, self.ranker, len(self.survivors_), count)


class GainThreshold(Hybrid):
    """The first stage alone."""

    eliminates = False


class Rfecv(Hybrid):
    """The second stage alone, on all variables."""

    sweeps = False


def _report(search: Search, stage: str, x: float, size: int, scores: list[float], metric: str = "auc") -> Point:
    point = mean_point(
        stage, x, size, scores, "Accuracy" if metric != "auc" and search.follow_up is None else search.metric
    )
    search.report(point)
    return point
