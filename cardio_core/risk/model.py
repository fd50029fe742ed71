"""A fitted model with all that a colleague needs to use it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Self

import pandas as pd

from cardio_core.cohort.reading import file_content, read_frame, read_table
from cardio_core.errors import InputError
from cardio_core.files import write_atomically
from cardio_core.predictors import Predictor
from cardio_core.records import Array
from cardio_core.risk.batch import score_file
from cardio_core.risk.card import ModelCard
from cardio_core.risk.explanation import Explanation, explain
from cardio_core.risk.mapping import match_file
from cardio_core.risk.model_file import pack_model, unpack_model
from cardio_core.risk.other_file import ColumnMap, OtherFile
from cardio_core.risk.patient import Patient, read_patient


class RiskModel(ModelCard):
    """A predictor and its model card. It gives and explains a patient's risk."""

    predictor: Predictor

    def predict(
        self, patients: pd.DataFrame | Path | str | Patient, mapping: Mapping[str, ColumnMap] | None = None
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
        if isinstance(patients, Mapping):
            risks = self.predictor.risks(read_patient(self, patients).X)
        else:
            file = OtherFile(read_frame(patients) if isinstance(patients, pd.DataFrame) else read_table(patients))
            risks = score_file(self, self.predictor, file, match_file(self, file, self.fields, mapping)).risks
        return risks[:, 1] if self.target.kind.has_event else risks

    def at(self, days: float | None) -> Self:
        """The same model, giving its risks by another time.

        Parameters
        ----------
        days
            Any time that the training cohort's follow-up supports; by default the horizon.

        Returns
        -------
        RiskModel
        """
        if days is None or days == self.target.outcome.days:
            return self
        target = self.target.at(days)
        predictor = self.predictor.but(calibration=self.predictor.calibration.but(horizon=days))
        uncertainty = self.uncertainty and self.uncertainty.at(days)
        return self.but(target=target, predictor=predictor, uncertainty=uncertainty, bands={}, cut_offs=())

    def explain(self, patient: Patient) -> Explanation:
        """The SHAP values of one patient's risk.

        Parameters
        ----------
        patient
            Values by field. A field that is left out is unknown.

        Returns
        -------
        Explanation
        """
        return explain(self, self.predictor, read_patient(self, patient).X)

    @property
    def export_refusal(self) -> str:
        """Why this model may not leave its study, if it may not."""
        if not self.predictor.function.holds_patients:
            return ""
        return (
            f"{self.label} is made of patients' rows (its support vectors), "
            "so it works inside its study and is not exported."
        )

    def export(self) -> bytes:
        """The content of a model file."""
        if self.export_refusal:
            raise InputError(self.export_refusal)
        return pack_model(self, self.predictor)

    def save(self, path: Path | str) -> None:
        """Write a model file to `path`."""
        write_atomically(Path(path), self.export())

    @classmethod
    def load(cls, source: Path | str | bytes) -> Self:
        """Open a model file, given its path or its content."""
        return unpack_model(cls, source if isinstance(source, bytes) else file_content(source))

    def __eq__(self, other: object) -> bool:
        return self is other

    def __hash__(self) -> int:
        return id(self)
