"""The result of a recipe on a cohort."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from cardio_core.cohort.cohort import Cohort
from cardio_core.cohort.dataset import Target
from cardio_core.evaluation.evidence import Evidence
from cardio_core.evaluation.metrics import Assessment
from cardio_core.evaluation.predictions import Predictions
from cardio_core.evaluation.results import FoldSummary
from cardio_core.recipe import Candidate, Recipe
from cardio_core.records import Record

if TYPE_CHECKING:
    from cardio_core.risk.model import RiskModel


class RunSummary(Record):
    """`candidates` are the predictors on offer. `folds` starts with all patients."""

    format: Literal[1] = 1
    created: datetime
    seconds: float
    recipe: Recipe
    fingerprint: str
    target: Target
    candidates: tuple[str, ...]
    folds: tuple[FoldSummary, ...]
    fold_labels: tuple[str, ...]
    failures: dict[str, str]
    instability: dict[str, float]
    assessment: Assessment

    @cached_property
    def cells(self) -> dict[str, Candidate]:
        return {candidate.name: candidate for candidate in self.recipe.candidates()}

    @property
    def final(self) -> FoldSummary:
        return self.folds[0]

    def variables(self, name: str) -> tuple[str, ...]:
        """What a candidate uses when it is fitted to all patients."""
        cell = self.cells[name]
        return self.candidates if cell.selector == "none" else self.final.chosen(cell.selection)

    def gains(self, name: str) -> dict[str, float]:
        """Each variable's share of a tree model's gain, averaged over the validation folds."""
        shares = Counter[str]()
        for fold in self.folds[1:]:
            shares.update(fold.fits[name].gains)
        return {variable: share / (len(self.folds) - 1) for variable, share in shares.items()}

    def times_chosen(self, selection: str) -> Counter[str]:
        """In how many validation folds each variable was chosen."""
        return Counter(
            name
            for fold in self.folds[1:]
            for one in fold.selections
            if one.selection == selection
            for name in one.chosen
        )

    def fit_seconds(self, name: str) -> float:
        return sum(fold.fits[name].seconds for fold in self.folds[1:]) / (len(self.folds) - 1)


@dataclass(frozen=True, eq=False)
class Run:
    summary: RunSummary
    predictions: Predictions
    cohort: Cohort

    @property
    def best(self) -> str:
        """The candidate with the highest held-out AUC among those asked for."""
        return self.summary.assessment.best

    @cached_property
    def evidence(self) -> Evidence:
        labels = {name: self.summary.cells[name].label for name in self.predictions.risks}
        return Evidence(
            self.predictions, self.summary.assessment, labels, self.cohort, self.summary.recipe.validation.describe()
        )

    def model(self, name: str | None = None, workers: int | None = None) -> "RiskModel":
        """A candidate fitted to all patients; by default the best."""
        from cardio_core.risk.building import build_model

        return build_model(self, name or self.best, workers)
