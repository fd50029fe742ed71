"""Find the table of patients in rows of cells: titles above it, its header, and what is not a patient below."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice, zip_longest

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cardio_core.cohort.reading.cells import BLANKS, TextColumn
from cardio_core.cohort.reading.table import ReadNote, ReadOptions, Table, check_size, unique_names
from cardio_core.errors import InputError
from cardio_core.records import Array

Row = Sequence[str]
HEAD_ROWS = 100
_CELLS_AT_ONCE = 500_000
_NO_PATIENTS = "The file has no rows of patients below its column names."
_FIGURE = re.compile(r"[<>≤≥]?=? ?[-+−]?[.,]?\d[\d.,:/ '-]*(e[-+]?\d+)?%?", re.IGNORECASE)
_SUMMARY = r"(?i)(?:grand |sub)?(?:totals?|sum|mean|average|median|gesamt|summe|合计|总计)\b.{0,20}"


def is_figure(cell: str) -> bool:
    return bool(_FIGURE.fullmatch(cell.strip()))


def filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _is_word(cell: str) -> bool:
    return cell.strip().lower() not in BLANKS and not is_figure(cell)


def find_header(head: Sequence[Row]) -> tuple[int, bool]:
    """The position of the table's first row, and whether that row names the columns."""
    widest = max(map(filled, head))
    start = next(at for at, row in enumerate(head) if filled(row) > 0.6 * widest or _is_record(row, widest))
    if not _names_columns(head[start], head[start + 1 :]):
        return start, False
    # A row of group headings or a long title can sit on top of the real names.
    for at in range(start + 1, min(start + 4, len(head) - 1)):
        if filled(head[at]) > filled(head[start]) and _names_columns(head[at], head[at + 1 :], surely=True):
            start = at
    return start, True


def _is_record(row: Row, widest: int) -> bool:
    """A patient with many blanks, as the first row of a file without a header."""
    figures = sum(map(is_figure, row))
    return figures >= 2 and figures > filled(row) / 2 and len(row) >= widest


def _names_columns(row: Row, below: Sequence[Row], surely: bool = False) -> bool:
    """Names are words above figures; values are figures above figures, or words that come again."""
    as_name = as_value = 0
    below = [other for other in below if other != row]
    for cell, *cells in zip_longest(row, *below, fillvalue=""):
        recorded = [other.strip() for other in cells if other.strip().lower() not in BLANKS]
        if is_figure(cell):
            as_value += 1
        elif _is_word(cell):
            as_name += sum(map(is_figure, recorded[:20])) > len(recorded[:20]) / 2
            as_value += cell.strip() in recorded
    if surely:
        return as_name >= 2 and as_value == 0
    return as_value == 0 or as_name >= max(1, as_value / 3)


class _Grid:
    """The rows below the header, held in Arrow: Python strings would take ten times the memory."""

    def __init__(self, rows: Iterator[Row], width: int) -> None:
        batches: list[list[pa.Array]] = []
        lengths: list[int] = []
        while batch := list(islice(rows, _CELLS_AT_ONCE // max(width, 100))):
            lengths.extend(map(len, batch))
            width = max(width, *lengths[-len(batch) :])
            check_size(len(lengths), width)
            columns = zip_longest(*[row or [""] for row in batch], fillvalue="")
            batches.append([pc.utf8_trim_whitespace(pa.array(cells, pa.string())) for cells in columns])
        if not batches:
            raise InputError(_NO_PATIENTS)
        self.lengths = np.array(lengths)
        self.columns = [
            pa.chunked_array([batch[at] if at < len(batch) else pa.repeat("", len(batch[0])) for batch in batches])
            for at in range(width)
        ]
        self.written = np.column_stack([pc.not_equal(column, "").to_numpy() for column in self.columns])

    def rows(self, positions: Array) -> list[Row]:
        return list(zip(*(column.take(positions).to_pylist() for column in self.columns), strict=True))


def table_from_rows(rows: Iterator[Row], options: ReadOptions, usual_decimal: str | None, ragged: bool) -> Table:
    """`ragged` says that rows may differ in length, as lines of text do, and should be checked."""
    head = list(islice(rows, HEAD_ROWS + max(options.header_row or 0, 0)))
    if not any(map(filled, head)):
        raise InputError("The file is empty. Save it with one row for each patient, and try again.")
    check_size(0, max(map(len, head)))
    start, has_header = find_header(head)
    if options.header_row:
        if not 0 < options.header_row <= len(head):
            raise InputError(f"The file has no row {options.header_row} to take the column names from.")
        start, has_header = options.header_row - 1, True
    elif options.header_row == 0:
        has_header = False
    header = [cell.strip() for cell in head[start]] if has_header else []
    first = start + has_header
    grid = _Grid(chain(head[first:], rows), len(header))
    if ragged and has_header and _has_row_names(grid, len(header)):
        header.insert(0, "")
    named = len(header)
    header += [""] * (len(grid.columns) - named)

    notes = []
    if titles := sum(bool(filled(row)) for row in head[:start]):
        notes.append(ReadNote(count=titles, message=f"Skipped {titles} title row(s) above the table."))
    if not has_header:
        notes.append(ReadNote(message="The first row holds values, so the columns are named by position."))
    kept = _patient_rows(grid, header, notes)
    if ragged:
        _check_lengths(grid, kept, named, first)
    used = [at for at, written in enumerate(grid.written[kept].sum(axis=0)) if written or header[at]]
    used = list(range(used[0], used[-1] + 1))
    if has_header and len(used) < len(header):
        notes.append(ReadNote(message=f"Left out {len(header) - len(used)} empty column(s) without a name."))
    names = unique_names([header[at] for at in used])
    columns = ((name, grid.columns[at].combine_chunks().filter(kept)) for name, at in zip(names, used, strict=True))
    table = parse_text(columns, options, usual_decimal)
    table.has_header, table.notes = has_header, notes + table.notes
    return table


def parse_text(columns: Iterator[tuple[str, pa.Array]], options: ReadOptions, usual_decimal: str | None) -> Table:
    if options.as_text:
        return Table(pd.DataFrame({name: cells.to_pylist() for name, cells in columns}))
    text = [TextColumn(name, cells) for name, cells in columns]
    if marks := set[str]().union(*(column.decimal_marks() for column in text)):
        usual_decimal = marks.pop() if len(marks) == 1 else None
    parsed = {column.name: column.parse(options.decimal, usual_decimal) for column in text}
    return Table(
        pd.DataFrame({name: column.values for name, column in parsed.items()}),
        units={name: column.unit for name, column in parsed.items() if column.unit},
        notes=[note for column in parsed.values() for note in column.notes],
        unreadable={name: column.unreadable for name, column in parsed.items() if column.unreadable},
    )


def _has_row_names(grid: _Grid, named: int) -> bool:
    """R writes a first column of row names without a heading."""
    if not (grid.lengths[grid.lengths > 0] == named + 1).all() or len(grid.columns) <= named:
        return False
    return bool(grid.written[:, named].any()) and len(grid.columns[0].unique()) >= (grid.lengths > 0).sum()


def _patient_rows(grid: _Grid, header: list[str], notes: list[ReadNote]) -> Array:
    empty = grid.written.sum(axis=1) == 0
    repeated = np.full(len(empty), any(header))
    for column, name in zip(grid.columns, header, strict=True):
        if name and repeated.any():
            repeated &= pc.equal(pc.utf8_ltrim(column, "\ufeff"), name).to_numpy()
    kept: Array = ~empty & ~repeated
    rows = np.flatnonzero(kept)
    if not rows.size:
        raise InputError(_NO_PATIENTS)
    tail = grid.rows(rows[-HEAD_ROWS:])
    remarks: list[int] = []
    while len(tail) > 1 and _is_remark(tail.pop(), tail):
        remarks.append(rows[-len(remarks) - 1])
    if any(header) and len(rows) > 3:
        units, *below = grid.rows(rows[:20])
        if _names_columns(units, below, surely=True) or set(units) == {"", "-"}:
            remarks.append(rows[0])
    kept[remarks] = False
    for count, what in (
        (int(empty[: rows[-1]].sum()), "empty row(s)"),
        (int(repeated.sum()), "repeat(s) of the header"),
        (len(remarks), "row(s) of units, totals or notes"),
    ):
        if count:
            notes.append(ReadNote(count=count, message=f"Skipped {count:,} {what}."))
    return kept


def _is_remark(row: Row, above: list[Row]) -> bool:
    """A total or a note under the table: it starts with words that its column does not otherwise hold."""
    at, cell = next((at, cell) for at, cell in enumerate(row) if cell)
    others = [other[at] for other in above if other[at]]
    if not _is_word(cell) or cell in others:
        return False
    if re.fullmatch(_SUMMARY, cell):
        return True
    among_figures = sum(map(is_figure, others)) > len(others) / 2
    among_single_words = " " in cell and sum(" " in other for other in others) <= len(others) / 2
    return len(row) > 1 and filled(row) <= (2 if len(row) > 5 else 1) and (among_figures or among_single_words)


def _check_lengths(grid: _Grid, kept: Array, named: int, first: int) -> None:
    """A line with more or fewer cells than the rest has its values under the wrong names."""
    usual = Counter(grid.lengths[kept].tolist()).most_common(1)[0][0]
    width = named or usual
    spilt = kept & grid.written[:, width:].any(axis=1)
    short = kept & (grid.lengths < min(usual, width))
    # Some programs drop the separators after a row's last value; then no full row ends in an empty cell.
    if short.sum() > 1 and grid.written[kept & (grid.lengths >= usual), usual - 1].all():
        short[:] = False
    if (odd := np.flatnonzero(spilt | short)).size:
        raise InputError(
            f"Row {first + odd[0] + 1:,} of the file has {grid.lengths[odd[0]]} cells where {width} are expected, so "
            "its values cannot be matched to columns. Look there for a stray separator or a cut-off line."
        )
