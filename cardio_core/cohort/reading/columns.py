"""From columns of text to a table."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cardio_core.cohort.reading.cells import TextColumn
from cardio_core.cohort.reading.table import ReadNote, ReadOptions, Table
from cardio_core.cohort.spelling import BLANKS
from cardio_core.cohort.units import split_unit
from cardio_core.errors import listing

_PRESSURES = r"^(?P<systolic>\d{1,3}) ?/ ?(?P<diastolic>-?\d{1,3})(?: ?mm ?Hg)?$"


def parse_text(
    columns: Iterable[tuple[str, pa.Array]],
    options: ReadOptions,
    usual_decimal: str | None,
    units: Mapping[str, str] | None = None,
) -> Table:
    """`units` are those that a row below the header states."""
    if options.as_text:
        return Table(pd.DataFrame({name: cells.to_pylist() for name, cells in columns}))
    units, notes, text = dict(units or {}), [], dict[str, TextColumn]()
    for name, cells in columns:
        text[name] = TextColumn(name, cells, units.get(name, ""))
        pressures = {} if text[name].numeric else {part.name: part for part in _pressures(name, cells)}
        if pressures and not pressures.keys() & text.keys():
            del text[name]
            text |= pressures
            notes.append(ReadNote(message=f'Read "{name}" as two pressures, {listing(list(pressures))}.'))
    if marks := set[str]().union(*(column.decimal_marks() for column in text.values())):
        usual_decimal = marks.pop() if len(marks) == 1 else None
    parsed = {name: column.parse(options.decimal, usual_decimal) for name, column in text.items()}
    return Table(
        pd.DataFrame({name: column.values for name, column in parsed.items()}),
        units=units | {name: column.unit for name, column in parsed.items() if column.unit},
        notes=[*notes, *(note for column in parsed.values() for note in column.notes)],
        unreadable={name: column.unreadable for name, column in parsed.items() if column.unreadable},
        written={name: column.written() for name, column in text.items()},
    )


def _pressures(name: str, cells: pa.Array) -> Iterator[TextColumn]:
    """The two columns that cells such as 120/80 hold, if that is what they are."""
    some = [cell for cell in cells[:1000].to_pylist() if cell.lower() not in BLANKS]
    pairs = pd.Series(some, dtype="str").str.extract(_PRESSURES).dropna().astype(float)
    if len(pairs) <= 0.8 * len(some):
        return
    upper, lower = np.median(pairs, axis=0)
    if not (70 <= upper <= 200 and 1.2 * lower <= upper <= 2.5 * lower):
        return
    for part, group in (("systolic", r"\1"), ("diastolic", r"\2")):
        yield TextColumn(f"{split_unit(name)[0]} {part}", pc.replace_substring_regex(cells, _PRESSURES, group))
