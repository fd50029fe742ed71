"""A basis of curves whose coefficients are slopes, so that a direction is a sign on each coefficient.

A measurement is a quadratic spline: its slope runs straight from knot to knot, and is constant beyond the last ones.
A graded variable has a step between each two levels.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag
from scipy.optimize import nnls

from cardio_core.cohort.directions import SIGNS
from cardio_core.outcomes.survival import LifeTable, is_timed
from cardio_core.predictors.additive import Additive, Curve, expanded
from cardio_core.preprocessing.encoding import Schema
from cardio_core.records import Array

_KNOTS = (0.025, 0.2, 0.4, 0.6, 0.8, 0.975)
_LEAST_GAP = 0.05  # between knots, in standard deviations
_ROWS_LOOKED_AT = 20_000
_CLEARLY_BETTER = 6.0  # a chi-square


def residuals(y: Array) -> Array:
    """Each row's events less those that a model of nothing expects."""
    if is_timed(y):
        return np.asarray(y["status"] - LifeTable(y).cumulative_hazard(y["time"]))
    return np.asarray(y - y.mean())


class _Shape(NamedTuple):
    """One column's curve. `weights` turns its slopes into the weights of its line and its terms."""

    curve: Curve | None
    weights: Array
    gaps: Array

    @classmethod
    def of(cls, values: Array, column: int, graded: bool, bends: bool) -> _Shape:
        levels = np.unique(values).astype(float)
        if graded and len(levels) > 2:
            curve = Curve(column=column, knots=((levels[1:] + levels[:-1]) / 2).tolist(), power=0)
            return cls(curve, np.vstack([np.zeros(len(levels) - 1), np.diag(np.diff(levels))]), np.diff(levels)[:-1])
        knots = np.quantile(values.astype(float), _KNOTS)
        knots = knots[np.diff(knots, prepend=-np.inf) > _LEAST_GAP * values.std()]
        if not bends or len(knots) < 3 or len(levels) <= len(knots):
            return cls(None, np.ones((1, 1)), np.empty(0))
        curvatures = np.diff(np.eye(len(knots)), axis=0) / np.diff(knots)[:, None]
        weights = np.vstack([np.eye(len(knots))[0], np.diff(curvatures, axis=0, prepend=0, append=0) / 2])
        return cls(Curve(column=column, knots=knots.tolist(), power=2), weights, np.diff(knots))

    def columns(self, values: Array) -> Array:
        """What each slope multiplies, centred."""
        terms = values[:, None] if self.curve is None else np.column_stack([values, self.curve.of(values)])
        columns = terms @ self.weights
        return np.asarray(columns - columns.mean(axis=0))

    @property
    def is_spline(self) -> bool:
        return self.curve is not None and self.curve.power == 2

    def signs(self, turn: int) -> Array:
        """The signs of a U's slopes. A spline is level at its turn, where a step lies after its level."""
        places = np.arange(self.weights.shape[1])
        return np.asarray(np.where(places < turn, -1, 1) * ((places != turn) | (not self.is_spline)))

    def turn(self, values: Array, outcome: Array) -> int:
        """The slope at which a U turns: the last, unless a rising arm clearly fits better, and never the first."""
        columns, places = self.columns(values), np.arange(self.weights.shape[1])
        turns = range(1, len(places) + (not self.is_spline))
        errors = np.array([nnls(columns * self.signs(at), outcome)[1] for at in turns])
        best = int(errors.argmin())
        return turns[best if errors[-1] ** 2 - errors[best] ** 2 > _CLEARLY_BETTER * outcome.var() else -1]


def turning_points(X: Array, y: Array, schema: Schema) -> dict[int, float]:
    """For each U-shaped column, the value at which its risk is least. Models of the same rows agree on it."""
    every, turns = len(X) // _ROWS_LOOKED_AT + 1, {}
    for at in (at for at, feature in enumerate(schema) if feature.direction == "u-shaped"):
        values = schema[at].at_levels(X[::every, at])
        shape = _Shape.of(values, at, schema[at].categorical, bends=True)
        turns[at] = float(X[:, at].max())
        if shape.curve:
            places = np.unique(values) if schema[at].categorical else shape.curve.knots
            turns[at] = float(places[shape.turn(values, residuals(y)[::every])])
    return turns


class Basis:
    """The columns of a penalised fit: for each of some `columns`, a mean slope and then its changes of slope.

    Attributes
    ----------
    owners, bends
        For each coefficient, its place among the `columns`, and whether it is a change of slope.
    constraints
        The directions hold where `constraints @ coefficients` is not negative.
    """

    def __init__(self, X: Array, y: Array, columns: Array, schema: Schema, bending: Collection[int]) -> None:
        every = len(X) // _ROWS_LOOKED_AT + 1
        some, outcome = X[::every, columns], residuals(y)[::every]
        self._shapes, slopes, signs = list[_Shape](), [], []
        for at, (column, values) in enumerate(zip(columns, some.T, strict=True)):
            values = schema[column].at_levels(values) if schema else values
            graded, direction = (schema[column].categorical, schema[column].direction) if schema else (False, None)
            shape = _Shape.of(values, at, graded, column in bending or direction is not None)
            places = np.arange(shape.weights.shape[1])
            signs.append(np.full(len(places), SIGNS.get(direction, 0)))
            if direction == "u-shaped":
                signs[-1] = shape.signs(shape.turn(values, outcome))
                shape = shape._replace(weights=shape.weights * np.abs(signs[-1]))
            self._shapes.append(shape)
            slopes.append(_slopes(shape, values, graded))
        self._slopes, self._signs = block_diag(*slopes), np.concatenate(signs)
        self.owners = np.repeat(np.arange(len(columns)), [len(own) for own in signs])
        self.bends = np.diff(self.owners, prepend=-1) == 0
        self.constraints = (self._signs[:, None] * self._slopes)[self._signs != 0]
        self._curves = tuple(shape.curve for shape in self._shapes if shape.curve)
        # A function has every line first, and then every curve's terms.
        is_term = np.concatenate([np.arange(len(shape.weights)) > 0 for shape in self._shapes])
        self._weights = block_diag(*(shape.weights for shape in self._shapes))[np.argsort(is_term, kind="stable")]
        self._centres = expanded(some, self._curves, ()).mean(axis=0, dtype=float)

    def columns(self, X: Array) -> Array:
        return np.asarray((expanded(X, self._curves, ()) - self._centres) @ (self._weights @ self._slopes))

    def function(self, coefficients: Array, intercept: float) -> Additive:
        slopes = self._slopes @ coefficients
        weights = self._weights @ np.where(slopes * self._signs < 0, 0, slopes)
        return Additive(weights=weights[:, None], intercepts=[intercept - self._centres @ weights], curves=self._curves)


def _slopes(shape: _Shape, values: Array, graded: bool) -> Array:
    """From coefficients of like size to slopes. A change of slope is uncorrelated with the line."""
    spread = float(values.std())
    if graded:  # as for an even split, so that a rare finding is not blown up
        spread = max(spread * bool(len(shape.gaps)), float(np.diff(np.unique(values)).min(initial=np.ptp(values))) / 2)
    spread = spread or 1.0
    slopes = np.tril(np.ones((len(shape.gaps) + 1,) * 2)) * np.sqrt(np.r_[1, shape.gaps / spread]) / spread
    if len(shape.gaps):
        columns = shape.columns(values) @ slopes
        slopes[:, 1:] -= np.outer(
            slopes[:, 0], columns[:, 0] @ columns[:, 1:] / (columns[:, 0] @ columns[:, 0] + 1e-12)
        )
    return np.asarray(slopes)
