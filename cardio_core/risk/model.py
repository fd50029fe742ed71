"""A fitted model with all that a colleague needs to use it, and no patient."""

from collections.abc import Mapping
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from cardio_core.cohort.dataset import Target
from cardio_core.cohort.inputs import Inputs
from cardio_core.cohort.measurements import Measured, identify
from cardio_core.cohort.variable import Variable
from cardio_core.evaluation.metrics import Performance
from cardio_core.evaluation.usefulness import Group
from cardio_core.models.calibration import Calibration
from cardio_core.models.scorers import Scorer
from cardio_core.preprocessing.blanks import MOST_DRAWS
from cardio_core.preprocessing.pipeline import Pipeline
from cardio_core.recipe import Recipe
from cardio_core.records import Array, Record
from cardio_core.risk.overlap import Sketch

if TYPE_CHECKING:
    from cardio_core.risk.explanation import Explanation
    from cardio_core.risk.other_file import ColumnMap

DISCLAIMER = "For research and teaching. This is not a certified medical device."
Patient = Mapping[str, float | str | None]


class Profile(Record):
    """One variable among the training patients. `low` and `high` are rounded outwards, so they are nobody's values.

    `zeros` is the share of a measurement's values that are 0, and `smallest` the second percentile of the others, to
    one digit. Format 1 recorded neither.
    """

    blank: float
    mean: float = 0.0
    spread: float = 0.0
    median: float = 0.0
    low: float = 0.0
    high: float = 0.0
    shares: tuple[float, ...] = ()
    zeros: float | None = None
    smallest: float = 0.0


class Origin(Record):
    """Where a model came from: `design` says how it was validated, and `columns` names all that its file had."""

    cohort: str
    simulated: bool
    eligibility: tuple[str, ...]
    columns: tuple[str, ...]
    design: str
    created: datetime
    versions: dict[str, str]


class RiskModel(Record):
    """Gives and explains a patient's risk.

    Attributes
    ----------
    importance
        Each predictor's mean effect on made-up patients' risks, most important first.
    gains
        Each predictor's share of the gain in an XGBoost model of the same variables.
    bands
        For each class but the first of two: what happened to held-out patients of similar risk.
    refits, refit_scale
        The model fitted again on parts of the cohort, and what their spread is multiplied by to be its error.
    update
        A recalibration of the finished risks, for another hospital.
    """

    label: str
    origin: Origin
    recipe: Recipe
    target: Target
    inputs: Inputs
    pipeline: Pipeline
    profiles: dict[str, Profile]
    importance: dict[str, float]
    gains: dict[str, float]
    performance: Performance
    bands: dict[int, tuple[Group, ...]]
    refits: tuple[Scorer, ...]
    refit_scale: float
    sketch: Sketch
    update: Calibration | None = None

    @cached_property
    def fields(self) -> list[Variable]:
        """What a form asks, most important first."""
        return self.inputs.fields(list(self.importance))

    @property
    def allows_unknown(self) -> bool:
        return self.recipe.preprocessing.blanks == "unknown"

    @property
    def description(self) -> str:
        origin, auc = self.origin, self.performance.metrics["auc"]
        return (
            f"{self.label}, developed on {origin.cohort}{' (no real patients)' * origin.simulated}. "
            f"AUC {auc.text('.2f')} in "
            f"{self.performance.patients:,} patients, from {origin.design}."
            + "".join(f" {step}." for step in origin.eligibility)
        )

    def measured(self, name: str) -> Measured | None:
        """The known measurement that a field is, if any. An outcome's fields have no profile, and are none."""
        return identify(self.inputs.variables[name], self.profiles[name].median) if name in self.profiles else None

    def risks(self, X: Array, most_draws: int = MOST_DRAWS) -> Array:
        """From encoded predictors, with NaN for unknown, to a column of risks for each class."""
        return self.updated(self.pipeline.risks(X, most_draws))

    def updated(self, risks: Array) -> Array:
        return (
            self.update.risks(np.log(np.maximum(risks, 1e-12)), np.ones(len(risks), dtype=int))
            if self.update
            else risks
        )

    def predict(
        self, patients: pd.DataFrame | Path | str | Patient, mapping: "Mapping[str, ColumnMap] | None" = None
    ) -> Array:
        """The risk of the event for each patient.

        Parameters
        ----------
        patients
            A data frame, a file's path, or one patient's values by field.
        mapping
            For a table, what its columns, units and codes are, by field. A table that leaves them in doubt is refused.

        Returns
        -------
        ndarray
            One risk for each row or, with several classes, a column for each. A row with no usable value gets NaN.
        """
        from cardio_core.cohort.reading import read_frame, read_table
        from cardio_core.risk.batch import score_file
        from cardio_core.risk.bedside import patient_row
        from cardio_core.risk.mapping import match_file
        from cardio_core.risk.other_file import OtherFile

        if isinstance(patients, Mapping):
            risks = self.risks(patient_row(self, patients))
        else:
            file = OtherFile(read_frame(patients) if isinstance(patients, pd.DataFrame) else read_table(patients))
            risks = score_file(self, file, match_file(self, file, self.fields, mapping)).risks
        return risks[:, 1] if self.target.binary else risks

    def explain(self, patient: Patient) -> "Explanation":
        from cardio_core.risk.bedside import patient_row
        from cardio_core.risk.explanation import explain

        return explain(self, patient_row(self, patient))

    def save(self, path: Path | str) -> None:
        from cardio_core.files import write_atomically
        from cardio_core.risk.model_file import export_model

        write_atomically(Path(path), export_model(self))

    @staticmethod
    def load(source: Path | str | bytes) -> "RiskModel":
        from cardio_core.cohort.reading import file_content
        from cardio_core.risk.model_file import read_model

        return read_model(source if isinstance(source, bytes) else file_content(source))

    def __eq__(self, other: Any) -> bool:
        return self is other

    def __hash__(self) -> int:
        return id(self)
