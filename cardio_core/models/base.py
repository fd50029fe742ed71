"""What every model has: scikit-learn's interface, over a decision function that holds only what prediction needs."""

from itertools import combinations
from typing import Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from cardio_core.outcomes.survival import EVENT, is_timed, of_cause
from cardio_core.predictors import DecisionFunction, Ensemble
from cardio_core.predictors.additive import Additive
from cardio_core.preprocessing.encoding import Schema
from cardio_core.records import Array


class Classifier(ClassifierMixin, BaseEstimator):
    """A model of classes or, if the catalogue says so, of one hazard. `RiskPipeline` calibrates its scores.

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
            As in scikit-learn. `X` has no blanks. For a time to an event, `y` is what `follow_up` gives.
        schema
            What each column is, if that is known.
        unsampled
            The classes before any sampling. A model that suits its size to the cohort counts these.

        Returns
        -------
        self
        """
        if is_timed(y):
            X = validate_data(self, X, dtype=np.float32, order="C")
            encoded, events = of_cause(y, EVENT), y["status"] == EVENT
            self._patients, self._events = len(y), int(events.sum())
        else:
            X, y = validate_data(self, X, y, dtype=np.float32, order="C")
            check_classification_targets(y)
            self.classes_, encoded = np.unique(y, return_inverse=True)
            if len(self.classes_) < 2:
                raise ValueError("A model cannot be fitted to one class.")
            sizes = np.unique(y if unsampled is None else unsampled, return_counts=True)[1]
            self._patients, self._events = int(sizes.sum()), int(sizes.sum() - sizes.max())
        self._schema, self._unsampled = schema, unsampled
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
        """Each row's most likely class, or for a time to an event its log relative hazard."""
        risks = self.predict_proba(X)
        if hasattr(self, "classes_"):
            return np.asarray(self.classes_[risks.argmax(axis=1)])
        return self.function_.scores(np.ascontiguousarray(X, dtype=np.float32))[:, 1]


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


def fit_by_cause(
    model: Classifier, causes: int, X: Array, y: Array, weights: Array | None, schema: Schema, unsampled: Array
) -> Ensemble:
    """A model of each cause's hazard. Given classes at the horizon, its score stands for the event's log hazard."""
    members: list[DecisionFunction] = []
    for cause in range(1, causes + 1):
        own: Array = of_cause(y, cause) if is_timed(y) else y == cause
        if np.sum(own["status"] if is_timed(y) else own) < 2:
            members.append(Additive(weights=np.zeros((X.shape[1], 1)), intercepts=[0]))
        else:
            features = schema if cause == EVENT else [feature._replace(direction=None) for feature in schema]
            fitted = model if cause == EVENT else clone(model)
            fitted.fit(X, own, weights, schema=features, unsampled=unsampled)
            members.append(fitted.function_)
    some = np.ascontiguousarray(X[:: len(X) // 2000 + 1])
    return Ensemble(rule="causes", members=members, offsets=[member.scores(some)[:, 1].mean() for member in members])
