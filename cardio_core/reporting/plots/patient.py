"""Plots that explain risks."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from plotly.graph_objects import Figure

from cardio_core.cohort.variable import Variable
from cardio_core.records import Array
from cardio_core.reporting.plots import style
from cardio_core.reporting.plots.charts import bars
from cardio_core.reporting.plots.style import axis, columns_axis, figure, rows_axis, rows_height
from cardio_core.risk.explanation import Explanation

MOST_BEES = 15
_LOW_TO_HIGH = (style.BLUE, "#5290c1", "#86a2c2", "#b9b3c4", "#c29783", "#cc7a41", style.RED)
_LAYERS = 5


def waterfall(start: str, base: float, terms: Sequence[tuple[str, float]]) -> Figure:
    effects = 100 * np.array([effect for _, effect in terms])
    ends = 100 * base + np.r_[0, np.cumsum(effects)]
    trace = {
        "type": "waterfall",
        "orientation": "h",
        "measure": ["absolute", *["relative"] * len(terms), "total"],
        "x": [ends[0], *effects.tolist(), 0],
        "y": list(range(len(terms) + 2)),
        "text": [f"{ends[0]:.1f}%", *(f"{effect:+z.1f}" for effect in effects), f"<b>{ends[-1]:.1f}%</b>"],
        "textposition": "outside",
        "cliponaxis": False,
        "hoverinfo": "skip",
        "increasing": {"marker": {"color": style.RED}},
        "decreasing": {"marker": {"color": style.BLUE}},
        "totals": {"marker": {"color": style.GREY}},
        "connector": {"line": {"color": style.PALE, "width": 1}},
    }
    x = axis("Risk (%)", range=[min(ends.min() - 0.2 * ends.max(), 0), 1.35 * ends.max()])
    labels = [start, *(text for text, _ in terms), "This patient"]
    return figure([trace], x, rows_axis(labels), rows_height(labels, 27))


def icon_array(risk: float) -> str:
    """A hundred figures as SVG, which also prints."""
    affected = round(100 * risk)
    people = (
        f'<g transform="translate({at % 20 * 16} {at // 20 * 24})" fill="{style.RED if at < affected else style.PALE}">'
        '<circle cx="7" cy="5" r="3.6"/><path d="M1.5 21v-6a5.5 5.2 0 0 1 11 0v6z"/></g>'
        for at in range(100)
    )
    label = f"{affected} of 100 figures are marked"
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 320 120" '
        f'role="img" aria-label="{label}">{"".join(people)}</svg>'
    )


def what_if(
    field: Variable, values: Sequence[float] | Sequence[str], risks: Array, now: float | None, risk: float
) -> Figure:
    if field.categorical:
        return bars([str(value) for value in values], risks.tolist(), "Risk", ".1%")
    traces = [style.line(values, risks, "", style.BLUE)]
    if now is not None:
        traces.append(style.line([now], [risk], "This patient", style.RED, mode="markers", marker={"size": 13}))
    return figure(traces, axis(field.title), axis("Risk", ".1%", rangemode="tozero"), 340)


def beeswarm(explanation: Explanation, event: int) -> Figure:
    """The dots are one picture beneath the axes, since Plotly takes half a second over so many of its own."""
    order = explanation.by_size(event)[:MOST_BEES]
    effects, labels = 100 * explanation.effects[..., event], [explanation.labels[at] for at in order]
    low, high = min(effects[:, order].min(), 0), max(effects[:, order].max(), 0)
    room = 0.04 * (high - low) or 1
    left, width, dots = low - room, high - low + 2 * room, list[tuple[float, float, str]]()
    for row, at in enumerate(order):
        known = ~np.isnan(explanation.values[:, at])
        across = (effects[known, at] - left) / width
        down = (row + 0.5 + np.random.default_rng(row).uniform(-0.28, 0.28, len(across))) / len(order)
        colours = _dot_colours(explanation.variables[at], explanation.values[known, at])
        dots += zip(across, down, colours, strict=True)
    place = {"xref": "x", "yref": "y", "x": left, "y": -0.5, "sizex": width, "sizey": len(order), "sizing": "stretch"}
    key = {"Low, or no": _LOW_TO_HIGH[0], "High, or yes": _LOW_TO_HIGH[-1]}
    return figure(
        [style.line([None], [None], name, colour, mode="markers", marker={"size": 9}) for name, colour in key.items()],
        axis("Effect on risk (points)", range=[left, left + width]),
        rows_axis(labels),
        rows_height(labels, 30),
        shapes=[style.upright(0)],
        images=[place | {"source": style.svg_address(_dots_svg(dots))}],
    )


def _dot_colours(variable: Variable | None, values: Array) -> list[str]:
    """Each value's colour, by its rank. Levels that have no order are grey."""
    if variable is None or variable.kind == "nominal":
        return [style.GREY] * len(values)
    distinct, rank = np.unique(values, return_inverse=True)
    shades = (rank / max(len(distinct) - 1, 1) * (len(_LOW_TO_HIGH) - 1)).round().astype(int)
    return [_LOW_TO_HIGH[shade] for shade in shades]


def _dots_svg(dots: Sequence[tuple[float, float, str]]) -> str:
    """Dots in the unit square, which stay round when it is stretched. Layers keep one colour from covering the rest."""
    strokes: dict[tuple[int, str], str] = defaultdict(str)
    for number, (x, y, colour) in enumerate(dots):
        strokes[number % _LAYERS, colour] += f"M{1000 * x:.1f} {1000 * y:.1f}h0"
    paths = "".join(
        f'<path stroke="{colour}" vector-effect="non-scaling-stroke" d="{moves}"/>'
        for (_, colour), moves in sorted(strokes.items())
    )
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" stroke-width="7" stroke-linecap="round" stroke-opacity="0.8">'
        f'<svg viewBox="0 0 1000 1000" preserveAspectRatio="none">{paths}</svg></svg>'
    )


def dependence(variable: Variable, values: Array, effects: Array) -> Figure:
    jitter = np.random.default_rng(0).uniform(-0.15, 0.15, len(values)) * variable.categorical
    trace = style.line(
        values + jitter,
        100 * effects,
        "",
        style.BLUE,
        mode="markers",
        marker={"size": 8, "opacity": 0.7},
        hoverinfo="y",
    )
    x = (
        columns_axis([level.label for level in variable.levels], variable.label)
        if variable.categorical
        else axis(variable.title)
    )
    return figure([trace], x, axis("Effect on the risk (points)", zeroline=True), 360)
