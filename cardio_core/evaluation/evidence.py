"""Predictions for patients whom the models had not seen, from folds or from another hospital."""

from dataclasses import dataclass

import numpy as np

from cardio_core.cohort.cohort import Cohort
from cardio_core.evaluation.metrics import Assessment
from cardio_core.evaluation.predictions import Predictions
from cardio_core.records import Array


@dataclass(frozen=True, eq=False)
class Evidence:
    """`design` says in words how the patients were held out."""

    predictions: Predictions
    assessment: Assessment
    labels: dict[str, str]
    cohort: Cohort
    design: str

    def values(self, column: str) -> Array:
        """A variable's encoded value for each prediction."""
        state = self.cohort.state
        return np.where(state.not_applicable(column), np.nan, state.encoded(column).values)[self.predictions.rows]
