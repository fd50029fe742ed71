"""One decision tree."""

import numpy as np
from sklearn.tree import BaseDecisionTree, DecisionTreeClassifier

from cardio_core.models.base import Classifier
from cardio_core.predictors.trees import Nodes, TreeEnsemble
from cardio_core.records import Array


class DecisionTree(Classifier):
    """A Gini tree."""

    def __init__(self, *, depth: int = 5, leaf_size: int = 20, random_state: int = 0) -> None:
        self.depth = depth
        self.leaf_size = leaf_size
        self.random_state = random_state

    def _fit(self, X: Array, y: Array, weights: Array | None) -> TreeEnsemble:
        leaf_size = min(self.leaf_size, max(len(X) // 10, 1))
        tree = DecisionTreeClassifier(max_depth=self.depth, min_samples_leaf=leaf_size, random_state=self.random_state)
        self.feature_importances_ = tree.fit(X, y, sample_weight=weights).feature_importances_
        return TreeEnsemble.of_nodes([nodes_of(tree)], X.shape[1], np.zeros(y.max() + 1), probabilities=True)


def nodes_of(model: BaseDecisionTree, scale: Array | float = 1.0) -> Nodes:
    tree = model.tree_
    return tree.children_left, tree.children_right, tree.feature, tree.threshold.round(7), tree.value[:, 0] * scale
