"""The blend."""

from cardio_core.models import MODELS
from cardio_core.models.base import Classifier
from cardio_core.predictors import Ensemble
from cardio_core.records import Array


class Blend(Classifier):
    """The mean log odds of its members, with their defaults. Within a run it reuses their fits instead."""

    def __init__(self, *, random_state: int = 0) -> None:
        self.random_state = random_state

    def _fit(self, X: Array, y: Array, weights: Array | None) -> Ensemble:
        members = (MODELS[name].build(self.random_state) for name in MODELS["blend"].members)
        fitted = (member.fit(X, y, weights, schema=self._schema, unsampled=self._unsampled) for member in members)
        return Ensemble(rule="mean", members=[member.function_ for member in fitted])
