"""Matching another file's columns, units and codes to a model's fields."""

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from cardio_core.cohort.variable import Variable
from cardio_core.errors import counted
from cardio_core.risk.mapping import match_file
from cardio_core.risk.model import RiskModel
from cardio_core.risk.other_file import ColumnMap, Match, OtherFile
from cardio_core.risk.scales import Scale
from pages.widgets.controls import bound, named
from pages.widgets.reading import kept, read_upload
from pages.widgets.text import plain

_ABSENT = "\0"
_MOST_VALUES_MATCHED = 30
Matches = dict[str, Match]


def ask_matches(
    model: RiskModel, fields: list[Variable], upload: Any, key: str
) -> tuple[OtherFile, Matches, str] | None:
    """The file, its matches, and a key that changes with them. Nothing while any field is in doubt."""
    if not (reading := read_upload(upload)):
        return None
    key = f"{key} {upload.file_id} {reading[1]!r}"
    file = kept("other file", key, lambda: OtherFile(reading[0], upload.name))
    wishes: dict[str, ColumnMap] = st.session_state.setdefault(f"wishes {key}", {})
    settled_key = f"{key} {wishes!r}"
    matches = kept("matches", settled_key, lambda: match_file(model, file, fields, wishes))

    def save(name: str, wish: ColumnMap) -> None:
        match_file(model, file, fields, wishes | {name: wish})
        wishes[name] = wish

    def controls(match: Match) -> None:
        name = match.field.name
        _controls(model, file, match, wishes.get(name, ColumnMap()), partial(save, name), f"match {name}")

    doubts = [match for match in matches.values() if match.doubt]
    if doubts:
        st.warning(f"Nothing is scored until {counted(len(doubts), 'field is', 'fields are')} settled.")
    for match in doubts:
        with st.container(border=True):
            st.markdown(plain(match.doubt))
            with st.grid(4, min_column_width=200, vertical_alignment="bottom"):
                controls(match)
    if len(absent := [one.field.name for one in doubts if not one.column and one.field.name in model.profiles]) > 1:
        unknown = dict.fromkeys(absent, ColumnMap(unknown=True))
        st.button(f"None of those {len(absent)} is in this file", on_click=wishes.update, args=(unknown,))
    title = f"Columns, units and codes: {len(matches) - len(doubts)} of {len(matches)} fields settled"
    if (fold := st.expander(title, key="matched", on_change="rerun")).open:
        grid = fold.grid(3, min_column_width=260)
        for match in (match for match in matches.values() if not match.doubt):
            with grid.container(border=True):
                controls(match)
    return None if doubts else (file, matches, str(hash(settled_key)))


def _controls(
    model: RiskModel, file: OtherFile, match: Match, wish: ColumnMap, save: Callable[[ColumnMap], None], key: str
) -> None:
    field = match.field
    bound(
        st.selectbox,
        plain(field.title),
        key,
        match.column or (None if match.doubt else _ABSENT),
        lambda column: save(ColumnMap(unknown=True) if column == _ABSENT else ColumnMap(column=column)),
        placeholder="Choose its column",
        **named({_ABSENT: "Not in this file: unknown"} | {name: name for name in file.table.frame.columns}),
    )
    if match.scale:
        scale = Scale(field, model.profiles.get(field.name))
        units = {
            unit: unit or "As in the training data"
            for unit in (*scale.units(), match.scale.unit)
            if unit or not scale.unit
        }
        bound(
            st.selectbox,
            plain(f"Unit of {field.label} there"),
            f"{key} unit",
            match.scale.unit if match.scale.factor and match.scale.unit in units and wish.factor is None else None,
            lambda unit: save(wish.but(unit=unit, factor=None)),
            placeholder="Choose its unit",
            **named(units),
        )
        bound(
            st.number_input,
            plain(f"Or multiply {field.label} by"),
            f"{key} factor",
            match.scale.factor,
            lambda factor: save(wish.but(unit=None, factor=factor)),
            min_value=1e-12,
            format="%g",
        )
    for value, meaning in list(match.meanings.items())[:_MOST_VALUES_MATCHED]:
        levels = (
            {level.value: level.label for level in field.levels} if field.categorical else {value: f"A real {value}"}
        )
        bound(
            st.selectbox,
            plain(f'In {match.column}, "{value}" means'),
            f"{key} {value}",
            meaning,
            partial(_save_level, save, wish, value),
            placeholder="Choose" if match.doubt else "Unknown",
            **named(levels | {"": "Not recorded"}),
        )


def _save_level(save: Callable[[ColumnMap], None], wish: ColumnMap, value: str, meaning: str) -> None:
    save(wish.but(levels=wish.levels | {value: meaning}))
