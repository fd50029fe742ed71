"""One model's performance within kinds of patient."""

from dataclasses import dataclass

import numpy as np

from cardio_core.cohort.summary import banded
from cardio_core.evaluation.evidence import Evidence
from cardio_core.evaluation.intervals import Estimate, auc_estimate
from cardio_core.evaluation.reliability import observed_over_expected

_FEWEST_FOR_AUC = 3


@dataclass(frozen=True)
class Subgroup:
    variable: str
    level: str
    patients: int
    events: int
    auc: Estimate
    observed_over_expected: Estimate


def subgroups(evidence: Evidence, name: str, column: str, event: int = 1) -> list[Subgroup]:
    predictions, variable = evidence.predictions, evidence.cohort.state.variable(column)
    sample = predictions.sample(name, event)
    place, labels = banded(variable, evidence.values(column)[predictions.scored(name)])
    groups = []
    for at in np.unique(place):
        part = sample.take(place == at)
        patients, events = (round(count / predictions.repeats) for count in (len(part.event), part.event.sum()))
        auc = auc_estimate(part) if min(events, patients - events) >= _FEWEST_FOR_AUC else Estimate(value=np.nan)
        groups.append(Subgroup(variable.title, labels[at], patients, events, auc, observed_over_expected(part)))
    return groups
