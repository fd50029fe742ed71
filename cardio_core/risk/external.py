"""A frozen model on another hospital's patients."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pandas as pd

from cardio_core.cohort.dataset import FEWEST_EVENTS, Target
from cardio_core.cohort.measurements import stated_unit
from cardio_core.cohort.reading import Table
from cardio_core.cohort.repeats import patient_numbers
from cardio_core.cohort.steps import EditVariables
from cardio_core.cohort.variable import Variable
from cardio_core.errors import InputError, counted, listing
from cardio_core.outcomes.calibration import Calibration
from cardio_core.outcomes.survival import censored_before
from cardio_core.records import Array
from cardio_core.risk.batch import score_file, side_by_side
from cardio_core.risk.card import Profile, profile_of
from cardio_core.risk.mapping import mapped_frame, match_file
from cardio_core.risk.model import RiskModel
from cardio_core.risk.other_file import ColumnMap, Match, OtherFile
from cardio_core.risk.overlap import Sketch
from cardio_core.statistics.metrics import Evidence, assess
from cardio_core.statistics.predictions import Predictions
from cardio_core.statistics.usefulness import bands_by_class

MODEL = "risk"
_MOST_ROWS_RESAMPLED = 10_000


@dataclass(frozen=True, eq=False)
class External:
    """`profiles` describe the new patients as the model's own describe its training patients."""

    model: RiskModel
    evidence: Evidence
    profiles: dict[str, Profile]
    remarks: list[str]
    repeated_share: float
    identifiers: pd.DataFrame
    sketch: Sketch

    def table(self) -> pd.DataFrame:
        """Each validated row's place in the file, its outcome and risk, and its IDs."""
        held = self.evidence.predictions
        identifiers = self.identifiers.reindex(held.rows).reset_index(drop=True)
        return side_by_side(held.table().drop(columns="fold"), identifiers)

    @property
    def warning(self) -> str:
        if not self.repeated_share:
            return ""
        return (
            f"About {round(self.repeated_share, 1) or 0.1:.0%} of this file "
            f"repeats patients whom the model was trained{' or updated' if self.model.updated_on else ''} on. "
            "This is not an external validation, and its figures are too good."
        )

    def updated(self, slope: bool) -> RiskModel:
        """A new model with the intercept, or the intercept and slope, of these patients."""
        model, held = self.model, self.evidence.predictions
        scores, ones = np.log(np.maximum(held.risks[MODEL], 1e-12)), np.ones(len(held.y), dtype=int)
        weights = held.target.kind.weights(held.y)
        change = Calibration.fit(scores, ones, held.seen, weights, fit_slope=slope)
        after = _predictions(
            held.target, held.y, held.rows, held.patients, change.risks(scores, ones), held.target.rates
        )
        name, rng = self.evidence.cohort.source.name, np.random.default_rng(0)
        some = rng.permutation(len(scores))[:_MOST_ROWS_RESAMPLED]

        def draw_update() -> Calibration:
            """By the Bayesian bootstrap of patients."""
            resampled = weights[some] * rng.exponential(size=held.patients.max() + 1)[held.patients[some]]
            return Calibration.fit(scores[some], ones[some], held.seen[some], resampled, fit_slope=slope)

        design = (
            f"the patients of {name}, on whom its {'intercept and slope were' if slope else 'intercept was'} updated"
        )
        design += " and some of whom it had seen before, so that figure is too good" * bool(self.repeated_share)
        return model.but(
            label=f"{model.label}, updated",
            origin=model.origin.but(design=design, created=datetime.now(UTC)),
            target=_target_here(model, held.target),
            predictor=model.predictor.but(update=change.after(model.predictor.update)),
            uncertainty=model.uncertainty and model.uncertainty.updated(draw_update),
            performance=assess(after, [MODEL]).performance[MODEL],
            bands=bands_by_class(after, MODEL),
            updated_on=(*model.updated_on, self.sketch),
        )


def _target_here(model: RiskModel, here: Target) -> Target:
    """These patients' rates, for the times at which the model has risks."""
    incidence = [point for point in here.incidence if point[0] <= model.target.longest]
    return here.but(horizon=model.target.horizon, incidence=incidence)


def needed_fields(model: RiskModel) -> list[Variable]:
    """The model's own and its outcome's. Follow-up has the unit that it was read in, so that another is converted."""
    outcome, variables = model.target.outcome, model.target.inputs.variables
    fields = {field.name: field for field in (*model.target.inputs.fields(), *model.fields)}
    if (time := fields.get(outcome.follow_up or "")) and not (outcome.start or stated_unit(time)):
        fields[time.name] = time.but(unit=outcome.unit(variables))
    return list(fields.values())


def validate_model(
    model: RiskModel,
    table: Table,
    name: str = "the other file",
    mapping: Mapping[str, ColumnMap] | None = None,
    population_rate: float | None = None,
) -> External:
    """Test a frozen model on other patients.

    Parameters
    ----------
    model, table
        The model, and the patients with their outcomes, from `read_table`.
    name
        What reports call the patients.
    mapping
        What the table's columns, units and codes are, by field. A table that leaves them in doubt is refused.
    population_rate
        The true event rate, if the table is a case-control or enriched sample.

    Returns
    -------
    External
        The evidence, remarks on the table, and a `warning` if it repeats the training patients.
    """
    file = OtherFile(table, name)
    return validate_file(model, file, match_file(model, file, needed_fields(model), mapping), population_rate)


def validate_file(model: RiskModel, file: OtherFile, matches: Mapping[str, Match], rate: float | None) -> External:
    batch = score_file(model, model.predictor, file, matches)
    frame, variables = mapped_frame(file, matches)
    inputs = model.target.inputs.but(variables=model.target.inputs.variables | variables)
    frame, outcome = inputs.completed(frame), model.target.outcome.but(population_rate=rate)
    status, days = outcome.status(inputs.variables, frame), outcome.days_followed(inputs.variables, frame)
    outcomes = {str(matches[field.name].column): {"role": "outcome"} for field in model.target.inputs.fields()}
    changes = {str(match.column): _level_labels(file, match) for match in matches.values() if match.column} | outcomes
    cohort, name = file.cohort.then(EditVariables(changes=changes)), file.cohort.source.name
    rows = np.flatnonzero(~np.isnan(status + days + batch.risks[:, 0]))
    by_then = f" by {outcome.days:g} days" if outcome.days else ""
    too_few = InputError(
        f"A validation needs at least {FEWEST_EVENTS} patients with the event{by_then} and as many without."
    )
    if len(rows) < 2 * FEWEST_EVENTS:
        raise too_few
    y, remarks = outcome.y(status[rows], days[rows]), list(batch.remarks)
    target = Target.of(outcome, model.target.inputs, model.target.moment, y)
    counts = np.bincount(target.kind.strata(y), minlength=len(target.classes))
    if np.sort(counts)[-2] < FEWEST_EVENTS:
        raise too_few
    if lacking := len(cohort.cells) - len(rows):
        remarks.append(f"Left out {counted(lacking, 'row')} without a known outcome or a risk.")
    if target.kind.has_event:
        remarks.append(f"The event is {target.name}: {counts[1]:,} of {len(y):,} patients had it.")
    elif absent := [label for label, count in zip(target.classes, counts, strict=True) if not count]:
        remarks.append(f"No patient is in {listing(absent)}, so averages over the classes leave that out.")
    if target.horizon and (censored := censored_before(y, target.horizon)):
        remarks.append(f"Follow-up ended sooner for {counted(censored, 'other')}, and the figures allow for that.")
    patients = patient_numbers(cohort.state)[rows]
    predictions = _predictions(target, y, rows, patients, batch.risks[rows], model.target.rates)
    predictions = replace(predictions, skipped=cohort.source.skipped)
    profiles = {field.name: profile_of(field, batch.values[field.name][rows]) for field in model.fields}
    patients_as = batch.X[rows], y["status"] if target.horizon and model.target.horizon else target.kind.strata(y)
    shares = [sketch.repeated_share(*patients_as) for sketch in (model.sketch, *model.updated_on)]
    design = f"{name}, which repeats patients whom it had seen" if any(shares) else f"external validation on {name}"
    evidence = Evidence(predictions, assess(predictions, [MODEL]), {MODEL: model.label}, cohort, design, any(shares))
    return External(model, evidence, profiles, remarks, min(sum(shares), 1), batch.identifiers, Sketch.of(*patients_as))


def _level_labels(file: OtherFile, match: Match) -> dict[str, Any]:
    """The edit that names a column's codes as the model does, for the tables of subgroups."""
    labels = {level.value: level.label for level in match.field.levels}
    own = file.cohort.state.variables[str(match.column)].levels
    levels = [one.but(label=labels.get(match.meanings.get(one.value) or "", one.label)) for one in own]
    distinct = len({one.label for one in levels}) == len(levels)
    return {"levels": [one.model_dump() for one in levels]} if distinct and tuple(levels) != own else {}


def _predictions(
    target: Target, y: Array, rows: Array, patients: Array, risks: Array, rates: tuple[float, ...]
) -> Predictions:
    calls = (risks / np.maximum(rates, 1e-12)).argmax(axis=1)
    return Predictions(target, y, rows, patients, np.ones(len(y), dtype=int), {MODEL: risks}, {MODEL: calls})
