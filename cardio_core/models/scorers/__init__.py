"""Fitted models as data. `Scorer` is the fixed list of what a model file may hold."""

from itertools import combinations
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from cardio_core.models.scorers.base import BaseScorer
from cardio_core.models.scorers.booster import Booster
from cardio_core.models.scorers.linear import Linear
from cardio_core.models.scorers.trees import Trees
from cardio_core.records import Array


class Committee(BaseScorer):
    """Several scorers: averaged, one for each class against the rest, or one for each pair of classes."""

    kind: Literal["committee"] = "committee"
    rule: Literal["mean", "one-vs-all", "one-vs-one"]
    members: "tuple[Scorer, ...]"

    def scores(self, X: Array) -> Array:
        return self.combine([member.scores(X) for member in self.members])

    def combine(self, scores: list[Array]) -> Array:
        if self.rule == "mean":
            return np.asarray(np.mean(scores, axis=0))
        log_odds = np.clip([pair[:, 1] - pair[:, 0] for pair in scores], -30, 30)
        if self.rule == "one-vs-all":
            return np.asarray(-np.logaddexp(0, -log_odds).T)
        # Pairwise coupling: a class's probability is 1 / (1 + the sum of the odds against it).
        classes = round((1 + np.sqrt(1 + 8 * len(scores))) / 2)
        against = np.ones((log_odds.shape[1], classes))
        for (first, second), pair in zip(combinations(range(classes), 2), log_odds, strict=True):
            against[:, first] += np.exp(pair)
            against[:, second] += np.exp(-pair)
        return np.asarray(-np.log(against))

    @property
    def holds_patients(self) -> bool:
        return any(member.holds_patients for member in self.members)


Scorer = Annotated[Linear | Trees | Booster | Committee, Field(discriminator="kind")]
