"""Starting from a preset or a saved recipe."""

from typing import Any

import streamlit as st

from cardio_core.recipe import Recipe, load_recipe, parse_recipe, preset_names
from cardio_core.study.study import Study
from pages.widgets.controls import attempt, bound, download, named

_TITLES = {
    "default": "Default",
    "all-variables": "All variables, no selection",
    "hybrid-paper": "Paper 1: pipeline and ablation",
    "hybrid-paper-selectors": "Paper 1: selectors",
    "hybrid-paper-samplers": "Paper 1: samplers",
    "multiclass-paper": "Paper 2: the multi-class grid",
    "filters-paper": "Paper 3: filters and wrapper",
}


def choose_preset(study: Study) -> None:
    recipe = study.state.recipe

    def open_file(upload: Any) -> None:
        if upload:
            study.update(recipe=parse_recipe(upload.getvalue()))

    def with_own_variables(name: str) -> Recipe:
        return load_recipe(name).but(force_in=recipe.force_in, force_out=recipe.force_out)

    same = next(
        (one for one in preset_names() if with_own_variables(one).but(description=recipe.description) == recipe), None
    )
    presets = named({name: _TITLES.get(name, name) for name in preset_names()})
    bound(
        st.selectbox,
        "Preset",
        "preset",
        same,
        lambda name: study.update(recipe=with_own_variables(name)),
        placeholder="Your own",
        width=290,
        **presets,
    )
    with st.popover("Recipe file", icon=":material/description:"):
        download(
            "Save this recipe",
            recipe.to_toml(),
            "recipe.toml",
        )
        st.file_uploader(
            "Open a saved recipe",
            key="recipe file",
            on_change=lambda: attempt(open_file, st.session_state["recipe file"]),
        )
