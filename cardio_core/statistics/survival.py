"""Statistics of follow-up that need no model: cumulative incidence, and the log-rank test."""

import numpy as np
from scipy.special import chdtrc

from cardio_core.outcomes.survival import EVENT, LifeTable
from cardio_core.records import Array
from cardio_core.statistics.intervals import Z


def incidence_band(table: LifeTable, days: Array) -> tuple[Array, Array, Array]:
    """The cumulative incidence with its 95% limits, which are symmetric in the logarithm of 1 less it, as R's are."""
    free = 1 - table.incidence(days)
    factor = np.exp(np.minimum(Z * np.sqrt(table.incidence_variance(days)) / np.maximum(free, 1e-9), 50))
    return 1 - free, np.maximum(1 - free * factor, 0), 1 - free / factor


def log_rank(y: Array, groups: Array) -> float:
    """The p-value for equal hazards of the event in all groups. A competing event censors."""
    times = np.unique(y["time"][y["status"] == EVENT])
    parts = [y[groups == one] for one in np.unique(groups)]
    at_risk = np.array([LifeTable(part).still_at_risk(times) for part in parts])
    events = np.bincount(np.searchsorted(times, y["time"][y["status"] == EVENT]), minlength=len(times))
    total = at_risk.sum(axis=0)
    shares, spread = at_risk / total, events * (total - events) / np.maximum(total - 1, 1)
    excess = np.array([(part["status"] == EVENT).sum() for part in parts]) - shares @ events
    covariance = np.diag(shares @ spread) - (shares * spread) @ shares.T
    freedom = np.linalg.matrix_rank(covariance, tol=1e-8)
    return float(chdtrc(freedom, excess @ np.linalg.pinv(covariance, 1e-10) @ excess)) if freedom else np.nan
