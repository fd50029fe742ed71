"""The table of held-out predictions, from which every metric and plot comes."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from cardio_core.cohort.dataset import Target
from cardio_core.cohort.reading.table import row_numbers
from cardio_core.records import Array

_KEYS = ("y", "rows", "patients", "folds")


@dataclass(frozen=True)
class Sample:
    """One model's risks of one class, for the patients whom it scored. `inflation` multiplies variances."""

    event: Array
    risk: Array
    weights: Array
    patients: Array
    inflation: float = 1.0

    @property
    def rate(self) -> float:
        return float(np.average(self.event, weights=self.weights))

    def take(self, which: Array) -> Self:
        return replace(
            self,
            event=self.event[which],
            risk=self.risk[which],
            weights=self.weights[which],
            patients=self.patients[which],
        )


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
    skipped: tuple[int, ...] = ()

    @cached_property
    def repeats(self) -> float:
        """How often each row was held out."""
        return len(self.rows) / len(np.unique(self.rows))

    @property
    def cross_validated(self) -> bool:
        return bool(self.folds.min() < self.folds.max())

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
        inflation = 1 + self.instability.get(name, 0)
        return Sample(self.y[rows] == event, risks[rows, event], self.weights(rows), self.patients[rows], inflation)

    def ranking(self, name: str, event: int = 1) -> Sample:
        """The sample for an AUC or a ROC curve."""
        return self.sample(name, event, self.ranks(name))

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
        return cls(
            target,
            y,
            rows,
            patients,
            folds,
            by_class("risks"),
            calls,
            by_class("raw"),
            instability,
            {},
            by_class("levelled"),
        )
