"""From a model's scores to probabilities.

scikit-learn's calibrator cannot average over the draws of a patient's blanks, as the likelihood here does.
"""

from typing import Self

import numpy as np

from cardio_core.records import Array, Floats, Record

# With few events the slope is noisy; a weak prior keeps its logarithm within about this of 0.
_SLOPE_SPREAD = 0.7


def mean_over_draws(values: Array, counts: Array) -> Array:
    return np.asarray(np.add.reduceat(values, np.cumsum(counts) - counts, axis=0) / counts[:, None])


def _softmax(scores: Array) -> Array:
    """Over the first axis: with one row for each class, NumPy is several times faster than along short rows."""
    odds = np.exp(scores - scores.max(axis=0))
    return np.asarray(odds / odds.sum(axis=0))


class Calibration(Record):
    """softmax(slope * scores + intercepts); for a yes/no outcome that is Platt's scaling."""

    slope: float
    intercepts: Floats

    @classmethod
    def identity(cls, classes: int) -> Self:
        return cls(slope=1.0, intercepts=np.zeros(classes))

    def risks(self, scores: Array, counts: Array) -> Array:
        """Each patient's mean risk over their draws."""
        if not len(counts):
            return scores
        return mean_over_draws(
            _softmax(self.slope * np.ascontiguousarray(scores.T) + self.intercepts[:, None]).T, counts
        )

    @classmethod
    def fit(cls, scores: Array, counts: Array, y: Array, weights: Array, fit_slope: bool = True) -> Self:
        """Maximise the likelihood of held-out outcomes under the mean risk."""
        from scipy.optimize import minimize

        classes, centre = scores.shape[1], scores.mean(axis=0)
        centred = np.ascontiguousarray((scores - centre).T)
        owner = np.repeat(np.arange(len(y)), counts)
        truth = np.arange(classes)[:, None] == y[owner]
        prior = np.log(np.bincount(y, weights, classes) + 0.1)

        def loss(point: Array) -> tuple[float, Array]:
            slope = np.exp(point[0])
            risks = _softmax(slope * centred + point[1:, None])
            right = (risks * truth).sum(axis=0) + 1e-300
            total = np.bincount(owner, right)
            pull = (risks - truth) * (right * (weights / total)[owner])
            value = -weights @ np.log(total / counts) + point[0] ** 2 / (2 * _SLOPE_SPREAD**2)
            gradient = np.r_[slope * (pull * centred).sum() + point[0] / _SLOPE_SPREAD**2, pull.sum(axis=1)]
            return value / len(y), gradient / len(y)

        start = np.r_[-np.log(max(centred.std(), 1.0)) * fit_slope, prior - prior.mean()]
        best = minimize(
            loss, start, jac=True, method="L-BFGS-B", bounds=[(-6, 4) if fit_slope else (0, 0), *[(-40, 40)] * classes]
        ).x
        return cls(slope=np.exp(best[0]), intercepts=best[1:] - np.exp(best[0]) * centre)
