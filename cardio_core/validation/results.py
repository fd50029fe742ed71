"""What is kept of a run, and of a leakage check."""

from collections import Counter
from collections.abc import Mapping
from datetime import datetime
from functools import cached_property
from typing import Literal

import numpy as np

from cardio_core.cohort.dataset import Target
from cardio_core.cohort.variable import Direction
from cardio_core.events import Fit, SearchPoint, Selected
from cardio_core.predictors import Predictor
from cardio_core.recipe import Candidate, Recipe
from cardio_core.records import Floats, Integers, Record
from cardio_core.statistics.metrics import Assessment
from cardio_core.statistics.optimism import Optimism

_NONE = np.empty(0)


class Cell(Record):
    """One candidate in one fold, or with a `fold` of None on all patients. It is the unit of a checkpoint.

    Attributes
    ----------
    selected, points
        The selection and its curves, if this cell was the first to need them.
    rows, risks, raw
        The places among the fold's held-out rows that it scored, and their risks after and before calibration.
    others
        For a time to an event, their risks at the other times.
    panel
        Its risks for the made-up patients whom every fold scores.
    predictor
        The fit on all patients.
    gaps
        Under the bootstrap, the final fit's apparent figures, or a resample's less those in the whole cohort.
    disputed
        With the reference's fit on all patients, the variables whose direction the data argue against.
    """

    fold: int | None
    candidate: str
    selected: Selected | None = None
    points: tuple[SearchPoint, ...] = ()
    failure: str = ""
    fit: Fit | None = None
    rows: Integers = _NONE
    risks: Floats = _NONE
    raw: Floats = _NONE
    others: Floats = _NONE
    panel: Floats = _NONE
    auc: float = np.nan
    predictor: Predictor | None = None
    gaps: dict[str, float] = {}  # noqa: RUF012
    disputed: tuple[str, ...] = ()


class FoldSummary(Record):
    """`training` and `held_out` count each class. An experiment has no `fits` on all patients."""

    training: tuple[int, ...]
    held_out: tuple[int, ...]
    fits: dict[str, Fit]
    selections: tuple[Selected, ...]
    points: tuple[SearchPoint, ...]

    def selected(self, selection: str) -> Selected:
        return next(one for one in self.selections if one.selection == selection)


class RunSummary(Record):
    """`candidates` are the predictors on offer. `final` is the fit on all patients.

    `directions` are those that were held, and the data argue against the `disputed` ones. The bootstrap gives each
    candidate's `optimism`.
    """

    format: Literal[2] = 2
    created: datetime
    seconds: float
    versions: dict[str, str] = {}  # noqa: RUF012
    recipe: Recipe
    fingerprint: str
    target: Target
    candidates: tuple[str, ...]
    final: FoldSummary
    folds: tuple[FoldSummary, ...]
    fold_labels: tuple[str, ...]
    failures: dict[str, str]
    directions: dict[str, Direction] = {}  # noqa: RUF012
    disputed: tuple[str, ...] = ()
    optimism: dict[str, dict[str, Optimism]] = {}  # noqa: RUF012
    instability: dict[str, float]
    assessment: Assessment

    @cached_property
    def cells(self) -> dict[str, Candidate]:
        return {candidate.name: candidate.labelled(self.target.kind) for candidate in self.recipe.candidates()}

    def upgrades(self, installed: Mapping[str, str]) -> str:
        """A sentence about the libraries that have changed since it ran, if any has."""
        changed = [
            f"{name} {was} (now {installed[name]})"
            for name, was in self.versions.items()
            if installed.get(name, was) != was
        ]
        return f"It ran with {', '.join(changed)}, so running it again may give other numbers." if changed else ""

    def variables(self, name: str) -> tuple[str, ...]:
        """What a candidate uses when it is fitted to all patients."""
        cell = self.cells[name]
        if name in self.final.fits:
            return self.final.fits[name].variables
        return self.candidates if cell.selector == "none" else self.final.selected(cell.selection).chosen

    def gains(self, name: str) -> dict[str, float]:
        """Each variable's share of a tree model's gain, averaged over the validation folds."""
        shares = Counter[str]()
        for fold in self.folds:
            shares.update(fold.fits[name].gains)
        return {variable: share / len(self.folds) for variable, share in shares.items()}

    def times_chosen(self, selection: str) -> Counter[str]:
        """In how many validation folds each variable was chosen."""
        return Counter(
            name for fold in self.folds for one in fold.selections if one.selection == selection for name in one.chosen
        )

    def fit_seconds(self, name: str) -> float:
        return sum(fold.fits[name].seconds for fold in self.folds) / len(self.folds)


class Figures(Record):
    auc: float
    accuracy: float


class LeakageCheck(Record):
    """Each part maps a candidate's label to its figures before calibration."""

    honest: dict[str, Figures]
    leaky: dict[str, Figures]
    honest_shuffled: dict[str, Figures]
    leaky_shuffled: dict[str, Figures]
