"""One decision tree."""

import numpy as np
from sklearn.tree import DecisionTreeClassifier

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
