"""Riley's least sample size for developing a risk model."""

from dataclasses import dataclass
from functools import partial
from math import ceil, exp, log, pi

import numpy as np
from scipy.special import ndtri

from cardio_core.cohort.dataset import Dataset
from cardio_core.errors import counted
from cardio_core.outcomes.survival import EVENT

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


def _for_shrinkage(parameters: int, r_squared: float, most: float) -> tuple[int, int]:
    """The patients needed for shrinkage of at most 10%, and for little optimism in an R squared of at `most` that."""
    first, second = (
        ceil(parameters / ((kept - 1) * log(1 - r_squared / kept)))
        for kept in (0.9, r_squared / (r_squared + 0.05 * most))
    )
    return first, second


def required_patients(parameters: int, rate: float, r_squared: float) -> tuple[int, int, int]:
    """For shrinkage, for optimism, and for an overall risk within 5 points."""
    overall = ceil((1.96 / 0.05) ** 2 * rate * (1 - rate))
    return *_for_shrinkage(parameters, r_squared, 1 - exp(2 * _null_likelihood(rate))), overall


def r_squared_from_concordance(concordance: float, event_share: float) -> float:
    """Cox and Snell's R squared for a time to an event, through Royston's D and O'Quigley's measure."""
    separation = 5.5 * (concordance - 0.5) + 10.26 * (concordance - 0.5) ** 3
    return float(1 - (1 + pi / 8 * separation**2) ** -event_share)


def required_for_survival(
    parameters: int, rate: float, follow_up: float, horizon: float, r_squared: float
) -> tuple[int, int, int]:
    """The same three for a time to an event, from the events for each unit of time, and the mean follow-up."""
    share, risk = rate * follow_up, 1 - exp(-rate * horizon)
    margin = -log(max(1 - risk - 0.05, 1e-9)) / horizon - rate
    most = 1 - exp(2 * share * (log(share) - 1))
    return *_for_shrinkage(parameters, r_squared, most), ceil(1.96**2 * rate / (follow_up * margin**2))


@dataclass(frozen=True)
class SampleSize:
    patients: int
    events: int
    parameters: int
    required: int
    supported: int
    variables: int
    events_are: str

    @property
    def enough(self) -> bool:
        return self.patients >= self.required

    @property
    def sentence(self) -> str:
        levels = f" (a category's extra levels count apart, which makes {self.parameters:,})"
        return (
            f"By Riley's criteria, assuming an AUC of {ASSUMED_AUC}, {self.patients:,} patients with {self.events:,} "
            f"{self.events_are} support about {counted(self.supported, 'parameter')}. The "
            f"{counted(self.variables, 'variable')} offered to the model"
            f"{levels if self.parameters != self.variables else ''} need {self.required:,} patients."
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
    if horizon := data.target.horizon:
        share, follow_up = float((data.y["status"] == EVENT).mean()), float(data.y["time"].mean())
        r_squared = r_squared_from_concordance(ASSUMED_AUC, share)
        required = partial(
            required_for_survival, rate=share / follow_up, follow_up=follow_up, horizon=horizon, r_squared=r_squared
        )
    else:
        counts = np.bincount(data.y)
        share = float((counts[1] if len(counts) == 2 else counts.min()) / len(data.y))
        required = partial(required_patients, rate=share, r_squared=r_squared_from_auc(ASSUMED_AUC, share))
    *by_parameters, overall = required(1000)
    supported = int(1000 * patients / max(by_parameters)) if patients >= overall else 0
    events_are = "events" if data.target.kind.has_event else "in the smallest class"
    had = data.y["status"] == EVENT if horizon else data.y == (1 if len(counts) == 2 else counts.argmin())
    events = len(np.unique(data.patients[had]))
    return SampleSize(patients, events, parameters, max(required(parameters)), supported, len(variables), events_are)
