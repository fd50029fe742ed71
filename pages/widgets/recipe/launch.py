"""What to know before a run, and the button that starts it."""

import streamlit as st

from cardio_core.cohort.audit.leaks import treatments
from cardio_core.cohort.cohort import Cohort
from cardio_core.cohort.editing import edited
from cardio_core.cohort.steps import EditVariables
from cardio_core.errors import counted, listing
from cardio_core.processes import usable_cores
from cardio_core.recipe import Recipe
from cardio_core.statistics.sample_size import SampleSize, sample_size
from cardio_core.study.study import Study, timing_of
from cardio_core.validation.cost import Cost, estimate_cost
from cardio_core.validation.plan import check_limit, checked_dataset, idle_choices, plan_folds, refusals
from pages.widgets import progress, working
from pages.widgets.controls import act, bound, submit, variables_named
from pages.widgets.data.checks import serious_questions
from pages.widgets.data.directions import suggest_directions
from pages.widgets.frame import path_of
from pages.widgets.showing import remember
from pages.widgets.text import plain


def _outlook(cohort: Cohort, recipe: Recipe) -> tuple[SampleSize, Cost, set[str]]:
    data = checked_dataset(cohort, recipe)
    check_limit(recipe)
    folds = plan_folds(cohort, data, recipe.validation, recipe.seed)
    cost = estimate_cost(data, recipe, len(folds), usable_cores())
    return (
        sample_size(data, recipe.listed_variables),
        cost,
        {*refusals(data, recipe).values(), *idle_choices(data, recipe)},
    )


def _confirm(study: Study, cohort: Cohort) -> bool:
    timing, predictors = timing_of(cohort), cohort.state.predictors
    confirmed = set(timing) <= set(study.state.confirmed)

    def known_later(names: list[str]) -> None:
        study.change_cohort(
            lambda now: edited(now, EditVariables(changes={name: {"known_at": "follow-up"} for name in names}))
        )

    if not confirmed:
        st.caption(
            plain(
                "Predictors: "
                f"{', '.join(one.label for one in predictors[:150])}{', and more' * (len(predictors) > 150)}."
            )
        )
        if given := treatments(predictors):
            options = variables_named(given)
            question = (
                f"These sound like treatments. One given after {cohort.state.moment} "
                "would make the model look better than it is."
            )
            names = st.multiselect(question, default=options["options"], **options)
            submit("Leave these out", known_later, names, disabled=not names)
    subject = f"All {len(predictors):,} predictors are" if len(predictors) > 1 else "The one predictor is"
    label = f"{subject} known at {cohort.state.moment}, before the outcome."
    bound(st.checkbox, label, "confirmed", confirmed, lambda yes: study.update(confirmed=timing * yes))
    return confirmed


def _point_to_questions(study: Study, cohort: Cohort) -> None:
    if questions := serious_questions(study, cohort):
        count = counted(len(questions), "serious question is", "serious questions are")
        labels = list(dict.fromkeys(cohort.state.variables[one.finding.columns[0]].label for one in questions))
        st.warning(plain(f"{count} open, about {listing(labels)}."))
        st.page_link(path_of("Data"), label="Answer on the Data page", icon=":material/arrow_back:")


def launch(study: Study, cohort: Cohort, recipe: Recipe, emptied: list[str]) -> None:
    lacking = [
        *emptied,
        *(["variable for the list"] if recipe.selectors == ("list",) and not recipe.listed_variables else []),
    ]
    if lacking:
        st.info(f"Choose at least one {lacking[0]}, and then you can run.")
        return
    size, cost, warnings = remember(
        lambda: _outlook(cohort, recipe), study.id, cohort.fingerprint, recipe.model_dump_json()
    )
    advised = set(recipe.selectors) <= {"none", "list"}
    (st.success if size.enough else st.info)(plain(size.sentence + ("" if advised else f" {size.advice}")))
    for warning in sorted(warnings):
        st.warning(plain(warning))
    for caution in cost.cautions:
        st.warning(plain(caution.message), title="This will be slow")
        act(caution.remedy, lambda better: study.update(recipe=better), caution.alternative, key=caution.message)
    if recipe.directions:
        suggest_directions(study, cohort)
    _point_to_questions(study, cohort)
    confirmed, busy = _confirm(study, cohort), progress.active_run(study) is not None
    with st.container(horizontal=True, vertical_alignment="center"):
        if st.button("Run", type="primary", icon=":material/play_arrow:", disabled=busy or not confirmed, width=160):
            working.start_run(study, cost.memory)
            st.switch_page(path_of("Models" if recipe.selectors == ("none",) else "Selection"))
        waiting = "A run is under way." if busy else "" if confirmed else "Tick the box first."
        st.markdown(f"{counted(len(recipe.cells), 'model')} to compare, in {cost.duration}. {waiting}")
