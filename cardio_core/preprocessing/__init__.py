"""What is learnt from training rows before a model sees them, and the user's choices about it."""

from collections.abc import Sequence
from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from cardio_core.records import Array, Record

Blanks = Literal["unknown", "median", "predictive", "complete-cases", "available-cases"]
Capping = Literal["percentiles", "fences", "none"]
Scaling = Literal["automatic", "z-score", "min-max", "none"]

BLANKS: dict[Blanks, str] = {
    "unknown": "Unknown: filled with plausible random draws",
    "median": "Filled with the median",
    "predictive": "Allowed to predict",
    "complete-cases": "Only patients with no blanks",
    "available-cases": "Patients complete for the chosen variables",
}
CAPPINGS: dict[Capping, str] = {
    "percentiles": "Capped at the 0.5th and 99.5th percentiles",
    "fences": "Capped at the interquartile fences",
    "none": "Left as they are",
}
SCALINGS: dict[Scaling, str] = {
    "automatic": "Z-scores, after a logarithm if skewed",
    "z-score": "Z-scores",
    "min-max": "From 0 to 1",
    "none": "Left as they are",
}


class Preprocessing(Record):
    """`limits` caps named variables at set values, in place of `capping`."""

    blanks: Blanks = "unknown"
    capping: Capping = "percentiles"
    scaling: Scaling = "automatic"
    limits: dict[str, tuple[float, float]] = {}  # noqa: RUF012

    @model_validator(mode="after")
    def _limits_are_ordered(self) -> Self:
        for name, (low, high) in self.limits.items():
            if not low < high:
                raise ValueError(f'The lower limit of "{name}" must be below its upper limit.')
        return self

    @property
    def draws(self) -> bool:
        return self.blanks == "unknown"

    @property
    def needs_every_value(self) -> bool:
        return self.blanks in {"complete-cases", "available-cases"}

    def usable_rows(self, X: Array, columns: Sequence[int] | slice = slice(None)) -> Array:
        """The rows that a model of these columns takes."""
        return np.flatnonzero(~np.isnan(X[:, columns]).any(axis=1)) if self.needs_every_value else np.arange(len(X))
