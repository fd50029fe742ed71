"""Established scores beside a model, on the same patients."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from cardio_core.cohort.cohort import Cohort
from cardio_core.errors import InputError
from cardio_core.records import Array
from cardio_core.scores import ITEMS, SCORES, Score
from cardio_core.scores.mapping import ScoreColumn, score_inputs, serves
from cardio_core.statistics.comparison import Difference, lead_over
from cardio_core.statistics.intervals import Estimate, auc_estimate
from cardio_core.statistics.metrics import Evidence
from cardio_core.statistics.predictions import Sample


@dataclass(frozen=True)
class Comparator:
    """A score's `ranks` and, if it has an equation, its `risks`. `lead` is the model's AUC less the score's."""

    score: Score
    ranks: Sample
    risks: Sample | None
    patients: int
    events: int
    auc: Estimate
    lead: Difference


def score_values(score: Score, cohort: Cohort, score_columns: Mapping[str, ScoreColumn]) -> tuple[Array, Array | None]:
    """For each row of the file, what the score ranks it by and, if it has an equation, its risk."""
    served = {item: one for item, one in score_columns.items() if item in score.items and serves(score, item, one)}
    if lacking := [ITEMS[item].label for item in score.items if item not in served]:
        raise InputError(f"{score.label} lacks: {'; '.join(lacking)}.")
    inputs = score_inputs(cohort, served)
    risk = score.risk(inputs) if score.risk else None
    return risk if score.ranks_by_risk and risk is not None else score.points(inputs), risk


def comparators(
    evidence: Evidence, name: str, score_columns: Mapping[str, ScoreColumn]
) -> tuple[list[Comparator], dict[str, str]]:
    """The scores that can be computed, and for the others the reason why not."""
    held, found, reasons = evidence.predictions, [], {}
    for score in SCORES.values():
        try:
            rank, risk = score_values(score, evidence.cohort, score_columns)
        except InputError as error:
            reasons[score.label] = str(error).replace(f"{score.label} lacks", "It lacks")
            continue
        rank, risk = rank[held.rows], None if risk is None else risk[held.rows]
        rows = ~np.isnan(rank) & held.scored(name)
        if np.bincount(held.seen[rows], minlength=2).min() < 2:
            reasons[score.label] = "Too few patients have all of its inputs."
            continue
        ranks, risks = (
            None if one is None else replace(held.sample(name, 1, np.column_stack([one, one])), inflation=1)
            for one in (rank, None if risk is None else np.where(rows, risk, np.nan))
        )
        assert ranks
        lead = lead_over(held, name, np.column_stack([rank, rank]))
        counts = round(rows.sum() / held.repeats), round(ranks.event.sum() / held.repeats)
        found.append(Comparator(score, ranks, risks, *counts, auc_estimate(ranks), lead))
    return found, reasons
