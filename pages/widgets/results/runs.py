"""Experiments, other runs, and the leakage check."""

from functools import partial

import streamlit as st

from cardio_core.cohort.dataset import target_of
from cardio_core.events import Event, FoldAuc
from cardio_core.reporting.analysed import Analysed
from cardio_core.reporting.exhibits import experiment, performance
from cardio_core.reporting.exhibits.added_value import changes_table
from cardio_core.statistics.changes import changes, paired, share_folds
from cardio_core.statistics.predictions import Predictions
from cardio_core.study.runs import StoredRun
from pages.widgets import place, progress, working
from pages.widgets.controls import act, bound, named
from pages.widgets.results.view import View
from pages.widgets.run_choice import run_title
from pages.widgets.server import jobs
from pages.widgets.showing import remember, show, show_all, side_by_side
from pages.widgets.text import plain


def live_table(run: StoredRun, events: list[Event]) -> None:
    show_all(
        experiment.live(
            run.request.recipe,
            target_of(run.study.cohort(run.request.steps)).kind,
            [event for event in events if isinstance(event, FoldAuc)],
        )
    )


def view_of(run: StoredRun, analysed: Analysed) -> View:
    key = f"{run.key} {analysed.analysis.days}"
    evidence = remember(lambda: analysed.evidence, key)
    return View(evidence, key, analysed.name, analysed.analysis, run.choose, evidence.predictions.target.rates)


def pick(run: StoredRun, view: View) -> None:
    best = run.summary.assessment.best
    labels = {
        name: view.evidence.labels[name] + " (best)" * (name == best) for name in performance.ranked(view.evidence)
    }

    def save(name: str) -> None:
        place.move(model=name, file="")
        run.choose(model=name)

    bound(st.selectbox, "Model to use", "model", view.name, save, width=380, **named(labels))


def show_experiment(run: StoredRun, view: View) -> None:
    summary, study = run.summary, run.study
    if summary.recipe.is_experiment:
        metrics = {
            key: title
            for key, (title, _) in performance.METRICS.items()
            if key in summary.assessment.performance[view.name].metrics
        }
        key = st.selectbox("Metric", width=300, **named(metrics))
        show_all(view.made(lambda: experiment.grid_exhibits(summary, key), "grid", key))
        same = [name for name in view.evidence.labels if summary.cells[name].model == summary.cells[view.name].model][
            :4
        ]
        side_by_side(
            view.made(lambda: [performance.confusion(view.evidence, name) for name in same], "confusions"), "experiment"
        )
    show(experiment.class_counts(summary, view.name))
    finished = [one for name in study.run_ids() if (one := StoredRun(study.run_folder(name))).finished()]
    if len(finished) > 1:
        _other_runs(run, view, finished[-12:])


def _other_runs(run: StoredRun, view: View, finished: list[StoredRun]) -> None:
    held, titles = run.run().predictions, {one.id: run_title(one) for one in finished}
    others = {one.id: one for one in finished if one.id != run.id}
    alike = [name for name, one in others.items() if remember(partial(_share_folds, held, one), run.key, name, "alike")]
    show(experiment.runs_side_by_side({titles[one.id]: one.summary for one in finished}, len(alike) == len(others)))
    if not alike:
        return
    other = others[
        st.selectbox("Compare in pairs with", width=500, **named({name: titles[name] for name in reversed(alike)}))
    ]
    name, limits = working.picked_model(other), view.analysis.limits(held.target.rates[view.event])
    found = view.made(
        lambda: changes(paired(other.predictions(), name, held, view.name), limits), other.id, name, limits
    )
    differences = experiment.how_runs_differ(other.summary, run.summary, view.evidence.cohort)
    before, after = f"Then: {other.summary.cells[name].label}", f"Now: {view.evidence.labels[view.name]}"
    at = f"At {held.target.horizon:g} days. " if held.target.horizon else ""
    show(changes_table(found, "From that run to this one", before, after, at + differences))


def _share_folds(held: Predictions, other: StoredRun) -> bool:
    return share_folds(held, other.predictions())


def show_leakage(run: StoredRun) -> None:
    if run.summary.recipe.validation.scheme == "bootstrap":
        return
    if check := run.leakage():
        show_all(experiment.leakage(check))
    elif progress.is_active(run, "leakage"):
        progress.follow(run, "leakage")
    else:
        st.markdown(
            "Many papers select variables and add synthetic patients before they split the data. "
            "This check runs your recipe "
            "both ways, and again with the outcomes shuffled. "
            "It takes about twice as long as the run, and makes no model."
        )
        if problem := jobs.problems.get((run.folder, "leakage")):
            st.warning(plain(problem))
        act("Run the leakage check", jobs.submit, run.folder, "leakage", type="primary")
