"""Defining the cohort: adding steps, and undoing them."""

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from cardio_core.cohort import steps
from cardio_core.cohort.cohort import Cohort
from cardio_core.cohort.derivations import FORMULAS, Derivation
from cardio_core.cohort.draft import Draft
from cardio_core.cohort.editing import choose_outcome, edited, skipped_corrections
from cardio_core.cohort.measurements import CREATININE_UMOL_PER_MG
from cardio_core.cohort.variable import Variable
from cardio_core.errors import InputError
from cardio_core.reporting.exhibits import cohort as exhibits
from cardio_core.study.study import Study
from pages.widgets.controls import act, levels_named, named, submit, variables_named
from pages.widgets.data.file import steps_file
from pages.widgets.showing import remember, show
from pages.widgets.text import plain


def _pick(
    state: Draft, label: str = "Variable", fits: Callable[[Variable], bool] = lambda one: one.usable
) -> Variable | None:
    name = st.selectbox(label, index=None, **variables_named(filter(fits, state.variables.values())))
    return state.variables.get(name)


def _is_category(variable: Variable) -> bool:
    return variable.categorical


def _eligible(state: Draft) -> steps.Step | None:
    if not (variable := _pick(state)):
        return None
    if variable.categorical:
        levels = st.multiselect("Keep patients with", **levels_named(variable))
        return steps.KeepEligible(column=variable.name, levels=levels) if levels else None
    low, high = (st.number_input(label, value=None, format="%g") for label in ("At least", "At most"))
    return steps.KeepEligible(column=variable.name, low=low, high=high)


def _merge(state: Draft) -> steps.Step | None:
    if not (variable := _pick(state, fits=_is_category)):
        return None
    levels, label = st.multiselect("Levels to merge", **levels_named(variable)), st.text_input("Their new name")
    return steps.MergeLevels(column=variable.name, levels=levels, label=label) if levels and label else None


def _correct(state: Draft) -> steps.Step | None:
    if not (variable := _pick(state, fits=bool)):
        return None
    row = st.number_input("Row", 1, len(state.table))
    st.caption(plain(f"It now holds: {state.table[variable.name].iloc[row - 1]}"))
    return steps.CorrectCell(row=row, column=variable.name, value=st.text_input("New value (empty for a blank)"))


def _conditions(state: Draft, names: list[str], question: str = "counts when it is") -> dict[str, Any]:
    return {
        name: st.multiselect(
            plain(f"{state.variables[name].label} {question}"),
            **levels_named(state.variables[name]),
            key=f"counts {name}",
        )
        for name in names
    }


def _any_of(state: Draft, composite: bool) -> steps.Step | None:
    names = st.multiselect("Any of", **variables_named(filter(_is_category, state.variables.values())))
    conditions, name = _conditions(state, names), st.text_input("Name of the new variable")
    ready = name and conditions and all(conditions.values())
    return (
        steps.Derive(derivation=Derivation(name=name, formula="any-of", conditions=conditions), composite=composite)
        if ready
        else None
    )


def _derive(state: Draft) -> steps.Step | None:
    formula = st.selectbox(
        "Formula", **named({key: one.label for key, one in FORMULAS.items() if key != "not-applicable"})
    )
    if formula == "any-of":
        return _any_of(state, composite=False)
    sources = [_pick(state, slot) for slot in FORMULAS[formula].measurements]
    conditions, number = dict[str, Any](), 0.0
    if formula == "egfr":
        number = CREATININE_UMOL_PER_MG
        sex = _pick(state, "Sex", _is_category)
        conditions = _conditions(state, [sex.name], "for women is") if sex else {"": ()}
    elif formula in {"log", "cut-off"}:
        number = st.number_input(
            "Add before the logarithm" if formula == "log" else "Yes at or above", value=0.0, format="%g"
        )
    name = st.text_input("Name of the new variable", FORMULAS[formula].label if formula in {"bmi", "egfr"} else "")
    if not (name and all(sources) and all(conditions.values())):
        return None
    measurements = [source.name for source in sources if source]
    return steps.Derive(
        derivation=Derivation(
            name=name, formula=formula, measurements=measurements, conditions=conditions, number=number
        )
    )


def _not_applicable(state: Draft) -> steps.Step | None:
    variable, code = _pick(state), st.text_input("The code, as the file writes it")
    return steps.NotApplicable(column=variable.name, code=code) if variable and code else None


def _last_record(state: Draft) -> steps.Step:
    order = _pick(state, "Last by (leave empty for the file's order)", lambda one: one.kind in {"date", "continuous"})
    return steps.KeepLastRecord(order=order and order.name)


def _share() -> float:
    return st.slider("When more than this is blank (%)", 0, 95, 50, 5) / 100


_FORMS: dict[str, Callable[[Draft], steps.Step | None]] = {
    "Keep eligible patients": _eligible,
    "Derive a variable": _derive,
    "Make a composite outcome": partial(_any_of, composite=True),
    "Merge levels": _merge,
    "Correct a cell": _correct,
    'Declare a code "not applicable"': _not_applicable,
    "Drop rows without an ID": lambda _: steps.RequireId(),
    "Keep each patient's last record": _last_record,
    "Drop rows with many blanks": lambda _: steps.DropSparseRows(share=_share()),
    "Drop variables with many blanks": lambda _: steps.DropSparseColumns(share=_share()),
}


def _add(cohort: Cohort, step: Any) -> Cohort:
    cohort = edited(cohort, step)
    return choose_outcome(cohort, step.derivation.name) if isinstance(step, steps.Derive) and step.composite else cohort


def _ask_step(study: Study, cohort: Cohort) -> None:
    seen = st.session_state.pop("cohort when clicked", cohort)
    if kind := st.selectbox("Add a step", list(_FORMS), index=None, key=f"step {len(seen.steps)}"):
        step = _FORMS[kind](seen.editable)
        submit(
            "Add this step",
            study.change_seen,
            seen,
            partial(_add, step=step),
            on_click=partial(st.session_state.update, {"cohort when clicked": cohort}),
            type="primary",
            disabled=step is None,
        )


def _list_steps(study: Study, cohort: Cohort) -> None:
    for at, step in enumerate(cohort.own_steps):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(plain(cohort.in_labels(step.describe())), width="stretch")
            act("Undo", study.undo, cohort, step, key=f"undo {at} {cohort.fingerprint}")
    for sentence in skipped_corrections(cohort):
        st.warning(plain(cohort.in_labels(sentence)))
    for step in study.state.undone[-1:]:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f":gray[Undone: {plain(cohort.in_labels(step.describe()))}]", width="stretch")
            act("Redo", study.redo, cohort, step, key=f"redo {cohort.fingerprint}")


def stop_if_broken(study: Study, cohort: Cohort) -> None:
    """Format 1 could store an edit that leaves no outcome. Its steps can still be undone."""
    try:
        cohort.flow()
    except InputError as error:
        st.error(plain(error), title="Undo the step that caused this")
        _list_steps(study, cohort)
        st.stop()


def define_cohort(study: Study, cohort: Cohort) -> None:
    left, right = st.columns(2, gap="large")
    with left:
        with st.container(border=True):
            _ask_step(study, cohort)
        _list_steps(study, cohort)
        steps_file(study, cohort)
        st.caption(
            "Whatever order they were added in, filters see every correction and code. Answers are under Checks. "
            "Capping and scaling are learnt "
            "within each fold, so they are on the Recipe page."
        )
    with right:
        show(remember(lambda: exhibits.flow(cohort), study.id, cohort.fingerprint, "flow"))
