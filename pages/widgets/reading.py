"""An uploaded table, with a question wherever it can be read in several ways."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from cardio_core.cohort.reading import ReadOptions, Table, read_table
from cardio_core.errors import AmbiguousFileError, InputError
from pages.widgets.controls import clearable, named
from pages.widgets.text import plain

FORMATS = "CSV, Excel, SPSS, Stata, SAS or Parquet"
_SEPARATORS = {",": "Comma", ";": "Semicolon", "\t": "Tab", "|": "Bar", " ": "Space"}


def reading_options(key: str, now: ReadOptions, sheets: tuple[str, ...] = ()) -> ReadOptions:
    def choice(label: str, labels: dict[str, str], value: str | None) -> Any:
        return clearable(st.selectbox, label, f"{key} {label}", value, placeholder="Automatic", **named(labels))

    with st.grid(5, min_column_width=150):
        sheet = choice("Sheet", dict(zip(sheets, sheets, strict=True)), now.sheet) if sheets else None
        header = clearable(
            st.number_input,
            "Row of names (0 for none)",
            f"{key} header",
            now.header_row,
            min_value=0,
            max_value=1000,
            placeholder="Automatic",
        )
        separator = choice("Separator", _SEPARATORS, now.separator)
        decimal = choice("Decimal mark", {"point": "Point", "comma": "Comma"}, now.decimal)
        encoding = st.text_input(
            "Encoding", now.encoding or "", placeholder="Automatic", key=f"{key} encoding", persist_state="session"
        )
    return ReadOptions(sheet=sheet, header_row=header, separator=separator, decimal=decimal, encoding=encoding or None)


def read_upload(upload: Any) -> tuple[Table, ReadOptions] | None:
    """Nothing until the file has been read. Readings are kept only in this session."""
    notice, options = st.container(), ReadOptions()
    with st.expander("Reading options"):
        options = reading_options(upload.file_id, options)
    while True:
        result = _reading(upload, options)
        if isinstance(result, Table):
            return result, options
        if not isinstance(result, AmbiguousFileError):
            notice.error(plain(result))
            return None
        answer = notice.selectbox(
            plain(result),
            index=None,
            key=f"asked {upload.file_id} {result.option}",
            persist_state="session",
            **named(result.choices),
        )
        if answer is None:
            return None
        options = options.but(**{result.option: answer})


def kept_upload(label: str, slot: str) -> Any:
    """A file that stays in this session's memory through other tabs and pages, until it is removed or replaced."""
    uploads = st.session_state.setdefault("kept uploads", {})

    def changed() -> None:
        uploads[slot] = st.session_state[slot]

    fresh = st.file_uploader(f"{label}: {FORMATS}. The file is not stored.", key=slot, on_change=changed)
    if fresh is None and (earlier := uploads.get(slot)):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"Using **{plain(earlier.name)}**", width="content")
            st.button("Remove", on_click=uploads.pop, args=(slot, None), key=f"remove {slot}", type="tertiary")
    return fresh or uploads.get(slot)


def kept[Made](slot: str, key: str, make: Callable[[], Made]) -> Made:
    """The latest thing made for this slot, held in this session's memory alone."""
    if st.session_state.get(f"kept {slot}", (None,))[0] != key:
        st.session_state[f"kept {slot}"] = key, make()
    made: Made = st.session_state[f"kept {slot}"][1]
    return made


def _reading(upload: Any, options: ReadOptions) -> Table | InputError:
    wanted = {one.file_id for one in (upload, *st.session_state.get("kept uploads", {}).values()) if one}
    earlier = st.session_state.get("readings", {})
    st.session_state["readings"] = readings = {key: one for key, one in earlier.items() if key[0] in wanted}
    if (key := (upload.file_id, options)) not in readings:
        try:
            with st.spinner("Reading the file…"):
                readings[key] = read_table(upload.getvalue(), options)
        except InputError as error:
            readings[key] = error
    result: Table | InputError = readings[key]
    return result
