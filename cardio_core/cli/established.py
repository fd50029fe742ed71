"""GRACE and TIMI beside a model, for `cardio run` and `cardio validate`."""

from dataclasses import dataclass
from typing import Any

from cardio_core.cli.output import plain_json, say
from cardio_core.cohort.cohort import Cohort
from cardio_core.cohort.derivations import level_positions
from cardio_core.errors import InputError, listing
from cardio_core.scores import ITEMS
from cardio_core.scores.comparison import comparators
from cardio_core.scores.mapping import ScoreColumn, score_inputs, suggest_for, units_of, usual_yes
from cardio_core.statistics.metrics import Evidence


@dataclass(frozen=True)
class ScoreWishes:
    suggested: bool
    inputs: list[str]

    def score_columns(self, cohort: Cohort, binary: bool) -> dict[str, ScoreColumn]:
        """Checked, and said aloud so that the user can see what was assumed."""
        if not (self.suggested or self.inputs):
            return {}
        if not binary:
            raise InputError("Established scores need a yes/no outcome.")
        score_columns = suggest_for(cohort) if self.suggested else {}
        for item, _, text in (wish.partition("=") for wish in self.inputs):
            if item not in ITEMS:
                raise InputError(f'"{item}" is not an input of any score. They are: {listing(list(ITEMS), 30)}.')
            score_columns[item] = _score_column(item, text, cohort)
        score_columns = {item: one for item, one in score_columns.items() if one.column}
        score_inputs(cohort, score_columns)
        used = (
            f"{item}={':'.join(filter(None, (one.column, one.unit or ','.join(one.yes))))}"
            for item, one in score_columns.items()
        )
        say(f"Inputs of the established scores: {'; '.join(used) or 'none was found'}.")
        return score_columns


def _score_column(item: str, text: str, cohort: Cohort) -> ScoreColumn:
    if not text:
        return ScoreColumn(column="")
    column, _, detail = (text, "", "") if text in cohort.state.variables or ":" not in text else text.rpartition(":")
    variable = cohort.state.variable(column)
    if (units := units_of(item)) and not (variable.categorical and ITEMS[item].threshold):
        # A weight is in kilograms unless it is said to be in pounds; its median is checked either way.
        if (detail or (len(units) > 1 and item != "weight")) and detail not in units:
            raise InputError(f"Write {item}={column}:UNIT, where the unit is one of {listing(units)}.")
        return ScoreColumn(column=column, unit=detail or units[0])
    if item == "killip" or not variable.categorical:
        return ScoreColumn(column=column)
    named = (variable.levels[at].value for at in level_positions(variable, detail.split(","))) if detail else None
    if not (yes := tuple(named or usual_yes(variable))):
        raise InputError(f'"{column}" cannot be "{item}" until you say which levels mean yes: {item}={column}:LEVEL.')
    return ScoreColumn(column=column, yes=yes)


def summary_of(evidence: Evidence, name: str, score_columns: dict[str, ScoreColumn]) -> dict[str, Any]:
    """Each score's AUC and the model's lead over it, or why it could not be computed."""
    if not score_columns:
        return {}
    found, reasons = comparators(evidence, name, score_columns)
    figures = {
        one.score.label: {"patients": one.patients, "auc": plain_json(one.auc), "lead": plain_json(one.lead.estimate)}
        for one in found
    }
    return {"scores": figures | {label: {"reason": reason} for label, reason in reasons.items()}}
