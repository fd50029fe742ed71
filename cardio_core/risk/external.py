"""A frozen model on another hospital's patients."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import numpy as np

from cardio_core.cohort.audit import with_safe_remedies
from cardio_core.cohort.cohort import Cohort
from cardio_core.cohort.dataset import FEWEST_EVENTS, Target
from cardio_core.cohort.encoding import encode
from cardio_core.cohort.opening import cohort_from
from cardio_core.cohort.reading import Table
from cardio_core.cohort.repeats import patient_numbers
from cardio_core.cohort.variable import Variable
from cardio_core.errors import InputError, UnmappedError, listing
from cardio_core.evaluation.evidence import Evidence
from cardio_core.evaluation.metrics import assess
from cardio_core.evaluation.predictions import Predictions
from cardio_core.models.calibration import Calibration
from cardio_core.records import Array
from cardio_core.risk.batch import score_table
from cardio_core.risk.building import bands_by_class, profile_of
from cardio_core.risk.mapping import ColumnMap, column_of, mapped_frame, suggest_mapping
from cardio_core.risk.model import Profile, RiskModel

MODEL = "risk"


@dataclass(frozen=True, eq=False)
class External:
    """`profiles` describe the new patients as the model's own describe its training patients."""

    model: RiskModel
    evidence: Evidence
    profiles: dict[str, Profile]
    remarks: list[str]
    repeated_share: float

    @property
    def warning(self) -> str:
        if not self.repeated_share:
            return ""
        return (
            f"About {round(self.repeated_share, 1) or 0.1:.0%} of this file "
            "repeats patients whom the model was trained on. "
            "This is not an external validation, and its figures are too good."
        )

    def updated(self, slope: bool) -> RiskModel:
        """A new model with the intercept, or the intercept and slope, of these patients."""
        model, held = self.model, self.evidence.predictions
        scores, ones = np.log(np.maximum(held.risks[MODEL], 1e-12)), np.ones(len(held.y), dtype=int)
        change = Calibration.fit(scores, ones, held.y, held.target.weights(held.y), fit_slope=slope)
        after = _predictions(
            held.target, held.y, held.rows, held.patients, change.risks(scores, ones), held.target.rates
        )
        before, name = model.update or Calibration.identity(scores.shape[1]), self.evidence.cohort.source.name
        design = (
            f"the patients of {name}, on whom its {'intercept and slope were' if slope else 'intercept was'} updated"
        )
        return model.but(
            label=f"{model.label}, updated",
            origin=model.origin.but(design=design, created=datetime.now(UTC)),
            target=held.target,
            update=Calibration(
                slope=change.slope * before.slope, intercepts=change.slope * before.intercepts + change.intercepts
            ),
            performance=assess(after, [MODEL]).performance[MODEL],
            bands=bands_by_class(after, MODEL),
        )


def needed_fields(model: RiskModel) -> list[Variable]:
    return list({field.name: field for field in (*model.target.inputs.fields(), *model.fields)}.values())


def validate_model(
    model: RiskModel,
    table: Table,
    name: str = "the other file",
    mapping: Mapping[str, ColumnMap] | None = None,
    population_rate: float | None = None,
) -> External:
    """`population_rate` is the true event rate, if this file is a case-control or enriched sample."""
    mapping = suggest_mapping(model, table, needed_fields(model)) if mapping is None else mapping
    y, target = _outcomes(model, table, mapping, population_rate)
    cohort = with_safe_remedies(cohort_from(table, name))
    batch = score_table(model, _without_hidden_blanks(table, cohort), mapping)
    rows = np.flatnonzero(~np.isnan(y + batch.risks[:, 0]))
    counts = np.bincount(y[rows].astype(int), minlength=len(target.classes))
    if np.sort(counts)[-2] < FEWEST_EVENTS:
        raise InputError(f"A validation needs at least {FEWEST_EVENTS} patients with the event and as many without.")
    y, remarks = y[rows].astype(int), list(batch.remarks)
    if len(rows) < len(table.frame):
        remarks.append(f"{len(table.frame) - len(rows):,} rows without a known outcome or a risk were left out.")
    target = target if target.anchored else target.but(rates=(counts / counts.sum()).tolist())
    predictions = _predictions(
        target, y, rows, patient_numbers(cohort.state)[rows], batch.risks[rows], model.target.rates
    )
    evidence = Evidence(
        predictions, assess(predictions, [MODEL]), {MODEL: model.label}, cohort, f"external validation on {name}"
    )
    profiles = {field.name: profile_of(field, encode(field, batch.frame).values[rows]) for field in model.fields}
    return External(model, evidence, profiles, remarks, model.sketch.repeated_share(batch.X[rows], y))


def _without_hidden_blanks(table: Table, cohort: Cohort) -> Table:
    """The other hospital may have its own codes for "not recorded"."""
    codes = {name: variable.missing_codes for name, variable in cohort.state.variables.items()}
    return replace(table, missing_codes=codes)


def _predictions(
    target: Target, y: Array, rows: Array, patients: Array, risks: Array, rates: tuple[float, ...]
) -> Predictions:
    calls = (risks / np.maximum(rates, 1e-12)).argmax(axis=1)
    return Predictions(target, y, rows, patients, np.ones(len(y), dtype=int), {MODEL: risks}, {MODEL: calls})


def _outcomes(
    model: RiskModel, table: Table, mapping: Mapping[str, ColumnMap], rate: float | None
) -> tuple[Array, Target]:
    inputs, outcome = model.target.inputs, model.target.outcome.but(population_rate=rate)
    if absent := [field.name for field in inputs.fields() if not column_of(field, mapping)]:
        raise UnmappedError(f"The file has no column {listing(absent)}, which the outcome needs.")
    frame = inputs.completed(mapped_frame(table, inputs.fields(), mapping))
    for field in inputs.fields():
        if field.categorical and (strange := encode(field, frame).unreadable).any():
            raise InputError(
                f'The outcome "{field.label}" holds {listing(list(frame[field.name][strange].unique()))}, '
                "and the model knows "
                f"{listing([level.value for level in field.levels], 10)}. Say which is which."
            )
    anchor = outcome.anchor(inputs.variables, frame)
    rates = model.target.rates if anchor is None else (1 - anchor, anchor)
    return outcome.classes(inputs.variables, frame), model.target.but(
        outcome=outcome, anchored=anchor is not None, rates=rates
    )
