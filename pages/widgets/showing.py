"""Exhibits on a page."""

import re
from collections.abc import Callable, Hashable, Iterable
from itertools import batched
from typing import Any

import pandas as pd
import streamlit as st

from cardio_core.reporting.exhibits import Exhibit
from cardio_core.reporting.spreadsheets import csv_file, workbook
from pages.widgets.controls import download
from pages.widgets.text import plain

_ROW_HEIGHT, _MOST_ROWS_UNSCROLLED, _WIDEST_CELL = 35, 30, 60


@st.cache_resource(max_entries=300, show_spinner=False)
def _remembered(key: str, _make: Callable[[], Any]) -> Any:
    return _make()


def remember[Made](make: Callable[[], Made], *key: Hashable) -> Made:
    """Compute once. The key must start with the id of a study or file, since all visitors share this memory."""
    return _remembered(repr(key), make)


def _width(cells: pd.Series) -> int | None:
    """Pixels for a column with a cell that is twice as long as most, which Streamlit would cut off."""
    lengths = cells.astype(str).str.len()
    if not lengths.max() > 2 * lengths.mean():
        return None
    return 20 + 7 * min(max(int(lengths.max()), len(str(cells.name))), _WIDEST_CELL)


def _column(cells: pd.Series, form: str, first: bool) -> Any:
    if not form:
        return st.column_config.Column(width=_width(cells), pinned=first or None)
    digits = int(form[-2]) if form[-2:-1].isdigit() else 0
    return st.column_config.NumberColumn(
        format=f"%.{digits}f%%"
        if form.endswith("%")
        else f"%{'+' * ('+' in form)}.{digits}{'g' if 'g' in form else 'f'}"
    )


def _plot(exhibit: Exhibit, key: str) -> None:
    options = {
        "displaylogo": False,
        "modeBarButtons": [["toImage"]],
        "toImageButtonOptions": {"format": "svg", "filename": "figure"},
    }
    st.plotly_chart(exhibit.figure, key=f"figure {key}", config=options, alt=exhibit.title)
    st.session_state["plotted"] = True


def show(exhibit: Exhibit | None, key: str = "") -> None:
    if exhibit is None:
        return
    key = f"{exhibit.title} {key}"
    with st.container(horizontal=True, vertical_alignment="bottom"):
        # The buttons stay beside the title, since a table's own toolbar covers its top right.
        st.markdown(f"**{plain(exhibit.title)}**", width="content")
        if (table := exhibit.table) is not None:
            files = {
                "csv": lambda: csv_file(table),
                "xlsx": lambda: workbook({"Table": (exhibit.title, exhibit.as_text())}),
            }
            file_stem = "-".join(re.findall("[a-z0-9]+", exhibit.title.lower())[:8]) or "table"
            for suffix, label in (("csv", "CSV"), ("xlsx", "Excel")):
                download(
                    label,
                    files[suffix],
                    f"{file_stem}.{suffix}",
                    key=f"{suffix} {key}",
                    type="tertiary",
                    size="small",
                )
    if table is None:
        _plot(exhibit, key)
    elif len(table) <= _MOST_ROWS_UNSCROLLED and table.map(lambda cell: len(str(cell))).max(axis=None) > _WIDEST_CELL:
        st.table(
            exhibit.as_text().map(plain).rename(columns=plain), border="horizontal", hide_index=True
        )  # this one wraps
    else:
        shown = table.assign(
            **{
                name: 100 * table[name]
                for name, form in exhibit.formats.items()
                if form.endswith("%") and name in table
            }
        )
        columns = {
            name: _column(table[name], exhibit.formats.get(name, ""), at == 0 and table.shape[1] > 6)
            for at, name in enumerate(table)
        }
        height = _ROW_HEIGHT * (min(len(table), _MOST_ROWS_UNSCROLLED) + 1) + 3
        st.dataframe(shown, hide_index=True, column_config=columns, height=height, placeholder="–", alt=exhibit.title)
    scrolls = table is not None and len(table) > _MOST_ROWS_UNSCROLLED
    st.caption(plain(exhibit.caption) + (f" Scroll the table for all its {len(table):,} rows." if scrolls else ""))  # type: ignore[arg-type]


def show_all(exhibits: Iterable[Exhibit | None], key: str = "") -> None:
    for exhibit in exhibits:
        show(exhibit, key)


def side_by_side(exhibits: Iterable[Exhibit | None], key: str = "") -> None:
    # A grid starts with one column, so each plot in it would be drawn at the full width and then again.
    for pair in batched(filter(None, exhibits), 2, strict=False):
        for column, exhibit in zip(st.columns(2, gap="medium"), pair, strict=False):
            with column:
                show(exhibit, key)
