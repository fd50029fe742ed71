"""The blend."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from scipy.special import softmax

from cardio_core.models import MODELS
from cardio_core.models.base import Classifier
from cardio_core.outcomes import OutcomeKind
from cardio_core.predictors import DecisionFunction, Ensemble
from cardio_core.records import Array


class Blend(Classifier):
    """The weighted mean log odds of its members, with their defaults. Within a run it reuses their fits instead.

    Parameters
    ----------
    splines, forest, xgboost
        The members' weights. If all are 0, `RiskPipeline` learns them as it calibrates; elsewhere they are equal.
    """

    def __init__(
        self, *, splines: float = 0.0, forest: float = 0.0, xgboost: float = 0.0, random_state: int = 0
    ) -> None:
        self.splines = splines
        self.forest = forest
        self.xgboost = xgboost
        self.random_state = random_state

    def _fit(self, X: Array, y: Array, weights: Array | None) -> Ensemble:
        members = (MODELS[name].build(self.random_state) for name in MODELS["blend"].members)
        fitted = (member.fit(X, y, weights, schema=self._schema, unsampled=self._unsampled) for member in members)
        return blended([member.function_ for member in fitted], [self.splines, self.forest, self.xgboost])


def blended(members: Sequence[DecisionFunction], weights: Sequence[Any]) -> Ensemble:
    return Ensemble(rule="mean", members=members, weights=weights if any(weights) else ())


def stacking_weights(scores: Sequence[Array], y: Array, kind: OutcomeKind) -> list[float]:
    """Weights for members' held-out `scores`: the posterior mean, if each third goes to any member by chance.

    With few events no mixture stands out, so the weights stay nearly equal.
    """
    size, once = len(scores), np.ones(len(y), dtype=int)
    thirds = [np.bincount(one, minlength=size) / 3 for one in product(range(size), repeat=3)]
    mixtures, ways = np.unique(thirds, axis=0, return_counts=True)
    losses = np.array([kind.calibrate(np.tensordot(one, scores, 1), once, y)[1] for one in mixtures])
    return list((softmax(np.log(ways) - losses) @ mixtures).round(2).tolist())
