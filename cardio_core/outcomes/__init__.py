"""The kinds of outcome. A kind holds all that differs between them, so other code asks it and never for its name."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import ClassVar

import numpy as np

from cardio_core.outcomes.calibration import Calibration, Hazards
from cardio_core.outcomes.ranks import mean_auc
from cardio_core.records import Array


@dataclass(frozen=True)
class Classes:
    """An outcome that is one of several classes. Its `y` holds each row's class, numbered from 0.

    Attributes
    ----------
    count
        The number of classes, and so of columns of risks.
    population_rates
        The classes' true shares, if the sample was enriched.
    horizon, causes
        For a time to an event, the days by which risks are given, and the number of hazards.
    has_event
        Whether there is one event of interest, whose risk is in column 1.
    measure
        What a patient's chance is called. One of several classes may be a good outcome, so that is no risk.
    ranks
        What an AUC compares, in words.
    """

    count: int
    population_rates: tuple[float, ...] | None = None
    horizon: float | None = None
    causes: int = 0

    name: ClassVar[str] = "classes"
    has_event: ClassVar[bool] = False
    measure: ClassVar[str] = "probability"
    ranks: ClassVar[str] = "a member of a class above a non-member, on average over the classes,"

    @property
    def reported(self) -> range:
        """The classes whose risks are shown."""
        return range(self.has_event, self.count)

    def strata(self, y: Array) -> Array:
        """Each row's class as it was seen, which splits keep in balance."""
        return y

    def classes(self, y: Array, method: str) -> Array:
        """Each row's true class, for a `method` that needs it."""
        return y

    def rates(self, y: Array) -> Array:
        """The risks that a model of these rows should give on average."""
        return np.array(self.population_rates or np.bincount(y, minlength=self.count) / len(y))

    def case_weights(self, y: Array) -> Array:
        """Row weights that give a sample the population's rates; all 1 if those are not known."""
        if self.population_rates is None:
            return np.ones(len(y))
        return np.asarray(self.rates(y)[y] / (np.bincount(y) / max(len(y), 1))[y])

    def censoring_weights(self, y: Array) -> Array:
        return np.ones(len(y))

    def weights(self, y: Array) -> Array:
        """The weights of evaluation."""
        return np.asarray(self.case_weights(y) * self.censoring_weights(y))

    def with_censoring(self, influence: Array, y: Array) -> Array:
        """Rows' influences on an estimate that used the censoring weights."""
        return influence

    def imputation_terms(self, y: Array) -> Array:
        """The columns that imputation of training rows conditions on."""
        return np.eye(self.count)[y]

    def uncalibrated(self, y: Array) -> Calibration | Hazards:
        """What turns a model's scores into its own risks."""
        return Calibration.identity(self.count)

    def fit_calibration(self, scores: Array, counts: Array, y: Array) -> Calibration | Hazards:
        return Calibration.fit(scores, counts, y, self.weights(y))

    def for_one_score(self, y: Array) -> tuple[Classes, Array]:
        """The kind and the outcomes under which one score gives the event's risk."""
        return self, y

    def fit_level(self, scores: Array, counts: Array, y: Array) -> Calibration | Hazards:
        """A calibration on the training rows themselves. It sets the mean risk, and keeps the scores' shrinkage."""
        return Calibration.fit(scores, counts, y, self.weights(y), fit_slope=False)

    def by_horizon(self, y: Array) -> Array:
        """The outcomes as they stood at the time by which risks are given."""
        return y

    def level_draws(self, scores: Array, y: Array, rng: np.random.Generator) -> Iterator[Calibration | Hazards]:
        """Posterior draws of what turns a regression's own `scores` into risks. Its intercept is drawn with it."""
        return repeat(self.fit_level(scores, np.ones(len(y), dtype=int), y))

    def calibrate(self, scores: Array, counts: Array, y: Array) -> tuple[Calibration | Hazards, float]:
        """The calibration of held-out scores, which have `counts` draws for each row, and its log loss."""
        calibration = self.fit_calibration(scores, counts, y)
        risks = calibration.risks(scores, counts)[np.arange(len(y)), self.strata(y)]
        return calibration, float(-self.weights(y) @ np.log(risks + 1e-15))

    def auc(self, y: Array, risks: Array) -> float:
        """The AUC, or NaN if the rows hold one class."""
        return mean_auc(y, risks) if len(np.unique(y)) > 1 else np.nan

    def concordances(self, y: Array, risks: Array) -> dict[str, tuple[float, Array]]:
        """Further measures of discrimination, with the rows' influences on each."""
        return {}

    def outcome_columns(self, y: Array, names: Sequence[str]) -> dict[str, Array]:
        """The outcomes, as a file of predictions has them."""
        return {"outcome": np.array(names)[y]}

    def risk_columns(self, heading: str, risks: Array, names: Sequence[str]) -> dict[str, Array]:
        """A model's risks, as a file of predictions has them."""
        return {f"{heading}: {name}": risks[:, at] for at, name in enumerate(names)}


@dataclass(frozen=True)
class YesNo(Classes):
    """An event that happened, 1, or did not, 0."""

    count: int = 2

    name: ClassVar[str] = "yes/no"
    has_event: ClassVar[bool] = True
    measure: ClassVar[str] = "risk"
    ranks: ClassVar[str] = "a patient with the event above one without"

    def outcome_columns(self, y: Array, names: Sequence[str]) -> dict[str, Array]:
        return {"outcome": y}

    def risk_columns(self, heading: str, risks: Array, names: Sequence[str]) -> dict[str, Array]:
        return {heading: risks[:, 1]}


OutcomeKind = Classes


def kind_with(classes: int, population_rates: tuple[float, ...] | None = None) -> OutcomeKind:
    return YesNo(population_rates=population_rates) if classes == 2 else Classes(classes, population_rates)
