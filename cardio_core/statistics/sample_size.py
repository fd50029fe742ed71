"""Riley's least sample size for developing a risk model."""

from dataclasses import dataclass
from math import ceil, exp, log

import numpy as np
from scipy.special import ndtri

from cardio_core.cohort.dataset import Dataset

ASSUMED_AUC = 0.8


def _null_likelihood(rate: float) -> float:
    return rate * log(rate) + (1 - rate) * log(1 - rate)


def r_squared_from_auc(auc: float, rate: float) -> float:
    """Cox and Snell's R squared when the log odds are normal within each class."""
    apart = np.sqrt(2) * ndtri(auc)
    nodes, weights = np.polynomial.hermite_e.hermegauss(60)
    centre = log(rate / (1 - rate)) - apart**2 / 2
    loss = rate * np.logaddexp(0, -(centre + apart * (nodes + apart))) + (1 - rate) * np.logaddexp(
        0, centre + apart * nodes
    )
    return 1 - exp(2 * (weights @ loss / weights.sum() + _null_likelihood(rate)))


def required_patients(parameters: int, rate: float, r_squared: float) -> tuple[int, int, int]:
    """For shrinkage of at most 10%, for little optimism in R squared, and for an overall risk within 5 points."""

    def for_shrinkage(kept: float) -> int:
        return ceil(parameters / ((kept - 1) * log(1 - r_squared / kept)))

    most = 1 - exp(2 * _null_likelihood(rate))
    return (
        for_shrinkage(0.9),
        for_shrinkage(r_squared / (r_squared + 0.05 * most)),
        ceil((1.96 / 0.05) ** 2 * rate * (1 - rate)),
    )


@dataclass(frozen=True)
class SampleSize:
    patients: int
    events: int
    parameters: int
    required: int
    supported: int

    @property
    def enough(self) -> bool:
        return self.patients >= self.required

    @property
    def sentence(self) -> str:
        return (
            f"By Riley's criteria, {self.patients:,} patients with "
            f"{self.events:,} events support about {self.supported:,} "
            f"candidate variables, {'enough for' if self.enough else 'fewer than'} "
            f"the {self.parameters:,} on offer, which "
            f"need {self.required:,} patients (assuming an AUC of {ASSUMED_AUC}, "
            "and counting each extra level as a variable)."
        )

    @property
    def advice(self) -> str:
        return (
            ""
            if self.enough
            else "A list of variables chosen beforehand, or a penalised model on all of them, is safer than selection."
        )


def sample_size(data: Dataset, names: tuple[str, ...] = ()) -> SampleSize:
    """For the predictors in `names`, or all. With several classes, the smallest is set against the rest."""
    variables = [one for one in data.inputs.predictors if not names or one.name in names]
    parameters = sum(len(one.levels) - 1 if one.kind == "nominal" else 1 for one in variables)
    patients = len(np.unique(data.patients))
    counts = np.bincount(data.y)
    rate = float((counts[1] if len(counts) == 2 else counts.min()) / len(data.y))
    r_squared = r_squared_from_auc(ASSUMED_AUC, rate)
    *by_parameters, overall = required_patients(1000, rate, r_squared)
    supported = int(1000 * patients / max(by_parameters)) if patients >= overall else 0
    return SampleSize(
        patients, round(rate * patients), parameters, max(required_patients(parameters, rate, r_squared)), supported
    )
