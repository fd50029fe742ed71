"""Tables as CSV and Excel, in which no cell can become a formula."""

import io
from collections.abc import Mapping

import pandas as pd

from cardio_core.cohort.spelling import defused


def csv_text(table: pd.DataFrame) -> str:
    safe = table.rename(columns=defused)
    for name in safe.select_dtypes(exclude="number"):
        safe[name] = safe[name].astype(object).map({cell: defused(cell) for cell in safe[name].dropna().unique()})
    return str(safe.to_csv(index=False, lineterminator="\n"))


def csv_file(table: pd.DataFrame) -> bytes:
    """With the mark that makes Excel read it as UTF-8."""
    return csv_text(table).encode("utf-8-sig")


def workbook(tables: Mapping[str, tuple[str, pd.DataFrame]]) -> bytes:
    """A sheet for each name, holding a title and a table."""
    buffer, options = io.BytesIO(), {"strings_to_formulas": False, "strings_to_urls": False, "in_memory": True}
    with pd.ExcelWriter(buffer, engine="xlsxwriter", engine_kwargs={"options": options}) as writer:
        for name, (title, table) in tables.items():
            sheet = writer.book.add_worksheet(name)
            # "{=...}" would be an array formula whatever the options say.
            sheet.add_write_handler(str, lambda sheet, row, column, *rest: sheet.write_string(row, column, *rest))
            table.to_excel(writer, sheet_name=name, index=False, startrow=2)
            sheet.autofit(420)
            sheet.write_string(0, 0, title)
    return buffer.getvalue()
