"""One patient's values, checked and encoded."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from cardio_core.cohort.encoding import encode
from cardio_core.cohort.spelling import as_number, as_text, folded, level_key
from cardio_core.cohort.variable import Level, Variable
from cardio_core.errors import InputError, listing, not_found
from cardio_core.records import Array
from cardio_core.risk.card import ModelCard
from cardio_core.risk.levels import nearest_level

Patient = Mapping[str, float | str | None]


class Entered(NamedTuple):
    """A patient in the model's units: as `typed`, as a `table` of one row, as encoded `values`, and as `X`.

    `nearest` has, for each grade that no training patient had, the level that is scored in its place.
    """

    typed: Patient
    table: pd.DataFrame
    values: dict[str, Array]
    X: Array
    nearest: dict[str, Level]


def typed_number(text: str, label: str) -> float:
    """A number as a person types it, with a decimal point or comma. One that could be read two ways is refused."""
    plain = folded(text).replace("−", "-")
    if re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", plain):
        raise InputError(
            f'{label}: "{text}" could be {plain.replace(",", "")} or {plain.replace(",", ".")}. Type one of those.'
        )
    if (number := as_number(plain.replace(",", "."))) is None or not np.isfinite(number):
        raise InputError(f'{label} must be a number, not "{text}".')
    return number


def _measurement(model: ModelCard, field: Variable, value: float | str, unit: str | None) -> float | str:
    """The value in the model's own unit, if it is possible."""
    if isinstance(value, str) and as_number(value) is None and level_key(value) in map(level_key, field.missing_codes):
        return value
    measured = model.measured(field.name)
    factor = measured.factor_from(unit) if measured and unit else 1.0
    number = typed_number(as_text(value), field.label) * factor
    if encode(field, pd.DataFrame({field.name: [number]})).implausible[0]:
        low, high = ("" if limit is None else f"{limit / factor:.4g}" for limit in (field.low, field.high))
        limits = f"from {low} to {high}" if low and high else f"at least {low}" if low else f"at most {high}"
        raise InputError(
            f"{field.label} must be {limits} {unit or field.unit}".strip() + f'; "{as_text(value)}" is not possible.'
        )
    return number


def read_patient(model: ModelCard, patient: Patient, units: Mapping[str, str] | None = None) -> Entered:
    """`units` are those of any measurements that were not typed in the model's own."""
    names, values = [field.name for field in model.fields], {}
    if strange := [name for name in patient if name not in names]:
        raise not_found("field", strange[0], names)
    patient = {name: value for name, value in patient.items() if not pd.isna(value) and str(value).strip()}
    for field in (field for field in model.fields if not field.categorical and field.name in patient):
        patient[field.name] = _measurement(model, field, patient[field.name], (units or {}).get(field.name))  # type: ignore[arg-type]
    graded = (field for field in model.fields if field.categorical and patient.get(field.name) is not None)
    places = ((one, nearest_level(one, model.profiles[one.name].shares, patient[one.name])) for one in graded)
    nearest = {field.name: field.levels[at] for field, at in places if at is not None}
    table = pd.DataFrame({name: [nearest[name].value if name in nearest else patient.get(name)] for name in names})
    for field in model.fields:
        encoded, value = encode(field, table), patient.get(field.name)
        if encoded.unreadable[0]:
            levels = listing([level.label for level in field.levels], 12)
            raise InputError(f'{field.label} must be one of {levels}, not "{value}".')
        values[field.name] = encoded.values
    blank = [field.label for field in model.fields if patient.get(field.name) is None]
    if blank and not model.allows_unknown:
        raise InputError(f"This model cannot leave a field unknown. Fill in {listing(blank)}.")
    return Entered(patient, table, values, model.inputs.matrix(table), nearest)


def outside_training(model: ModelCard, field: Variable, values: Array) -> Array:
    profile = model.profiles[field.name]
    if field.categorical:
        return np.isin(values, np.flatnonzero(np.array(profile.shares) == 0))
    return np.asarray((values < profile.low) | (values > profile.high))
