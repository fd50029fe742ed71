"""Dates as numbers, for putting records in order."""

import re

import numpy as np
import pandas as pd

from cardio_core.cohort.derivations import measured
from cardio_core.cohort.encoding import holds
from cardio_core.cohort.spelling import as_text
from cardio_core.cohort.variable import Variable
from cardio_core.errors import InputError
from cardio_core.records import Array

_YEAR_LAST = r"^(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4}|\d\d)\b"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DATE = re.compile(
    rf"(\d{{4}} ?[-/.年] ?\d\d? ?[-/.月] ?\d\d? ?日?|{_YEAR_LAST}"
    rf"|\d\d?[-/ ]?{_MONTH}[-/ ]?\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}})"
    r"([ t:]?\d\d?:\d\d.*)?",
    re.IGNORECASE,
)


def as_days(variable: Variable, table: pd.DataFrame) -> Array:
    """A date column as days since 1970; any other column as its numbers."""
    column = table[variable.name]
    if variable.kind != "date" or column.dtype.kind == "f":
        return measured(variable.but(kind="continuous") if variable.kind == "date" else variable, table)
    codes, distinct = pd.factorize(column.mask(holds(column, variable.missing_codes)))
    cells = pd.Series(distinct).str.replace(r" ?[年月] ?", "-", regex=True).str.replace("日", " ").str.strip()
    cells = cells.str.replace(r"(?<=\d{4}):(?=\d\d?:)", " ", regex=True)  # SAS joins the time with a colon
    year_last = cells.str.match(_YEAR_LAST)
    parts = cells[year_last].str.extract(_YEAR_LAST).astype(int)
    day_first, month_first = bool((parts[0] > 12).any()), bool((parts[1] > 12).any())
    if day_first == month_first and (parts[0] != parts[1]).any():
        raise InputError(
            f'The dates in "{variable.label}" do not show whether the day or the month comes first. '
            "Save them as year-month-day."
        )
    days = np.empty(len(cells))
    # Told that the day comes first, pandas would read 2021-01-02 as the first of February.
    for which, first in ((year_last, day_first), (~year_last, False)):
        dates = pd.to_datetime(cells[which], format="mixed", dayfirst=first, errors="coerce", utc=True)
        days[which] = (dates - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)
    if (unread := np.flatnonzero(np.isnan(days))).size:
        raise InputError(
            f'"{variable.label}" holds "{as_text(distinct[unread[0]])}", which is not a date. '
            "Correct it, or declare it a missing code."
        )
    return np.append(days, np.nan)[codes]
