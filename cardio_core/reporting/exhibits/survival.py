"""Exhibits about time to an event."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from cardio_core.cohort.cohort import Cohort
from cardio_core.cohort.dataset import follow_up_sentence
from cardio_core.cohort.summary import banded, p_words
from cardio_core.outcomes.survival import LifeTable, longest_supported
from cardio_core.records import Array
from cardio_core.reporting.exhibits import Exhibit
from cardio_core.reporting.plots import style
from cardio_core.reporting.plots.survival import incidence_curves, risk_curve
from cardio_core.risk.bedside import percent, risk_over_time
from cardio_core.risk.model import RiskModel
from cardio_core.statistics.metrics import Evidence
from cardio_core.statistics.survival import incidence_band, log_rank
from cardio_core.statistics.usefulness import group_names

_MOST_CURVES = 10
_FEWEST_IN_A_CURVE = 5


def _curves(
    title: str,
    y: Array,
    place: Array,
    names: Sequence[str],
    horizon: float,
    colours: Sequence[str],
    in_figures: bool = True,
) -> Exhibit:
    sizes = np.bincount(place)
    drawn = sorted(
        int(at) for at in np.argsort(-sizes, kind="stable")[:_MOST_CURVES] if sizes[at] >= _FEWEST_IN_A_CURVE
    )
    groups = {names[at]: y[place == at] for at in drawn}
    method = "Aalen-Johansen" if y["status"].max() > 1 else "Kaplan-Meier"
    figures = []
    for name, own in groups.items():
        value, low, high = (float(one) for one in incidence_band(LifeTable(own), np.array(horizon)))
        open_end = own["time"].max() < horizon and value < 1
        figures.append(f"{name} " + ("not followed so long" if open_end else f"{value:.1%} ({low:.1%} to {high:.1%})"))
    caption = f"{method} risk by {horizon:g} days, the dotted line: {'; '.join(figures)}."
    caption = caption if in_figures else f"{method} estimates. The dotted line is {horizon:g} days."
    if len(groups) > 1:
        shown = np.isin(place, drawn)
        caption += f" Log-rank test: p {p_words(log_rank(y[shown], place[shown]))}."
    if hidden := np.count_nonzero(sizes) - len(drawn):
        caption += f" Smaller groups that are not drawn: {hidden}."
    own_colours = [colours[at % len(colours)] for at in drawn]
    return Exhibit(title, caption, incidence_curves(groups, longest_supported(y), horizon, own_colours))


def over_time(cohort: Cohort, by: str | None = None) -> Exhibit:
    """The cohort's cumulative incidence, in all or by a variable."""
    outcome, y = cohort.state.outcome, cohort.y
    assert outcome
    assert outcome.days
    if by is None:
        whole = _curves(
            "Events over time", y, np.zeros(len(y), dtype=int), ["All patients"], outcome.days, style.SERIES
        )
        return Exhibit(whole.title, f"{whole.caption} {follow_up_sentence(cohort)}", whole.figure)
    variable = cohort.state.variable(by)
    place, names = banded(variable, cohort.recorded(by))
    return _curves(f"Events over time, by {variable.label}", y, place, names, outcome.days, style.SERIES)


def risk_groups_over_time(evidence: Evidence, name: str, limits: Sequence[float]) -> Exhibit:
    held = evidence.predictions.once
    assert held.target.horizon
    rows = held.scored(name)
    place = np.digitize(held.risks[name][rows, 1], limits)
    colours = (style.BLUE, style.RED) if len(limits) == 1 else (style.BLUE, style.ORANGE, style.RED, style.PURPLE)
    return _curves(
        "Risk groups over time", held.y[rows], place, group_names(limits), held.target.horizon, colours, False
    )


def patient_over_time(model: RiskModel, X: Array) -> list[Exhibit]:
    """One patient's curve beside the cohort's, and their risks at the usual times."""
    days, own, competing = risk_over_time(model, X)
    average = model.target.rate_by(days)
    curves = {"This patient": own, "The cohort": average}
    if competing is not None:
        curves["This patient's competing event"] = competing
    times = model.target.usual_times
    table = pd.DataFrame({"By": [f"{one:g} days" for one in times]})
    for label, curve in curves.items():
        table[label] = [percent(risk) for risk in np.interp(times, days, curve)]
    assert model.target.horizon
    return [
        Exhibit(
            "Risk over time", "The dotted line is the chosen time.", risk_curve(days, curves, model.target.horizon)
        ),
        Exhibit("Risk by each time", "Times beyond the cohort's follow-up are left out.", table=table),
    ]
