"""CSV and other delimited text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from charset_normalizer import from_bytes

from cardio_core.cohort.reading.cells import ASSUMED_POINT
from cardio_core.cohort.reading.layout import HEAD_ROWS, Row, table_from_rows
from cardio_core.cohort.reading.table import MOST_ROWS, ReadOptions, Table, check_size
from cardio_core.errors import InputError

# In order of preference: a comma also turns up inside numbers and names, and a space inside anything.
_SEPARATORS = ("\t", ";", "|", ",", " ")
ENCODINGS = ("ascii", "utf_8", "utf_16", "utf_16_le", "utf_32", "cp1252", "cp1251", "gb18030")


def read_delimited(content: bytes, options: ReadOptions) -> Table:
    decoded = from_bytes(content, cp_isolation=[options.encoding] if options.encoding else [*ENCODINGS], threshold=1.0)
    text = str(decoded.best() or "\0")
    if "\0" in text:
        raise InputError(
            "The file is not a table in a known format or text encoding. Save it as Excel or as CSV (UTF-8)."
        )
    if text.count("\n") > MOST_ROWS + HEAD_ROWS and '"' not in text:
        check_size(text.count("\n") - text.count("\n\n") - text.count("\n\r\n") - HEAD_ROWS, 0)
    text = text.rstrip("\x1a")
    declared = re.match(r'"?sep=(.)"?[\r\n]+', text)
    text = text[declared.end() :] if declared else text
    separator = options.separator or (declared[1] if declared else _find_separator(text[:2_000_000]))
    if len(separator) != 1:
        raise InputError(f'The separator must be one character, not "{separator}".')
    try:
        # Where semicolons separate, 1.234 is as likely a thousand as a decimal.
        return table_from_rows(_rows(text, separator), options, None if separator == ";" else ASSUMED_POINT, True)
    except csv.Error as error:
        raise InputError("A quotation mark in the file is never closed. Remove it, or save the file again.") from error


def _rows(text: str, separator: str) -> Iterator[Row]:
    lines: Iterator[str] = io.TextIOWrapper(io.BytesIO(text.encode()), encoding="utf-8", newline="")
    if separator == " ":
        lines = (line.strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _find_separator(text: str) -> str:
    """The separator under which most lines have the same number of cells."""

    def agreement(separator: str) -> float:
        try:
            widths = [len(row) for row in islice(_rows(text, separator), HEAD_ROWS) if row]
        except csv.Error:
            return 0
        split = Counter(width for width in widths if width > 1)
        if not split or (separator == " " and max(split.values()) < len(widths)):
            return 0
        return max(split.values()) / len(widths) + split.total() / len(widths)

    scores = {separator: agreement(separator) for separator in _SEPARATORS}
    best = max(scores.values())
    return next(separator for separator, score in scores.items() if score >= 0.85 * best)
