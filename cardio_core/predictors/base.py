"""What every decision function has."""

from collections.abc import Callable
from itertools import combinations

import numpy as np

from cardio_core.records import Array, Record

_NUMBERS_IN_CACHE = 500_000


class BaseFunction(Record):
    """A fitted model, from encoded columns to scores."""

    def scores(self, X: Array) -> Array:
        """One column for each class, on the scale of log probabilities. `X` is C-ordered float32."""
        raise NotImplementedError

    @property
    def holds_patients(self) -> bool:
        return False


def per_class(scores: Array) -> Array:
    """Log odds of the second class become scores for both."""
    scores = scores.reshape(len(scores), -1)
    return np.hstack([np.zeros_like(scores), scores]) if scores.shape[1] == 1 else scores


def coupled(log_odds: Array) -> Array:
    """From a row of log odds for each pair of classes: a class's probability is 1 / (1 + the odds against it)."""
    classes = round((1 + np.sqrt(1 + 8 * len(log_odds))) / 2)
    against = np.ones((classes, log_odds.shape[1]))
    for (first, second), odds in zip(combinations(range(classes), 2), np.exp(np.clip(log_odds, -30, 30)), strict=True):
        against[first] += odds
        against[second] += 1 / odds
    return np.asarray(-np.log(against).T)


def in_batches(compute: Callable[[Array], Array], X: Array, numbers_per_row: int) -> Array:
    step = max(_NUMBERS_IN_CACHE // numbers_per_row, 16)
    return np.concatenate([compute(X[start : start + step]) for start in range(0, len(X), step)])
