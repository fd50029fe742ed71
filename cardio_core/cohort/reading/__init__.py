"""The one reader behind training, validation and batch scoring. A file's format is told by its content."""

from pathlib import Path

from cardio_core.cohort.reading.delimited import read_delimited
from cardio_core.cohort.reading.table import MOST_BYTES, ReadOptions, Table
from cardio_core.cohort.reading.typed import read_frame, read_parquet, read_statistical
from cardio_core.cohort.reading.workbook import read_workbook
from cardio_core.errors import InputError

__all__ = ["ReadOptions", "Table", "file_content", "read_frame", "read_table"]

_STATISTICAL = {
    "sav": (b"$FL2", b"$FL3"),
    "dta": (b"<stata_dta>", *(bytes([version, order, 1, 0]) for version in range(104, 116) for order in (1, 2))),
    "sas7bdat": (bytes(12) + b"\xc2\xea\x81\x60",),
    "xport": (b"HEADER RECORD*******LIB",),
}
_NOT_TABLES = {
    "a PDF document": (b"%PDF",),
    "a picture": (b"\x89PNG", b"\xff\xd8\xff", b"GIF8"),
    "a compressed archive": (b"\x1f\x8b", b"7z\xbc\xaf", b"Rar!"),
    "a web page or XML": (b"<!DOCTYPE", b"<!doctype", b"<html", b"<HTML", b"<?xml", b"<table"),
    "a formatted text document": (b"{\\rtf",),
}


def _check_bytes(size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(f"The file is over the limit of {MOST_BYTES >> 20} MB. Keep the columns you need.")


def file_content(path: Path | str) -> bytes:
    try:
        _check_bytes(Path(path).stat().st_size)
        return Path(path).read_bytes()
    except OSError as error:
        raise InputError(f'"{path}" cannot be opened: {error.strerror}.') from error


def read_table(source: bytes | Path | str, options: ReadOptions | None = None) -> Table:
    """Read a file, given by its path or its content."""
    content = source if isinstance(source, bytes) else file_content(source)
    options = options or ReadOptions()
    _check_bytes(len(content))
    for what, starts in _NOT_TABLES.items():
        if content.startswith(starts):
            raise InputError(f"The file is {what}, not a table. Export the patients as Excel or CSV.")
    table = _read(content, options)
    if table.frame.empty:
        raise InputError("The file has no rows of patients.")
    return table


def _read(content: bytes, options: ReadOptions) -> Table:
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return read_workbook(content, options)
    if content.startswith(b"PAR1"):
        return read_parquet(content, options)
    for suffix, starts in _STATISTICAL.items():
        if content.startswith(starts):
            return read_statistical(content, options, suffix)
    return read_delimited(content, options)
