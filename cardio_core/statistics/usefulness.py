"""What acting on a risk would do: thresholds, net benefit and risk groups."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from cardio_core.records import Array, Record
from cardio_core.statistics.intervals import Estimate, rate_estimate
from cardio_core.statistics.predictions import Predictions, Sample

MOST_CUT_OFFS = 3
_FEWEST_IN_BAND = 25


@dataclass(frozen=True)
class PerThousand:
    flagged: int
    caught: int
    missed: int


class Thresholds:
    """The shares of all patients who are flagged with and without the event, for any threshold."""

    def __init__(self, sample: Sample) -> None:
        self._risks, step = np.unique(sample.risk, return_inverse=True)
        weights = sample.weights / sample.weights.sum()
        self._events, self._others = (
            np.r_[np.cumsum(np.bincount(step, weights * which)[::-1])[::-1], 0]
            for which in (sample.event, ~sample.event)
        )
        self.rate = float(self._events[0])

    def flagged(self, threshold: Array | float) -> tuple[Array, Array]:
        at = np.searchsorted(self._risks, threshold)
        return self._events[at], self._others[at]

    def per_thousand(self, threshold: float) -> PerThousand:
        caught, others = (round(1000 * float(share)) for share in self.flagged(threshold))
        return PerThousand(caught + others, caught, round(1000 * self.rate) - caught)

    def net_benefit(self, thresholds: Array) -> Array:
        events, others = self.flagged(thresholds)
        return np.asarray(events - others * thresholds / (1 - thresholds))

    def treat_all(self, thresholds: Array) -> Array:
        return np.asarray(self.rate - (1 - self.rate) * thresholds / (1 - thresholds))

    def curve(self, points: int = 150) -> tuple[Array, Array, Array]:
        """False-positive rate, sensitivity and precision, at points spread evenly along the ROC curve."""
        sensitivity, false = self._events[::-1] / self.rate, self._others[::-1] / (1 - self.rate)
        at = np.unique(np.searchsorted(sensitivity + false, np.linspace(0, 2, points)).clip(0, len(false) - 1))
        events, others = self._events[::-1][at], self._others[::-1][at]
        return false[at], sensitivity[at], np.where(at > 0, events / np.maximum(events + others, 1e-300), np.nan)


class Group(Record):
    """Held-out patients with a risk from `low` up to `high`, and what happened to them."""

    name: str = ""
    low: float = 0.0
    high: float = 1.0
    patients: int
    events: int
    observed: Estimate


def _group(sample: Sample, which: Array, repeats: float, **fields: object) -> Group:
    counts = {"patients": round(which.sum() / repeats), "events": round(sample.event[which].sum() / repeats)}
    return Group.model_validate(fields | counts | {"observed": rate_estimate(sample.take(which))})


def group_names(limits: Sequence[float]) -> tuple[str, ...]:
    return ("Low", "High") if len(limits) == 1 else ("Low", "Intermediate", "High", "Very high")[: len(limits) + 1]


def group_spans(limits: Sequence[float]) -> list[str]:
    cuts = [f"{100 * limit:.6g}%" for limit in limits]
    return [f"under {cuts[0]}", *(f"{low} to under {high}" for low, high in pairwise(cuts)), f"{cuts[-1]} or more"]


def group_limits(rate: float) -> tuple[float, float]:
    """Half and twice the average odds, as round percentages."""
    low, high = (float(f"{odds / (1 + odds):.2g}") for odds in rate / (1 - rate) * np.array([0.5, 2]))
    return low, high


def groups_between(sample: Sample, limits: Sequence[float], repeats: float = 1) -> list[Group]:
    place, edges = np.digitize(sample.risk, limits), [0, *limits, 1]
    return [_group(sample, place == at, repeats, low=edges[at], high=edges[at + 1]) for at in range(len(edges) - 1)]


def bands(sample: Sample, repeats: float) -> list[Group]:
    """Narrow groups of similar risk, finer at the top, each too large to single anyone out."""
    ordered, fewest, limits, below = np.sort(sample.risk), _FEWEST_IN_BAND * repeats, [], 0
    for share in (0.2, 0.35, 0.5, 0.6, 0.7, 0.8, 0.86, 0.91, 0.95, 0.98, 0.995):
        limit = float(f"{ordered[int(share * len(ordered))]:.2g}")
        if below + fewest <= (count := int(np.searchsorted(ordered, limit))) <= len(ordered) - fewest:
            limits.append(limit)
            below = count
    return groups_between(sample, limits, repeats)


def bands_by_class(predictions: Predictions, name: str) -> dict[int, list[Group]]:
    return {one: bands(predictions.sample(name, one), predictions.repeats) for one in predictions.target.kind.reported}


def agreement_groups(predictions: Predictions, first: str, second: str) -> list[Group]:
    """The third paper's proposal: low if neither model flags a patient, high if both do, and moderate otherwise."""
    both = predictions.scored(first) & predictions.scored(second)
    votes = np.where(both, predictions.predicted[first] + predictions.predicted[second], np.nan)
    sample, votes = predictions.sample(first, 1, np.column_stack([votes, votes]) / 2), votes[both]
    names = ("Low: neither flags", "Moderate: they disagree", "High: both flag")
    return [_group(sample, votes == count, predictions.repeats, name=name) for count, name in enumerate(names)]
