"""The compact model."""

from typing import Any, Self

import numpy as np

from cardio_core.errors import InputError
from cardio_core.models.base import Classifier
from cardio_core.models.projection import Projection
from cardio_core.outcomes.survival import is_timed
from cardio_core.predictors.additive import Additive
from cardio_core.records import Array


class Compact(Classifier):
    """A smooth curve for each column, fitted to the full model's risks. The `projection` selector picks the columns."""

    def __init__(self, *, random_state: int = 0) -> None:
        self.random_state = random_state

    def project(self, projection: Projection, columns: Array) -> Self:
        """Fit some columns to a full model that has more."""
        self.function_ = self._projected(projection, columns)
        return self

    def _projected(self, projection: Projection, columns: Array) -> Additive:
        return projection.function(columns)

    def _fit(self, X: Array, y: Array, weights: Array | None) -> Additive:
        if not is_timed(y) and y.max() > 1:
            raise InputError("Only binary classification is supported.")
        return self._projected(Projection(X, y, weights, self._schema), np.arange(X.shape[1]))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
