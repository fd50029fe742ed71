"""Follow-up that may be censored: life tables, cumulative incidence, and the weights that allow for censoring.

lifelines needs an older pandas, scikit-survival's licence is not ours, and statsmodels loops over the patients. The
tests hold these functions to R's.
"""

from functools import cached_property

import numpy as np

from cardio_core.records import Array

CENSORED, EVENT, COMPETING = range(3)
# A time is supported while this many patients are still followed.
FEWEST_AT_RISK = 10


def follow_up(status: Array, days: Array) -> Array:
    """The `y` of a time to an event.

    Parameters
    ----------
    status
        0 if follow-up ended without an event, 1 for the event, and 2 for a competing event.
    days
        The time of that.

    Returns
    -------
    ndarray
        With the fields "status" and "time".
    """
    y = np.empty(len(status), dtype=[("status", np.int64), ("time", float)])
    y["status"], y["time"] = status, days
    return y


def is_timed(y: Array) -> bool:
    return getattr(getattr(y, "dtype", None), "names", None) == ("status", "time")


def of_cause(y: Array, cause: int) -> Array:
    """The outcomes for a cause-specific hazard, which other causes censor."""
    return follow_up(y["status"] == cause, y["time"])


def censored_before(y: Array, days: float) -> int:
    return int(((y["status"] == CENSORED) & (y["time"] < days)).sum())


def longest_supported(y: Array) -> float:
    return float(np.sort(y["time"])[-min(FEWEST_AT_RISK, max(len(y) // 5, 1))])


def censored_at(y: Array, days: float) -> Array:
    """The outcomes without what happened after a day."""
    return follow_up(y["status"] * (y["time"] <= days), y["time"])


class LifeTable:
    """At each distinct time, how many were at risk, and how many left in each way. At a tie, events come first."""

    def __init__(self, y: Array, weights: Array | None = None) -> None:
        self.y = y
        self.times, self.place = np.unique(y["time"], return_inverse=True)
        counts: Array = np.bincount(3 * self.place + y["status"], weights, 3 * len(self.times)).reshape(-1, 3)
        self.censored, self.events, self.competing = counts.T
        self.at_risk = np.cumsum(counts.sum(axis=1)[::-1])[::-1]
        self._may_be_censored = np.maximum(self.at_risk - self.events - self.competing, 1e-12)

    def _until(self, steps: Array, days: Array | float) -> Array:
        return np.asarray(np.r_[0, np.cumsum(steps)][np.searchsorted(self.times, days, "right")])

    @cached_property
    def _free_before(self) -> Array:
        return np.r_[1, np.cumprod(self._may_be_censored / self.at_risk)[:-1]]

    @cached_property
    def _followed_before(self) -> Array:
        """The Kaplan-Meier chance of not being censored before each time, and after the last."""
        return np.r_[1, np.cumprod(1 - self.censored / self._may_be_censored)]

    def still_at_risk(self, days: Array | float) -> Array:
        return np.asarray(np.r_[self.at_risk, 0][np.searchsorted(self.times, days)])

    def incidence(self, days: Array | float, cause: int = EVENT) -> Array:
        """Aalen and Johansen's cumulative incidence. Without competing events it is 1 less Kaplan-Meier's survival."""
        events = self.events if cause == EVENT else self.competing
        return np.minimum(self._until(self._free_before * events / self.at_risk, days), 1)

    def incidence_variance(self, days: Array | float) -> Array:
        """The variance by the delta method, which without competing events is Greenwood's."""
        final, steps = self.incidence(days), self.incidence(self.times)
        leaving = (self.events + self.competing) / (self.at_risk * np.maximum(self._may_be_censored, 1))
        own = self._free_before * self.events / self.at_risk**2
        squares = [self._until(leaving * steps**power, days) for power in range(3)]
        variance = final**2 * squares[0] - 2 * final * squares[1] + squares[2]
        variance += self._until(own * self._free_before * (1 - self.events / self.at_risk), days)
        return np.maximum(variance - 2 * (final * self._until(own, days) - self._until(own * steps, days)), 0)

    def cumulative_hazard(self, days: Array | float, cause: int = EVENT) -> Array:
        """Nelson and Aalen's estimate."""
        return self._until((self.events if cause == EVENT else self.competing) / self.at_risk, days)

    def median_follow_up(self) -> float:
        """By the reverse Kaplan-Meier method; NaN if follow-up nearly always ended with an event."""
        ended = self.times[self._followed_before[1:] <= 0.5 + 1e-12]
        return float(ended[0]) if len(ended) else np.nan

    def censoring_weights(self, horizon: float) -> Array:
        """1 over each row's chance of being followed to its event or the horizon; 0 for a row that was not."""
        time = self.y["time"]
        chance = self._followed_before[np.searchsorted(self.times, np.minimum(time, horizon))]
        return np.asarray(((self.y["status"] != CENSORED) | (time >= horizon)) / np.maximum(chance, 1e-12))

    def subdistribution(self) -> Array:
        """The outcomes with each competing event followed on, to a time of censoring that is drawn (Ruan and Gray)."""
        competing = self.y["status"] == COMPETING
        evenly = (np.arange(len(self.y)) * 0.6180339887 + 0.5) % 1
        ends = np.searchsorted(-self._followed_before[1:], -self._followed_before[self.place] * evenly)
        times = self.times[np.clip(ends, self.place, len(self.times) - 1)]
        return follow_up(self.y["status"] == EVENT, np.where(competing, times, self.y["time"]))

    def with_censoring(self, influence: Array, horizon: float) -> Array:
        """Rows' influences on a weighted estimate, with what comes of having estimated the weights."""
        later = influence.sum() - np.cumsum(np.bincount(self.place, influence))
        mean = later / self._may_be_censored * (self.times < horizon) * (self.censored > 0)
        steps, censored = mean * self.censored / self._may_be_censored, self.y["status"] == CENSORED
        exposed = (np.cumsum(steps) - steps)[self.place] + censored * steps[self.place]
        return np.asarray(influence + censored * mean[self.place] - exposed)
