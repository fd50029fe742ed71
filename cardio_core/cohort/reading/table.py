"""What the reader takes and gives, and its limits."""

from dataclasses import dataclass, field
from typing import Literal

import pandas as pd

from cardio_core.errors import InputError
from cardio_core.records import Record

MOST_BYTES = 200 * 2**20
MOST_UNPACKED_BYTES = 1000 * 2**20
MOST_ROWS = 1_000_000
MOST_COLUMNS = 5_000
MOST_CELLS = 120_000_000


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
    def text(self) -> str:
        return f'"{self.column}": {self.message}' if self.column else self.message


@dataclass
class Table:
    """Cells as numbers or text, with whatever the file says about its columns."""

    frame: pd.DataFrame
    has_header: bool = True
    labels: dict[str, str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    value_labels: dict[str, dict[str, str]] = field(default_factory=dict)
    missing_codes: dict[str, tuple[str, ...]] = field(default_factory=dict)
    notes: list[ReadNote] = field(default_factory=list)
    sheets: list[str] = field(default_factory=list)
    sheet: str | None = None
    unreadable: dict[str, list[int]] = field(default_factory=dict)


def check_size(rows: int, columns: int) -> None:
    if rows > MOST_ROWS:
        raise InputError(f"The file has more than {MOST_ROWS:,} rows, which is the limit. Use a sample of it.")
    if columns > MOST_COLUMNS:
        raise InputError(f"The file has {columns:,} columns; the limit is {MOST_COLUMNS:,}. Keep the ones you need.")
    if rows * columns > MOST_CELLS:
        raise InputError(f"The file has more than {MOST_CELLS:,} cells, which is the limit. Keep the columns you need.")


def unique_names(names: list[str]) -> list[str]:
    """Name the unnamed columns by position, and number the repeats."""
    written = [" ".join(name.replace("\ufeff", "").split()) or f"column {at}" for at, name in enumerate(names, 1)]
    taken, reserved = dict[str, None](), set(written)
    for name in written:
        unique, copy = name, 1
        while unique in taken or (copy > 1 and unique in reserved):
            copy += 1
            unique = f"{name} ({copy})"
        taken[unique] = None
    return list(taken)
