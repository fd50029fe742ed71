"""Random forests."""

import numpy as np
import xgboost

from cardio_core.models.base import Classifier
from cardio_core.models.xgboost import Directions, grow
from cardio_core.outcomes.survival import LifeTable, is_timed
from cardio_core.predictors import Ensemble
from cardio_core.predictors.trees import TreeEnsemble, with_arms
from cardio_core.records import Array

# Past this many rows, groups of trees each take a sample, so that time and size stop growing with the cohort.
MOST_ROWS_PER_TREE = 16_000
_MOST_GROUPS = 10


def grow_forest(
    X: Array,
    y: Array,
    weights: Array | None,
    classes: int,
    trees: int,
    leaf_size: int,
    depth: int,
    seed: int,
    bins: int = 64,
    **constraints: object,
) -> xgboost.Booster:
    """Squared error on class indicators is the Gini criterion, and XGBoost grows it several times faster."""
    if is_timed(y):
        # A leaf then holds its observed over its expected events, times the event rate: a relative-risk tree.
        exposure = LifeTable(y).cumulative_hazard(y["time"]) + 1e-3 * y["status"].mean()
        weights = exposure / exposure.mean()
        y = y["status"] / weights
    settings = {
        "objective": "reg:squarederror",
        "multi_strategy": "one_output_per_tree" if classes == 2 else "multi_output_tree",
        "num_parallel_tree": trees,
        "subsample": 0.632,  # the share of patients that a bootstrap sample holds
        "colsample_bynode": min((np.sqrt(X.shape[1]).round() + 0.5) / X.shape[1], 1),
        "min_child_weight": leaf_size,
        "max_depth": depth,
        "max_bin": bins,
        "eta": 1,
        "lambda": 0,
        "seed": seed,
        "nthread": 1,
        "verbosity": 0,
    }
    indicators = y if classes == 2 else np.eye(classes)[y]
    return grow(
        settings | constraints, xgboost.QuantileDMatrix(X, indicators, weight=weights, max_bin=bins, nthread=1), 1
    )


class Forest(Classifier):
    """A Gini forest or, for a time to an event, a forest of relative-risk trees (LeBlanc and Crowley).

    Parameters
    ----------
    leaf_size
        The fewest patients in a leaf. Above 1 it grows with the cohort, which keeps leaves from memorising.
    """

    def __init__(self, *, trees: int = 100, leaf_size: int = 5, random_state: int = 0) -> None:
        self.trees = trees
        self.leaf_size = leaf_size
        self.random_state = random_state

    def _fit(self, X: Array, y: Array, weights: Array | None) -> TreeEnsemble | Ensemble:
        size, rng = min(len(X), MOST_ROWS_PER_TREE), np.random.default_rng(self.random_state)
        groups = 1 if size == len(X) else min(_MOST_GROUPS, self.trees)
        patients = min(self._patients, MOST_ROWS_PER_TREE)
        leaf_size = 1 if self.leaf_size == 1 else round(self.leaf_size * max(1, patients / 3000))
        leaf_size *= 3 if is_timed(y) else 1  # a hazard is noisier than a share
        depth = 30 if self.leaf_size == 1 else 14
        boosters, classes = [], 2 if is_timed(y) else y.max() + 1
        directions = Directions(X, y, self._schema)
        for group in range(groups):
            rows = slice(None) if groups == 1 else rng.choice(len(X), size, replace=False)
            sample = with_arms(X[rows], directions.turns), y[rows], None if weights is None else weights[rows]
            seed = self.random_state + group
            trees = -(-self.trees // groups)
            boosters.append(grow_forest(*sample, classes, trees, leaf_size, depth, seed, 64, **directions.settings))
        self.feature_importances_ = np.mean([directions.gains(one, "total_gain") for one in boosters], axis=0)
        members = tuple(TreeEnsemble.of_booster(booster.reset(), True, directions.turns) for booster in boosters)
        return members[0] if groups == 1 else Ensemble(rule="mean", members=members)
