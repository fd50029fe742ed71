"""What an xlsx workbook's sheets hold, told before the library gives each a full rectangle of memory."""

import io
import re
import zipfile
from pathlib import PurePosixPath
from xml.etree import ElementTree

from cardio_core.cohort.reading.table import MOST_UNPACKED_BYTES
from cardio_core.errors import InputError

_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]+)(\d+)"[^>/]*>')
_HIDDEN_ROW = re.compile(rb'<(?:\w+:)?row [^>]*?hidden="(?:1|true)"[^>/]*>')
_CHUNK = 2**22
_SMALL_AREA = 5_000_000
_MOST_AREA_FOR_A_CELL = 50


def survey_sheets(content: bytes, wanted: str | None) -> dict[str, int]:
    """Each sheet's number of hidden rows. A workbook that would take memory out of all proportion is refused."""
    if not content.startswith(b"PK"):
        return {}
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > MOST_UNPACKED_BYTES:
            raise InputError(
                f"The workbook unpacks to more than {MOST_UNPACKED_BYTES >> 20:,} MB, which is the limit. "
                "Save the sheet of patients as CSV."
            )
        paths = _sheet_paths(archive)
        return {name: _survey(archive, name, path) for name, path in paths.items() if wanted in {None, name}}


def _sheet_paths(archive: zipfile.ZipFile) -> dict[str, str]:
    parts = ("xl/workbook.xml", "xl/_rels/workbook.xml.rels")
    if not set(parts) <= set(archive.namelist()):
        return {}
    book, links = (ElementTree.fromstring(archive.read(part)) for part in parts)
    targets = {link.get("Id"): str(PurePosixPath("/xl", link.get("Target", "")))[1:] for link in links}
    return {
        sheet.get("name", ""): targets[value]
        for sheet in book.iterfind(".//{*}sheet")
        for key, value in sheet.attrib.items()
        if key.endswith("}id") and targets.get(value) in archive.namelist()
    }


def _survey(archive: zipfile.ZipFile, name: str, path: str) -> int:
    cells = hidden = last_row = 0
    letters = {b"A"}
    with archive.open(path) as sheet:
        rest = b""
        while chunk := sheet.read(_CHUNK):
            # A tag that the chunk cuts in two waits for the next.
            chunk, mark, tail = (rest + chunk).rpartition(b"<")
            rest = mark + tail[:1000]
            hidden += len(_HIDDEN_ROW.findall(chunk)) if b"hidden=" in chunk else 0
            if found := _CELL.findall(chunk):
                cells += len(found)
                letters.update(column for column, _ in found)
                last_row = max(last_row, int(found[-1][1]))
    last = max(letters, key=lambda column: (len(column), column))
    width = sum((letter - 64) * 26**power for power, letter in enumerate(reversed(last)))
    if last_row * width > max(_SMALL_AREA, _MOST_AREA_FOR_A_CELL * cells):
        raise InputError(
            f'The sheet "{name}" reaches column {last.decode()} and row {last_row:,}, but is nearly all empty. '
            "Delete the stray cell there (Ctrl+End finds it), and save the workbook again."
        )
    return hidden
