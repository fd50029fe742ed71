"""What changes, in the same patients, when one model's risks replace another's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cardio_core.records import Array
from cardio_core.statistics.comparison import compare, inflation_of
from cardio_core.statistics.intervals import Estimate, normal
from cardio_core.statistics.predictions import Predictions, Sample

WITHOUT, WITH = "without", "with"


@dataclass(frozen=True)
class Change:
    before: float
    after: float
    difference: Estimate


@dataclass(frozen=True)
class Changes:
    """`net_benefit` is for each cut-off. `moves` counts patients by event, risk group before, and risk group after."""

    patients: int
    auc: Change
    brier: Change | None
    net_benefit: dict[float, Change]
    moves: Array | None


def share_folds(first: Predictions, second: Predictions) -> bool:
    """Whether two runs held out the same patients, with the same outcomes, in the same folds."""
    same = (np.array_equal(getattr(first, key), getattr(second, key)) for key in ("rows", "folds", "y"))
    return first.target.kind == second.target.kind and all(same)


def paired(first: Predictions, name: str, second: Predictions, other: str) -> Predictions:
    """A candidate from each of two runs that share their folds, as `WITHOUT` and `WITH`."""

    def joined(field: str) -> dict[str, object]:
        sides = {WITHOUT: getattr(first, field).get(name), WITH: getattr(second, field).get(other)}
        return {side: own for side, own in sides.items() if own is not None}

    others = {
        days: {WITHOUT: own[name], WITH: second.other_times[days][other]}
        for days, own in first.other_times.items()
        if days in second.other_times
    }
    fields = {field: joined(field) for field in ("risks", "predicted", "raw", "instability", "levelled")}
    return replace(first, **fields, drift={}, other_times=others)  # type: ignore[arg-type]


def changes(held: Predictions, cut_offs: Sequence[float]) -> Changes:
    """From `WITHOUT` to `WITH`, in the patients whom both scored. Several classes have only the AUC's."""
    both, kind, lead = held.scored(WITHOUT) & held.scored(WITH), held.target.kind, compare(held, WITH, WITHOUT)
    before, after = (kind.auc(held.y[both], held.ranks(side)[both]) for side in (WITHOUT, WITH))
    auc = Change(before, after, lead.estimate)
    patients = round(both.sum() / held.repeats)
    if not kind.has_event or not lead.patients:
        return Changes(patients, auc, None, {}, None)
    sides = [held.sample(side, 1, np.where(both[:, None], held.risks[side], np.nan)) for side in (WITHOUT, WITH)]
    sample, risks = sides[0], np.array([side.risk for side in sides])
    brier = _mean_change(sample, (risks - sample.event) ** 2, inflation_of(held))
    benefits = {
        cut: _mean_change(sample, (risks >= cut) * np.where(sample.event, 1, -cut / (1 - cut)), inflation_of(held))
        for cut in cut_offs
    }
    first = np.unique(held.rows[both], return_index=True)[1]
    moves, counted = np.zeros((2, len(cut_offs) + 1, len(cut_offs) + 1)), kind.censoring_weights(sample.outcomes[first])
    np.add.at(moves, (sample.event[first].astype(int), *np.digitize(risks[:, first], cut_offs)), counted)
    return Changes(patients, auc, brier, benefits, moves)


def _mean_change(sample: Sample, values: Array, inflation: float) -> Change:
    shares = sample.weights / sample.weights.sum()
    before, after = (values @ shares).tolist()
    influence = shares * (values[1] - values[0] - (after - before))
    return Change(before, after, normal(after - before, sample.variance(influence) * inflation))
