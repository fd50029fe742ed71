"""The rows below a header, and which of them are patients."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice, pairwise, zip_longest

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cardio_core.cohort.reading.header import HEAD_ROWS, Row, filled, is_figure, is_word
from cardio_core.cohort.reading.table import check_size
from cardio_core.cohort.spelling import as_number
from cardio_core.errors import InputError
from cardio_core.records import Array

NO_PATIENTS = "The file has no rows of patients below its column names."
_CELLS_AT_ONCE = 500_000
_MOST_SUMMARY_ROWS = 12
_MOST_UNFILLED = 100
_SUMMARY = re.compile(
    r"(?i)(?:grand |sub)?(?:totals?|sum|mean|average|median"
    r"|gesamt|summe|mittelwert|moyenne|合计|总计)\W*(?:\(.*|n ?=.*)?"
)


class Grid:
    """Cells held in Arrow, since Python strings would take ten times the memory.

    Only `width` cells of a row are kept, so one broken line cannot widen all the others. `spilt` marks the rows that
    had more.
    """

    def __init__(self, rows: Iterator[Row], width: int) -> None:
        batches: list[list[pa.Array]] = []
        lengths: list[int] = []
        spilt: list[int] = []

        def cut(row: Row) -> Row:
            lengths.append(len(row))
            if len(row) <= width:
                return row or [""]
            if any(map(str.strip, row[width:])):
                spilt.append(len(lengths) - 1)
            return row[:width]

        while batch := list(map(cut, islice(rows, _CELLS_AT_ONCE // max(width, 100)))):
            check_size(len(lengths), width - 1)
            columns = zip_longest(*batch, fillvalue="")
            batches.append([pc.utf8_trim_whitespace(pa.array(cells, pa.string())) for cells in columns])
        if not batches:
            raise InputError(NO_PATIENTS)
        self.lengths = np.array(lengths)
        self.spilt = np.isin(np.arange(len(lengths)), spilt)
        self.columns = [
            pa.chunked_array([batch[at] if at < len(batch) else pa.repeat("", len(batch[0])) for batch in batches])
            for at in range(max(map(len, batches)))
        ]
        self.written = np.column_stack([pc.not_equal(column, "").to_numpy() for column in self.columns])

    def rows(self, positions: Array) -> list[Row]:
        return list(zip(*(column.take(positions).to_pylist() for column in self.columns), strict=True))

    def has_row_names(self, named: int) -> bool:
        """R writes a first column of row names without a heading."""
        if not (self.lengths[self.lengths > 0] == named + 1).all() or len(self.columns) <= named:
            return False
        return bool(self.written[:, named].any() and len(self.columns[0].unique()) >= (self.lengths > 0).sum())

    def repeats_of(self, header: Row) -> Array:
        repeated = np.full(len(self.lengths), any(header))
        for column, name in zip(self.columns, header, strict=False):
            if name and repeated.any():
                repeated &= pc.equal(pc.utf8_ltrim(column, "\ufeff"), name).to_numpy()
        return repeated

    def units_row(self, rows: Array) -> Row | None:
        """The first of `rows`, if it describes the columns: it has no number, and nothing that comes again."""
        first, *below = self.rows(rows[:HEAD_ROWS])
        if len(below) < 3:
            return None
        above_numbers = 0
        for cell, *cells in zip(first, *below, strict=True):
            if as_number(cell.replace(",", ".")) is not None or (is_word(cell) and cell in cells):
                return None
            recorded = [other for other in cells if other]
            is_unit = is_word(cell) or cell in {"0/1", "1/0"}
            above_numbers += is_unit and sum(map(is_figure, recorded)) > len(recorded) / 2
        return first if above_numbers >= 2 or set(first) == {"", "-"} else None

    def footer(self, rows: Array) -> Array:
        """The last of `rows` that are totals, statistics or notes."""
        tail = self.rows(rows[-HEAD_ROWS:])
        end = len(tail)
        while end > 1 and _is_note(tail[end - 1], tail[: end - 1]):
            end -= 1
        # Whatever follows the first summary, such as "SD" after "Mean", is one too if it has a label of its own.
        labelled = True
        for at in range(end - 1, max(end - _MOST_SUMMARY_ROWS, 1), -1):
            label = _label(tail[at], tail[:at])
            above = rows[: len(rows) - len(tail) + at]
            spreads = sum("±" in cell for cell in tail[at]) > 1 + sum("±" in cell for cell in tail[at - 1])
            # "Min" and "Max" are also patients' names, so they count only above another summary.
            leading = at < len(tail) - 1 and label.lower() in {"min", "max", "minimum", "maximum", "n", "count"}
            if spreads or leading or _SUMMARY.fullmatch(label) or self._sums_up(tail[at], tail[:at], above):
                end = at if labelled else end
            elif not label:
                break
            else:
                labelled = labelled and not any(map(str.isdigit, label))
        return rows[len(rows) - len(tail) + end :]

    def subtotals(self, rows: Array) -> Array:
        """The rows such as "Ward A Total" that a spreadsheet puts under each group, and so under the last."""
        found = [rows[:0]]
        for at, cells in enumerate(zip(*self.rows(rows[-3:]), strict=True)):
            for above, cell in pairwise(cells):
                if above and cell.startswith(f"{above} ") and _SUMMARY.fullmatch(ending := cell[len(above) + 1 :]):
                    found.append(rows[pc.ends_with(self.columns[at], f" {ending}").to_numpy()[rows]])
        return np.concatenate(found)

    def _sums_up(self, row: Row, tail: list[Row], above: Array) -> bool:
        """Whether every number in a row is the sum, or every one the mean, of its column."""
        numbers = {
            at: number for at, cell in enumerate(row) if (number := as_number(cell.replace(",", "."))) is not None
        }
        if all(row[at] in {other[at] for other in tail} for at in numbers):
            return False
        sums = means = True
        for at, number in numbers.items():
            encoded = pc.replace_substring(self.columns[at], ",", ".").combine_chunks().dictionary_encode()
            distinct = pd.to_numeric(encoded.dictionary.to_pandas(), errors="coerce").to_numpy(dtype=float)
            values = pd.Series(distinct[encoded.indices.to_numpy()[above]]).dropna()
            sums &= number > values.max() and bool(np.isclose(number, values.sum(), rtol=1e-6))
            means &= bool(np.isclose(number, values.mean(), rtol=1e-6)) and number not in values.to_numpy()
            if not (sums or means):
                return False
        return True

    def check_lengths(self, kept: Array, named: int, first: int) -> None:
        """A line with more or fewer cells than the rest has its values under the wrong names."""
        usual = Counter(self.lengths[kept].tolist()).most_common(1)[0][0]
        if named > _MOST_UNFILLED + len(self.columns):
            raise InputError(f"The file names {named:,} columns, but no row has more than {len(self.columns):,} cells.")
        width = named or usual
        spilt = kept & (self.spilt | self.written[:, width:].any(axis=1))
        short = kept & (self.lengths < min(usual, width))
        # Some programs drop the separators after a row's last value; then no full row ends in an empty cell.
        if short.sum() > 1 and self.written[kept & (self.lengths >= usual), min(usual, width) - 1].all():
            short[:] = False
        if (odd := np.flatnonzero(spilt | short)).size:
            raise InputError(
                f"Row {first + odd[0] + 1:,} of the file has {self.lengths[odd[0]]:,} cells where {width} are "
                "expected, so its values cannot be matched to columns. Look there for a stray separator or a cut-off "
                "line."
            )


def _label(row: Row, above: list[Row]) -> str:
    """A row's first cell, if it is a word that its column does not otherwise hold."""
    at, cell = next((at, cell) for at, cell in enumerate(row) if cell)
    return cell if is_word(cell) and all(other[at] != cell for other in above) else ""


def _is_note(row: Row, above: list[Row]) -> bool:
    """A remark under the table: a label unlike its column, with next to nothing beside it."""
    if not (label := _label(row, above)) or len(row) == 1 or filled(row) > (2 if len(row) > 5 else 1):
        return False
    others = [other[row.index(label)] for other in above if other[row.index(label)]]
    among_figures = sum(map(is_figure, others)) > len(others) / 2
    return among_figures or (" " in label and sum(" " in other for other in others) <= len(others) / 2)
