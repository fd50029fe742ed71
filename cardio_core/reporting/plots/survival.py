"""Curves over time."""

from collections.abc import Mapping, Sequence

import numpy as np
from plotly.graph_objects import Figure

from cardio_core.outcomes.survival import COMPETING, LifeTable
from cardio_core.records import Array
from cardio_core.reporting.plots import style
from cardio_core.reporting.plots.style import axis, figure, line, rows_axis
from cardio_core.statistics.survival import incidence_band

# Curves are read off at even times, so that no step is one patient's date.
_POINTS = 100


def _ticks(last: float) -> tuple[str, float, Array]:
    """A unit that suits the span, its days, and about six round times in it."""
    unit, size = ("Years", 365.25) if last > 900 else ("Months", 30.4375) if last > 200 else ("Days", 1.0)
    step = next((one for one in (1, 2, 3, 5, 6, 10, 20, 30) if last / size / one <= 6.5), 50)
    return unit, size, np.arange(0, last / size + 0.01, step)


def _upright_at(days: float, size: float) -> list[dict[str, object]]:
    return [style.upright(days / size) | {"yref": "y domain"}]


def incidence_curves(groups: Mapping[str, Array], last: float, horizon: float, colours: Sequence[str]) -> Figure:
    """Each group's cumulative incidence, with the numbers at risk below. One group also shows its competing event."""
    unit, size, ticks = _ticks(last)
    traces = []
    for at, (name, y) in enumerate(groups.items()):
        table, colour = LifeTable(y), colours[at % len(colours)]
        days = np.linspace(0, min(last, table.times[-1]), _POINTS)
        value, low, high = incidence_band(table, days)
        if len(groups) <= 3:
            traces.append(style.band((days / size).tolist(), low.tolist(), high.tolist(), colour))
        traces.append(line(days / size, value, name, colour))
        if len(groups) == 1 and table.competing.any():
            traces.append(line(days / size, table.incidence(days, COMPETING), "Competing event", style.GREY, "dash"))
        counts = [f"{count:,.0f}" for count in table.still_at_risk(np.floor(ticks * size))]
        text: style.Trace = {"mode": "text", "text": counts, "yaxis": "y2", "cliponaxis": False, "hoverinfo": "skip"}
        traces.append(line(ticks, [at] * len(ticks), "", colour, textfont={"color": colour, "size": 13}, **text))
    below = 24 * len(groups)
    height, span = 420 + below, last / size
    x = axis(
        f"{unit}; above, the numbers still at risk", range=[-0.04 * span, 1.03 * span], tickvals=ticks, anchor="y2"
    )
    y_axis = axis("Had the event", ".0%", rangemode="tozero", domain=[(below + 25) / (height - 110), 1])
    rows = rows_axis([style.shortened(name, 16) for name in groups], domain=[0, below / (height - 110)])
    return figure(traces, x, y_axis, height, yaxis2=rows, shapes=_upright_at(horizon, size))


def risk_curve(days: Array, curves: Mapping[str, Array], chosen: float) -> Figure:
    """The patient's curve, then the cohort's, then any other."""
    unit, size, ticks = _ticks(days[-1])
    looks = ((style.RED, "solid"), (style.GREY, "dash"), (style.PURPLE, "dot"))
    traces = [line(days / size, risks, name, *look) for (name, risks), look in zip(curves.items(), looks, strict=False)]
    y = axis("Risk", ".0%" if max(map(np.max, curves.values())) > 0.06 else ".1%", rangemode="tozero")
    return figure(traces, axis(unit, tickvals=ticks), y, 340, shapes=_upright_at(chosen, size))
