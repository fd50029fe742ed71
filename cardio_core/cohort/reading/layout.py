"""Find the table of patients in rows of cells: titles above it, its header, and what is not a patient below."""

import re
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np
import pyarrow as pa

from cardio_core.cohort.reading.columns import parse_text
from cardio_core.cohort.reading.grid import NO_PATIENTS, Grid
from cardio_core.cohort.reading.header import HEAD_ROWS, Merges, Row, filled, find_header, joined_names, usual_length
from cardio_core.cohort.reading.redcap import one_row_each
from cardio_core.cohort.reading.table import ReadNote, ReadOptions, Table, check_size, unique_names
from cardio_core.cohort.units import is_unit
from cardio_core.errors import InputError, counted
from cardio_core.records import Array

_UNIT = re.compile(r"[(\[]?([^()\[\]=]{0,13}[^\W\d][^()\[\]=]{0,4}|%)[)\]]?")


def table_from_rows(
    rows: Iterator[Row], options: ReadOptions, usual_decimal: str | None, merges: Merges | None = None
) -> Table:
    """A sheet gives its `merges`. Without them the rows are lines of text, whose lengths are checked."""
    head = []
    for row in islice(rows, HEAD_ROWS + max(options.header_row or 0, 0)):
        check_size(0, len(row))
        head.append(row)
    start, has_header = _header_row(head, options)
    written = [cell.strip() for cell in head[start]] if has_header else []
    joined = joined_names(head, start, merges or {}) if has_header and not options.header_row else None
    header, first = joined or written, start + has_header
    grid = Grid(chain(head[first:], rows), (len(header) or usual_length(head)) + 1)
    if merges is None and has_header and grid.has_row_names(len(header)):
        header = ["", *header]

    notes = []
    if titles := sum(bool(filled(row)) for row in head[: start - bool(joined)]):
        notes.append(ReadNote(count=titles, message=f"Skipped {counted(titles, 'title row')} above the table."))
    if joined:
        notes.append(ReadNote(message="Joined two rows of headings into the columns' names."))
    if not has_header:
        notes.append(ReadNote(message="The first row holds values, so the columns are named by position."))
    kept, units = _patient_rows(grid, written, notes, options.as_text)
    if merges is None:
        grid.check_lengths(kept, len(header), first)
    header = [*header, *[""] * (len(grid.columns) - len(header))]
    used = [at for at, name in enumerate(header) if name or grid.written[kept, at].any()]
    used = list(range(used[0], used[-1] + 1))
    if has_header and (empty := len(header) - len(used)):
        notes.append(ReadNote(message=f"Left out {counted(empty, 'empty column')} without a name."))
    names = dict(zip(used, unique_names([header[at] for at in used]), strict=True))
    columns = {name: _cells(grid, at, kept) for at, name in names.items()}
    places = np.flatnonzero(kept)
    if records := one_row_each(columns):
        columns, places = records[0], places[records[1]]
        message = (
            f"Joined REDCap's {kept.sum():,} rows into {len(places):,}, with each repeating form's first instance."
        )
        notes.append(ReadNote(count=kept.sum() - len(places), message=message))
    stated = {names[at]: unit[1] for at, cell in enumerate(units) if at in names and (unit := _UNIT.fullmatch(cell))}
    stated = {name: unit for name, unit in stated.items() if is_unit(unit) or "/" in unit}
    del grid  # a large file's cells should be held once
    table = parse_text(((name, columns.pop(name)) for name in list(columns)), options, usual_decimal, stated)
    table.has_header = has_header
    table.notes = notes + table.notes
    table.skipped = tuple(np.setdiff1d(np.arange(places[-1]), places, assume_unique=True).tolist())
    return table


def _header_row(head: list[Row], options: ReadOptions) -> tuple[int, bool]:
    if not any(map(filled, head)):
        raise InputError("The file is empty. Save it with one row for each patient, and try again.")
    if not options.header_row:
        start, has_header = find_header(head)
        return start, has_header and options.header_row is None
    if not 0 < options.header_row <= len(head):
        raise InputError(f"The file has no row {options.header_row} to take the column names from.")
    return options.header_row - 1, True


def _cells(grid: Grid, at: int, kept: Array) -> pa.Array:
    if at >= len(grid.columns):
        return pa.repeat("", kept.sum())
    cells, grid.columns[at] = grid.columns[at], None
    return cells.combine_chunks().filter(kept)


def _patient_rows(grid: Grid, header: Row, notes: list[ReadNote], as_text: bool) -> tuple[Array, Row]:
    """Which rows are patients, and the row of units if there is one."""
    empty = grid.written.sum(axis=1) == 0
    repeated = grid.repeats_of(header)
    kept: Array = ~empty & ~repeated
    rows = np.flatnonzero(kept)
    if not rows.size:
        raise InputError(NO_PATIENTS)
    if as_text:
        return kept, ()
    footer = np.union1d(grid.footer(rows), grid.subtotals(rows))
    units = grid.units_row(rows) if any(header) else None
    kept[footer] = False
    kept[rows[0]] = units is None
    for count, noun, plural in (
        (empty[: rows[-1]].sum(), "empty row", ""),
        (repeated.sum(), "repeat of the header", "repeats of the header"),
        (units is not None, "row of units", ""),
        (len(footer), "row of totals or notes", "rows of totals or notes"),
    ):
        if count:
            notes.append(ReadNote(count=int(count), message=f"Skipped {counted(int(count), noun, plural)}."))
    return kept, units or ()
