"""XGBoost."""

from typing import Any

import numpy as np
import xgboost

from cardio_core.models.base import Classifier
from cardio_core.predictors.trees import TreeEnsemble
from cardio_core.records import Array


def objective(classes: int) -> dict[str, Any]:
    """Each fit takes one thread: fits side by side are faster than threads within one, and always repeatable."""
    loss = {"objective": "binary:logistic"} if classes == 2 else {"objective": "multi:softprob", "num_class": classes}
    return loss | {"nthread": 1, "verbosity": 0}


def grow(settings: dict[str, Any], data: xgboost.DMatrix, rounds: int) -> xgboost.Booster:
    booster = xgboost.Booster(settings, [data])
    for number in range(rounds):
        booster.update(data, number)
    return booster


def gain_shares(booster: xgboost.Booster, columns: int, kind: str = "gain") -> Array:
    """Each column's mean gain for a split, as a share; what `XGBClassifier.feature_importances_` gives."""
    gains = np.zeros(columns, dtype=np.float32)
    for name, gain in booster.get_score(importance_type=kind).items():
        gains[int(name[1:])] = gain
    return gains / (gains.sum() or 1)


class XGBoost(Classifier):
    """Boosted trees on binned columns.

    Parameters
    ----------
    learning_rate, depth
        With 0 they grow with the number of real events, since more events can support more detail.
    """

    def __init__(
        self,
        *,
        trees: int = 200,
        learning_rate: float = 0.0,
        depth: int = 0,
        penalty: float = 5.0,
        gamma: float = 0.0,
        row_share: float = 0.7,
        column_share: float = 0.4,
        random_state: int = 0,
    ) -> None:
        self.trees = trees
        self.learning_rate = learning_rate
        self.depth = depth
        self.penalty = penalty
        self.gamma = gamma
        self.row_share = row_share
        self.column_share = column_share
        self.random_state = random_state

    def _fit(self, X: Array, y: Array, weights: Array | None) -> TreeEnsemble:
        events = self._class_sizes.sum() - self._class_sizes.max()
        settings = objective(y.max() + 1) | {
            "eta": self.learning_rate or float(np.clip(0.045 * (events / 150) ** 0.35, 0.025, 0.2)),
            "max_depth": self.depth or (2 if events <= 500 else 3),
            "lambda": self.penalty,
            "gamma": self.gamma,
            "subsample": self.row_share,
            "colsample_bytree": self.column_share,
            "max_bin": 64,
            "seed": self.random_state,
        }
        booster = grow(settings, xgboost.QuantileDMatrix(X, y, weight=weights, max_bin=64, nthread=1), self.trees)
        self.feature_importances_ = gain_shares(booster, X.shape[1])
        return TreeEnsemble.of_booster(booster.reset())
