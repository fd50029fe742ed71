"""Dates as numbers, for putting records in order."""

import numpy as np
import pandas as pd

from cardio_core.cohort.derivations import measured
from cardio_core.cohort.variable import Variable
from cardio_core.errors import InputError
from cardio_core.records import Array


def as_days(variable: Variable, table: pd.DataFrame) -> Array:
    """A date column as days since 1970; any other column as its numbers."""
    if variable.kind != "date":
        return measured(variable, table)
    codes, cells = pd.factorize(table[variable.name])
    parts = pd.Series(cells).str.extract(r"^(\d\d?)[-/.](\d\d?)[-/.]\d").dropna().astype(int)
    day_first, month_first = bool((parts[0] > 12).any()), bool((parts[1] > 12).any())
    if day_first == month_first and (parts[0] != parts[1]).any():
        raise InputError(
            f'The dates in "{variable.label}" do not show whether the day or the month comes first. '
            "Save them as year-month-day."
        )
    dates = pd.to_datetime(cells, format="mixed", dayfirst=day_first, errors="coerce", utc=True)
    days = (dates - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)
    return np.append(days.to_numpy(dtype=float), np.nan)[codes]
