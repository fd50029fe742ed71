"""Which model is best, how sure is that, and is it useful?"""

import streamlit as st

from cardio_core.reporting.exhibits.model import disputes
from cardio_core.statistics.odds import ratio_name
from pages.widgets import working
from pages.widgets.ahead import prepare_run
from pages.widgets.controls import lazy_tabs
from pages.widgets.frame import heading, next_page
from pages.widgets.results import evidence, odds, runs, scores
from pages.widgets.results.view import View, ask_time
from pages.widgets.text import plain

top = heading("Models")
study = working.need_study()
run = working.need_result(study, runs.live_table)
summary = run.summary
days = ask_time(run.run().predictions.times, summary.target.horizon, "Judge the risks by", "judged by")
view = View.of(run, working.picked_model(run), days)
with top:
    runs.pick(run, view)
    next_page("Patient", "Score a patient")

evidence.show_verdict(view)
for dispute in disputes(summary, view.evidence.cohort.state.variables):
    st.warning(plain(dispute))
lazy_tabs(
    "models tab",
    {
        "Compare": lambda: evidence.overview(view, summary),
        "How sure": lambda: evidence.uncertainty(view),
        "Calibration": lambda: evidence.calibration(view, sampled=summary.cells[view.name].sampler != "none"),
        "Usefulness": lambda: evidence.usefulness(view),
        "GRACE and TIMI": lambda: scores.established_scores(
            view, lambda score_columns: study.update(score_columns=score_columns)
        ),
        "Subgroups": lambda: evidence.subgroups(view),
        f"{ratio_name(summary.target)}s": lambda: odds.show_odds(view, summary),
        "Experiments": lambda: runs.show_experiment(run, view),
        "Leakage check": lambda: runs.show_leakage(run),
    },
)
prepare_run(run)
