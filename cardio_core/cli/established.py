"""GRACE and TIMI beside a model, for `cardio run` and `cardio validate`."""

from dataclasses import dataclass
from typing import Any

from cardio_core.cli.output import plain_json, say
from cardio_core.cohort.cohort import Cohort
from cardio_core.cohort.derivations import level_positions
from cardio_core.errors import InputError, listing
from cardio_core.evaluation.evidence import Evidence
from cardio_core.scores import ITEMS
from cardio_core.scores.comparison import rivals
from cardio_core.scores.mapping import Supply, score_inputs, suggest_for, units_of, usual_yes


@dataclass(frozen=True)
class ScoreWishes:
    suggested: bool
    inputs: list[str]

    def supplies(self, cohort: Cohort, binary: bool) -> dict[str, Supply]:
        """Checked, and said aloud so that the user can see what was assumed."""
        if not (self.suggested or self.inputs):
            return {}
        if not binary:
            raise InputError("Established scores need a yes/no outcome.")
        supplies = suggest_for(cohort) if self.suggested else {}
        for item, _, text in (wish.partition("=") for wish in self.inputs):
            if item not in ITEMS:
                raise InputError(f'"{item}" is not an input of any score. They are: {listing(list(ITEMS), 30)}.')
            supplies[item] = _supply(item, text, cohort)
        supplies = {item: one for item, one in supplies.items() if one.column}
        score_inputs(cohort, supplies)
        used = (
            f"{item}={':'.join(filter(None, (one.column, one.unit or ','.join(one.yes))))}"
            for item, one in supplies.items()
        )
        say(f"Inputs of the established scores: {'; '.join(used) or 'none was found'}.")
        return supplies


def _supply(item: str, text: str, cohort: Cohort) -> Supply:
    if not text:
        return Supply(column="")
    column, _, detail = (text, "", "") if text in cohort.state.variables or ":" not in text else text.rpartition(":")
    variable = cohort.state.variable(column)
    if (units := units_of(item)) and not (variable.categorical and ITEMS[item].threshold):
        # A weight is in kilograms unless it is said to be in pounds; its median is checked either way.
        if (detail or (len(units) > 1 and item != "weight")) and detail not in units:
            raise InputError(f"Write {item}={column}:UNIT, where the unit is one of {listing(units)}.")
        return Supply(column=column, unit=detail or units[0])
    if item == "killip" or not variable.categorical:
        return Supply(column=column)
    named = (variable.levels[at].value for at in level_positions(variable, detail.split(","))) if detail else None
    if not (yes := tuple(named or usual_yes(variable))):
        raise InputError(f'"{column}" cannot be "{item}" until you say which levels mean yes: {item}={column}:LEVEL.')
    return Supply(column=column, yes=yes)


def summary_of(evidence: Evidence, name: str, supplies: dict[str, Supply]) -> dict[str, Any]:
    """Each score's AUC and the model's lead over it, or why it could not be computed."""
    if not supplies:
        return {}
    found, reasons = rivals(evidence, name, supplies)
    figures = {
        one.score.label: {"patients": one.patients, "auc": plain_json(one.auc), "lead": plain_json(one.lead.estimate)}
        for one in found
    }
    return {"scores": figures | {label: {"reason": reason} for label, reason in reasons.items()}}
