"""Matching another file's columns, levels and units to a model's fields."""

import streamlit as st

from cardio_core.cohort.encoding import level_numbers
from cardio_core.cohort.reading import Table
from cardio_core.cohort.spelling import level_key
from cardio_core.cohort.variable import Variable
from cardio_core.risk.mapping import ColumnMap, file_levels, map_column, suggest_mapping
from cardio_core.risk.model import RiskModel
from pages.widgets.controls import levels_named, named
from pages.widgets.text import plain

_ABSENT = "\0"
_MOST_LEVELS_MATCHED = 12


def ask_mapping(model: RiskModel, table: Table, fields: list[Variable], key: str) -> dict[str, ColumnMap] | None:
    """Nothing until every field has a column or is declared unknown."""
    suggested, mapping = suggest_mapping(model, table, fields), {}
    columns = named({_ABSENT: "Not in this file: unknown"} | {name: name for name in table.frame.columns})
    with st.expander(
        f"Columns: {len(suggested)} of {len(fields)} fields found by name", expanded=len(suggested) < len(fields)
    ):
        grid = st.grid(3, min_column_width=260)
        for field in sorted(fields, key=lambda field: field.name in suggested):
            with grid.container():
                index = columns["options"].index(suggested[field.name].column) if field.name in suggested else None
                column = st.selectbox(
                    plain(field.title),
                    index=index,
                    key=f"{key} {field.name}",
                    placeholder="Choose its column",
                    **columns,
                )
                if column is not None:
                    one = map_column(model, field, table, None if column == _ABSENT else column)
                    mapping[field.name] = _converted(model, field, table, one, f"{key} {field.name} {column}")
    if absent := [field for field in fields if field.name not in mapping]:
        st.warning(
            plain(
                f"The file has no column for: {', '.join(field.label for field in absent)}. "
                "Choose each one's column above."
            )
        )
        keys = [f"{key} {field.name}" for field in absent]
        st.button("They are not in this file", on_click=st.session_state.update, args=(dict.fromkeys(keys, _ABSENT),))
        return None
    return mapping


def _converted(model: RiskModel, field: Variable, table: Table, one: ColumnMap, key: str) -> ColumnMap:
    if one.column is None:
        return one
    if field.categorical:
        known = level_numbers(field).keys() | set(map(level_key, field.missing_codes))
        strange = [
            cell for cell in file_levels(table, one.column) if cell in one.levels or level_key(cell) not in known
        ]
        levels, answers = levels_named(field), {}
        for cell in strange[:_MOST_LEVELS_MATCHED]:
            index = levels["options"].index(one.levels[cell]) if cell in one.levels else None
            answers[cell] = st.selectbox(
                plain(f'There, "{cell}" means'), index=index, placeholder="Unknown", key=f"{key} {cell}", **levels
            )
        return one.but(levels=one.levels | {cell: level for cell, level in answers.items() if level is not None})
    measured = model.measured(field.name)
    if measured and len(units := list(measured.measurement.units)) > 1:
        index = [measured.factor_from(unit) for unit in units].index(one.factor)
        return one.but(factor=measured.factor_from(st.selectbox("Its unit there", units, index, key=f"{key} unit")))
    return (
        one.but(factor=st.number_input("Multiply by", 1e-9, None, 1.0, format="%g", key=f"{key} factor"))
        if not measured
        else one
    )
