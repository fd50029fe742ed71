"""Harrell's bootstrap correction of the optimism in a model's apparent performance."""

from collections.abc import Mapping, Sequence

import numpy as np

from cardio_core.outcomes import OutcomeKind
from cardio_core.records import Array, Record
from cardio_core.statistics.calibration import intercept, slope
from cardio_core.statistics.predictions import Sample

MEASURES = {"auc": "AUC", "brier": "Brier score", "slope": "Calibration slope", "intercept": "Calibration intercept"}
ACCOUNT = (
    "Optimism was the mean, over resamples, of a model's performance in its own resample less that in the whole "
    "cohort, and was subtracted from the apparent performance. The slope was instead reduced by the median "
    "share that was lost. All other figures are from patients who were out of bag, "
    "each scored by up to three resamples' models."
)


class Optimism(Record):
    apparent: float
    optimism: float
    corrected: float


def figures(kind: OutcomeKind, y: Array, risks: Array) -> dict[str, float]:
    """The measures that are corrected, in the rows that have risks."""
    y, risks = y[~np.isnan(risks[:, 0])], risks[~np.isnan(risks[:, 0])]
    found = {"auc": kind.auc(y, risks)}
    if not kind.has_event or np.isnan(found["auc"]):
        return found
    sample = Sample(kind.strata(y) == 1, risks[:, 1], kind.case_weights(y), np.arange(len(y)), 1, kind, y)
    brier = float(np.average((sample.risk - sample.event) ** 2, weights=sample.weights))
    return found | {"brier": brier, "slope": slope(sample).value, "intercept": intercept(sample).value}


def gap(own: Mapping[str, float], whole: Mapping[str, float]) -> dict[str, float]:
    """How much of a model's figures in its own resample is lost in the whole cohort.

    For the slope that is a share, since a penalised model's can be any size in a resample that it nearly separates.
    """
    lost = {key: own[key] - whole[key] for key in own.keys() & whole}
    return {key: one / (own[key] or np.nan) if key == "slope" else one for key, one in lost.items()}


def corrected(apparent: Mapping[str, float], gaps: Sequence[Mapping[str, float]]) -> dict[str, Optimism]:
    """From the apparent figures, and each resample's `gap`."""
    found = {}
    for key, value in apparent.items():
        if finite := [own[key] for own in gaps if np.isfinite(own.get(key, np.nan))]:
            optimism = value * np.median(finite) if key == "slope" else np.mean(finite)
            found[key] = Optimism(apparent=value, optimism=optimism, corrected=value - optimism)
    return found
