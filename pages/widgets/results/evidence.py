"""The tabs that the Models and Validate pages share."""

import streamlit as st

from cardio_core.reporting.exhibits import Exhibit, clinical, performance, survival
from cardio_core.reporting.exhibits.verdict import verdict
from cardio_core.statistics.subgroups import usual_subgroups
from cardio_core.statistics.usefulness import Thresholds
from cardio_core.validation.results import RunSummary
from pages.widgets.controls import named, variables_named
from pages.widgets.results.view import View, ask_class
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
    names, event = _compared(view, "roc"), ask_class(evidence.predictions.target)

    def figures() -> list[Exhibit]:
        series = [*performance.series_of(evidence, names, event, ranking=True), *performance.score_series(scores)]
        return [performance.roc(series), performance.confusion(evidence, view.name)]

    side_by_side(view.made(figures, "roc", event, *names))
    if not view.has_event:
        show(view.made(lambda: performance.by_class(evidence, view.name), "by class"))


def uncertainty(view: View) -> None:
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
    event = ask_class(view.evidence.predictions.target)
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


def usefulness(view: View, average: float | None = None) -> None:
    evidence, event = view.evidence, ask_class(view.evidence.predictions.target)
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
    show(view.made(lambda: clinical.risk_groups(evidence, view.name, event, average), "groups", event))
    if evidence.predictions.target.horizon:
        show(view.made(lambda: survival.risk_groups_over_time(evidence, view.name, average), "groups over time"))
    if view.has_event and (others := {name: label for name, label in evidence.labels.items() if name != view.name}):
        second = st.selectbox("Combine with a second model", index=None, width=400, **named(others))
        show(second and clinical.two_models(evidence, view.name, second))


def subgroups(view: View) -> None:
    cohort, event = view.evidence.cohort, ask_class(view.evidence.predictions.target)
    options = variables_named(
        one for one in cohort.state.variables.values() if one.usable and one.role not in {"id", "outcome"}
    )
    usual = [name for name in usual_subgroups(cohort) if name in options["options"]]
    if columns := st.multiselect(
        "Subgroups by", default=usual, key=f"subgroups {view.key}", max_selections=8, **options
    ):
        show_all(
            view.made(
                lambda: clinical.subgroup_exhibits(view.evidence, view.name, columns, event),
                "subgroups",
                event,
                *columns,
            )
        )
