"""One decision tree, and AdaBoost."""

import numpy as np
from sklearn.ensemble import AdaBoostClassifier
from sklearn.tree import DecisionTreeClassifier

from cardio_core.errors import InputError
from cardio_core.models.base import Classifier
from cardio_core.models.scorers.base import DOUBT
from cardio_core.models.scorers.trees import Trees
from cardio_core.records import Array


class DecisionTree(Classifier):
    """A Gini tree."""

    def __init__(self, *, depth: int = 5, leaf_size: int = 20, random_state: int = 0) -> None:
        self.depth = depth
        self.leaf_size = leaf_size
        self.random_state = random_state

    def _fit(self, X: Array, y: Array, weights: Array | None) -> Trees:
        leaf_size = min(self.leaf_size, max(len(X) // 10, 1))
        tree = DecisionTreeClassifier(max_depth=self.depth, min_samples_leaf=leaf_size, random_state=self.random_state)
        self.feature_importances_ = tree.fit(X, y, sample_weight=weights).feature_importances_
        return Trees.of([tree.tree_], lambda _, grown: grown.value[:, 0], np.full(y.max() + 1, DOUBT), True)


class AdaBoost(Classifier):
    """SAMME: each small tree votes for one class, with a weight that reflects its error."""

    def __init__(self, *, trees: int = 50, depth: int = 1, learning_rate: float = 1.0, random_state: int = 0) -> None:
        self.trees = trees
        self.depth = depth
        self.learning_rate = learning_rate
        self.random_state = random_state

    def _fit(self, X: Array, y: Array, weights: Array | None) -> Trees:
        model = AdaBoostClassifier(
            DecisionTreeClassifier(max_depth=self.depth),
            n_estimators=self.trees,
            learning_rate=self.learning_rate,
            random_state=self.random_state,
        )
        try:
            model.fit(X, y, sample_weight=weights)
        except ValueError as error:
            raise InputError("Its first tree did no better than chance, so there is nothing to boost.") from error
        self.feature_importances_ = model.feature_importances_
        votes = np.eye(y.max() + 1)
        return Trees.of(
            (tree.tree_ for tree in model.estimators_),
            lambda at, grown: model.estimator_weights_[at] * votes[grown.value[:, 0].argmax(axis=1)],
            np.zeros(len(votes)),
            probabilities=False,
        )
