"""What every model has: scikit-learn's interface, over a scorer that holds only what prediction needs."""

from typing import Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from cardio_core.models.scorers import Scorer
from cardio_core.records import Array


class Classifier(ClassifierMixin, BaseEstimator):
    """Its probabilities are the model's own; a run calibrates them.

    Attributes
    ----------
    scorer_
        The fitted model as plain arrays.
    feature_importances_
        Each column's share of the gain, for models made of trees.
    """

    random_state: int

    def fit(self, X: Array, y: Array, sample_weight: Array | None = None) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float32, order="C")
        self.classes_, encoded = np.unique(y, return_inverse=True)
        self.scorer_ = self._fit(X, encoded, sample_weight)
        return self

    def _fit(self, X: Array, y: Array, weights: Array | None) -> Scorer:
        raise NotImplementedError

    def predict_proba(self, X: Array) -> Array:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float32, order="C", reset=False)
        return np.asarray(softmax(self.scorer_.scores(X), axis=1))

    def predict(self, X: Array) -> Array:
        return np.asarray(self.classes_[self.predict_proba(X).argmax(axis=1)])
