"""Two models' AUCs on the same patients."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr

from cardio_core.outcomes import Classes, OutcomeKind
from cardio_core.records import Array
from cardio_core.statistics.intervals import Estimate, mean_auc_influence, normal, variance_of
from cardio_core.statistics.predictions import Predictions

# A difference between two fitted models is mostly an accident of training. Across folds such accidents are
# counted twice, since each patient is both tested and trained on.
_CROSS_VALIDATED = 2.0
_ANY_CLASSES = Classes(2)


@dataclass(frozen=True)
class Difference:
    """The first AUC less the second."""

    estimate: Estimate
    p: float
    patients: int

    @property
    def clear(self) -> bool:
        return self.p < 0.05


def difference(
    y: Array, first: Array, second: Array, patients: Array, inflation: float = 1.0, kind: OutcomeKind = _ANY_CLASSES
) -> Difference:
    """DeLong's paired test, on the rows that both scored. Each has a column for each class."""
    both = ~np.isnan(first[:, -1] + second[:, -1])
    if len(np.unique(kind.strata(y[both]))) < 2:
        return Difference(Estimate(value=np.nan), np.nan, 0)
    (one, one_influence), (other, other_influence) = (
        mean_auc_influence(y[both], risks[both], kind) for risks in (first, second)
    )
    variance = variance_of(one_influence - other_influence, patients[both]) * inflation
    p = 2 * ndtr(-abs(one - other) / np.sqrt(variance)) if variance > 0 else float(one == other)
    return Difference(normal(one - other, variance), float(p), int(both.sum()))


def inflation_of(predictions: Predictions) -> float:
    """What the variance of a paired difference is multiplied by."""
    return _CROSS_VALIDATED if predictions.cross_validated else 1.0


def account(predictions: Predictions) -> str:
    doubled = ", with the variance doubled because the folds share their training patients"
    return (
        f"Models were compared by DeLong's paired test{doubled if predictions.cross_validated else ''}, "
        "without correction for multiple comparisons."
    )


def lead_over(predictions: Predictions, name: str, other: Array) -> Difference:
    """A candidate against any other scores for the same rows."""
    inflation = inflation_of(predictions)
    held, own = predictions, predictions.ranks(name)
    lead = difference(held.y, own, other, held.patients, inflation, held.target.kind)
    return replace(lead, patients=round(lead.patients / held.repeats))


def compare(predictions: Predictions, first: str, second: str) -> Difference:
    return lead_over(predictions, first, predictions.ranks(second))


def beats(predictions: Predictions, first: str, second: str) -> bool:
    """Whether the first has the higher AUC, by more than chance."""
    lead = compare(predictions, first, second)
    return lead.clear and lead.estimate.value > 0
