"""A small network trained by Levenberg-Marquardt with Bayesian regularisation (MacKay; Foresee and Hagan)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve, lapack

from cardio_core.errors import InputError
from cardio_core.models.base import Classifier
from cardio_core.predictors import Ensemble
from cardio_core.predictors.network import Network
from cardio_core.records import Array

_MOST_WEIGHTS = 3000
_NUMBERS_AT_ONCE = 4_000_000


@dataclass(frozen=True)
class Solution:
    """The objective is `beta` times the squared errors plus `alpha` times the squared weights."""

    weights: Array
    alpha: float
    beta: float


def train(
    errors: Callable[[Array], Array],
    jacobian: Callable[[Array, slice], Array],
    weights: Array,
    epochs: int,
    tolerance: float,
) -> Solution:
    """Stops when the errors have changed by less than `tolerance`, as a share, for three epochs running."""

    def squares(values: Array) -> float:
        return max(float(values @ values), 1e-12)

    error, size, damping, quiet = errors(weights), len(weights), 0.005, 0
    alpha, beta = (
        size / (2 * squares(weights)),
        (len(error) - size) / (2 * squares(error)) if len(error) > size else 1.0,
    )
    identity, step = np.eye(size), _NUMBERS_AT_ONCE // size
    for _ in range(epochs):
        curvature, gradient = alpha * identity, alpha * weights
        for rows in (slice(start, start + step) for start in range(0, len(error), step)):
            part = jacobian(weights, rows)
            curvature += beta * (part.T @ part)
            gradient += beta * (error[rows] @ part)
        before = beta * squares(error) + alpha * squares(weights)
        try:
            while damping <= 1e10:
                trial = weights - cho_solve(cho_factor(curvature + damping * identity, check_finite=False), gradient)
                trial_error = errors(trial)
                if beta * squares(trial_error) + alpha * squares(trial) < before:
                    break
                damping *= 10
            else:
                break
            inverse_root = lapack.dtrtri(np.linalg.cholesky(curvature), lower=True)[0]
        except LinAlgError:  # an exact fit, as of separable classes
            break
        quiet = quiet + 1 if abs(np.log(squares(trial_error) / squares(error))) < tolerance else 0
        weights, error, damping = trial, trial_error, max(damping / 10, 1e-20)
        determined = min(size - alpha * (inverse_root**2).sum(), len(error) - 1)
        alpha, beta = max(determined, 1e-3) / (2 * squares(weights)), (len(error) - determined) / (2 * squares(error))
        if quiet == 3:
            break
    return Solution(weights, alpha, beta)


class BayesianNetwork(Classifier):
    """One layer of tanh units and a linear output, fitted to targets of -1 and 1.

    Several classes get a network each. Its output is not a probability until a run calibrates it.
    """

    def __init__(
        self, *, units: int = 10, epochs: int = 100, early_stopping: bool = True, random_state: int = 0
    ) -> None:
        self.units = units
        self.epochs = epochs
        self.early_stopping = early_stopping
        self.random_state = random_state

    def _fit(self, X: Array, y: Array, weights: Array | None) -> Network | Ensemble:
        if (size := self.units * (X.shape[1] + 2) + 1) > _MOST_WEIGHTS:
            raise InputError(
                f"It would have {size:,} weights, and takes at most {_MOST_WEIGHTS:,}. Select fewer variables."
            )
        root = np.ones(len(y)) if weights is None else np.sqrt(weights)
        if y.max() == 1:
            return self._network(X, y == 1, root)
        return Ensemble(
            rule="one-vs-all", members=tuple(self._network(X, y == one, root) for one in range(y.max() + 1))
        )

    def _network(self, X: Array, event: Array, root: Array) -> Network:
        rng, units = np.random.default_rng(self.random_state), self.units
        middle, reach = (X.max(axis=0) + X.min(axis=0)) / 2, np.maximum(np.ptp(X, axis=0) / 2, 1e-6)
        inputs = np.column_stack([(X - middle) / reach, np.ones(len(X))])

        def unpack(weights: Array) -> tuple[Array, Array, float]:
            return weights[: -units - 1].reshape(-1, units), weights[-units - 1 : -1], weights[-1]

        def errors(weights: Array) -> Array:
            hidden, output, bias = unpack(weights)
            return np.asarray((np.tanh(inputs @ hidden) @ output + bias - (2.0 * event - 1)) * root)

        def jacobian(weights: Array, rows: slice) -> Array:
            hidden, output, _ = unpack(weights)
            active, scale = np.tanh(inputs[rows] @ hidden), root[rows, None]
            inner = inputs[rows, :, None] * (output * (1 - active**2) * scale)[:, None, :]
            return np.hstack([inner.reshape(len(active), -1), active * scale, scale])

        # Nguyen and Widrow's start spreads the units over the inputs' range.
        length, directions = 0.7 * units ** (1 / X.shape[1]), rng.normal(size=(X.shape[1], units))
        start = length * np.vstack([directions / np.linalg.norm(directions, axis=0), np.linspace(-1, 1, units)])
        weights = np.r_[start.ravel(), rng.uniform(-0.5, 0.5, units + 1)]
        hidden, output, bias = unpack(train(errors, jacobian, weights, self.epochs, 1e-3 * self.early_stopping).weights)
        return Network(
            width=X.shape[1],
            kinds=("tanh", "linear"),
            weights=(hidden[:-1] / reach[:, None], output[:, None]),
            biases=(hidden[-1] - (middle / reach) @ hidden[:-1], np.array([bias])),
        )
