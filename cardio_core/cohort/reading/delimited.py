"""CSV and other delimited text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from charset_normalizer import from_bytes

from cardio_core.cohort.reading.cells import ASSUMED_POINT
from cardio_core.cohort.reading.header import HEAD_ROWS, Row
from cardio_core.cohort.reading.layout import table_from_rows
from cardio_core.cohort.reading.table import MOST_LINE_BYTES, MOST_ROWS, ReadNote, ReadOptions, Table, check_size
from cardio_core.errors import AmbiguousFileError, InputError

# In order of preference: a comma also turns up inside numbers and names, and a space inside anything.
_SEPARATORS = ("\t", ";", "|", ",", " ")
_UNICODE = ("ascii", "utf_8", "utf_16", "utf_16_le", "utf_32")
_CODE_PAGES = (
    "cp1252",
    "cp1250",
    "cp1254",
    "cp1251",
    "gb18030",
    "cp932",
    "cp1253",
    "cp1255",
    "cp1256",
    "cp949",
    "big5",
    "cp874",
)
# By how much less garbled the library must find one reading than the next, to be sure of it.
_CLEAR_LEAD = 0.1
_NOT_TEXT = "The file is not a table in a known format or text encoding. Save it as Excel or as CSV (UTF-8)."


def _decoded(content: bytes, encoding: str | None) -> tuple[str, str]:
    """The text, and its code page if that had to be worked out."""
    if encoding:
        try:
            return content.decode(encoding).removeprefix("\ufeff"), ""
        except LookupError as error:
            raise InputError(f'There is no encoding "{encoding}". Try utf-8, cp1252 or gb18030.') from error
        except UnicodeError as error:
            raise InputError(f'The file is not in the encoding "{encoding}".') from error
    found = list(from_bytes(content, cp_isolation=[*_UNICODE, *_CODE_PAGES], threshold=1.0))
    if not found or (found[0].encoding in _CODE_PAGES and b"\0" in content):
        raise InputError(_NOT_TEXT)
    best = next((one for one in found if one.encoding == "utf_8"), found[0])
    if best.encoding in _UNICODE:
        return str(best), ""
    readings = {name: one for name in _CODE_PAGES for one in found if name in one.could_be_from_charset}
    close = {name: one for name, one in readings.items() if one.chaos < found[0].chaos + _CLEAR_LEAD}
    if len({one.encoding for one in close.values()}) > 1:
        samples = {name: _sample(str(one)) for name, one in (close | readings).items()}
        first = {sample: name for name, sample in reversed(samples.items())}
        choices = {name: f"{name}: {sample}" for name, sample in samples.items() if first[sample] == name}
        raise AmbiguousFileError("The file's encoding is not certain. Which one reads right?", "encoding", choices)
    return str(found[0]), next(iter(close))


def _sample(text: str) -> str:
    """The header, or else the first line that shows the encoding, around its first letter beyond ASCII."""
    found = re.search(r"[^\x00-\x7f]", text)
    at = found.start() if found else 0
    return text[max(at - 40, 0) : at].rpartition("\n")[2] + text[at : at + 40].splitlines()[0]


def _check_lines(content: bytes) -> None:
    half = MOST_LINE_BYTES // 2
    for start in range(0, len(content) - MOST_LINE_BYTES + 1, half):
        if all(content.find(end, start, start + MOST_LINE_BYTES) < 0 for end in (b"\n", b"\r")):
            raise InputError(f"The file has a line of over {MOST_LINE_BYTES >> 20} MB, so it is no table of patients.")


def read_delimited(content: bytes, options: ReadOptions) -> Table:
    _check_lines(content)
    text, code_page = _decoded(content, options.encoding)
    if "\0" in text:
        raise InputError(_NOT_TEXT)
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
        table = table_from_rows(_rows(text, separator), options, None if separator == ";" else ASSUMED_POINT)
    except csv.Error as error:
        raise InputError("A quotation mark in the file is never closed. Remove it, or save the file again.") from error
    if code_page:
        table.notes.insert(0, ReadNote(message=f'Read the text as {code_page}: "{_sample(text)}".'))
    return table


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
        # Spaces separate only if every line agrees, but for R's header, which leaves the row names unnamed.
        r_header = len(widths) > 1 and widths[0] == widths[1] - 1 > 1
        if not split or (separator == " " and max(split.values()) < len(widths) - r_header):
            return 0
        return max(split.values()) / len(widths) + split.total() / len(widths)

    scores = {separator: agreement(separator) for separator in _SEPARATORS}
    best = max(scores.values())
    return next(separator for separator, score in scores.items() if score >= 0.85 * best)
