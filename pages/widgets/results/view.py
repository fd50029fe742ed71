"""The model and class that a page's evidence is about."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Self, TypeVar

import streamlit as st

from cardio_core.cohort.dataset import Target
from cardio_core.scores.comparison import Comparator, comparators
from cardio_core.scores.mapping import ScoreColumn
from cardio_core.statistics.metrics import Evidence
from cardio_core.study.runs import StoredRun
from pages.widgets.controls import named
from pages.widgets.showing import remember

Made = TypeVar("Made")


@dataclass(frozen=True)
class View:
    """`key` identifies the evidence. `score_columns` are the confirmed inputs of the established scores."""

    evidence: Evidence
    key: str
    name: str
    score_columns: dict[str, ScoreColumn]

    @classmethod
    def of(cls, run: StoredRun, name: str, days: float | None = None) -> Self:
        key, evidence = f"{run.study.id} {run.id}", run.run().evidence
        if days and days != run.summary.target.horizon:
            key = f"{key} {days}"
            evidence = remember(lambda: run.run().evidence_at(days), key)
        return cls(evidence, key, name, run.score_columns())

    @property
    def has_event(self) -> bool:
        return self.evidence.predictions.target.kind.has_event

    def made(self, make: Callable[[], Made], *key: Hashable) -> Made:
        return remember(make, self.key, self.name, repr(self.score_columns), *key)

    def comparators(self) -> tuple[list[Comparator], dict[str, str]]:
        return self.made(
            lambda: (
                comparators(self.evidence, self.name, self.score_columns)
                if self.has_event and self.score_columns
                else ([], {})
            ),
            "comparators",
        )


def ask_class(target: Target, key: str = "class") -> int:
    if target.kind.has_event:
        return 1
    return int(
        st.selectbox("Class, against all others", index=1, width=400, key=key, **named(dict(enumerate(target.classes))))
    )


def ask_time(times: list[float], horizon: float | None, label: str, key: str) -> float | None:
    """One of the times of a time to an event; None for any other outcome."""
    if len(times) < 2:
        return None
    options = named({days: f"{days:g} days" for days in times})
    return st.segmented_control(label, default=horizon, required=True, key=f"{key} {times}", **options)
