"""Plots of a model itself."""

import base64
from collections.abc import Sequence
from typing import Any

import numpy as np
from plotly.graph_objects import Figure

from cardio_core.reporting.plots import style
from cardio_core.reporting.plots.style import Trace, axis, columns_axis, figure
from cardio_core.risk.curves import RiskCurve

_PANEL_HEIGHT, _ROOM_FOR_AXIS = 235, 75


def _traces(curve: RiskCurve, top: float) -> list[Trace]:
    categorical, x = curve.variable.categorical, curve.values.tolist()
    heights = 0.2 * top * curve.shares / curve.shares.max()
    spread: Trace = {"type": "bar", "x": x, "y": heights.tolist(), "width": 0.5, "marker": {"color": style.PALE}}
    if not categorical:
        outline = np.repeat(curve.edges, 2).tolist(), np.r_[0, np.repeat(heights, 2), 0].tolist()
        spread = style.line(*outline, "", style.PALE, width=0, fill="tozeroy", fillcolor=style.PALE)
    line = style.line(x, curve.risks.tolist(), "", style.BLUE, hovertemplate="%{y:.1%}<extra></extra>")
    line |= {"mode": "markers", "marker": {"size": 9}} if categorical else {}
    traces = [spread | {"hoverinfo": "skip", "showlegend": False}, line]
    if curve.limits is not None and categorical:
        below, above = np.abs(curve.limits - curve.risks).tolist()
        line["error_y"] = {"array": above, "arrayminus": below, "color": style.BLUE, "width": 0}
    elif curve.limits is not None:
        traces.insert(1, style.band(x, *curve.limits.tolist(), style.BLUE))  # type: ignore[call-arg]
    return traces


def curves(drawn: Sequence[RiskCurve], top: float, columns: int) -> Figure:
    """A panel for each curve, all up to the risk `top`. The grey along the bottom is the spread of patients."""
    rows, traces, axes = -(-len(drawn) // columns), list[Trace](), dict[str, Any]()
    for number, curve in enumerate(drawn):
        (row, column), suffix, variable = divmod(number, columns), str(number + 1) if number else "", curve.variable
        title = style.shortened(variable.title, 70 // columns + 8)
        labels = [style.shortened(level.label, 14) for level in variable.levels]
        if variable.kind == "ordinal" and len("".join(labels)) > 30:  # the ends are enough to read a scale by
            labels[1:-1] = [""] * (len(labels) - 2)
        x = columns_axis(labels, title) if variable.categorical else axis(title)
        x |= {"type": "log", "dtick": 1, "exponentformat": "none"} if curve.log else {}
        gap = _ROOM_FOR_AXIS / _PANEL_HEIGHT / rows * (row < rows - 1)
        across = [(column + 0.06 * (columns > 1)) / columns, (column + 1) / columns]
        y = axis("Risk" * (not column), "~%", range=[0, top], showticklabels=not column, nticks=6)
        axes[f"xaxis{suffix}"] = x | {"domain": across, "anchor": f"y{suffix}"}
        axes[f"yaxis{suffix}"] = y | {"domain": [1 - (row + 1) / rows + gap, 1 - row / rows], "anchor": f"x{suffix}"}
        traces += [trace | {"xaxis": f"x{suffix}", "yaxis": f"y{suffix}"} for trace in _traces(curve, top)]
    return figure(traces, axes.pop("xaxis"), axes.pop("yaxis"), _PANEL_HEIGHT * rows + 20, **axes)


def picture(svg: str, height: int) -> Figure:
    """A drawing as a figure, so that it goes wherever figures do."""
    source = f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"
    image = {"source": source, "xref": "paper", "yref": "paper", "x": 0, "y": 1, "sizex": 1, "sizey": 1}
    return figure([], {"visible": False}, {"visible": False}, height, images=[image], margin=dict.fromkeys("lrtb", 0))
