"""The model and class that a page's evidence is about."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Self, TypeVar

import streamlit as st

from cardio_core.cohort.dataset import Target
from cardio_core.evaluation.evidence import Evidence
from cardio_core.scores.comparison import Rival, rivals
from cardio_core.scores.mapping import Supply
from cardio_core.study.runs import StoredRun
from pages.widgets.controls import named
from pages.widgets.showing import remember

Made = TypeVar("Made")


@dataclass(frozen=True)
class View:
    """`key` identifies the evidence. `supplies` are the confirmed inputs of the established scores."""

    evidence: Evidence
    key: str
    name: str
    supplies: dict[str, Supply]

    @classmethod
    def of(cls, run: StoredRun, name: str) -> Self:
        return cls(run.run().evidence, f"{run.study.id} {run.id}", name, run.usable_supplies())

    @property
    def binary(self) -> bool:
        return self.evidence.predictions.target.binary

    def made(self, make: Callable[[], Made], *key: Hashable) -> Made:
        return remember(make, self.key, self.name, repr(self.supplies), *key)

    def rivals(self) -> tuple[list[Rival], dict[str, str]]:
        return self.made(
            lambda: rivals(self.evidence, self.name, self.supplies) if self.binary and self.supplies else ([], {}),
            "rivals",
        )


def ask_class(target: Target, key: str = "class") -> int:
    if target.binary:
        return 1
    return int(
        st.selectbox("Class, against all others", index=1, width=400, key=key, **named(dict(enumerate(target.classes))))
    )
