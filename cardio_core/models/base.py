"""What every model has: scikit-learn's interface, over a decision function that holds only what prediction needs."""

from itertools import combinations
from typing import Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from cardio_core.predictors import DecisionFunction, Ensemble
from cardio_core.preprocessing.encoding import Schema
from cardio_core.records import Array


class Classifier(ClassifierMixin, BaseEstimator):
    """A model of classes. Its probabilities are its own; `RiskPipeline` calibrates them.

    Attributes
    ----------
    function_
        The fitted model as plain data.
    feature_importances_
        Each column's share of the gain, for models made of trees.
    """

    random_state: int

    def fit(
        self,
        X: Array,
        y: Array,
        sample_weight: Array | None = None,
        *,
        schema: Schema = (),
        unsampled: Array | None = None,
    ) -> Self:
        """Fit the model.

        Parameters
        ----------
        X, y, sample_weight
            As in scikit-learn. `X` has no blanks.
        schema
            What each column is, if that is known.
        unsampled
            The classes before any sampling. A model that suits its size to the cohort counts these.

        Returns
        -------
        self
        """
        X, y = validate_data(self, X, y, dtype=np.float32, order="C")
        check_classification_targets(y)
        self.classes_, encoded = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("A model cannot be fitted to one class.")
        self._schema = schema
        self._class_sizes = np.unique(y if unsampled is None else unsampled, return_counts=True)[1]
        weights = None if sample_weight is None else _check_sample_weight(sample_weight, X)
        self.function_ = self._fit(X, encoded, weights)
        return self

    def _fit(self, X: Array, y: Array, weights: Array | None) -> DecisionFunction:
        raise NotImplementedError

    def predict_proba(self, X: Array) -> Array:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float32, order="C", reset=False)
        return np.asarray(softmax(self.function_.scores(X), axis=1))

    def predict(self, X: Array) -> Array:
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])


def fit_by_strategy(
    model: Classifier, strategy: str, X: Array, y: Array, weights: Array | None, schema: Schema, unsampled: Array
) -> DecisionFunction:
    """One model of all classes; or a yes/no model for each class against the rest, or for each pair."""
    if strategy == "ordinary" or y.max() == 1:
        return model.fit(X, y, weights, schema=schema, unsampled=unsampled).function_
    classes, members = range(y.max() + 1), []
    for pair in combinations(classes, 2) if strategy == "one-vs-one" else [(*classes, one) for one in classes]:
        rows, real = np.isin(y, pair), unsampled[np.isin(unsampled, pair)]
        own = None if weights is None else weights[rows]
        members.append(clone(model).fit(X[rows], y[rows] == pair[-1], own, schema=schema, unsampled=real == pair[-1]))
    return Ensemble(rule=strategy, members=[member.function_ for member in members])
