"""The evidence that a page is about, and the user's choices about it."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

import streamlit as st

from cardio_core.cohort.dataset import Target
from cardio_core.scores.comparison import Comparator, comparators
from cardio_core.statistics.metrics import Evidence
from cardio_core.study.runs import StoredRun
from cardio_core.validation.analysis import Analysis
from pages.widgets.controls import bound, named
from pages.widgets.showing import remember


@dataclass(frozen=True)
class View:
    """`key` identifies the evidence. `choose` saves changes to the `analysis`. `rates` set the usual cut-offs."""

    evidence: Evidence
    key: str
    name: str
    analysis: Analysis
    choose: Callable[..., None]
    rates: tuple[float, ...]

    @property
    def has_event(self) -> bool:
        return self.evidence.predictions.target.kind.has_event

    @property
    def event(self) -> int:
        return self.analysis.event

    @property
    def limits(self) -> tuple[float, ...]:
        return self.analysis.limits(self.rates[self.event])

    def made[Made](self, make: Callable[[], Made], *key: Hashable) -> Made:
        return remember(make, self.key, self.name, self.event, repr(self.analysis.score_columns), *key)

    def ask(self, widget: Callable[..., Any], label: str, field: str, shown: Any, /, **options: Any) -> None:
        """A widget for one of the analysis's choices."""
        bound(widget, label, f"analysis {field}", shown, lambda value: self.choose(**{field: value}), **options)

    def ask_class(self) -> None:
        if not self.has_event:
            classes = named(dict(enumerate(self.evidence.predictions.target.classes)))
            self.ask(st.selectbox, "Class, against all others", "event", self.event, width=400, **classes)

    def comparators(self) -> tuple[list[Comparator], dict[str, str]]:
        if not (self.has_event and self.analysis.score_columns):
            return [], {}
        return self.made(lambda: comparators(self.evidence, self.name, self.analysis.score_columns), "comparators")


def times_named(times: list[float]) -> dict[str, Any]:
    return named({days: f"{days:g} days" for days in times})


def ask_class(target: Target, run: StoredRun | None) -> int:
    """The class that a page is about. A run keeps it, so that it is the same on Models and in the report."""
    if target.kind.has_event:
        return 1
    label, options = "Class, against all others", {"width": 400, **named(dict(enumerate(target.classes)))}
    if run is None:
        return int(st.selectbox(label, index=1, key="class", persist_state="session", **options))
    bound(st.selectbox, label, "analysis event", run.analysis.event, lambda at: run.choose(event=at), **options)
    return run.analysis.event


def ask_time(times: list[float], horizon: float | None, label: str, key: str) -> float | None:
    """One of the times of a time to an event; None for any other outcome."""
    if len(times) < 2:
        return None
    options = times_named(times)
    return st.segmented_control(
        label, default=horizon, required=True, key=f"{key} {times}", persist_state="session", **options
    )
