"""Each variable's curve, as SVG. A browser takes over a second for a dozen Plotly figures, and no time for these."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cardio_core.records import Array
from cardio_core.reporting.plots import style
from cardio_core.reporting.templating import render
from cardio_core.risk.curves import RiskCurve

WIDTH, HEIGHT = 280, 256
_LEFT, _RIGHT, _TOP, _BOTTOM = 46, 264, 42, 194
_CHARACTER_WIDTH, _RISK_WIDTH, _FEW_LEVELS = 6.4, 42, 5


class _Text(NamedTuple):
    """Its `anchor` is the end of it that lies at `x`."""

    x: float
    y: float
    words: str
    anchor: str = "middle"
    slanted: bool = False


@dataclass(frozen=True)
class _Panel:
    """In pixels. `points`, `band` and `spread` have a row for each corner."""

    title: str
    categorical: bool
    ticks: Array
    labels: list[_Text]
    points: Array
    band: Array | None
    spread: Array
    risks: list[_Text]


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
    band = None if curve.limits is None else np.column_stack([x, _heights(curve.limits, top).T])
    ticks, labels = _level_ticks(curve) if categorical else _value_ticks(curve)
    edges = np.repeat(np.add.outer(curve.values, [-0.25, 0.25]) if categorical else curve.edges, 2)
    shares = np.outer(curve.shares, [0, 1, 1, 0]).ravel() if categorical else np.r_[0, np.repeat(curve.shares, 2), 0]
    return _Panel(
        title=style.printable(curve.variable.title, 36),
        categorical=categorical,
        ticks=ticks,
        labels=labels,
        points=np.column_stack([x, y]),
        band=band,
        spread=np.column_stack([_places(curve, edges), _heights(shares / shares.max(), 5)]),
        risks=_level_risks(curve, x, y) if categorical else _end_risks(curve, x, y),
    )


def _level_risks(curve: RiskCurve, x: Array, y: Array) -> list[_Text]:
    """Beside each dot. Above its whisker, one would read as the upper limit."""
    if (count := len(curve.variable.levels)) > _FEW_LEVELS:
        return []
    words = [f"{risk:.0%}" if count == _FEW_LEVELS and risk >= 0.0995 else f"{risk:.1%}" for risk in curve.risks]
    return [_Text(at + 5, height - 5, one, "start") for at, height, one in zip(x, y, words, strict=True)]


def _end_risks(curve: RiskCurve, x: Array, y: Array) -> list[_Text]:
    """Each clears the stretch of the curve beneath it."""
    risks = []
    for at, anchor, way in ((0, "start", 1), (-1, "end", -1))[: len(x)]:
        beneath = np.interp(x[at] + way * np.arange(_RISK_WIDTH), x, y)
        risks.append(_Text(x[at], beneath.min().round(1) - 6, f"{curve.risks[at]:.1%}", anchor))
    return risks


def _are_crowded(labels: Sequence[str]) -> bool:
    widest = max((len(left) + len(right) for left, right in pairwise(labels)), default=0) / 2
    return widest * len(labels) * _CHARACTER_WIDTH > _RIGHT - _LEFT


def _level_ticks(curve: RiskCurve) -> tuple[Array, list[_Text]]:
    levels, y = curve.variable.levels, _BOTTOM + 17
    ticks, labels = _places(curve, np.arange(len(levels))), [style.printable(level.label, 24) for level in levels]
    if not _are_crowded(labels) and (ticks[-1] + len(labels[-1]) * _CHARACTER_WIDTH / 2 < WIDTH):
        return ticks, [_Text(x, y, label) for x, label in zip(ticks, labels, strict=True)]
    if curve.variable.kind == "ordinal":  # the ends are enough to read a scale by
        first = style.shortened(labels[0], 16)
        return ticks, [
            _Text(_LEFT, y, first, "start"),
            _Text(WIDTH - 6, y, style.shortened(labels[-1], 32 - len(first)), "end"),
        ]
    wrapped = [
        textwrap.wrap(label, 12, max_lines=2, placeholder="…")
        if len(levels) <= _FEW_LEVELS
        else [style.shortened(label, 12)]
        for label in labels
    ]
    return ticks, [
        _Text(x + 12 + 16 * at - 8 * len(lines), y - 6, line, "end", slanted=True)
        for x, lines in zip(ticks, wrapped, strict=True)
        for at, line in enumerate(lines)
    ]


def _value_ticks(curve: RiskCurve) -> tuple[Array, list[_Text]]:
    low, high = curve.values[[0, -1]]
    if curve.log:
        marks = 10.0 ** np.arange(np.ceil(np.log10(low)), np.log10(high))
    else:
        marks = style.round_between(low, high, 6)[0] if high > low else curve.values
    while len(marks) > 1 and _are_crowded([f"{mark:,.10g}" for mark in marks]):
        marks = marks[::2]
    ticks = _places(curve, marks)
    return ticks, [_Text(x, _BOTTOM + 17, f"{mark:z,.10g}") for x, mark in zip(ticks, marks, strict=True)]
