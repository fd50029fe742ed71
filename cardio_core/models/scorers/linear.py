"""A weighted sum."""

from typing import Literal

from cardio_core.models.scorers.base import BaseScorer, per_class
from cardio_core.records import Array, Floats


class Linear(BaseScorer):
    """`weights` has a row for each column, and a column for each class or one for a yes/no outcome."""

    kind: Literal["linear"] = "linear"
    weights: Floats
    intercepts: Floats

    def scores(self, X: Array) -> Array:
        return per_class(X @ self.weights + self.intercepts)
