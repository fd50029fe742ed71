"""What the regressions maximise, and the likelihood of the logistic one."""

from abc import ABC, abstractmethod

import numpy as np

from cardio_core.records import Array


class Likelihood(ABC):
    """A function of each row's score. `at` sets the scores, to which the other methods then refer."""

    @abstractmethod
    def at(self, scores: Array) -> float:
        """The log likelihood."""

    @abstractmethod
    def residuals(self) -> Array:
        """Its gradient in the scores."""

    @abstractmethod
    def information(self, X: Array) -> Array:
        """Its curvature in the coefficients of `X`, with the sign changed."""

    def maximise(self, X: Array, penalty: Array | float, start: Array, tolerance: float = 1e-9) -> tuple[Array, Array]:
        """The coefficients under a ridge `penalty`, by Newton's method, and their penalised information."""

        def value(point: Array) -> float:
            return self.at(X @ point) - float(penalty * point @ point) / 2

        coefficients, highest = start, value(start)
        for _ in range(100):
            information = self.information(X) + penalty * np.eye(X.shape[1])
            gradient = X.T @ self.residuals() - penalty * coefficients
            step = np.linalg.solve(information, gradient)
            if step @ gradient < tolerance:  # the likelihood settles even where a coefficient runs off
                return coefficients + step, information
            while (trial := value(coefficients + step)) < highest and np.abs(step).max() > 1e-12:
                step /= 2
            coefficients, highest = coefficients + step, trial
        return coefficients, information


class Binomial(Likelihood):
    """The scores, plus any `offset`, are log odds. An outcome may be a probability."""

    def __init__(self, y: Array, weights: Array, offset: Array | float = 0.0) -> None:
        self._y = y
        self._weights = weights
        self._offset = offset

    def at(self, scores: Array) -> float:
        scores = scores + self._offset
        odds = np.exp(-np.abs(scores))  # `logaddexp` and `expit` are not vectorised, and take several times as long
        self._risks = np.where(scores > 0, 1, odds) / (1 + odds)
        return float(self._weights @ (self._y * scores - np.maximum(scores, 0) - np.log1p(odds)))

    def residuals(self) -> Array:
        return np.asarray(self._weights * (self._y - self._risks))

    def information(self, X: Array) -> Array:
        scaled = X * np.sqrt(self._weights * self._risks * (1 - self._risks))[:, None]
        return np.asarray(scaled.T @ scaled)
