"""The additive predictor: a line or a curve for each column. Logistic, Cox, compact and point models are all this."""

from typing import Literal, Self

import numpy as np

from cardio_core.predictors.base import BaseFunction, per_class
from cardio_core.records import Array, Floats, Record, optional


class Curve(Record):
    """The bends in one column, as truncated powers at its knots.

    With a `power` of 3 it is a restricted cubic spline, with 2 a quadratic spline, and with 0 a step at each knot.
    """

    column: int
    knots: tuple[float, ...]
    power: Literal[0, 2, 3] = optional(3)

    @property
    def width(self) -> int:
        return len(self.knots) - 2 * (self.power == 3)

    @property
    def mixing(self) -> Array:
        """Each term's weight on each truncated power. A restricted cubic is straight past its last knot."""
        if self.power != 3:
            return np.eye(self.width)
        knots = np.array(self.knots)
        share = (knots[-1] - knots[:-2]) / (knots[-1] - knots[-2])
        return np.vstack([np.eye(self.width), -share, share - 1]) / (knots[-1] - knots[0]) ** 2

    def of(self, values: Array) -> Array:
        """A column for each term."""
        beyond = values - np.array(self.knots)[:, None]
        if self.power == 0:
            return (beyond >= 0).T.astype(float)
        np.maximum(beyond, 0, out=beyond)
        squares = beyond * beyond
        return np.asarray(squares.T if self.power == 2 else (squares * beyond).T @ self.mixing)


def expanded(X: Array, curves: tuple[Curve, ...], pairs: tuple[tuple[int, int], ...]) -> Array:
    products = [X[:, [first for first, _ in pairs]] * X[:, [second for _, second in pairs]]] if pairs else []
    return np.hstack([X, *(curve.of(X[:, curve.column]) for curve in curves), *products]) if curves or pairs else X


class Additive(BaseFunction):
    """`weights` has a row for each column, bend and product, and a column for each class (one if yes/no).

    Only logistic regression with interactions has `pairs`, whose products are not additive. In a point score, every
    weight is a whole number of times `point`.
    """

    kind: Literal["linear"] = "linear"
    weights: Floats
    intercepts: Floats
    curves: tuple[Curve, ...] = ()
    pairs: tuple[tuple[int, int], ...] = ()
    point: float = optional(0.0)

    def terms(self, X: Array) -> Array:
        return expanded(X, self.curves, self.pairs)

    def scores(self, X: Array) -> Array:
        # Rounded, so that a flat stretch of a curve is exactly flat.
        return per_class((self.terms(X) @ self.weights + self.intercepts).round(10))

    @property
    def width(self) -> int:
        """The number of columns that it takes."""
        return len(self.weights) - sum(curve.width for curve in self.curves) - len(self.pairs)

    @property
    def owners(self) -> Array:
        """The column behind each weight of a line or a curve."""
        return np.concatenate([np.arange(self.width), *([curve.column] * curve.width for curve in self.curves)]).astype(
            int
        )

    def of_columns(self, columns: Array) -> Self:
        """The part of it in some columns, in rising order, as a function of those alone."""
        places = {column: at for at, column in enumerate(columns.tolist())}
        curves = [curve.but(column=places[curve.column]) for curve in self.curves if curve.column in places]
        return self.but(weights=self.weights[np.isin(self.owners, columns)], curves=curves)

    def placed(self, columns: Array, width: int) -> Self:
        """The same function of a wider table, in which its own columns are these."""
        lines = np.zeros((width, self.weights.shape[1]))
        lines[columns] = self.weights[: len(columns)]
        curves = [curve.but(column=int(columns[curve.column])) for curve in self.curves]
        return self.but(weights=np.vstack([lines, self.weights[len(columns) :]]), curves=curves)
