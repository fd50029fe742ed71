"""A report's files."""

import io
import zipfile

from cardio_core.errors import InputError
from cardio_core.reporting.document import Document
from cardio_core.reporting.exhibits import Exhibit
from cardio_core.reporting.html import report_html
from cardio_core.reporting.images import draw
from cardio_core.reporting.spreadsheets import csv_file, workbook
from cardio_core.reporting.word import word_file


def _drawn(document: Document, formats: tuple[str, ...]) -> tuple[dict[Exhibit, dict[str, bytes]], str]:
    figures = [exhibit for exhibit in document.numbered() if exhibit.figure is not None]
    try:
        return dict(zip(figures, draw([exhibit.figure for exhibit in figures], formats), strict=True)), ""
    except InputError as error:
        return {}, str(error)


def manuscript(document: Document) -> bytes:
    images, why_absent = _drawn(document, ("png",))
    return word_file(document, {exhibit: files["png"] for exhibit, files in images.items()}, why_absent)


def tables_workbook(document: Document) -> bytes:
    return workbook(
        {
            number: (f"{one.title}. {one.caption}", one.table)
            for one, number in document.numbered().items()
            if one.table is not None
        }
    )


def manuscript_pack(document: Document) -> bytes:
    """A zip of the Word file, the HTML report, and every table and figure on its own."""
    (images, why_absent), numbers = _drawn(document, ("png", "svg")), document.numbered()
    files: dict[str, bytes | str] = {
        "manuscript.docx": word_file(document, {exhibit: own["png"] for exhibit, own in images.items()}, why_absent),
        "report.html": report_html(document),
        "tables.xlsx": tables_workbook(document),
    }
    files |= {name: content for section in document.sections for name, content in section.files.items()}
    if recipe := "".join(section.listing for section in document.sections):
        files["recipe.toml"] = recipe
    files |= {f"tables/{number}.csv": csv_file(one.table) for one, number in numbers.items() if one.table is not None}
    files |= {f"figures/{numbers[one]}.{kind}": image for one, own in images.items() for kind, image in own.items()}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()
