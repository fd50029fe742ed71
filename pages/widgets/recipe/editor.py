"""The recipe's widgets, each saved as it changes."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import streamlit as st

from cardio_core.catalogue import Catalogue, Method, Parameter
from cardio_core.cohort.cohort import Cohort
from cardio_core.cohort.dataset import target_of
from cardio_core.models import MODELS, STRATEGIES
from cardio_core.preprocessing import BLANKS, CAPPINGS, SCALINGS
from cardio_core.recipe import SCHEMES
from cardio_core.sampling import SAMPLERS
from cardio_core.selection import SELECTORS
from cardio_core.study.study import Study
from cardio_core.validation.plan import likely_split
from pages.widgets.controls import bound, named
from pages.widgets.showing import remember


class Editor:
    def __init__(self, study: Study, cohort: Cohort) -> None:
        self.study = study
        self.cohort = cohort
        self.kind = remember(lambda: target_of(cohort), study.id, cohort.fingerprint, "target").kind
        self.recipe = study.state.recipe.suited_to(self.kind)
        self.emptied: list[str] = []

    def save(self, path: tuple[str, ...], value: Any) -> None:
        self.study.change(lambda state: state.but(recipe=state.recipe.with_value(path, value)))

    def field(self, widget: Callable[..., Any], label: str, *path: str, **options: Any) -> None:
        value: Any = reduce(getattr, path, self.recipe)
        bound(
            widget,
            label,
            " ".join(path),
            list(value) if isinstance(value, tuple) else value,
            partial(self.save, path),
            **options,
        )

    def _some(self, label: str, field: str, noun: str, **options: Any) -> None:
        """A recipe needs at least one, but the user may clear them all on the way to another choice."""
        chosen, key = getattr(self.recipe, field), f"emptied {field}"
        empty = st.session_state.get(key) == (self.study.id, chosen)

        def save(names: list[str]) -> None:
            st.session_state[key] = None if names else (self.study.id, chosen)
            self.save((field,), names or chosen)

        bound(st.multiselect, label, field, [] if empty else list(chosen), save, **options)
        self.emptied += [noun] if empty else []

    def predictors(self, also: Any = ()) -> dict[str, Any]:
        """A name stays on offer while the recipe uses it, even if it is no longer a predictor."""
        return named(
            {name: getattr(self.cohort.state.variables.get(name), "label", name) for name in also}
            | {one.name: one.label for one in self.cohort.state.predictors}
        )

    def methods(self, field: str, label: str, catalogue: Catalogue, rare: bool, several: bool) -> None:
        chosen = getattr(self.recipe, field)
        timed = bool(self.kind.horizon)
        usual = {one.name for one in catalogue.values() if not one.rare and self.kind.name in one.outcomes}
        offered = (one for one in catalogue.values() if one.name in {*usual, *chosen} or rare)
        in_order = sorted(offered, key=lambda one: one.name not in usual)
        options = named({one.name: (one.counterpart if timed else "") or one.label for one in in_order})
        if several or len(chosen) > 1:
            self._some(f"{label}s", field, label.lower(), **options)
        else:
            bound(st.selectbox, label, field + " one", chosen[0], lambda name: self.save((field,), [name]), **options)
        if len(chosen) == 1:
            st.caption(catalogue[chosen[0]].help)

    def setting(self, method: Method, parameter: Parameter) -> None:
        value: Any = self.recipe.settings.get(method.name, {}).get(parameter.name, parameter.default)
        options: dict[str, Any] = {}
        widget: Callable[..., Any] = st.checkbox
        if parameter.choices:
            widget, options = st.selectbox, named(parameter.choices)
        elif isinstance(parameter.default, tuple):
            widget, options, value = st.multiselect, self.predictors(value), list(value)
        elif not isinstance(parameter.default, bool):
            kind: Any = type(parameter.default)
            widget, value = st.number_input, kind(value)
            options = {
                "min_value": kind(parameter.low),
                "max_value": kind(parameter.high),
                "format": "%g" if kind is float else None,
            }
        path = ("settings", method.name, parameter.name)
        bound(widget, parameter.label, " ".join(path), value, partial(self.save, path), **options)

    def main_choices(self, rare: bool, several: bool) -> None:
        first, second, third = st.columns(3)
        with first, st.card("Variables"):
            if self.recipe.most_variables or any(cell.selector == "projection" for cell in self.recipe.cells):
                self._most_variables()
            self.methods("selectors", "Selector", SELECTORS, rare, several)
            for method, parameter in self.settings(main=True):
                self.setting(method, parameter)
            self.field(
                st.multiselect,
                "Always include",
                "force_in",
                placeholder="None",
                **self.predictors(self.recipe.force_in),
            )
            self.field(
                st.multiselect,
                "Never include",
                "force_out",
                placeholder="None",
                **self.predictors(self.recipe.force_out),
            )
        with second, st.card("Models"):
            self.methods("models", "Model", MODELS, rare, several=True)
            if not self.kind.has_event or self.recipe.strategies != ("ordinary",):
                self._some("Ways to combine classes", "strategies", "way to combine classes", **named(STRATEGIES))
            self.methods("samplers", "Sampler", SAMPLERS, rare, several)
            self._validation()
        with third, st.card("Preprocessing"):
            self.field(st.selectbox, "Blanks", "preprocessing", "blanks", **named(BLANKS))
            if self.recipe.preprocessing.blanks != "unknown":
                st.caption(
                    "This mode is for research: its models ask for every field, and blanks may give the outcome away."
                )
            self.field(st.selectbox, "Outliers", "preprocessing", "capping", **named(CAPPINGS))
            self.field(st.selectbox, "Scaling", "preprocessing", "scaling", **named(SCALINGS))
            st.caption("All of this is learnt from the training patients of each fold.")

    def _most_variables(self) -> None:
        bound(
            st.number_input,
            "At most this many variables",
            "most variables",
            self.recipe.most_variables or None,
            lambda most: self.save(("settings", "projection", "most"), most or 0),
            min_value=1,
            max_value=5000,
            placeholder="As many as help",
            help="For the recommended model. The compact model chooses its own; the selector below is for the others.",
            value=None,
        )

    def settings(self, main: bool) -> list[tuple[Method, Parameter]]:
        recipe = self.recipe
        models = dict.fromkeys(one for name in recipe.models for one in MODELS[name].members or (name,))
        methods = [
            *(SELECTORS[n] for n in recipe.selectors),
            *(SAMPLERS[n] for n in recipe.samplers),
            *(MODELS[n] for n in models),
        ]
        up_front = {"variables", *(("rule", "cut") if len(recipe.selectors) == 1 else ())}
        return [
            (method, one)
            for method in methods
            for one in method.parameters
            if (one.name in up_front) == main and one.name != "most"
        ]

    def _validation(self) -> None:
        validation = self.recipe.validation
        columns = {
            one.name: one.label
            for one in self.cohort.state.variables.values()
            if one.role != "outcome" and one.kind != "text"
        }

        def set_scheme(scheme: str) -> None:
            self.save(
                ("validation",),
                validation.model_dump() | {"scheme": scheme, "column": likely_split(self.cohort, scheme)},
            )

        bound(st.selectbox, "Validation", "scheme", validation.scheme, set_scheme, **named(SCHEMES))
        if validation.scheme in {"column", "time"}:
            self.field(
                st.selectbox,
                "By the column",
                "validation",
                "column",
                **named({validation.column: str(validation.column)} | columns),
            )
        if validation.scheme in {"k-fold", "repeated"}:
            self.field(st.number_input, "Folds", "validation", "folds", min_value=2, max_value=50)
        if validation.scheme == "bootstrap":
            self.field(st.number_input, "Resamples", "validation", "resamples", min_value=20, max_value=1000)
        if validation.scheme == "repeated":
            self.field(st.number_input, "Repeats", "validation", "repeats", min_value=1, max_value=50)
        if validation.scheme in {"split", "time"}:
            self.field(
                st.number_input, "Share held out", "validation", "test_share", min_value=0.05, max_value=0.9, step=0.05
            )
