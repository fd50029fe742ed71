"""The additive predictor: a line or a curve for each column. Logistic and spline models are both this."""

from typing import Literal

import numpy as np

from cardio_core.predictors.base import BaseFunction, per_class
from cardio_core.records import Array, Floats, Record


class Curve(Record):
    """The bends of a restricted cubic spline in one column: cubic between the knots, and straight beyond them."""

    column: int
    knots: tuple[float, ...]

    def terms(self, X: Array) -> Array:
        knots = np.array(self.knots)
        beyond = np.maximum(X[:, self.column] - knots[:, None], 0)
        cubes = beyond * beyond * beyond
        share = ((knots[-1] - knots[:-2]) / (knots[-1] - knots[-2]))[:, None]
        return np.asarray((cubes[:-2] - share * cubes[-2] + (share - 1) * cubes[-1]).T / (knots[-1] - knots[0]) ** 2)


def expanded(X: Array, curves: tuple[Curve, ...], pairs: tuple[tuple[int, int], ...]) -> Array:
    products = [X[:, [first for first, _ in pairs]] * X[:, [second for _, second in pairs]]] if pairs else []
    return np.hstack([X, *(curve.terms(X) for curve in curves), *products]) if curves or pairs else X


class Additive(BaseFunction):
    """`weights` has a row for each column, bend and product, and a column for each class (one if yes/no).

    Only logistic regression with interactions has `pairs`, whose products are not additive.
    """

    kind: Literal["linear"] = "linear"
    weights: Floats
    intercepts: Floats
    curves: tuple[Curve, ...] = ()
    pairs: tuple[tuple[int, int], ...] = ()

    def scores(self, X: Array) -> Array:
        return per_class(expanded(X, self.curves, self.pairs) @ self.weights + self.intercepts)
