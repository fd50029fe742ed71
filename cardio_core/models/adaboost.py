"""AdaBoost on stumps. scikit-learn sorts every column again for each stump; this bins them once."""

import numpy as np
from scipy.sparse import csc_array

from cardio_core.errors import InputError
from cardio_core.models.base import Classifier
from cardio_core.predictors.trees import TreeEnsemble
from cardio_core.records import Array

_BINS = 64
_MOST_CELLS = 10_000_000


class _Stumps:
    """Every cut of every column, and the weight of each class on its left."""

    def __init__(self, X: Array, y: Array) -> None:
        self.cuts, self.classes = np.full((X.shape[1], _BINS), np.inf), y.max() + 1
        cells = np.empty(X.shape, dtype=np.int32)
        for at, (values, ordered) in enumerate(zip(X.T, np.sort(X, axis=0).T.astype(float), strict=True)):
            steps = np.flatnonzero(np.diff(ordered))
            if len(steps) >= _BINS:
                steps = np.unique(steps[np.searchsorted(steps, np.linspace(0, steps[-1], _BINS + 1)[1:-1])])
            self.cuts[at, : len(steps)] = (ordered[steps] + ordered[steps + 1]) / 2
            cells[:, at] = (y * X.shape[1] + at) * _BINS + np.searchsorted(self.cuts[at, : len(steps)], values)
        starts = np.arange(len(X) + 1, dtype=np.int32) * X.shape[1]
        self._members = csc_array((np.ones(X.size), cells.ravel(), starts), (self.classes * self.cuts.size, len(X)))

    def best(self, weights: Array) -> tuple[int, float, int, int]:
        """By Gini impurity: the column, the cut, and the class named on each side."""
        left = (self._members @ weights).reshape(self.classes, -1, _BINS).cumsum(axis=2)
        right = left[..., -1:] - left
        purity = sum((side**2).sum(axis=0) / np.maximum(side.sum(axis=0), 1e-12) for side in (left, right))
        column, cut = np.unravel_index(np.argmax(purity), self.cuts.shape)
        return (
            int(column),
            min(self.cuts[column, cut], 1e30),
            left[:, column, cut].argmax(),
            right[:, column, cut].argmax(),
        )


class AdaBoost(Classifier):
    """SAMME: each stump votes for one class, with a weight that reflects its error."""

    def __init__(self, *, trees: int = 50, learning_rate: float = 1.0, random_state: int = 0) -> None:
        self.trees = trees
        self.learning_rate = learning_rate
        self.random_state = random_state

    def _fit(self, X: Array, y: Array, weights: Array | None) -> TreeEnsemble:
        rows = np.random.default_rng(self.random_state).permutation(len(X))[: _MOST_CELLS // X.shape[1]]
        votes = np.eye(y.max() + 1)
        outputs = np.diff(votes) if len(votes) == 2 else votes  # two classes need only their difference
        X, y, weights = X[rows], y[rows], np.ones(len(rows)) if weights is None else weights[rows]
        stumps, chosen = _Stumps(X, y), dict[tuple[int, float], Array]()
        for _ in range(self.trees):
            weights = weights / weights.sum()
            column, cut, left, right = stumps.best(weights)
            wrong = np.where(X[:, column] <= cut, left, right) != y
            error = max(weights @ wrong, 1e-10)
            if error >= 1 - 1 / len(votes):
                break
            say = self.learning_rate * np.log((1 - error) / error * (len(votes) - 1))
            chosen[column, cut] = chosen.get((column, cut), 0) + say * outputs[[left, right]]
            if not wrong.any():
                break
            weights = weights * np.exp(say * wrong)
        if not chosen:
            raise InputError("Its first stump did no better than chance, so there is nothing to boost.")
        trees = (
            ([1, -1, -1], [2, -1, -1], [column, 0, 0], [cut, 0, 0], np.vstack([0 * leaves[0], leaves]))
            for (column, cut), leaves in chosen.items()
        )
        return TreeEnsemble.of_nodes(trees, X.shape[1], 0 * outputs[0])
