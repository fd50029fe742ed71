"""A report's files."""

__lazy_modules__ = ["cardio_core.reporting.word"]  # the Report page opens before any Word file is asked for

import io
import zipfile
from collections.abc import Iterable

from cardio_core.errors import InputError
from cardio_core.reporting.document import Document, exhibits_of
from cardio_core.reporting.exhibits import Exhibit
from cardio_core.reporting.html import report_html
from cardio_core.reporting.images import draw
from cardio_core.reporting.spreadsheets import csv_file, workbook
from cardio_core.reporting.word import word_file

_WORD_FILES = {"Paper": "manuscript.docx", "Supplement": "supplement.docx", "Cover note": "cover-note.docx"}


def _drawn(exhibits: Iterable[Exhibit], formats: tuple[str, ...]) -> tuple[dict[Exhibit, dict[str, bytes]], str]:
    figures = [exhibit for exhibit in exhibits if exhibit.figure is not None]
    try:
        return dict(zip(figures, draw([exhibit.figure for exhibit in figures], formats), strict=True)), ""
    except InputError as error:
        return {}, str(error)


def manuscript(document: Document) -> bytes:
    """The paper alone, in Word."""
    images, why_absent = _drawn(exhibits_of(document.paper), ("png",))
    return word_file(document, "Paper", {exhibit: files["png"] for exhibit, files in images.items()}, why_absent)


def tables_workbook(document: Document) -> bytes:
    return workbook(
        {
            number: (f"{one.title}. {one.caption}", one.as_text())
            for one, number in document.numbered().items()
            if one.table is not None
        }
    )


def manuscript_pack(document: Document) -> bytes:
    """A zip of the paper, supplement and cover note in Word, the HTML report, and each table and figure on its own."""
    numbers = document.numbered()
    images, why_absent = _drawn(numbers, ("png", "svg"))
    pictures = {exhibit: own["png"] for exhibit, own in images.items()}
    files: dict[str, bytes | str] = {
        name: word_file(document, part, pictures, why_absent) for part, name in _WORD_FILES.items()
    }
    files |= {"report.html": report_html(document), "tables.xlsx": tables_workbook(document), **document.files}
    files |= {f"tables/{number}.csv": csv_file(one.table) for one, number in numbers.items() if one.table is not None}
    files |= {f"figures/{numbers[one]}.{kind}": image for one, own in images.items() for kind, image in own.items()}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()
