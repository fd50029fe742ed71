"""Random forests."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from cardio_core.models.base import Classifier
from cardio_core.models.scorers.trees import Trees
from cardio_core.records import Array

# Past this many rows a tree takes a sample, so that time and size stop growing with the cohort.
MOST_ROWS_PER_TREE = 12_000
# Added to each class's share, so that a unanimous vote is not infinite odds.
DOUBT = 0.004


class Forest(Classifier):
    """A Gini forest.

    Parameters
    ----------
    leaf_size
        The fewest patients in a leaf. Above 1 it grows with the cohort, which keeps leaves from memorising.
    """

    def __init__(self, *, trees: int = 150, leaf_size: int = 5, random_state: int = 0) -> None:
        self.trees = trees
        self.leaf_size = leaf_size
        self.random_state = random_state

    def _fit(self, X: Array, y: Array, weights: Array | None) -> Trees:
        rows = min(len(X), MOST_ROWS_PER_TREE)
        forest = RandomForestClassifier(
            self.trees,
            min_samples_leaf=1 if self.leaf_size == 1 else round(self.leaf_size * max(1, rows / 3000)),
            max_samples=rows,
            random_state=self.random_state,
        ).fit(X, y, sample_weight=weights)
        self.feature_importances_ = forest.feature_importances_
        trees = (tree.tree_ for tree in forest.estimators_)
        return Trees.of(trees, lambda _, tree: tree.value[:, 0] / self.trees, np.full(y.max() + 1, DOUBT), True)
