"""Exhibits about which variables were chosen."""

from collections.abc import Mapping, Sequence

import pandas as pd

from cardio_core.cohort.variable import Variable
from cardio_core.errors import counted
from cardio_core.events import Point, SearchPoint, Selected
from cardio_core.recipe import selection_label
from cardio_core.reporting.exhibits import Exhibit, left_out
from cardio_core.reporting.plots import charts, style
from cardio_core.reporting.plots.selection import search_curve
from cardio_core.validation.results import RunSummary

_MOST_BARS = 30
_TITLES = {
    "projection": "Signal kept by number of variables",
    "threshold": "Raising the gain threshold",
    "elimination": "Dropping variables one by one",
    "count": "Score by number of variables",
    "round": "Variables still in play",
}


def curves(points: Sequence[SearchPoint], selection: str) -> list[Exhibit]:
    exhibits = []
    for stage, title in _TITLES.items():
        if own := [event.point for event in points if event.selection == selection and event.point.stage == stage]:
            caption = _caption(own)
            exhibits.append(Exhibit(title, caption, search_curve(own)))
    return exhibits


def _caption(points: Sequence[Point]) -> str:
    last = points[-1]
    if last.stage == "round":
        return (
            f"{counted(last.variables, 'variable is', 'variables are')} not rejected after "
            f"{counted(len(points), 'round')}."
        )
    kept = f"{counted(last.variables, 'variable is', 'variables are')} kept" if last.chosen else ""
    if last.stage == "projection":
        signal = "The signal is how far a model of all variables tells patients apart; it is not performance."
        return f"{kept}, with {last.score:.0%} of the signal. {signal}" if kept else signal
    return f"{kept}. " * last.chosen + "This score guides the search, and is not performance."


def ranking(selected: Selected, variables: Mapping[str, Variable]) -> Exhibit:
    title, caption = (
        "Ranking of variables",
        f"{counted(len(selected.chosen), 'variable was', 'variables were')} chosen on all patients",
    )
    if not selected.ranking:
        return Exhibit(
            "Chosen variables",
            f"{caption}.",
            table=pd.DataFrame({"Variable": [variables[n].title for n in selected.chosen]}),
        )
    names = _chosen_first(list(selected.ranking | dict.fromkeys(selected.chosen)), selected)
    labels = [variables[name].label + (f" ({selected.verdicts[name]})" if selected.verdicts else "") for name in names]
    colours = [style.BLUE if name in selected.chosen else style.PALE for name in names]
    figure = charts.bars(labels, [selected.ranking.get(name, 0) for name in names], "Selector's score", colours=colours)
    return Exhibit(title, f"{caption}, in blue.{_left_out(names, selected, len(selected.ranking))}", figure)


def _chosen_first(names: list[str], selected: Selected) -> list[str]:
    """As many as a chart holds, in their order, with room made for those that were chosen."""
    kept = set(sorted(names, key=lambda name: name not in selected.chosen)[:_MOST_BARS])
    return [name for name in names if name in kept]


def _left_out(names: list[str], selected: Selected, total: int) -> str:
    drawn = len(set(names) & set(selected.chosen))
    if drawn < len(selected.chosen):
        return left_out(drawn, len(selected.chosen))
    return f" {counted(total - len(names), 'other is', 'others are')} not drawn." if total > len(names) else ""


def stability(summary: RunSummary, selected: Selected, variables: Mapping[str, Variable]) -> Exhibit:
    times, folds = summary.times_chosen(selected.selection), len(summary.folds)
    ever = sorted(dict.fromkeys((*selected.chosen, *times)), key=lambda name: -times[name])
    names = _chosen_first(ever, selected)
    colours = [style.BLUE if name in selected.chosen else style.PALE for name in names]
    figure = charts.bars(
        [variables[name].label for name in names],
        [times[name] / folds for name in names],
        "Share of folds",
        ".0%",
        colours,
    )
    always = sum(count == folds for count in times.values())
    caption = (
        f"Selection was repeated in {folds:,} folds: {counted(always, 'variable was', 'variables were')} chosen "
        f"every time, and {len(times)} at least once."
        if folds > 1
        else f"The one split chose {counted(always, 'variable')}, which cannot show how stable that choice is."
    )
    caption += _left_out(names, selected, len(ever))
    return Exhibit("How often each was chosen", caption, figure)


def side_by_side(selections: Sequence[Selected], variables: Mapping[str, Variable]) -> Exhibit:
    names = list(
        dict.fromkeys(name for one in selections for name in (*one.ranking, *one.chosen) if name in one.chosen)
    )
    table = pd.DataFrame({"Variable": [variables[name].label for name in names]})
    for one in selections:
        ranks = {name: f"{place}" for place, name in enumerate(one.ranking, 1)}
        table[selection_label(one.selection)] = [
            f"{ranks.get(name, '')} {'✓' * (name in one.chosen)}".strip() for name in names
        ]
    shared = sum(all(name in one.chosen for one in selections) for name in names)
    return Exhibit(
        "Selectors side by side",
        f"Each selector's rank, with a tick where it chose the variable. All chose {shared}.",
        table=table,
    )


def selection_times(summary: RunSummary) -> Exhibit:
    rows = [(selection_label(one.selection), len(one.chosen), one.seconds) for one in summary.final.selections]
    table = pd.DataFrame(rows, columns=["Selector", "Variables", "Seconds"])
    return Exhibit("Time to select", "On all patients, with one processor.", table=table, formats={"Seconds": ".2f"})
