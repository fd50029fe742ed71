"""The full model: a smooth curve for every variable, under its direction, with penalties learnt from the data."""

import numpy as np
from scipy.special import logit

from cardio_core.models.basis import Basis, residuals, turning_points
from cardio_core.models.constrained import nearest_allowed, newton_step
from cardio_core.outcomes.cox import PartialLikelihood
from cardio_core.outcomes.likelihood import Binomial, Likelihood
from cardio_core.outcomes.survival import is_timed
from cardio_core.predictors.additive import Additive
from cardio_core.preprocessing.encoding import Schema
from cardio_core.records import Array

_MOST_CURVED, _MOST_COLUMNS, _MOST_ROWS = 30, 250, 60_000
_ROUNDS, _MOST_STEPS = 6, 30
# The priors are Student's t. A change of slope starts with this many times the variance of its variable's slope.
_SLOPE_DEGREES, _BEND_DEGREES, _BEND_VARIANCE = 6, 4, 4.0
_INTERCEPT_PENALTY = 0.01
# A chi-square, which a flat curve passes less than once in twenty.
_DISPUTED = 4.0


class FullModel:
    """Logistic or Cox regression on a `Basis`. MacKay's evidence approximation sets each variable's penalties.

    Past 250 columns it takes the strongest, and past 60,000 rows a weighted sample that spares the events.

    Parameters
    ----------
    keep
        Columns that it must take.
    penalty
        If not 0, the ridge penalty on every slope.

    Attributes
    ----------
    columns
        The columns of `X` that it took.
    coefficients, penalties, constraints
        Those of the basis, and last the intercept's.
    """

    def __init__(
        self,
        X: Array,
        y: Array,
        weights: Array | None = None,
        schema: Schema = (),
        keep: Array | tuple[()] = (),
        penalty: float = 0.0,
    ) -> None:
        self.width, self.turns = X.shape[1], turning_points(X, y, schema)
        strength = np.abs(residuals(y).astype(X.dtype) @ X) / (X.std(axis=0) + 1e-6)
        strength[[*keep, *(at for at, feature in enumerate(schema) if feature.direction)]] = np.inf
        order = np.argsort(-strength, kind="stable")[: max(_MOST_COLUMNS, np.isinf(strength).sum())]
        self.columns = np.sort(order)
        measurements = [at for at in order if not (schema and schema[at].categorical)]
        self.basis = Basis(X, y, self.columns, schema, bending=measurements[:_MOST_CURVED])
        self.constraints = np.pad(self.basis.constraints, [(0, 0), (0, 1)])
        self.event_rate = float(np.average(_had_event(y), weights=weights))
        rows, shares = sparing_events(y)
        X, y, weights = X[rows], y[rows], (1 if weights is None else weights[rows]) / shares
        self.coefficients = np.zeros(len(self.basis.owners) + 1)
        self.coefficients[-1] = 0 if is_timed(y) else logit(self.event_rate)
        self._fit(PartialLikelihood(y, weights) if is_timed(y) else Binomial(y, weights), self.design(X), penalty)

    def design(self, X: Array) -> Array:
        return np.column_stack([self.basis.columns(X[:, self.columns]), np.ones(len(X))])

    def _fit(self, likelihood: Likelihood, design: Array, penalty: float) -> None:
        owners, bends = self.basis.owners, self.basis.bends
        common = 1 / penalty if penalty else 0.5 / np.sqrt(len(self.columns))
        slope_scales, bend_scales = np.ones((2, len(self.columns)))

        def variances() -> Array:
            return np.asarray(common * slope_scales[owners] * np.where(bends, _BEND_VARIANCE * bend_scales[owners], 1))

        for number in range(_MOST_STEPS):
            self.penalties, start = np.r_[1 / variances(), _INTERCEPT_PENALTY], self.coefficients
            self._step = newton_step(likelihood, design, start, self.penalties, self.constraints)
            self.coefficients = self._step.coefficients
            if number >= _ROUNDS and np.abs(self.coefficients - start).max() < 0.02:
                break
            if 0 < number < _ROUNDS and not penalty:
                determined = np.maximum(1 - np.diag(self._step.covariance) * self.penalties, 0)[:-1]
                squares = self.coefficients[:-1] ** 2
                sizes, counts = (np.bincount(owners, bends * one) for one in (squares / variances(), determined))
                bend_scales = (_BEND_DEGREES + bend_scales * sizes) / (_BEND_DEGREES + counts)
                slope_scales = (_SLOPE_DEGREES + squares[~bends] / common) / (_SLOPE_DEGREES + determined[~bends])
                common = max(float(squares[~bends] @ (1 / slope_scales)) / (determined[~bends].sum() + 1e-3), 1e-4)

    def function(self, coefficients: Array | None = None) -> Additive:
        """Its own coefficients, or others for its basis, as a function of all the columns."""
        *own, intercept = self.coefficients if coefficients is None else coefficients
        return self.basis.function(np.array(own), intercept).placed(self.columns, self.width)

    @property
    def disputed(self) -> list[int]:
        """The columns whose direction the data argue against, given the other variables."""
        _, free, covariance = self._step
        found = []
        for at, column in enumerate(self.columns.tolist()):
            own = np.flatnonzero(self.basis.owners == at)
            block, constraints = covariance[np.ix_(own, own)], self.constraints[:, own]
            # A U may turn anywhere, so only a rise from its very start speaks against it.
            constraints = constraints[constraints.any(axis=1)][: 1 if column in self.turns else None]
            shift = nearest_allowed(free[own], block, constraints) - free[own]
            if shift @ np.linalg.solve(block, shift) > _DISPUTED:
                found.append(column)
        return found


def _had_event(y: Array) -> Array:
    return y["status"] > 0 if is_timed(y) else y > 0


def sparing_events(y: Array) -> tuple[Array, Array]:
    """Rows to fit, and each one's chance of being among them."""
    event = _had_event(y)
    counts = np.bincount(event, minlength=2)
    room = np.maximum(_MOST_ROWS - counts[::-1], _MOST_ROWS // 2)
    shares = np.minimum(room / np.maximum(counts, 1), 1)[event.astype(int)]
    rows = np.flatnonzero(np.random.default_rng(0).random(len(event)) < shares)
    return rows, shares[rows]
