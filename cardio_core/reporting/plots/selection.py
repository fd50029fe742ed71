"""A selector's search curves."""

from collections.abc import Sequence

from plotly.graph_objects import Figure

from cardio_core.errors import counted
from cardio_core.events import Point
from cardio_core.reporting.plots import style
from cardio_core.reporting.plots.style import axis, figure

_AXES = {
    "threshold": "Gain threshold",
    "elimination": "Variables left",
    "count": "Variables used",
    "round": "Round",
    "projection": "Variables used",
}


def search_curve(points: Sequence[Point]) -> Figure:
    """The points of one stage, with the chosen one marked once it is known."""
    tried, stage = [point for point in points if not point.chosen], points[0].stage
    x = [point.x for point in tried]
    hover = [f"{point.variables} variables: {point.score:.3g}" for point in tried]
    traces = [
        style.band(x, [p.score - p.error for p in tried], [p.score + p.error for p in tried], style.BLUE),
        style.line(
            x, [p.score for p in tried], "", style.BLUE, mode="lines+markers", hovertext=hover, hoverinfo="text"
        ),
    ]
    for point in (point for point in points if point.chosen):
        marker = {"size": 18, "color": style.RED, "symbol": "star"}
        traces.append(
            style.line(
                [point.x],
                [point.score],
                f"Chosen: {counted(point.variables, 'variable')}",
                style.RED,
                mode="markers",
                marker=marker,
            )
        )
    across = axis(_AXES[stage], autorange="reversed") if stage == "elimination" else axis(_AXES[stage])
    if stage == "projection":
        return figure(traces, across, axis(points[0].metric, ".0%", range=[0, 1.04]), 360)
    return figure(
        traces, across, axis(points[0].metric if stage == "round" else f"Search score ({points[0].metric})"), 360
    )
