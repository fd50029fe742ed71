"""Telling a study's runs apart, and choosing, naming and deleting one."""

from collections.abc import Iterator
from datetime import datetime

import streamlit as st

from cardio_core.errors import counted
from cardio_core.preprocessing import BLANKS
from cardio_core.recipe import Recipe
from cardio_core.sampling import SAMPLERS
from cardio_core.selection import SELECTORS
from cardio_core.study.runs import StoredRun
from pages.widgets import place
from pages.widgets.controls import act, bound, named
from pages.widgets.server import jobs


def _traits(recipe: Recipe) -> Iterator[str]:
    """Its selector, and whatever else is not the default."""
    usual, choices = Recipe(), recipe.preprocessing
    used = dict.fromkeys(cell.selector for cell in recipe.cells)
    selectors = [name for name in recipe.selectors if name in used] or used
    methods = [
        *(SELECTORS[name].label for name in selectors),
        *(SAMPLERS[one].label for one in recipe.samplers if one != "none"),
    ]
    yield ", ".join(methods) if len(methods) <= 3 else counted(len(recipe.cells), "cell")
    if choices.blanks != usual.preprocessing.blanks:
        yield BLANKS[choices.blanks].lower()
    for field in ("capping", "scaling"):
        if getattr(choices, field) != getattr(usual.preprocessing, field):
            yield f"{field}: {getattr(choices, field)}"
    if recipe.validation != usual.validation:
        yield f"{recipe.validation.folds} folds" if recipe.validation.scheme == "k-fold" else recipe.validation.scheme
    if recipe.seed != usual.seed:
        yield f"seed {recipe.seed}"


def run_title(run: StoredRun) -> str:
    number, name = run.study.run_numbers()[run.id], run.study.state.run_names.get(run.id)
    when = f"{datetime.fromtimestamp(int(run.id) / 1e9):%d %b, %H:%M}"
    return f"Run {number}: {name}" if name else f"Run {number} ({'; '.join(_traits(run.request.recipe))}; {when})"


def go_to(run: StoredRun) -> None:
    place.move(run=run.id, model="", file="")
    run.study.update(run=run.id)


def _delete(run: StoredRun) -> None:
    jobs.cancel(run.folder)
    run.study.delete_run(run.id)


def ask_to_delete(run: StoredRun, key: str = "delete") -> None:
    st.markdown("Its results and models will be deleted. The data and the other runs stay.")
    act("Delete it for good", _delete, run, key=f"{key} {run.id}", icon=":material/delete:")


def choose_run(run: StoredRun) -> None:
    study = run.study
    runs = {name: StoredRun(study.run_folder(name)) for name in reversed(study.run_ids())}
    if len(runs) > 1:
        titles = named(
            {name: run_title(one) + ("" if one.finished() else " · unfinished") for name, one in runs.items()}
        )
        bound(
            st.selectbox,
            "Run",
            "run",
            run.id,
            lambda name: go_to(runs[name]),
            width=400,
            label_visibility="collapsed",
            **titles,
        )
    with st.popover("This run", type="tertiary", key=f"about {run.id}"):
        name = study.state.run_names.get(run.id, "")
        bound(st.text_input, "Its name", f"name {run.id}", name, lambda new: study.name_run(run.id, new), max_chars=80)
        ask_to_delete(run)
