"""Kinds of chart that several pages use."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from plotly.graph_objects import Figure

from cardio_core.records import Array
from cardio_core.reporting.plots import style
from cardio_core.reporting.plots.style import axis, columns_axis, figure, plain, rows_axis, rows_height
from cardio_core.statistics.intervals import Estimate

_MOST_UPRIGHT = 5


def bars(
    labels: Sequence[str],
    values: Sequence[float],
    title: str,
    form: str = "",
    colours: str | Sequence[str] = style.BLUE,
) -> Figure:
    trace = {
        "type": "bar",
        "orientation": "h",
        "x": list(values),
        "y": list(range(len(labels))),
        "marker": {"color": colours},
        "hovertext": [plain(label, 200) for label in labels],
        "hoverinfo": "x+text",
    }
    return figure([trace], axis(title, form), rows_axis(labels), rows_height(labels, 24))


def grouped_bars(
    groups: Sequence[str],
    series: Mapping[str, Sequence[float] | Array],
    title: str,
    form: str = "",
    colours: Sequence[str] = style.SERIES,
) -> Figure:
    """Upright, unless there are too many to label so."""
    upright = len(groups) <= _MOST_UPRIGHT
    traces = [
        {
            "type": "bar",
            "orientation": "v" if upright else "h",
            "x" if upright else "y": list(range(len(groups))),
            "y" if upright else "x": list(values),
            "name": plain(name),
            "marker": {"color": colours[at % len(colours)]},
        }
        for at, (name, values) in enumerate(series.items())
    ]
    axes = (columns_axis(groups), axis(title, form)) if upright else (axis(title, form), rows_axis(groups))
    height = 380 if upright else rows_height(groups, 10 + 9 * len(series))
    return figure(traces, *axes, height, barmode="group", showlegend=len(series) > 1)


def forest(
    labels: Sequence[str],
    series: Mapping[str, Sequence[Estimate]],
    title: str,
    reference: float,
    colours: Sequence[str | Sequence[str]] = (style.BLUE,),
    log: bool = False,
    limits: tuple[float, float] | None = None,
) -> Figure:
    traces = []
    for at, (name, estimates) in enumerate(series.items()):
        rows = np.arange(len(labels)) + 0.3 * (at - (len(series) - 1) / 2)
        traces.append(
            style.line(
                [x for one in estimates for x in (one.low, one.high, None)],
                np.repeat(rows, 3),
                "",
                colours[at] if isinstance(colours[at], str) else style.GREY,  # type: ignore[arg-type]
                width=2,
                hoverinfo="skip",
            )
        )
        traces.append(
            {
                "type": "scatter",
                "mode": "markers",
                "x": [one.value for one in estimates],
                "y": rows,
                "name": plain(name),
                "showlegend": len(series) > 1,
                "marker": {"color": colours[at], "size": 11, "symbol": "square"},
                "hovertext": [one.text() for one in estimates],
                "hoverinfo": "text",
            }
        )
    x = _ratio_axis(title) if log else axis(title)
    if limits:  # wider only for an estimate, and not for its interval
        values = [one.value for estimates in series.values() for one in estimates]
        x["range"] = [np.nanmin([limits[0], *values]) - 0.02, np.nanmax([limits[1], *values]) + 0.02]
    return figure(
        traces, x, rows_axis(labels), rows_height(labels, 18 + 12 * len(series)), shapes=[style.upright(reference)]
    )


def _ratio_axis(title: str) -> dict[str, Any]:
    ratios = [0.01, 0.03, 0.1, 0.25, 0.5, 0.75, 1, 1.5, 2, 4, 10, 30, 100]
    return axis(title, type="log", tickmode="array", tickvals=ratios, tickangle=0)


def ratio_curve(values: Sequence[float], ratios: Sequence[Estimate], title: str, measure: str) -> Figure:
    traces = [
        style.line([values[0], values[-1]], [1, 1], "", style.GREY, "dot", 1.5),
        style.band(values, [one.low for one in ratios], [one.high for one in ratios], style.BLUE),
        style.line(values, [one.value for one in ratios], "", style.BLUE),
    ]
    return figure(traces, axis(title), _ratio_axis(measure), 340)


def heatmap(
    shades: Array,
    rows: Sequence[str],
    columns: Sequence[str],
    texts: Sequence[Sequence[str]] | None = None,
    titles: tuple[str, str] = ("", ""),
    limits: tuple[float, float] = (0, 1),
) -> Figure:
    """Limits on both sides of zero get two colours. Cells that carry `texts` need no colour bar."""
    middle = [[0.5, "#f2f4f6"]] if limits[0] < 0 else []
    scale = [[0, style.RED if middle else "#f2f4f6"], *middle, [1, "#5aa7d9" if texts else style.BLUE]]
    trace = {
        "type": "heatmap",
        "z": np.asarray(shades).tolist(),
        "zmin": limits[0],
        "zmax": limits[1],
        "colorscale": scale,
    }
    trace |= {
        "xgap": 1,
        "ygap": 1,
        "showscale": not texts,
        "colorbar": {"thickness": 12},
        "hoverinfo": "z",
    }
    if texts:
        trace |= {
            "text": texts,
            "texttemplate": "%{text}",
            "textfont": {"color": "#1c2430", "size": 18 if len(rows) < 4 else 13},
            "hoverinfo": "skip",
        }
    height = rows_height(rows, 20) + 130 if not texts else rows_height(rows, 60 if len(rows) < 4 else 34) + 20
    return figure([trace], columns_axis(columns, titles[0]), rows_axis(rows, title=axis(titles[1])["title"]), height)
