"""The AUC and the concordance index, without the checks that make scikit-learn's take longer than a small fit."""

import numpy as np

from cardio_core.outcomes.survival import COMPETING, EVENT
from cardio_core.records import Array


def placements(event: Array, score: Array, weights: Array | None = None) -> tuple[Array, Array]:
    """For each event the share of others below it, and for each other the share of events above it. Ties count half."""
    distinct, rank = np.unique(score, return_inverse=True)

    def below(among: Array) -> Array:
        tied = np.bincount(rank[among], None if weights is None else weights[among], len(distinct))
        sums = np.cumsum(tied)
        return np.asarray((sums - tied / 2) / sums[-1])

    return below(~event)[rank[event]], 1 - below(event)[rank[~event]]


def auc(event: Array, score: Array, weights: Array | None = None) -> float:
    counted = event if weights is None else event[weights > 0]
    if not 0 < counted.sum() < len(counted):
        return np.nan
    return float(np.average(placements(event, score, weights)[0], weights=None if weights is None else weights[event]))


def judged_classes(y: Array, risks: Array) -> Array:
    """The event; or, of several classes, each that is present."""
    return np.array([1]) if risks.shape[1] == 2 else np.unique(y)


def mean_auc(y: Array, risks: Array) -> float:
    """The mean AUC of the judged classes, each against the rest."""
    return float(np.mean([auc(y == one, risks[:, one]) for one in judged_classes(y, risks)]))


def _outranked(items: tuple[Array, Array, Array], keys: Array, ranks: Array) -> tuple[Array, Array]:
    """For each key and rank: the weight of the items with a higher key, and of those that also rank lower.

    Ties count half. The items are divided by one bit of their ranks at a time, so the time is n log n.
    """
    order = np.argsort(-items[0], kind="stable")
    own_keys, own_ranks, weights = (part[order] for part in items)
    ends = np.array([np.zeros(len(keys), dtype=int), np.searchsorted(-own_keys, -keys)])

    def within(values: Array) -> Array:
        sums = np.concatenate([[0], np.cumsum(values)])
        return np.asarray(sums[ends[1]] - sums[ends[0]])

    total, lower = within(weights), np.zeros(len(keys))
    for bit in reversed(range(int(max(own_ranks.max(initial=0), ranks.max(initial=0))).bit_length())):
        zero, one = own_ranks >> bit & 1 == 0, ranks >> bit & 1 == 1
        lower += one * within(weights * zero)
        before = np.concatenate([[0], np.cumsum(zero)])
        ends = np.where(one, before[-1] + ends - before[ends], before[ends])
        own_ranks, weights = (np.concatenate([part[zero], part[~zero]]) for part in (own_ranks, weights))
    return total, lower + within(weights) / 2


def concordance(
    y: Array, score: Array, horizon: float = np.inf, weights: Array | None = None, influence: bool = True
) -> tuple[float, Array]:
    """Harrell's C, or with censoring `weights` Uno's, and each row's influence on it.

    An event by the horizon should outrank all who were followed longer and, after Wolbers, all with a competing event.
    """
    event = (y["status"] == EVENT) & (y["time"] <= horizon)
    keys = 2 * np.unique(y["time"], return_inverse=True)[1] + ~event
    ranks, ones = np.unique(score, return_inverse=True)[1], np.ones(len(y))
    weights = ones if weights is None else weights
    kinds = [(keys, weights[event] ** 2, ones)]
    if (competing := y["status"] == COMPETING).any():
        kinds.append((-keys, weights[event], weights * competing))
    pairs, right = np.zeros((2, len(y)))
    for order, first, second in kinds:
        total, lower = _outranked((order, ranks, second), order[event], ranks[event])
        pairs[event] += first * total
        right[event] += first * lower
        if influence:
            total, lower = _outranked((-order[event], ranks[event], first), -order, ranks)
            pairs += second * total
            right += second * (total - lower)
    if not pairs.any():
        return np.nan, pairs
    value = right.sum() / pairs.sum()
    return float(value), 2 * (right - value * pairs) / pairs.sum()
