"""The samplers that need nothing of imbalanced-learn, which is slow to import."""

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.class_weight import compute_sample_weight

from cardio_core.records import Array


class NoSampling(BaseEstimator):
    """Leaves the rows alone; subclasses change the balance of classes."""

    def __init__(self, *, random_state: int = 0) -> None:
        self.random_state = random_state

    def fit_resample(self, X: Array, y: Array, categorical: Array | None = None) -> tuple[Array, Array]:
        """The new rows and their classes. `categorical` marks the columns that hold categories."""
        X = np.asarray(X)
        return self._resample(X, np.asarray(y), np.zeros(X.shape[1], bool) if categorical is None else categorical)

    def fit_weighted(self, X: Array, y: Array, categorical: Array) -> tuple[Array, Array, Array | None]:
        """The same, with weights for a model that takes them."""
        return *self.fit_resample(X, y, categorical), None

    def _resample(self, X: Array, y: Array, categorical: Array) -> tuple[Array, Array]:
        return X, y


class ClassWeights(NoSampling):
    """Weighs each class equally. imbalanced-learn's pipeline passes no weights on, so there rows are repeated."""

    def fit_weighted(self, X: Array, y: Array, categorical: Array) -> tuple[Array, Array, Array | None]:
        return X, y, compute_sample_weight("balanced", y)

    def _resample(self, X: Array, y: Array, categorical: Array) -> tuple[Array, Array]:
        classes, counts = np.unique(y, return_counts=True)
        rows = np.sort(np.concatenate([np.resize(np.flatnonzero(y == one), counts.max()) for one in classes]))
        return X[rows], y[rows]
