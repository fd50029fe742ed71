"""Established scores beside a model, on the same patients."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from cardio_core.evaluation.comparison import Difference, lead_over
from cardio_core.evaluation.evidence import Evidence
from cardio_core.evaluation.intervals import Estimate, auc_estimate
from cardio_core.evaluation.predictions import Sample
from cardio_core.scores import ITEMS, SCORES, Score
from cardio_core.scores.mapping import Supply, score_inputs, serves


@dataclass(frozen=True)
class Rival:
    """A score's `ranks` and, if it has an equation, its `risks`. `lead` is the model's AUC less the score's."""

    score: Score
    ranks: Sample
    risks: Sample | None
    patients: int
    events: int
    auc: Estimate
    lead: Difference


def rivals(evidence: Evidence, name: str, supplies: Mapping[str, Supply]) -> tuple[list[Rival], dict[str, str]]:
    """The scores that can be computed, and for the others the reason why not."""
    held, found, reasons = evidence.predictions, [], {}
    inputs = {item: values[held.rows] for item, values in score_inputs(evidence.cohort, supplies).items()}
    for score in SCORES.values():
        if lacking := [
            ITEMS[item].label for item in score.items if item not in inputs or not serves(score, item, supplies[item])
        ]:
            reasons[score.label] = f"It lacks: {'; '.join(lacking)}."
            continue
        risk = score.risk(inputs) if score.risk else None
        rank = risk if score.ranks_by_risk and risk is not None else score.points(inputs)
        rows = ~np.isnan(rank) & held.scored(name)
        if np.bincount(held.y[rows], minlength=2).min() < 2:
            reasons[score.label] = "Too few patients have all of its inputs."
            continue
        event, rest = held.y[rows] == 1, (held.weights(rows), held.patients[rows])
        ranks = Sample(event, rank[rows], *rest)
        lead = lead_over(held, name, np.column_stack([rank, rank]))
        counts = round(rows.sum() / held.repeats), round(event.sum() / held.repeats)
        found.append(
            Rival(
                score,
                ranks,
                None if risk is None else Sample(event, risk[rows], *rest),
                *counts,
                auc_estimate(ranks),
                lead,
            )
        )
    return found, reasons
