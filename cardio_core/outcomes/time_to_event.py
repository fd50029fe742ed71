"""The kind of outcome that is a time to an event."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from cardio_core.errors import InputError, counted
from cardio_core.outcomes import YesNo
from cardio_core.outcomes.calibration import Hazards, time_grid
from cardio_core.outcomes.ranks import auc, concordance
from cardio_core.outcomes.survival import EVENT, LifeTable, censored_at, censored_before, is_timed
from cardio_core.records import Array


@dataclass(frozen=True, kw_only=True)
class TimeToEvent(YesNo):
    """An event that may come at any time in follow-up. Its `y` is what `follow_up` gives.

    Parameters
    ----------
    horizon
        The days by which risks are given.
    causes
        2 if there is a competing event.
    """

    horizon: float
    causes: int = 1

    name: ClassVar[str] = "time to an event"

    @property
    def ranks(self) -> str:  # type: ignore[override]
        return f"a patient with the event by {self.horizon:g} days above one without"

    def strata(self, y: Array) -> Array:
        """Whether the event was seen by the horizon."""
        return ((y["status"] == EVENT) & (y["time"] <= self.horizon)).astype(int) if is_timed(y) else y

    def classes(self, y: Array, method: str) -> Array:
        if is_timed(y) and (early := censored_before(y, self.horizon)):
            raise InputError(
                f"{method} has no counterpart for censored follow-up, and "
                f"{counted(early, 'patient was', 'patients were')} followed for less than {self.horizon:g} days."
            )
        return self.strata(y)

    def rates(self, y: Array) -> Array:
        return np.array(self.population_rates or (1 - (rate := self._incidence(y)), rate))

    def _incidence(self, y: Array) -> float:
        return float(LifeTable(y).incidence(self.horizon))

    def case_weights(self, y: Array) -> Array:
        if self.population_rates is None:
            return np.ones(len(y))
        seen = np.clip(self._incidence(y), 1e-9, 1 - 1e-9)
        return np.asarray((self.rates(y) / [1 - seen, seen])[self.strata(y)])

    def censoring_weights(self, y: Array) -> Array:
        return LifeTable(y).censoring_weights(self.horizon)

    def with_censoring(self, influence: Array, y: Array) -> Array:
        return LifeTable(y).with_censoring(influence, self.horizon)

    def imputation_terms(self, y: Array) -> Array:
        """The status and the cumulative hazard, as White and Royston advise."""
        table = LifeTable(y)
        hazards = np.column_stack([table.cumulative_hazard(y["time"], cause + 1) for cause in range(self.causes)])
        standardised = (hazards - hazards.mean(axis=0)) / np.maximum(hazards.std(axis=0), 1e-9)
        return np.hstack([np.eye(self.causes + 1)[y["status"]], standardised])

    def uncalibrated(self, y: Array) -> Hazards:
        table, days = LifeTable(y, self.case_weights(y)), time_grid(y, self.horizon)
        baselines = [table.cumulative_hazard(days, cause + 1) for cause in range(self.causes)]
        return Hazards(slopes=np.ones(self.causes), days=days, baselines=baselines, horizon=self.horizon)

    def fit_calibration(self, scores: Array, counts: Array, y: Array) -> Hazards:
        return Hazards.fit(scores, counts, y, self.case_weights(y), self.horizon)

    def for_one_score(self, y: Array) -> tuple[TimeToEvent, Array]:
        """With competing events, those of Fine and Gray's subdistribution hazard."""
        return (self, y) if self.causes == 1 else (replace(self, causes=1), LifeTable(y).subdistribution())

    def fit_level(self, scores: Array, counts: Array, y: Array) -> Hazards:
        return Hazards.fit(scores, counts, y, self.case_weights(y), self.horizon, held_out=False)

    def by_horizon(self, y: Array) -> Array:
        return censored_at(y, self.horizon)

    def level_draws(self, scores: Array, y: Array, rng: np.random.Generator) -> Iterator[Hazards]:
        """Each stretch of the baseline has a gamma posterior, from its number of events."""
        fitted = Hazards.with_slopes([1], scores, np.ones(len(y), dtype=int), y, self.case_weights(y), self.horizon)
        seen = np.searchsorted(np.sort(y["time"][y["status"] == EVENT]), fitted.days, "right")
        events, steps = np.maximum(np.diff(seen, prepend=0), 1), np.diff(fitted.baselines, prepend=0)
        while True:
            yield fitted.but(baselines=np.cumsum(steps * rng.gamma(events) / events, axis=1))

    def auc(self, y: Array, risks: Array) -> float:
        return auc(self.strata(y) == 1, risks[:, 1], self.censoring_weights(y)) if len(y) else np.nan

    def concordances(self, y: Array, risks: Array) -> dict[str, tuple[float, Array]]:
        """Harrell's and Uno's C up to the horizon."""
        weights = self.censoring_weights(y)
        return {
            "harrell_c": concordance(y, risks[:, 1], self.horizon),
            "uno_c": concordance(y, risks[:, 1], self.horizon, weights),
        }

    def outcome_columns(self, y: Array, names: Sequence[str]) -> dict[str, Array]:
        return {"outcome": y["status"], "time": y["time"]}
