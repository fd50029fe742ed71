"""Excel and OpenDocument workbooks."""

import datetime
import io
import zipfile
from collections.abc import Iterator
from itertools import islice
from xml.etree.ElementTree import ParseError

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, MergedCellsNotSupported, PasswordError

from cardio_core.cohort.reading.cells import ASSUMED_POINT
from cardio_core.cohort.reading.extent import survey_sheets
from cardio_core.cohort.reading.header import HEAD_ROWS, Merges, Row, filled, find_header, is_figure
from cardio_core.cohort.reading.layout import table_from_rows
from cardio_core.cohort.reading.table import ReadNote, ReadOptions, Table, check_size
from cardio_core.cohort.spelling import as_text
from cardio_core.errors import AmbiguousFileError, InputError, counted, listing, not_found


def read_workbook(content: bytes, options: ReadOptions) -> Table:
    try:
        hidden = survey_sheets(content, options.sheet)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        if options.sheet is not None and options.sheet not in book.sheet_names:
            raise not_found("sheet", options.sheet, book.sheet_names)
        names = book.sheet_names if options.sheet is None else [options.sheet]
        sheet = _sheet_of_patients([book.get_sheet_by_name(name, load_merged_cells=False) for name in names])
        check_size(sheet.height - HEAD_ROWS, sheet.width)
        merges = _merges(book, sheet)
    except PasswordError as error:
        raise InputError("The workbook has a password. Save a copy without one.") from error
    except (CalamineError, zipfile.BadZipFile, ParseError) as error:
        raise InputError("The file is damaged or is not a workbook. Open it in Excel and save it again.") from error
    table = table_from_rows(_rows(sheet), options, ASSUMED_POINT, merges)
    table.sheets, table.sheet = book.sheet_names, sheet.name
    if count := hidden.get(sheet.name):
        message = f"Read {counted(count, 'hidden row')} like the others. If a filter hid them on purpose, delete them."
        table.notes.insert(0, ReadNote(count=count, message=message))
    if len(table.sheets) > 1:
        table.notes.insert(0, ReadNote(message=f'Read the sheet "{sheet.name}", one of {len(table.sheets)}.'))
    return table


def _merges(book: CalamineWorkbook, sheet: CalamineSheet) -> Merges:
    """Finding merged cells reads the sheet again, so it is done only where a row sits above the names."""
    head = list(islice(_rows(sheet), HEAD_ROWS))
    if not any(map(filled, head)) or not any(map(filled, head[: find_header(head)[0]])):
        return {}
    try:
        ranges = book.get_sheet_by_name(sheet.name, load_merged_cells=True).merged_cell_ranges
    except MergedCellsNotSupported:
        return {}
    # The library's rows start at the sheet's first row, but at its first used column.
    left = sheet.start[1] if sheet.start else 0
    return {(row, column - left): end - left + 1 for (row, column), (_, end) in ranges}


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
            f"Several sheets could hold the patients: {listing(names, 12)}. Say which sheet to read.",
            "sheet",
            dict(zip(names, names, strict=True)),
        )
    return could[0]
