"""What the reader takes and gives, and its limits."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from cardio_core.cohort.spelling import tidy_spaces
from cardio_core.errors import InputError
from cardio_core.records import Array, Record

MOST_BYTES = 200 * 2**20
MOST_UNPACKED_BYTES = 1000 * 2**20
MOST_ROWS = 1_000_000
MOST_COLUMNS = 5_000
MOST_CELLS = 120_000_000
MOST_LINE_BYTES = 2 * 2**20


class ReadOptions(Record):
    """Answers for a file that can be read in several ways. `header_row` counts from 1; 0 means no header.

    `as_text` keeps every cell as written, for a table that is not patients.
    """

    sheet: str | None = None
    header_row: int | None = None
    separator: str | None = None
    decimal: Literal["point", "comma"] | None = None
    encoding: str | None = None
    as_text: bool = False


class ReadNote(Record):
    """Something the reader did, with the number of cells or rows it touched."""

    column: str = ""
    count: int = 0
    message: str
    lost: bool = False

    @property
    def without_cells(self) -> str:
        """For a report, which quotes no patient's cell."""
        return f'"{self.column}": {self.message.partition(":")[0].removesuffix(".")}.'

    @property
    def blanked(self) -> bool:
        """Whether it is about words, such as "NA", that were read as blank."""
        return "read as blank:" in self.message

    @property
    def text(self) -> str:
        return f'"{self.column}": {self.message}' if self.column else self.message


@dataclass
class Table:
    """Cells as numbers or text, with whatever the file says about its columns.

    Attributes
    ----------
    unreadable
        For each column of numbers, the words in it and the rows that hold each.
    written
        Columns of text as the file wrote them, so that an ID such as 007 can be handed back unchanged.
    skipped
        The places below the header, from 0, of the file's rows that are not in `frame`.
    """

    frame: pd.DataFrame
    has_header: bool = True
    labels: dict[str, str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    value_labels: dict[str, dict[str, str]] = field(default_factory=dict)
    missing_codes: dict[str, tuple[str, ...]] = field(default_factory=dict)
    notes: list[ReadNote] = field(default_factory=list)
    sheets: list[str] = field(default_factory=list)
    sheet: str | None = None
    unreadable: dict[str, dict[str, list[int]]] = field(default_factory=dict)
    written: dict[str, pd.Categorical] = field(default_factory=dict)
    skipped: tuple[int, ...] = ()

    def as_written(self, name: str) -> pd.Series:
        if name in self.written:
            return pd.Series(self.written[name], name=name)
        column = self.frame[name]
        whole = column.dtype.kind == "f" and (column.dropna() % 1 == 0).all() and column.abs().max() < 2**53
        return column.astype("Int64") if whole else column


def row_numbers(rows: int, skipped: tuple[int, ...]) -> Array:
    """Each patient's row in the file, counted from 1 below the header, with empty and skipped rows counted too."""
    return np.delete(np.arange(1, rows + len(skipped) + 1), skipped)


def check_size(rows: int, columns: int) -> None:
    if rows > MOST_ROWS:
        raise InputError(f"The file has more than {MOST_ROWS:,} rows, which is the limit. Use a sample of it.")
    if columns > MOST_COLUMNS:
        raise InputError(f"The file has {columns:,} columns; the limit is {MOST_COLUMNS:,}. Keep the ones you need.")
    if rows * columns > MOST_CELLS:
        raise InputError(f"The file has more than {MOST_CELLS:,} cells, which is the limit. Keep the columns you need.")


def unique_names(names: list[str]) -> list[str]:
    """Name the unnamed columns by position, and number the repeats."""
    written = [tidy_spaces(name) or f"column {at}" for at, name in enumerate(names, 1)]
    taken, reserved = dict[str, None](), set(written)
    for name in written:
        unique, copy = name, 1
        while unique in taken or (copy > 1 and unique in reserved):
            copy += 1
            unique = f"{name} ({copy})"
        taken[unique] = None
    return list(taken)
