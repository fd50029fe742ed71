"""Cox's partial likelihood, with Efron's handling of ties."""

import numpy as np
from scipy.sparse import csr_array

from cardio_core.outcomes.likelihood import Likelihood
from cardio_core.outcomes.survival import EVENT
from cardio_core.records import Array


class PartialLikelihood(Likelihood):
    """The risk sets of one cause. The scores are log relative hazards."""

    def __init__(self, y: Array, weights: Array | None = None) -> None:
        self.event = y["status"] == EVENT
        self.weights = np.ones(len(y)) if weights is None else weights
        self.times, self.tie, sizes = np.unique(y["time"][self.event], return_inverse=True, return_counts=True)
        # How many of the event times each row was at risk for.
        self._reach = np.searchsorted(self.times, y["time"], "right")
        place = np.argsort(np.argsort(self.tie, kind="stable")) - (np.cumsum(sizes) - sizes)[self.tie]
        self._fraction = place / sizes[self.tie]
        self._event_weights = (np.bincount(self.tie, self.weights[self.event]) / sizes)[self.tie]
        rows, shape = np.arange(len(y)), (len(self.times) + 1, len(y))
        self._last = csr_array((np.ones(len(y)), (self._reach, rows)), shape)[1:]
        self._tied = csr_array((np.ones(len(self.tie)), (self.tie, rows[self.event])), self._last.shape)

    def _sums(self, values: Array) -> Array:
        """For each event, the sum of `values` over its risk set, less Efron's share of the events tied with it."""
        at_risk = np.cumsum((self._last @ values)[::-1], axis=0)[::-1]
        return np.asarray(at_risk[self.tie] - (self._fraction * (self._tied @ values)[self.tie].T).T)

    def _accrued(self, steps: Array) -> Array:
        """For each row, the sum of the events' `steps` while it was at risk."""
        totals = np.r_[0, np.cumsum(np.bincount(self.tie, steps))][self._reach]
        totals[self.event] -= np.bincount(self.tie, steps * self._fraction)[self.tie]
        return np.asarray(totals)

    def at(self, scores: Array) -> float:
        scores = np.clip(scores - scores.mean(), -60, 60)
        self._hazards = self.weights * np.exp(scores)
        self._totals = np.maximum(self._sums(self._hazards), 1e-300)
        return float((self.weights * scores)[self.event].sum() - self._event_weights @ np.log(self._totals))

    def expected(self, by_event: Array | float = 1.0) -> Array:
        """Each row's expected number of events; with each event time counted `by_event`."""
        return np.asarray(self._hazards * self._accrued(by_event * self._event_weights / self._totals))

    def residuals(self) -> Array:
        """The martingale residuals, which are the gradient in the scores."""
        return np.asarray(self.weights * self.event - self.expected())

    def means(self, X: Array) -> Array:
        """For each event, the columns' means over its risk set."""
        return np.asarray(self._sums(X * self._hazards[:, None]) / self._totals[:, None])

    def information(self, X: Array, by_event: Array | float = 1.0) -> Array:
        means = self.means(X)
        spread = X.T @ (X * self.expected(by_event)[:, None])
        return np.asarray(spread - means.T @ (means * (by_event * self._event_weights)[:, None]))

    def score_residuals(self, X: Array) -> Array:
        """Each row's share of the gradient in the coefficients."""
        means = self.means(X)
        shares = X * self.residuals()[:, None] + np.column_stack([self.expected(column) for column in means.T])
        tied = np.column_stack([np.bincount(self.tie, column) / np.bincount(self.tie) for column in means.T])
        shares[self.event] -= self.weights[self.event, None] * tied[self.tie]
        return np.asarray(shares)
