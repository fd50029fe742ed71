"""How sharply one column tells the patients with the event from the rest."""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln, logsumexp

from cardio_core.records import Array

_FEWEST_IN_A_LEVEL = 15
# A level counts as having none of an outcome when its rate is this many times below that of the nearest other level.
_NEXT_TO_NONE = 50
_BY_CHANCE = 1e-4


@dataclass(frozen=True)
class Separation:
    """An AUC, below a half if events have the lower values, and its distance from a half in standard errors."""

    auc: float
    z: float

    @property
    def strength(self) -> float:
        return max(self.auc, 1 - self.auc)


def separation(group: Array, event: Array, ordered: bool = True) -> Separation:
    """For groups numbered from 0. Unless they are `ordered`, they are ranked by their event rates."""
    totals, events = np.bincount(group), np.bincount(group, event)
    pairs = event.sum() * (~event).sum()
    if not pairs or np.count_nonzero(totals) < 2:
        return Separation(0.5, 0.0)
    order = slice(None) if ordered else np.argsort(events / np.maximum(totals, 1))
    others = (totals - events)[order]
    auc = float((events[order] * (np.cumsum(others) - others / 2)).sum() / pairs)
    variance = (1 - ((totals / totals.sum()) ** 3).sum()) * (len(event) + 1) / (12 * pairs)
    return Separation(auc, abs(auc - 0.5) / np.sqrt(variance))


def levels_without(group: Array, marked: Array) -> Array:
    """The groups in which next to nobody is `marked`, if chance cannot explain that; otherwise none.

    They are tested against the most similar other group, so the mild end of a steady trend does not count.
    """
    totals, hits = np.bincount(group), np.bincount(group, marked)
    rates = hits / np.maximum(totals, 1)
    without = (totals > 0) & (rates * _NEXT_TO_NONE <= rates[totals >= _FEWEST_IN_A_LEVEL].max(initial=0))
    others = (totals > 0) & ~without
    if totals[without].sum() < _FEWEST_IN_A_LEVEL or not others.any():
        return group[:0]
    large = np.flatnonzero(others & (totals >= _FEWEST_IN_A_LEVEL))
    nearest = large[[rates[large].argmin()]] if len(large) else np.flatnonzero(others)
    size, found, other_size, other_found = (int(part[at].sum()) for at in (without, nearest) for part in (totals, hits))
    clear = found * other_size * _NEXT_TO_NONE <= other_found * size
    return np.flatnonzero(without) if clear and _tail(found, size, other_found, other_size) < _BY_CHANCE else group[:0]


def _tail(found: int, size: int, other_found: int, other_size: int) -> float:
    """Fisher's one-sided p. It is written out because importing scipy.stats takes longer than the whole audit."""

    def log_choose(n: int, k: Array | int) -> Array:
        return np.asarray(gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1))

    total = found + other_found
    counts = np.arange(max(total - other_size, 0), found + 1)
    ways = log_choose(size, counts) + log_choose(other_size, total - counts)
    return float(np.exp(logsumexp(ways) - log_choose(size + other_size, total)))
