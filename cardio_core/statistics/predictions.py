"""The table of held-out predictions, from which every metric and plot comes."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import permutations
from typing import Self

import numpy as np
import pandas as pd

from cardio_core.cohort.dataset import FEWEST_EVENTS, Target
from cardio_core.cohort.reading.table import row_numbers
from cardio_core.errors import InputError, listing
from cardio_core.outcomes import OutcomeKind, YesNo
from cardio_core.outcomes.ranks import auc
from cardio_core.outcomes.survival import follow_up, is_timed, longest_supported
from cardio_core.records import Array

_KEYS = ("y", "rows", "patients", "folds")


@dataclass(frozen=True)
class Sample:
    """One model's risks of one class, for the patients whom it scored. `inflation` multiplies variances.

    For a time to an event, `event` is whether it was seen by the horizon, and `y` is the follow-up.
    """

    event: Array
    risk: Array
    case_weights: Array
    patients: Array
    inflation: float = 1.0
    kind: OutcomeKind = field(default_factory=YesNo)
    y: Array | None = None

    @property
    def outcomes(self) -> Array:
        return self.event if self.y is None else self.y

    @cached_property
    def weights(self) -> Array:
        """They allow for censoring among these rows alone, so any subgroup's rate is its own Kaplan-Meier estimate."""
        return np.asarray(self.case_weights * self.kind.censoring_weights(self.outcomes))

    @property
    def rate(self) -> float:
        """The observed rate; NaN if some of these patients were censored, and none was followed to the horizon."""
        if not len(self.event) or (not self.weights.all() and self.outcomes["time"].max() < self.kind.horizon):
            return np.nan
        return float(np.average(self.event, weights=self.weights))

    @property
    def expected(self) -> float:
        return float(np.average(self.risk, weights=self.case_weights))

    def variance(self, influence: Array, unweighted: Array | float = 0.0) -> float:
        """An estimate's variance, from each row's influence through its weight and otherwise."""
        return float(
            (np.bincount(self.patients, self.kind.with_censoring(influence, self.outcomes) + unweighted) ** 2).sum()
        )

    def take(self, which: Array) -> Self:
        parts = {name: getattr(self, name)[which] for name in ("event", "risk", "case_weights", "patients")}
        return replace(self, **parts, y=self.outcomes[which])


@dataclass(frozen=True, eq=False)
class Predictions:
    """An entry for each time that a row was held out.

    Attributes
    ----------
    rows
        Positions in the file, from 0.
    risks, raw
        For each candidate, a column for each class, after and before calibration; NaN where it scored nobody.
    predicted
        The class that each candidate named.
    instability
        For each candidate, from 0 to 1: how much the folds' models disagree. It widens the intervals.
    drift
        For each candidate, the variance between the folds' models in the share of patients that they flag.
    levelled
        Where folds are tiny, risks with each fold's model at one level. Patients are ranked by these.
    other_times
        For a time to an event: at other days than the horizon, each candidate's risks.
    skipped
        The file's rows that held no patient, which count when rows are numbered.
    """

    target: Target
    y: Array
    rows: Array
    patients: Array
    folds: Array
    risks: dict[str, Array]
    predicted: dict[str, Array]
    raw: dict[str, Array] = field(default_factory=dict)
    instability: dict[str, float] = field(default_factory=dict)
    drift: dict[str, float] = field(default_factory=dict)
    levelled: dict[str, Array] = field(default_factory=dict)
    other_times: dict[float, dict[str, Array]] = field(default_factory=dict)
    skipped: tuple[int, ...] = ()

    @cached_property
    def repeats(self) -> float:
        """How often each row was held out."""
        return len(self.rows) / len(np.unique(self.rows))

    @property
    def cross_validated(self) -> bool:
        return bool(self.folds.min() < self.folds.max())

    @cached_property
    def seen(self) -> Array:
        """Each row's class as it was seen."""
        return self.target.kind.strata(self.y)

    @property
    def times(self) -> list[float]:
        """The days at which these predictions can be judged."""
        longest = longest_supported(self.y) if self.other_times else 0
        events = {days: self.target.at(days).kind.strata(self.y).sum() / self.repeats for days in self.other_times}
        usable = (days for days, count in events.items() if days <= longest and count >= FEWEST_EVENTS)
        return sorted([*usable, *filter(None, [self.target.horizon])])

    @cached_property
    def once(self) -> Self:
        """Each row's first entry alone, so that counts of patients are whole."""
        first = np.sort(np.unique(self.rows, return_index=True)[1])
        entries = {key: getattr(self, key)[first] for key in _KEYS}
        for key in ("risks", "predicted", "raw", "levelled"):
            entries[key] = {name: own[first] for name, own in getattr(self, key).items()}
        return replace(self, **entries, other_times={})

    def of(self, name: str) -> Self:
        """One candidate's alone."""
        others = {days: {name: own[name]} for days, own in self.other_times.items()}
        return replace(self, risks={name: self.risks[name]}, other_times=others)

    def at(self, days: float) -> Self:
        """The same patients' risks by another time."""
        if days == self.target.horizon:
            return self
        if days not in self.times:
            raise InputError(
                f"These patients have enough events and follow-up at {listing([f'{one:g}' for one in self.times], 20)} "
                f"days, and not at {days:g}."
            )
        target = self.target.at(days)
        risks = {name: np.column_stack([1 - risk, risk]) for name, risk in self.other_times[days].items()}
        predicted = {name: (own / target.rates).argmax(axis=1) for name, own in risks.items()}
        return replace(self, target=target, risks=risks, predicted=predicted, raw=risks, levelled={}, other_times={})

    def scored(self, name: str) -> Array:
        return np.asarray(~np.isnan(self.risks[name][:, 0]))

    def ranks(self, name: str) -> Array:
        return self.levelled.get(name, self.risks[name])

    def weights(self, which: Array) -> Array:
        """They sum to the number of rows of the file, however often each was held out."""
        return self.target.kind.weights(self.y[which]) / self.repeats

    def sample(self, name: str, event: int = 1, risks: Array | None = None) -> Sample:
        """Of a candidate's calibrated risks, or of other `risks` for the rows that it scored."""
        risks = self.risks[name] if risks is None else risks
        rows = self.scored(name) & ~np.isnan(risks[:, event])
        kind, y = self.target.kind, self.y[rows]
        weights, inflation = kind.case_weights(y) / self.repeats, 1 + self.instability.get(name, 0)
        return Sample(self.seen[rows] == event, risks[rows, event], weights, self.patients[rows], inflation, kind, y)

    def ranking(self, name: str, event: int = 1) -> Sample:
        """The sample for an AUC or a ROC curve."""
        return self.sample(name, event, self.ranks(name))

    def pairwise_auc(self, name: str) -> float:
        """Hand and Till's: the mean, over ordered pairs of classes, of the AUC among those two classes alone."""
        seen, risks = self.seen[self.scored(name)], self.ranks(name)[self.scored(name)]
        pairs = ((one, np.isin(seen, [one, other])) for one, other in permutations(np.unique(seen), 2))
        return float(np.mean([auc(seen[rows] == one, risks[rows, one]) for one, rows in pairs]))

    def table(self) -> pd.DataFrame:
        """As `predictions.csv`: rows count from 1. With several classes, a column is "model: class"."""
        kind, classes = self.target.kind, self.target.classes
        numbers = row_numbers(max([self.rows.max(), *self.skipped]) + 1, self.skipped)
        columns = {"row": numbers[self.rows], "fold": self.folds} | kind.outcome_columns(self.y, classes)
        for name, risks in self.risks.items():
            columns |= kind.risk_columns(name, risks, classes)
        return pd.DataFrame(columns).sort_values("row", kind="stable", ignore_index=True)

    def stored(self) -> pd.DataFrame:
        columns = {key: getattr(self, key) for key in _KEYS} | {
            f"calls/{name}": calls for name, calls in self.predicted.items()
        }
        for kind, by_name in (("risks", self.risks), ("raw", self.raw), ("levelled", self.levelled)):
            columns |= {f"{kind}/{name}/{at}": one for name, risks in by_name.items() for at, one in enumerate(risks.T)}
        if is_timed(self.y):
            columns |= {"y": self.y["status"], "time": self.y["time"]}
        for days, by_name in self.other_times.items():
            columns |= {f"at/{days!r}/{name}": risk for name, risk in by_name.items()}
        return pd.DataFrame(columns)

    @classmethod
    def from_stored(cls, table: pd.DataFrame, target: Target, instability: dict[str, float]) -> Self:
        def by_class(kind: str) -> dict[str, Array]:
            return {
                name: table[[f"{kind}/{name}/{at}" for at in range(len(target.classes))]].to_numpy()
                for name in instability
                if f"{kind}/{name}/0" in table
            }

        y, rows, patients, folds = (table[key].to_numpy() for key in _KEYS)
        calls = {name: table[f"calls/{name}"].to_numpy() for name in instability}
        others: dict[float, dict[str, Array]] = {}
        for _, days, name in (column.split("/") for column in table if column.startswith("at/")):
            others.setdefault(float(days), {})[name] = table[f"at/{days}/{name}"].to_numpy()
        y = follow_up(y, table["time"].to_numpy()) if "time" in table else y
        risks, raw, levelled = map(by_class, ("risks", "raw", "levelled"))
        return cls(target, y, rows, patients, folds, risks, calls, raw, instability, {}, levelled, others)
