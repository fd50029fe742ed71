"""XGBoost."""

from typing import Any

import numpy as np
import xgboost

from cardio_core.cohort.directions import SIGNS
from cardio_core.models.base import Classifier
from cardio_core.models.basis import turning_points
from cardio_core.outcomes.survival import EVENT, is_timed
from cardio_core.predictors.trees import TreeEnsemble, with_arms
from cardio_core.preprocessing.encoding import Schema
from cardio_core.records import Array


def objective(y: Array) -> dict[str, Any]:
    """Each fit takes one thread: fits side by side are faster than threads within one, and always repeatable."""
    loss: dict[str, Any] = {"objective": "survival:cox" if is_timed(y) else "binary:logistic"}
    if not is_timed(y) and y.max() > 1:
        loss = {"objective": "multi:softprob", "num_class": y.max() + 1}
    return loss | {"nthread": 1, "verbosity": 0}


def labels(y: Array) -> Array:
    """Outcomes as XGBoost takes them. It marks censoring by a time's sign, so ranks stand in for times of 0."""
    if not is_timed(y):
        return y
    return np.asarray((np.unique(y["time"], return_inverse=True)[1] + 1) * np.where(y["status"] == EVENT, 1, -1))


class Directions:
    """A schema's directions as XGBoost takes them. A U is a falling column and a rising one."""

    def __init__(self, X: Array, y: Array, schema: Schema) -> None:
        self.turns, self._width = turning_points(X, y, schema), X.shape[1]
        signs = [-1 if at in self.turns else SIGNS.get(feature.direction, 0) for at, feature in enumerate(schema)]
        self.settings: dict[str, Any] = {"monotone_constraints": (*signs, *[1] * len(self.turns))} if any(signs) else {}

    def gains(self, booster: xgboost.Booster, kind: str = "gain") -> Array:
        owners = [*range(self._width), *self.turns]
        return np.bincount(owners, gain_shares(booster, len(owners), kind))


def boost(
    settings: dict[str, Any], X: Array, y: Array, weights: Array | None, rounds: int, schema: Schema = ()
) -> tuple[TreeEnsemble, Array]:
    """Boosted trees on binned columns, under the `schema`'s directions, and each column's share of their gain."""
    directions = Directions(X, y, schema)
    data = xgboost.QuantileDMatrix(with_arms(X, directions.turns), labels(y), weight=weights, max_bin=64, nthread=1)
    booster = grow(objective(y) | {"max_bin": 64} | directions.settings | settings, data, rounds)
    gains = directions.gains(booster)
    return TreeEnsemble.of_booster(booster.reset(), turns=directions.turns), gains


class Booster(xgboost.Booster):
    """A booster of unnamed columns. Checking their names in every round takes as long as growing a small tree."""

    def _assign_dmatrix_features(self, data: xgboost.DMatrix) -> None:
        pass


def grow(settings: dict[str, Any], data: xgboost.DMatrix, rounds: int) -> xgboost.Booster:
    booster = Booster(settings, [data])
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
        rate, depth = float(np.clip(0.045 * (self._events / 150) ** 0.35, 0.025, 0.2)), 2 if self._events <= 500 else 3
        if is_timed(y):  # most events in follow-up say less than a yes/no event does
            rate, depth = 0.4 * rate, 2 if self._events <= 3000 else 3
        settings = {
            "eta": self.learning_rate or rate,
            "max_depth": self.depth or depth,
            "lambda": self.penalty,
            "gamma": self.gamma,
            "subsample": self.row_share,
            "colsample_bytree": self.column_share,
            "seed": self.random_state,
        }
        trees, self.feature_importances_ = boost(settings, X, y, weights, self.trees, self._schema)
        return trees
