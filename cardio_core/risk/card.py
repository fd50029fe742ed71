"""The model card: all that is known about a predictor, and no patient."""

from datetime import datetime
from functools import cached_property

import numpy as np

from cardio_core.cohort.dataset import Target
from cardio_core.cohort.inputs import Inputs
from cardio_core.cohort.measurements import Measured, identify
from cardio_core.cohort.variable import Variable
from cardio_core.recipe import Recipe
from cardio_core.records import Array, Record, optional
from cardio_core.risk.overlap import Sketch
from cardio_core.risk.uncertainty import Uncertainty
from cardio_core.statistics.metrics import Performance
from cardio_core.statistics.usefulness import Group

DISCLAIMER = "For research and teaching. This is not a certified medical device."
BIASED = (
    "Its method was biased: it left out survivors who were followed for less than the horizon, "
    "and counted competing events as censoring."
)
_STRAY = 0.01


class Profile(Record):
    """One variable among the training patients.

    Attributes
    ----------
    low, high
        Rounded outwards, so that they point to no patient. A few stray negatives among amounts are left out.
    zeros, smallest
        The share of a measurement's values that are 0, and the second percentile of the others. Not in format 1.
    quartiles
        The lower and the upper. Not in formats 1 and 2.
    """

    blank: float
    mean: float = 0.0
    spread: float = 0.0
    median: float = 0.0
    low: float = 0.0
    high: float = 0.0
    shares: tuple[float, ...] = ()
    zeros: float | None = None
    smallest: float = 0.0
    quartiles: tuple[float, ...] = optional(())


def profile_of(variable: Variable, values: Array) -> Profile:
    recorded, blank = values[~np.isnan(values)], round(float(np.isnan(values).mean()), 4)
    if not len(recorded):
        return Profile(blank=blank, shares=(0.0,) * len(variable.levels))
    if variable.categorical:
        shares = np.bincount(recorded.astype(int), minlength=len(variable.levels)) / len(recorded)
        return Profile(blank=blank, shares=shares.round(4).tolist())
    least, most = recorded[recorded >= 0].min() if np.mean(recorded < 0) < _STRAY else recorded.min(), recorded.max()
    step = 10 ** np.floor(np.log10(most - least or 1) - 0.7)
    first = min(step, 10 ** np.floor(np.log10(abs(least) or 1)))  # so that a pulse of 8 is not taken down to 0
    limits = np.floor(least / first) * first, np.ceil(most / step) * step
    mean, spread, median = (float(f"{x:.4g}") for x in (recorded.mean(), recorded.std(), np.median(recorded)))
    return Profile(
        zeros=float(f"{np.mean(recorded == 0):.2g}"),
        smallest=float(f"{np.quantile(recorded[recorded != 0], 0.02):.1g}") if recorded.any() else 0.0,
        blank=blank,
        mean=mean,
        spread=spread,
        median=median,
        quartiles=[f"{one:.3g}" for one in np.quantile(recorded, [0.25, 0.75])],
        low=f"{limits[0]:.12g}",
        high=f"{limits[1]:.12g}",
    )


class Origin(Record):
    """Where a model came from: `design` says how it was validated, and `columns` names all that its file had."""

    cohort: str
    simulated: bool
    eligibility: tuple[str, ...]
    columns: tuple[str, ...]
    design: str
    created: datetime
    versions: dict[str, str]


class ModelCard(Record):
    """What a predictor asks for, where it came from, and how well it did.

    Attributes
    ----------
    importance
        Each predictor's mean effect on made-up patients' risks, most important first.
    gains
        Each predictor's share of the gain in an XGBoost model of the same variables.
    bands
        For each class but the first of two: what happened to held-out patients of similar risk.
    uncertainty
        What its intervals come from, if it has any.
    sketch, updated_on
        What recognises its training patients, and those of each recalibration.
    cut_offs
        The limits of its risk groups, if its author set them.
    """

    label: str
    origin: Origin
    recipe: Recipe
    target: Target
    inputs: Inputs
    profiles: dict[str, Profile]
    importance: dict[str, float]
    gains: dict[str, float]
    performance: Performance
    bands: dict[int, tuple[Group, ...]]
    uncertainty: Uncertainty | None
    sketch: Sketch
    updated_on: tuple[Sketch, ...] = optional(())
    cut_offs: tuple[float, ...] = optional(())

    @cached_property
    def fields(self) -> list[Variable]:
        """What a form asks, most important first."""
        return self.inputs.fields(list(self.importance))

    @property
    def allows_unknown(self) -> bool:
        return self.recipe.preprocessing.draws

    @property
    def description(self) -> str:
        origin, auc = self.origin, self.performance.metrics["auc"]
        return (
            f"{self.label}, developed on {origin.cohort}{' (no real patients)' * origin.simulated}. "
            f"AUC {auc.text('.2f')} in "
            f"{self.performance.patients:,} patients, from {origin.design}."
            + "".join(f" {step}." for step in origin.eligibility)
            + (f" {BIASED}" if self.target.dropped_the_censored else "")
        )

    @property
    def warning(self) -> str:
        """Why its risks should not be used, if so."""
        if self.performance.metrics["auc"].low > 0.5:
            return ""
        return "This model was not shown to rank patients better than chance, so do not use it."

    def measured(self, name: str) -> Measured | None:
        """The known measurement that a field is, if any. An outcome's fields have no profile, and are none."""
        return identify(self.inputs.variables[name], self.profiles[name].median) if name in self.profiles else None
