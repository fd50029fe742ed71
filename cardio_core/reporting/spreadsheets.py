"""Tables as CSV and Excel, in which no cell can become a formula."""

import io
import re
from collections.abc import Callable, Mapping
from functools import cache

import pandas as pd
import xlsxwriter

from cardio_core.cohort.spelling import defused

_NUMBER = re.compile(
    r"[+-]?(?:0|[1-9][0-9]{0,2}(?:,[0-9]{3}){1,3}|[1-9][0-9]{0,11})(?P<decimals>\.[0-9]{1,12})?(?P<percent>%?)"
)


def csv_text(table: pd.DataFrame) -> str:
    safe = table.rename(columns=defused)
    for name in safe.select_dtypes(exclude="number"):
        safe[name] = safe[name].astype(object).map({cell: defused(cell) for cell in safe[name].dropna().unique()})
    return str(safe.to_csv(index=False, lineterminator="\n"))


def csv_file(table: pd.DataFrame) -> bytes:
    """With the mark that makes Excel read it as UTF-8."""
    return csv_text(table).encode("utf-8-sig")


def workbook(tables: Mapping[str, tuple[str, pd.DataFrame]]) -> bytes:
    """A sheet for each name, with a title and a table. A cell that reads as one number is that number, formatted."""
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as book:
        bold, styles = book.add_format({"bold": True}), cache(lambda form: book.add_format({"num_format": form}))
        for name, (title, table) in tables.items():
            sheet = book.add_worksheet(name)
            for column, (heading, cells) in enumerate(table.items()):
                sheet.write_string(2, column, str(heading), bold)
                for row, text in enumerate(map(str, cells), 3):
                    if column and (found := _NUMBER.fullmatch(text)):
                        sheet.write_number(row, column, *_number(found, styles))
                    elif text:
                        sheet.write_string(row, column, text)
            sheet.autofit(420)
            sheet.write_string(0, 0, title)
    return buffer.getvalue()


def _number(found: re.Match[str], styles: Callable[[str], object]) -> tuple[float, object]:
    form = ("#,##0" if "," in found[0] else "0") + re.sub(r"\d", "0", found["decimals"] or "") + found["percent"]
    value = float(found[0].replace(",", "").removesuffix("%")) / (100 if found["percent"] else 1)
    return value, styles(f"+{form};-{form}" if found[0].startswith("+") else form)
