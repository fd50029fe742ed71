"""One patient's values, checked and encoded."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from cardio_core.cohort.encoding import encode
from cardio_core.cohort.variable import Level, Variable
from cardio_core.errors import InputError, listing, not_found
from cardio_core.records import Array
from cardio_core.risk.card import ModelCard
from cardio_core.risk.levels import nearest_level

Patient = Mapping[str, float | str | None]


class Entered(NamedTuple):
    """A patient as `typed`, as a `table` of one row, as each field's encoded value, and as a predictor's `X`.

    `nearest` has, for each grade that no training patient had, the level that is scored in its place.
    """

    typed: Patient
    table: pd.DataFrame
    values: dict[str, Array]
    X: Array
    nearest: dict[str, Level]


def read_patient(model: ModelCard, patient: Patient) -> Entered:
    names, values = [field.name for field in model.fields], {}
    if strange := [name for name in patient if name not in names]:
        raise not_found("field", strange[0], names)
    graded = (field for field in model.fields if field.categorical and patient.get(field.name) is not None)
    places = ((one, nearest_level(one, model.profiles[one.name].shares, patient[one.name])) for one in graded)
    nearest = {field.name: field.levels[at] for field, at in places if at is not None}
    table = pd.DataFrame({name: [nearest[name].value if name in nearest else patient.get(name)] for name in names})
    for field in model.fields:
        encoded, value = encode(field, table), patient.get(field.name)
        if encoded.unreadable[0]:
            expected = (
                f"one of {listing([level.label for level in field.levels], 12)}" if field.categorical else "a number"
            )
            raise InputError(f'{field.label} must be {expected}, not "{value}".')
        if encoded.implausible[0]:
            low, high = ("" if limit is None else f"{limit:g}" for limit in (field.low, field.high))
            limits = f"from {low} to {high}" if low and high else f"at least {low}" if low else f"at most {high}"
            raise InputError(
                f"{field.label} must be {limits} {field.unit}".strip() + f"; {float(str(value)):g} is not possible."
            )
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
