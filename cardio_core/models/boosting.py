"""Gradient boosting."""

import numpy as np
from sklearn import config_context

from cardio_core.models.base import Classifier
from cardio_core.models.forest import MOST_ROWS_PER_TREE
from cardio_core.models.xgboost import boost
from cardio_core.outcomes.survival import is_timed
from cardio_core.predictors.trees import TreeEnsemble
from cardio_core.records import Array


class GradientBoosting(Classifier):
    """Stochastic gradient boosting on the log loss, or on Cox's partial likelihood.

    Parameters
    ----------
    splits
        "binned" trees are XGBoost's, and take a fifth of the time. "exact" ones are scikit-learn's, as in the first
        paper. Hazards are always binned.
    """

    def __init__(
        self,
        *,
        trees: int = 60,
        learning_rate: float = 0.1,
        depth: int = 3,
        leaf_size: int = 15,
        row_share: float = 0.5,
        column_share: float = 0.25,
        splits: str = "binned",
        random_state: int = 0,
    ) -> None:
        self.trees = trees
        self.learning_rate = learning_rate
        self.depth = depth
        self.leaf_size = leaf_size
        self.row_share = row_share
        self.column_share = column_share
        self.splits = splits
        self.random_state = random_state

    def _fit(self, X: Array, y: Array, weights: Array | None) -> TreeEnsemble:
        if self.splits == "exact" and not is_timed(y):
            return self._fit_exact(X, y, weights)
        rate = self._events / len(X) if is_timed(y) else np.bincount(y).min() / len(X)
        curvature = rate if is_timed(y) else rate * (1 - rate)  # XGBoost sizes a leaf by this, not by patients
        settings = {
            "eta": self.learning_rate,
            "max_depth": self.depth,
            "min_child_weight": min(self.leaf_size, len(X) / 20) * curvature,
            "subsample": self.row_share,
            "colsample_bynode": self.column_share,
            "seed": self.random_state,
        }
        trees, self.feature_importances_ = boost(settings, X, y, weights, self.trees)
        return trees

    def _fit_exact(self, X: Array, y: Array, weights: Array | None) -> TreeEnsemble:
        from sklearn.ensemble import GradientBoostingClassifier  # slow to import

        from cardio_core.models.tree import nodes_of

        model = GradientBoostingClassifier(
            n_estimators=self.trees,
            learning_rate=self.learning_rate,
            max_depth=self.depth,
            min_samples_leaf=min(self.leaf_size, max(len(X) // 20, 1)),
            subsample=min(self.row_share, MOST_ROWS_PER_TREE / len(X)),
            max_features=float(self.column_share),
            random_state=self.random_state,
        )
        with config_context(skip_parameter_validation=True, assume_finite=True):  # or each tree checks again
            model.fit(X, y, sample_weight=weights)
        self.feature_importances_ = model.feature_importances_
        outputs = model.estimators_.shape[1]
        prior = np.log(model.init_.class_prior_)
        trees = (
            nodes_of(tree, self.learning_rate * np.eye(outputs)[at % outputs])
            for at, tree in enumerate(model.estimators_.ravel())
        )
        return TreeEnsemble.of_nodes(trees, X.shape[1], np.diff(prior) if outputs == 1 else prior)
