"""Making the outcome a time to an event."""

from typing import get_args

import streamlit as st

from cardio_core.cohort.cohort import Cohort
from cardio_core.cohort.dataset import target_of
from cardio_core.cohort.editing import answered, choose_outcome, likely_follow_up
from cardio_core.cohort.outcome import Outcome, TimeUnit
from cardio_core.cohort.spelling import as_number
from cardio_core.study.study import Study
from pages.widgets.controls import act, clearable, named, submit, variables_named
from pages.widgets.showing import remember
from pages.widgets.text import plain

_UNTIMED = {"follow_up": None, "days": None, "time_unit": None, "start": None, "competing": ()}


def ask(study: Study, cohort: Cohort, outcome: Outcome) -> None:
    """In plain view if the file seems to have follow-up times that the outcome ignores; otherwise folded away."""
    likely = next(iter(remember(lambda: likely_follow_up(cohort), study.id, cohort.fingerprint, "follow-up")), None)
    with st.container(border=True) if likely else st.expander("Follow-up time and competing events"):
        if likely:
            st.markdown(
                f"**Were patients followed for different lengths of time?** "
                f'"{plain(cohort.state.variables[likely].label)}" looks like a follow-up time. '
                "Unless it is used, a model gives the risk at no stated time."
            )
        timing = outcome.model_dump_json(exclude={"label", "population_rate"})
        fields = _fields(cohort, outcome, likely, f"{study.id} {timing}")

        def timed(now: Cohort) -> Cohort:
            changed = choose_outcome(now, outcome.but(**fields))
            target_of(changed)
            return changed

        with st.container(horizontal=True):
            ready = fields["follow_up"] and fields["days"]
            submit("Use the follow-up", study.change_cohort, timed, type="primary", disabled=not ready)
            if outcome.follow_up:
                act("Ignore time", study.change_cohort, lambda now: choose_outcome(now, outcome.but(**_UNTIMED)))
            elif likely:
                act("Ignore time", study.change_cohort, lambda now: answered(now, {f"{likely}:follow-up": "out"}))


def _fields(cohort: Cohort, outcome: Outcome, likely: str | None, key: str) -> dict[str, object]:
    variables = cohort.editable.variables
    numeric = (one for one in variables.values() if all(as_number(level.value) is not None for level in one.levels))
    times = [one for one in numeric if one.kind != "text" and one.role not in {"id", "outcome"}]
    fields: dict[str, object] = dict(_UNTIMED)
    with st.grid(4):
        usual = outcome.follow_up or likely
        name = clearable(
            st.selectbox, "Follow-up time, or last date", f"follow-up {key}", usual, **variables_named(times)
        )
        if name and variables[name].kind == "date":
            dates = variables_named(one for one in times if one.kind == "date" and one.name != name)
            fields["start"] = clearable(st.selectbox, "From the date in", f"start {key} {name}", outcome.start, **dates)
        elif name:
            unit = outcome.but(follow_up=name, days=1).unit(variables)
            units = list(dict.fromkeys([*get_args(TimeUnit), unit]))
            chosen = st.selectbox("In", units, units.index(unit), key=f"unit {key} {name}")
            fields["time_unit"] = chosen if chosen in get_args(TimeUnit) else None
        days = clearable(
            st.number_input, "Risk by (days)", f"days {key}", outcome.days, min_value=0.5, step=1.0, format="%g"
        )
        others = {one.value: one.label for one in variables[outcome.column].levels if one.value not in outcome.events}
        if len(others) > 1 or outcome.competing:
            fields["competing"] = st.multiselect(
                "Competing events",
                default=[value for value in outcome.competing if value in others],
                key=f"competing {key}",
                placeholder="None",
                help="What rules the event out, such as death from another cause.",
                **named(others),
            )
    return fields | {"follow_up": name, "days": days}
