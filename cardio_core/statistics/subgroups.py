"""One model's performance within kinds of patient."""

import re
from dataclasses import dataclass

import numpy as np

from cardio_core.cohort.cohort import Cohort
from cardio_core.cohort.measurements import named_measurement
from cardio_core.cohort.spelling import words_of
from cardio_core.cohort.summary import banded
from cardio_core.statistics.calibration import observed_over_expected
from cardio_core.statistics.intervals import Estimate, auc_estimate
from cardio_core.statistics.metrics import Evidence

FEWEST_FOR_AUC = 3


@dataclass(frozen=True)
class Subgroup:
    variable: str
    level: str
    patients: int
    events: int
    auc: Estimate
    observed_over_expected: Estimate


def usual_subgroups(cohort: Cohort) -> list[str]:
    """The first column each for sex, age and site."""
    found: dict[str, str] = {}
    for variable in cohort.state.variables.values():
        words = words_of(f"{variable.name} {variable.label}")
        if variable.kind == "continuous" and getattr(named_measurement(variable), "key", "") == "age":
            found.setdefault("age", variable.name)
        elif variable.categorical and variable.role == "centre" and len(variable.levels) <= 20:
            found.setdefault("site", variable.name)
        elif (
            variable.kind == "binary" and variable.role != "outcome" and re.search(r"\b(sex|gender|(fe)?male)\b", words)
        ):
            found.setdefault("sex", variable.name)
    return [found[kind] for kind in ("sex", "age", "site") if kind in found]


def subgroups(evidence: Evidence, name: str, column: str, event: int = 1) -> list[Subgroup]:
    predictions, variable = evidence.predictions, evidence.cohort.state.variable(column)
    sample, ranking = predictions.sample(name, event), predictions.ranking(name, event)
    place, labels = banded(variable, evidence.values(column)[predictions.scored(name)])
    groups = []
    for at in np.unique(place):
        part = sample.take(place == at)
        patients, events = (round(count / predictions.repeats) for count in (len(part.event), part.event.sum()))
        auc = (
            auc_estimate(ranking.take(place == at))
            if min(events, patients - events) >= FEWEST_FOR_AUC
            else Estimate(value=np.nan)
        )
        groups.append(Subgroup(variable.title, labels[at], patients, events, auc, observed_over_expected(part)))
    return groups
