"""Curves of held-out risks."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from plotly.graph_objects import Figure

from cardio_core.reporting.plots import style
from cardio_core.reporting.plots.style import axis, figure, line
from cardio_core.statistics.calibration import Smooth
from cardio_core.statistics.predictions import Sample
from cardio_core.statistics.usefulness import Thresholds

_SHARE = {"range": [-0.01, 1.01]}


@dataclass(frozen=True)
class Series:
    label: str
    colour: str
    sample: Sample
    is_score: bool = False


def _dashed(series: Sequence[Series]) -> Iterator[tuple[Series, str]]:
    """Cells of one model share its colour, and differ in their dashes."""
    seen = Counter[str]()
    for one in series:
        yield one, "dot" if one.is_score else style.DASHES[seen[one.colour] % len(style.DASHES)]
        seen[one.colour] += not one.is_score


def _guide(x: Sequence[float], y: Sequence[float], name: str = "") -> style.Trace:
    return line(x, y, name, style.GREY, "dash", 1, hoverinfo="skip")


def roc(series: Sequence[Series]) -> Figure:
    traces = [line(*Thresholds(one.sample).curve()[:2], one.label, one.colour, dash) for one, dash in _dashed(series)]
    return figure(
        [_guide([0, 1], [0, 1]), *traces],
        axis("1 − specificity", ".0%", **_SHARE),
        axis("Sensitivity", ".0%", **_SHARE),
        480,
    )


def precision_recall(series: Sequence[Series]) -> Figure:
    traces = [
        line(*Thresholds(one.sample).curve(400)[1:], one.label, one.colour, dash) for one, dash in _dashed(series)
    ]
    chance = _guide([0, 1], [series[0].sample.rate] * 2)
    return figure(
        [chance, *traces], axis("Sensitivity (recall)", ".0%", **_SHARE), axis("Precision", ".0%", **_SHARE), 480
    )


def decision_curves(series: Sequence[Series], at_least_to: float) -> Figure:
    first = Thresholds(series[0].sample)
    grid = np.linspace(0, min(max(5 * first.rate, 0.2, at_least_to), 0.9), 80)
    traces = [
        line(grid, 1000 * Thresholds(one.sample).net_benefit(grid), one.label, one.colour, dash)
        for one, dash in _dashed(series)
    ]
    traces.append(line(grid, 1000 * first.treat_all(grid), "Treat all", style.GREY, "longdash", 1.5))
    traces.append(line(grid, 0 * grid, "Treat none", style.PALE, width=2))
    y = axis("Net benefit per 1,000 patients", range=[-150 * first.rate, 1050 * first.rate])
    return figure(traces, axis("Risk at which you would act", ".0%"), y, 460)


def calibration(curves: Sequence[tuple[Series, Smooth]]) -> Figure:
    """The first has its band, and a histogram of its risks below."""
    (first, own), top = curves[0], min(max(smooth.risk[-1] for _, smooth in curves) * 1.05, 1)
    counts, edges = np.histogram(first.sample.risk, 40, (0, top), weights=first.sample.case_weights)
    traces = [
        _guide([0, top], [0, top], "Perfect"),
        style.band(own.risk.tolist(), own.low.tolist(), own.high.tolist(), first.colour),
    ]
    dashes = (dash for _, dash in _dashed([one for one, _ in curves]))
    traces += [line(smooth.risk, smooth.observed, one.label, one.colour, next(dashes)) for one, smooth in curves]
    traces.append(
        {
            "type": "bar",
            "x": edges[:-1] + top / 80,
            "y": counts,
            "yaxis": "y2",
            "marker": {"color": style.PALE},
            "showlegend": False,
        }
    )
    x = axis("Predicted risk", ".0%" if top > 0.08 else ".1%", range=[0, top], anchor="y2")
    y = axis("Observed rate", x["tickformat"], range=[0, min(top * 1.15, 1)], domain=[0.22, 1])
    return figure(
        traces, x, y, 500, yaxis2=axis("Patients", domain=[0, 0.16], showticklabels=False, showgrid=False), bargap=0.1
    )
