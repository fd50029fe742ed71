"""What prediction needs, as plain data. The predictor that is validated is the one that ships."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from cardio_core.outcomes.calibration import Calibration, Hazards
from cardio_core.predictors.additive import Additive
from cardio_core.predictors.base import BaseFunction, coupled
from cardio_core.predictors.kernel import Kernel
from cardio_core.predictors.network import Network
from cardio_core.predictors.trees import TreeEnsemble
from cardio_core.preprocessing.copula import MOST_DRAWS, Copula
from cardio_core.preprocessing.encoding import Encoding
from cardio_core.records import Array, Record, optional

_NUMBERS_AT_ONCE = 3_000_000
_MOST_BATCHES_KEPT = 4
# Draws and scores that predictors share while they are all given the same rows.
Memo = dict[Any, Any]


class Ensemble(BaseFunction):
    """Several functions: averaged by `weights`, or one for each class against the rest, each pair, or each cause.

    A cause's log hazard is relative, so it is taken less its `offset`, the mean among the training rows.
    """

    kind: Literal["committee"] = "committee"
    rule: Literal["mean", "one-vs-all", "one-vs-one", "causes"]
    members: tuple[DecisionFunction, ...]
    offsets: tuple[float, ...] = optional(())
    weights: tuple[float, ...] = optional(())

    def scores(self, X: Array, known: dict[int, Array] | None = None) -> Array:
        scores = np.array([_scores_once(member, X, {} if known is None else known) for member in self.members])
        if self.rule == "mean":
            return np.asarray(np.average(scores, axis=0, weights=self.weights or None))
        if self.rule == "causes":
            return np.column_stack([np.zeros(len(X)), scores[..., 1].T - self.offsets])
        log_odds = scores[..., 1] - scores[..., 0]
        return coupled(log_odds) if self.rule == "one-vs-one" else np.asarray(-np.logaddexp(0, -log_odds).T)

    @property
    def holds_patients(self) -> bool:
        return any(member.holds_patients for member in self.members)


# The fixed list of what a model file may hold.
DecisionFunction = Annotated[Additive | TreeEnsemble | Network | Kernel | Ensemble, Field(discriminator="kind")]


def _scores_once(function: DecisionFunction, X: Array, known: dict[int, Array]) -> Array:
    if id(function) not in known:
        blend = isinstance(function, Ensemble) and function.rule == "mean"
        known[id(function)] = Ensemble.scores(function, X, known) if blend else function.scores(X)  # type: ignore[arg-type]
    return known[id(function)]


class Predictor(Record):
    """The fitted steps from a patient's variables to risks: impute, encode, score and calibrate.

    `update` is a recalibration of the finished risks, for another hospital.
    """

    copula: Copula
    encoding: Encoding
    function: DecisionFunction
    calibration: Calibration | Hazards
    update: Calibration | None = None

    def risks(self, X: Array, most_draws: int = MOST_DRAWS, memo: Memo | None = None) -> Array:
        """A row for each patient and a column for each class. `X` has a column for each variable, NaN if unknown."""
        return self.updated(np.concatenate([self.calibration.risks(*one) for one in self.scores(X, most_draws, memo)]))

    def curves(self, X: Array, days: Sequence[float] | Array, memo: Memo | None = None) -> Array:
        """For a time to an event, the cumulative incidence. The axes are patient, day and cause."""
        assert isinstance(self.calibration, Hazards)
        curves = np.concatenate([self.calibration.curves(*one, days) for one in self.scores(X, MOST_DRAWS, memo)])
        if self.update is None:
            return curves
        risk = curves[..., 0].ravel()
        updated = self.updated(np.column_stack([1 - risk, risk]))[:, 1].reshape(*curves.shape[:2], 1)
        return np.concatenate([updated, np.minimum(curves[..., 1:], 1 - updated)], axis=2)

    def updated(self, risks: Array) -> Array:
        if self.update is None:
            return risks
        return self.update.risks(np.log(np.maximum(risks, 1e-12)), np.ones(len(risks), dtype=int))

    def scores(self, X: Array, most_draws: int = MOST_DRAWS, memo: Memo | None = None) -> Iterator[tuple[Array, Array]]:
        """For a batch of patients at a time, the score of each draw of their blanks, and each one's number of draws."""
        shared = {} if memo is None else memo
        if shared.get("copula") is not self.copula:
            shared.clear()
            shared.update(copula=self.copula, drawn=self._drawn(X.astype(np.float32, copy=False), most_draws))
        drawn = shared["drawn"] if isinstance(shared["drawn"], list) else self._drawn(X.astype(np.float32), most_draws)
        for at, (columns, counts) in enumerate(drawn):
            yield _scores_once(self.function, columns, {} if memo is None else memo.setdefault(at, {})), counts

    def _drawn(self, X: Array, most_draws: int) -> Iterable[tuple[Array, Array]]:
        """The encoded draws in batches: a list if they are few enough to keep."""

        def encoded(part: Array) -> tuple[Array, Array]:
            filled, counts = self.copula.expand(part, most_draws)
            # Blanks are flagged only where they are not drawn, so there each patient is one row.
            return self.encoding.transform(filled, np.isnan(part)), counts

        batch = np.cumsum(self.copula.draw_counts(X, most_draws)) * len(self.encoding.owners) // _NUMBERS_AT_ONCE
        parts = np.split(X, np.flatnonzero(np.diff(batch)) + 1)
        return list(map(encoded, parts)) if len(parts) <= _MOST_BATCHES_KEPT else map(encoded, parts)
