"""Fitted models as data. `Scorer` is the fixed list of what a model file may hold."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from cardio_core.models.scorers.base import BaseScorer, coupled
from cardio_core.models.scorers.booster import Booster
from cardio_core.models.scorers.kernel import Kernel
from cardio_core.models.scorers.linear import Linear
from cardio_core.models.scorers.network import Network
from cardio_core.models.scorers.trees import Trees
from cardio_core.records import Array


class Committee(BaseScorer):
    """Several scorers: averaged, one for each class against the rest, or one for each pair of classes."""

    kind: Literal["committee"] = "committee"
    rule: Literal["mean", "one-vs-all", "one-vs-one"]
    members: "tuple[Scorer, ...]"

    def scores(self, X: Array) -> Array:
        scores = np.array([member.scores(X) for member in self.members])
        if self.rule == "mean":
            return np.asarray(scores.mean(axis=0))
        log_odds = scores[..., 1] - scores[..., 0]
        return coupled(log_odds) if self.rule == "one-vs-one" else np.asarray(-np.logaddexp(0, -log_odds).T)

    @property
    def holds_patients(self) -> bool:
        return any(member.holds_patients for member in self.members)


Scorer = Annotated[Linear | Trees | Booster | Network | Kernel | Committee, Field(discriminator="kind")]
