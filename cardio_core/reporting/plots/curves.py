"""Each variable's curve, as SVG. A browser takes over a second for a dozen Plotly figures, and no time for these."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from cardio_core.cohort.variable import Variable
from cardio_core.records import Array
from cardio_core.reporting.plots import style
from cardio_core.reporting.templating import render
from cardio_core.risk.curves import RiskCurve

WIDTH, HEIGHT = 280, 256
_LEFT, _RIGHT, _TOP, _BOTTOM = 46, 264, 42, 194
_CHARACTER_WIDTH, _MOST_RISKS_WRITTEN = 6.4, 5


@dataclass(frozen=True)
class _Panel:
    """In pixels. `points`, `band` and `spread` have a row for each corner; `written` are risks beside the curve."""

    title: str
    categorical: bool
    ticks: list[tuple[float, str]]
    slanted: bool
    points: Array
    band: Array | None
    spread: Array
    written: list[tuple[float, float, str]]


def curves_svg(curves: Sequence[RiskCurve], columns: int, top: float) -> str:
    """A panel for each curve, all up to the risk `top`. The grey along the bottom is the spread of patients."""
    marks = style.round_between(0, 100 * top, 5)[0]
    return render(
        "curves.svg",
        panels=[_panel(curve, top) for curve in curves],
        risks=[(_heights(mark / 100, top), f"{mark:g}%") for mark in marks],
        columns=columns,
        size=(WIDTH, HEIGHT),
        frame=(_LEFT, _RIGHT, _BOTTOM),
        style=style,
    )


def _heights(risks: Array, top: float) -> Array:
    return np.asarray(_BOTTOM - (_BOTTOM - _TOP) * np.minimum(risks / top, 1)).round(1)


def _places(curve: RiskCurve, values: Array) -> Array:
    ends = np.array([-0.5, len(curve.variable.levels) - 0.5]) if curve.variable.categorical else curve.values[[0, -1]]
    low, high, scaled = (np.log(one) if curve.log else one for one in (*ends, values))
    return np.asarray(_LEFT + (_RIGHT - _LEFT) * (scaled - low) / (high - low or 1)).round(1)


def _panel(curve: RiskCurve, top: float) -> _Panel:
    categorical, x, y = curve.variable.categorical, _places(curve, curve.values), _heights(curve.risks, top)
    marks, labels = _level_ticks(curve.variable) if categorical else _value_ticks(curve)
    edges = np.repeat(np.add.outer(curve.values, [-0.25, 0.25]) if categorical else curve.edges, 2)
    shares = np.outer(curve.shares, [0, 1, 1, 0]).ravel() if categorical else np.r_[0, np.repeat(curve.shares, 2), 0]
    written = {0, len(x) - 1} if not categorical else range(len(x) if len(x) <= _MOST_RISKS_WRITTEN else 0)
    return _Panel(
        title=style.printable(curve.variable.title, 38),
        categorical=categorical,
        ticks=list(zip(_places(curve, marks).tolist(), labels, strict=True)),
        slanted=categorical and all(labels) and _are_crowded(labels),
        points=np.column_stack([x, y]),
        band=None if curve.limits is None else np.column_stack([x, _heights(curve.limits, top).T]),
        spread=np.column_stack([_places(curve, edges), _heights(shares / shares.max(), 5)]),
        written=[(x[at], y[at], f"{curve.risks[at]:.1%}") for at in written],
    )


def _are_crowded(labels: Sequence[str]) -> bool:
    widest = max((len(left) + len(right) for left, right in pairwise(labels)), default=0) / 2
    return widest * len(labels) * _CHARACTER_WIDTH > _RIGHT - _LEFT


def _level_ticks(variable: Variable) -> tuple[Array, list[str]]:
    labels = [
        style.printable(level.label, 16 if len(variable.levels) <= _MOST_RISKS_WRITTEN else 12)
        for level in variable.levels
    ]
    if variable.kind == "ordinal" and _are_crowded(labels):  # the ends are enough to read a scale by
        labels[1:-1] = [""] * (len(labels) - 2)
    return np.arange(len(labels)), labels


def _value_ticks(curve: RiskCurve) -> tuple[Array, list[str]]:
    low, high = curve.values[[0, -1]]
    if curve.log:
        marks = 10.0 ** np.arange(np.ceil(np.log10(low)), np.log10(high))
    else:
        marks = style.round_between(low, high, 6)[0] if high > low else curve.values
    while len(marks) > 1 and _are_crowded([f"{mark:,.10g}" for mark in marks]):
        marks = marks[::2]
    return marks, [f"{mark:z,.10g}" for mark in marks]
