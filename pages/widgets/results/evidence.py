"""The tabs that the Models and Validate pages share."""

import re

import streamlit as st

from cardio_core.errors import InputError
from cardio_core.reporting.exhibits import Exhibit, clinical, performance, survival
from cardio_core.reporting.exhibits.verdict import verdict
from cardio_core.risk.patient import typed_number
from cardio_core.statistics.usefulness import Thresholds
from cardio_core.validation.results import RunSummary
from pages.widgets.controls import bound, named, variables_named
from pages.widgets.results.view import View
from pages.widgets.showing import show, show_all, side_by_side
from pages.widgets.text import plain


def show_verdict(view: View) -> None:
    first, *rest = view.made(lambda: verdict(view.evidence, view.name), "verdict")
    with st.container(border=True):
        st.markdown(f"#### {plain(first)}", anchors=False)
        st.markdown(plain(" ".join(rest)))


def _compared(view: View, key: str, most: int = 7) -> list[str]:
    usual, labels = performance.shown_with(view.evidence, view.name)[:most], view.evidence.labels
    if len(labels) <= len(usual):
        return usual
    others = named({name: label for name, label in labels.items() if name != view.name})
    return [
        view.name,
        *st.multiselect(
            "Also draw", default=usual[1:4], key=f"{key} {view.key} {view.name}", max_selections=10, **others
        ),
    ]


def overview(view: View, summary: RunSummary | None = None) -> None:
    evidence, scores = view.evidence, view.comparators()[0]
    show(view.made(lambda: performance.metrics_table(evidence, summary, scores), "metrics"))
    view.ask_class()
    names, event = _compared(view, "roc"), view.event

    def figures() -> list[Exhibit]:
        series = [*performance.series_of(evidence, names, event, ranking=True), *performance.score_series(scores)]
        return [performance.roc(series), performance.confusion(evidence, view.name)]

    side_by_side(view.made(figures, "roc", event, *names))
    if not view.has_event:
        show(view.made(lambda: performance.by_class(evidence, view.name), "by class"))
    if (fold := st.expander("How sure is that?", key="how sure", on_change="rerun")).open:
        with fold:
            _uncertainty(view)


def _uncertainty(view: View) -> None:
    evidence = view.evidence
    if len(evidence.labels) > 1:
        show_all(
            view.made(
                lambda: [performance.auc_forest(evidence), performance.differences(evidence, view.name)], "differences"
            )
        )
    show(
        view.made(
            lambda: performance.intervals_table(evidence, performance.shown_with(evidence, view.name), papers=True),
            "intervals",
        )
    )


def calibration(view: View, sampled: bool = False) -> None:
    view.ask_class()
    event = view.event
    several = len(view.evidence.labels) + len(view.comparators()[0]) > 1 and st.toggle(
        "Show the other models and scores"
    )
    names = _compared(view, "calibration") if several else [view.name]
    scores = performance.score_series(view.comparators()[0], risks=True) if several else []
    show_all(
        view.made(
            lambda: clinical.calibration(view.evidence, names, event, sampled, scores),
            "calibration",
            event,
            several,
            *names,
        )
    )


@st.fragment
def _threshold(thresholds: Thresholds, key: str) -> None:
    top, start = min(max(round(600 * thresholds.rate), 30), 99), max(round(200 * thresholds.rate) / 2, 0.5)
    counts = thresholds.per_thousand(
        st.slider("Act on a risk of at least", 0.5, float(top), min(start, top), 0.5, "%g%%", key=key) / 100
    )
    with st.container(horizontal=True):
        st.metric("Flagged, of 1,000 patients", counts.flagged, border=True)
        st.metric("Events caught", counts.caught, border=True)
        st.metric("Events missed", counts.missed, border=True)


def _ask_cut_offs(view: View) -> None:
    def save(typed: str) -> None:
        if both := re.search(r"(\d+),(\d\d+)", typed):
            raise InputError(
                f'"{both[0]}" could be one cut-off or two. Write {both[1]}.{both[2]} or {both[1]}; {both[2]}.'
            )
        cuts = re.split(r"[;%\s]+|,\s", typed)
        view.choose(cut_offs=[round(typed_number(cut, "A cut-off") / 100, 10) for cut in cuts if cut])

    shown = "; ".join(f"{100 * cut:.6g}" for cut in view.limits)
    usual = "Up to three, such as 5; 20. Empty it for half and twice the average odds."
    bound(st.text_input, "Cut-offs of the risk groups (%)", "cut-offs", shown, save, width=400, help=usual)


def usefulness(view: View) -> None:
    view.ask_class()
    evidence, event, limits = view.evidence, view.event, view.limits
    _threshold(
        view.made(lambda: Thresholds(evidence.predictions.sample(view.name, event)), "thresholds", event),
        f"threshold {view.key} {event}",
    )
    names, scores = _compared(view, "decision", 2), view.comparators()[0]

    def figures() -> list[Exhibit]:
        series = performance.series_of(evidence, names, event, ranking=True)
        with_risks = [*performance.series_of(evidence, names, event), *performance.score_series(scores, risks=True)]
        return [
            clinical.decision_curves(with_risks),
            performance.precision_recall([*series, *performance.score_series(scores)]),
        ]

    side_by_side(view.made(figures, "decision", event, *names))
    _ask_cut_offs(view)
    side_by_side(view.made(lambda: clinical.risk_groups(evidence, view.name, limits, event), "groups", limits))
    if evidence.predictions.target.horizon:
        show(view.made(lambda: survival.risk_groups_over_time(evidence, view.name, limits), "groups over time", limits))
    if view.has_event and (others := {name: label for name, label in evidence.labels.items() if name != view.name}):
        second = st.selectbox("Combine with a second model", index=None, width=400, **named(others))
        show(second and clinical.two_models(evidence, view.name, second))


def subgroups(view: View) -> None:
    st.subheader("Does it hold in each kind of patient?", anchor=False)
    view.ask_class()
    cohort, columns = view.evidence.cohort, view.analysis.subgroup_columns(view.evidence.cohort)
    usable = (one for one in cohort.state.variables.values() if one.usable and one.role not in {"id", "outcome"})
    options = variables_named([*usable, *map(cohort.state.variable, columns)])
    view.ask(st.multiselect, "Subgroups by", "subgroups", columns, max_selections=8, **options)
    if columns:
        show_all(
            view.made(
                lambda: clinical.subgroup_exhibits(view.evidence, view.name, columns, view.event), "subgroups", *columns
            )
        )
