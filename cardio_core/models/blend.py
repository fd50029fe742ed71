"""The blend."""

from cardio_core.models import MODELS
from cardio_core.models.base import Classifier
from cardio_core.models.scorers import Committee
from cardio_core.records import Array


class Blend(Classifier):
    """The mean log odds of its members, with their defaults. Within a run it reuses their fits instead."""

    def __init__(self, *, random_state: int = 0) -> None:
        self.random_state = random_state

    def _fit(self, X: Array, y: Array, weights: Array | None) -> Committee:
        members = (MODELS[name].build(self.random_state).fit(X, y, weights) for name in MODELS["blend"].members)
        return Committee(rule="mean", members=tuple(member.scorer_ for member in members))
