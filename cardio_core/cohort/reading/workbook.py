"""Excel and OpenDocument workbooks."""

import datetime
import io
import zipfile
from collections.abc import Iterator
from itertools import islice

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, PasswordError

from cardio_core.cohort.reading.cells import ASSUMED_POINT
from cardio_core.cohort.reading.layout import HEAD_ROWS, Row, filled, find_header, is_figure, table_from_rows
from cardio_core.cohort.reading.table import MOST_UNPACKED_BYTES, ReadNote, ReadOptions, Table, check_size
from cardio_core.cohort.spelling import as_text
from cardio_core.errors import AmbiguousFileError, InputError, listing, not_found


def read_workbook(content: bytes, options: ReadOptions) -> Table:
    try:
        _check_unpacked_size(content)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        if options.sheet is not None and options.sheet not in book.sheet_names:
            raise not_found("sheet", options.sheet, book.sheet_names)
        names = book.sheet_names if options.sheet is None else [options.sheet]
        sheet = _sheet_of_patients([book.get_sheet_by_name(name, load_merged_cells=False) for name in names])
    except PasswordError as error:
        raise InputError("The workbook has a password. Save a copy without one.") from error
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError("The file is damaged or is not a workbook. Open it in Excel and save it again.") from error
    check_size(sheet.height - HEAD_ROWS, sheet.width)
    table = table_from_rows(_rows(sheet), options, ASSUMED_POINT, ragged=False)
    table.sheets, table.sheet = book.sheet_names, sheet.name
    if len(table.sheets) > 1:
        table.notes.insert(0, ReadNote(message=f'Read the sheet "{sheet.name}", one of {len(table.sheets)}.'))
    return table


def _check_unpacked_size(content: bytes) -> None:
    if content.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MOST_UNPACKED_BYTES:
                raise InputError(
                    f"The workbook unpacks to more than {MOST_UNPACKED_BYTES >> 20:,} MB, which is the limit. "
                    "Save the sheet of patients as CSV."
                )


def _cell(value: object) -> str:
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ")
    text = as_text(value)
    # A stored 1.234 is a decimal whatever mark the text cells beside it use; a fourth digit says so.
    return f"{text}0" if isinstance(value, float) and text[-4:-3] == "." and "e" not in text else text


def _rows(sheet: CalamineSheet) -> Iterator[Row]:
    if sheet.height:
        for row in sheet.iter_rows():
            yield [value if type(value) is str else _cell(value) for value in row]


def _patients_in(sheet: CalamineSheet) -> int:
    """Roughly how many records a sheet holds. Code books and notes are words, and count for nothing."""
    head = list(islice(_rows(sheet), HEAD_ROWS))
    if not any(map(filled, head)):
        return 0
    start, has_header = find_header(head)
    body = [row for row in head[start + has_header :] if filled(row)]
    # A code book numbers its entries and describes them in sentences.
    records = sum(
        filled(row) > 1 and sum(map(is_figure, row)) > sum(cell.count(" ") > 1 for cell in row) for row in body
    )
    return records + max(sheet.height - len(head), 0) if records > len(body) / 2 else 0


def _sheet_of_patients(sheets: list[CalamineSheet]) -> CalamineSheet:
    if len(sheets) == 1:
        return sheets[0]
    sizes = [_patients_in(sheet) for sheet in sheets]
    if not any(sizes):
        sizes = [sheet.height for sheet in sheets]
    largest = max(sizes)
    # A small table beside a large one is a summary; one of twenty rows or more could be the patients.
    could = [s for s, size in zip(sheets, sizes, strict=True) if size == largest or size >= min(20, largest / 2) > 0]
    if len(could) > 1 and largest:
        names = [sheet.name for sheet in could]
        raise AmbiguousFileError(
            f"Several sheets could hold the patients: {listing(names, 12)}. Say which sheet to read.", "sheet", names
        )
    return could[0]
