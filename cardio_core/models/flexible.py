"""Penalised logistic or Cox regression with splines, or with first-order interactions."""

from itertools import combinations

import numpy as np

from cardio_core.models.basis import residuals
from cardio_core.models.full import FullModel
from cardio_core.models.logistic import RidgeLogistic, fit_ridge
from cardio_core.outcomes.survival import is_timed
from cardio_core.predictors.additive import Additive, Curve, expanded
from cardio_core.records import Array

_KNOTS = (0.05, 0.35, 0.65, 0.95)
_MOST_CURVED, _MOST_INTERACTING = 30, 15


class SplineLogistic(RidgeLogistic):
    """Restricted cubic splines with four knots, in the 30 strongest measurements.

    No sign on a cubic spline's weights keeps it rising, so where there are directions this is the `FullModel`.
    """

    def _fit(self, X: Array, y: Array, weights: Array | None) -> Additive:
        if any(feature.direction for feature in self._schema):
            return FullModel(X, y, weights, self._schema, penalty=self.penalty).function()
        some = X[:: len(X) // 20_000 + 1]
        knots = np.quantile(some, _KNOTS, axis=0).round(3)
        bendable = [
            at for at in _by_strength(X, y) if (np.diff(knots[:, at]) > 0).all() and len(np.unique(some[:, at])) > 8
        ]
        curves = tuple(Curve(column=at, knots=knots[:, at].tolist()) for at in sorted(bendable[:_MOST_CURVED]))
        return _fit_expanded(X, y, weights, self.penalty, curves, (), spread=0.2 if is_timed(y) else 0.35)


class InteractionLogistic(RidgeLogistic):
    """Every product of two of the 15 strongest columns, unless they are levels of one variable."""

    def _fit(self, X: Array, y: Array, weights: Array | None) -> Additive:
        owners = [feature.variable.name for feature in self._schema] or range(X.shape[1])
        strongest = sorted(_by_strength(X, y)[:_MOST_INTERACTING])
        pairs = tuple((one, other) for one, other in combinations(strongest, 2) if owners[one] != owners[other])
        return _fit_expanded(X, y, weights, self.penalty, (), pairs, spread=0.3)


def _by_strength(X: Array, y: Array) -> list[int]:
    if is_timed(y):
        return list(np.argsort(-np.abs(residuals(y) @ X) / (X.std(axis=0) + 1e-6), kind="stable").tolist())
    between = sum((y == one).mean() * (X[y == one].mean(axis=0) - X.mean(axis=0)) ** 2 for one in np.unique(y))
    return list(np.argsort(-between / (X.var(axis=0) + 1e-12), kind="stable").tolist())


def _fit_expanded(
    X: Array,
    y: Array,
    weights: Array | None,
    penalty: float,
    curves: tuple[Curve, ...],
    pairs: tuple[tuple[int, int], ...],
    spread: float,
) -> Additive:
    """Added terms are scaled down to `spread`, which penalises them more than the straight lines."""
    columns, size = expanded(X, curves, pairs).astype(np.float32), X.shape[1]
    # The fit sees `columns @ change`, in which each bend is uncorrelated with its own line and the bend before.
    change, start = np.eye(columns.shape[1]), size
    for curve in curves:
        own = [curve.column, *range(start, start := start + curve.width)]
        root = np.linalg.cholesky(np.cov(columns[:, own].T) + 1e-6 * np.eye(len(own)))
        change[np.ix_(own, own[1:])] = spread * np.linalg.inv(root).T[:, 1:]
    change[start:, start:] *= spread / np.maximum(columns[:, start:].std(axis=0), 0.5)
    fitted = fit_ridge(columns @ change.astype(np.float32), y, weights, penalty, heavy_tails=True)
    return Additive(weights=change @ fitted.weights, intercepts=fitted.intercepts, curves=curves, pairs=pairs)
