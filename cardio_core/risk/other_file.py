"""Another file's patients, what the user says about its columns, and what is made of each."""

import dataclasses
from dataclasses import dataclass
from functools import cached_property

import pandas as pd
import pyarrow as pa

from cardio_core.cohort.audit import audit
from cardio_core.cohort.audit.identity import is_named_as_id
from cardio_core.cohort.editing import edited
from cardio_core.cohort.encoding import is_numeric, level_numbers
from cardio_core.cohort.measurements import stated_unit
from cardio_core.cohort.opening import cohort_from
from cardio_core.cohort.reading import Table
from cardio_core.cohort.reading.cells import TextColumn
from cardio_core.cohort.spelling import as_number, level_key
from cardio_core.cohort.variable import Variable
from cardio_core.records import Array, Record
from cardio_core.risk.scales import ScaleMatch


class ColumnMap(Record):
    """What the user says about one of a model's fields in another file. What is left out is worked out, or asked.

    Attributes
    ----------
    column
        The column that holds the field.
    unknown
        The file does not have it.
    unit, factor
        The column's unit, or else what to multiply it by.
    levels
        What the column's values mean: a level or a number, or "" for not recorded.
    """

    column: str | None = None
    unknown: bool = False
    unit: str | None = None
    factor: float | None = None
    levels: dict[str, str] = {}  # noqa: RUF012


@dataclass(frozen=True)
class Match:
    """One field's column, with its `cells` as the model takes them.

    `meanings` has the values that the user may be asked about, with None where they are open. `flags` marks rows by
    their problem. While there is a `doubt`, `options` settle it on the command line.
    """

    field: Variable
    column: str | None
    cells: pd.Series
    scale: ScaleMatch | None = None
    meanings: dict[str, str | None] = dataclasses.field(default_factory=dict)
    flags: dict[str, Array] = dataclasses.field(default_factory=dict)
    remarks: tuple[str, ...] = ()
    doubt: str = ""
    options: str = ""


class OtherFile:
    """Patients to score, audited as a cohort is."""

    def __init__(self, table: Table, name: str = "the other file") -> None:
        self.table = table
        self.cohort = edited(cohort_from(table, name))

    @cached_property
    def suspected_codes(self) -> set[tuple[str, str]]:
        questions = (one for one in audit(self.cohort) if one.open and one.finding.code == "hidden-blank")
        return {(one.finding.columns[0], one.finding.value) for one in questions}

    def cells_for(self, field: Variable, column: str) -> pd.Series:
        """A column read as its field is, so that what a cell means does not depend on the other rows."""
        cells = self.table.frame[column]
        if column not in self.table.written or (is_numeric(cells) and not field.categorical):
            return cells
        written = self.table.as_written(column)
        if not field.categorical:
            unit = stated_unit(self.cohort.editable.variables[column]) or stated_unit(field)
            numbers = TextColumn(column, pa.array(written.astype("str"), pa.string()), unit).as_numbers().values
            return cells.astype(object).mask(numbers.notna(), numbers)
        known = level_numbers(field)
        levels = [cell for cell in written.cat.categories if level_key(cell) in known and as_number(cell) is None]
        restored = written.isin(levels) & (is_numeric(cells) | cells.isna())
        return cells.astype(object).mask(restored, written.astype(object)) if restored.any() else cells

    def identifiers(self, taken: set[str | None]) -> pd.DataFrame:
        """The ID columns, as written."""
        variables = self.cohort.state.variables
        names = [name for name in self.table.frame if variables[name].role == "id" or is_named_as_id(name)]
        return pd.DataFrame({name: self.table.as_written(name) for name in names if name not in taken})
