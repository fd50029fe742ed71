"""Plots of a cohort."""

import textwrap
from collections.abc import Sequence

import numpy as np
from plotly.graph_objects import Figure

from cardio_core.cohort.cohort import FlowStage
from cardio_core.cohort.variable import Variable
from cardio_core.errors import counted
from cardio_core.records import Array
from cardio_core.reporting.plots import style
from cardio_core.reporting.plots.style import axis, figure, plain, rows_axis, rows_height


def flow_chart(stages: Sequence[FlowStage]) -> Figure:
    notes = []
    for at, stage in enumerate(stages):
        events = "" if stage.events is None else f", {counted(stage.events, 'event')}"
        title = "In the file" if at == 0 else "Analysed" if at == len(stages) - 1 else "Left"
        box = {
            "x": 0.2,
            "y": at,
            "showarrow": False,
            "borderpad": 9,
            "bordercolor": style.BLUE,
            "bgcolor": style.translucent(style.BLUE, 0.1),
        }
        notes.append(box | {"text": f"<b>{title}</b><br>{counted(stage.patients, 'row')}{events}"})
        if at:
            arrow = {"x": 0.2, "y": at - 0.3, "ax": 0.2, "ay": at - 0.7, "axref": "x", "ayref": "y", "arrowhead": 2}
            notes.append(arrow | {"text": "", "arrowcolor": style.GREY})
            text = (
                f"{'<br>'.join(map(plain, textwrap.wrap(style.shortened(stage.reason, 96), 32)))}<br>{stage.removed:,} "
                "left out"
            )
            notes.append(
                {"x": 0.25, "y": at - 0.5, "xanchor": "left", "align": "left", "showarrow": False, "text": text}
            )
    hidden = {"visible": False}
    return figure(
        [],
        hidden | {"range": [0, 1]},
        hidden | {"range": [len(stages) - 0.6, -0.4]},
        150 * len(stages),
        annotations=notes,
    )


def distributions(variable: Variable, values: Array, y: Array, classes: Sequence[str]) -> Figure:
    known = ~np.isnan(values)
    low, high = np.quantile(values[known], [0.002, 0.998]) if known.any() else (0, 1)
    whole = (values[known] % 1 == 0).all()
    width = max(np.ceil((high - low) / 30), 1) if whole else (high - low) / 30 or 1
    edges = low - width / 2 + width * np.arange(np.ceil((high - low) / width) + 2)
    traces = []
    for at, name in enumerate(classes):
        counts = np.histogram(values[known & (y == at)].clip(low, high), edges)[0]
        colour, shares = style.SERIES[at % len(style.SERIES)], counts / max(int(counts.sum()), 1)
        trace = style.line(edges, np.r_[shares, 0], name, colour, fill="tozeroy", fillcolor=style.translucent(colour))
        trace["line"]["shape"] = "hv"
        traces.append(trace)
    return figure(traces, axis(variable.title), axis("Share of each outcome", ".0%"), 380)


def blanks(variables: Sequence[Variable], shares: Array, first_rows: Array) -> Figure:
    scale, bar = [[0, "#f2f4f6"], [1, style.BLUE]], {"thickness": 12, "tickformat": ".0%"}
    trace = {
        "type": "heatmap",
        "z": shares,
        "x": first_rows,
        "zmin": 0,
        "zmax": 1,
        "colorscale": scale,
        "colorbar": bar,
        "ygap": 1,
    }
    return figure(
        [trace],
        axis("Row of the file"),
        rows_axis(one.label for one in variables),
        rows_height([one.label for one in variables], 19),
    )
