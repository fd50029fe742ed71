"""A nomogram of an additive model, as SVG."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from cardio_core.errors import InputError
from cardio_core.preprocessing.marginals import Marginal
from cardio_core.records import Array
from cardio_core.reporting.plots.style import printable, round_between
from cardio_core.reporting.templating import render
from cardio_core.risk.card import DISCLAIMER
from cardio_core.risk.effects import Effect, one_score, risk_of
from cardio_core.risk.model import RiskModel

WIDTH, ROW_HEIGHT = 900, 50
_LEFT, _LENGTH, _CHARACTER_WIDTH = 270, 590, 6.8
_RISKS = (0.5, 0.1, 0.01, 0.05, 0.2, 0.9, 0.3, 0.7, 0.02, 0.001, 0.005, 0.4, 0.6, 0.8, 0.95, 0.99)
# An arm of a curve that spans fewer points than this is too short to label.
_SHORTEST_ARM = 2.0


@dataclass(frozen=True)
class Tick:
    """`x` is in pixels. A label that would cover another goes `below` the line."""

    x: float
    label: str
    below: bool


@dataclass(frozen=True)
class Scale:
    """One line. A curve that turns has a line for each arm."""

    title: str
    start: float
    end: float
    ticks: list[Tick]


def scales(model: RiskModel) -> list[Scale]:
    """The points, each variable with the widest first, the total, and the risk at each usual time."""
    if (score := one_score(model)) is None:
        raise InputError(f"{model.label} has no one additive score, so it has no nomogram.")
    grids = [(effect, values := _values(model, effect), effect.at(values)) for effect in score.effects]
    grids.sort(key=lambda grid: -np.ptp(grid[2]))
    point = (np.ptp(grids[0][2]) or 1) / 100
    drawn = [_scale("Points", [(at / 100, str(at)) for at in range(0, 101, 10)])]
    for effect, values, effects in grids:
        drawn += _variable(effect, values, (effects - effects.min()) / point, _marginal(model, effect).decimals)
    lowest = score.intercept + sum(effects.min() for _, _, effects in grids)
    totals = np.linspace(0, max(sum(np.ptp(effects) for _, _, effects in grids) / point, 1), 4000)
    # Totals past a risk of 99% would only squeeze the rest.
    totals = totals[: max(int((risk_of(model.predictor, lowest + point * totals) < 0.992).sum()), 400)]
    marks = round_between(0, totals[-1])[0]
    drawn.append(_scale("Total points", [(at / totals[-1], f"{at:g}") for at in marks], (0, 1)))
    times: list[float | None] = [*model.target.usual_times] or [None]
    for days in times:
        risks = risk_of(model.predictor, lowest + point * totals, days)
        inside = (risk for risk in _RISKS if risks[0] <= risk <= risks[-1])
        wanted = [*inside] if sum(risks[0] <= risk <= risks[-1] for risk in _RISKS) > 2 else [risks[0], risks[-1]]
        ticks = [(float(np.interp(risk, risks, totals)) / totals[-1], f"{100 * risk:.3g}%") for risk in wanted]
        drawn.append(_scale(f"Risk by {days:g} days" if days else "Risk", ticks))
    return drawn


def nomogram_svg(model: RiskModel) -> str:
    """The model's nomogram.

    Parameters
    ----------
    model
        An additive model with one score.

    Returns
    -------
    str
        An SVG file's content.
    """
    drawn = scales(model)
    return render(
        "nomogram.svg",
        title=printable(f"{model.target.name}: {model.label}", 95),
        scales=drawn,
        width=WIDTH,
        row=ROW_HEIGHT,
        left=_LEFT,
        note=printable(" ".join([model.warning, *model.inputs.stand_ins.values()]).strip(), 170),
        disclaimer=DISCLAIMER,
    )


def _marginal(model: RiskModel, effect: Effect) -> Marginal:
    return model.predictor.copula.marginals[model.inputs.names.index(effect.variable.name)]


def _marks(low: float, high: float, decimals: int) -> Array:
    """Round values, the roundest first, and none finer than the variable was recorded."""
    marks = np.concatenate(round_between(low, high))
    return np.asarray(marks[marks == marks.round(decimals)])


def _values(model: RiskModel, effect: Effect) -> Array:
    """A category's levels, or a measurement's round values and many between, over nearly all of the cohort."""
    if effect.variable.categorical:
        return np.arange(len(effect.levels))
    marginal = _marginal(model, effect)
    quantiles = marginal.values
    low, high = effect.term.capped(quantiles[[0, -1]])
    marks = _marks(low, high, marginal.decimals)
    marks = marks if len(marks) > 1 else np.array([low, high])
    return np.union1d(marks, quantiles[(quantiles > marks.min()) & (quantiles < marks.max())])


def _variable(effect: Effect, values: Array, points: Array, decimals: int) -> Iterator[Scale]:
    variable, title = effect.variable, printable(effect.variable.title, 38)
    if variable.categorical or (not effect.power and len(effect.knots)):
        words, heights = effect.bands
        places = (heights - heights.min()) * points.max() / (np.ptp(heights) or 1)
        yield from _levels(title, words, places)
        return
    marks = _marks(values[0], values[-1], decimals).tolist()
    arms = _arms(points)
    for first, last in arms:
        inside = [mark for mark in marks if values[first] <= mark <= values[last]]
        # Where the curve is flat, the value that ends the flat stretch says most.
        wanted = dict.fromkeys([min(inside, default=values[first]), max(inside, default=values[last]), *inside])
        ticks = [(float(np.interp(np.float64(mark), values, points)) / 100, f"{mark:,.6g}") for mark in wanted]
        span = f"{values[first]:,.3g} to {values[last]:,.3g}"
        heading = title if len(arms) == 1 else f"{printable(variable.title, 25)}, {span}"
        yield _scale(heading, ticks, (points[first] / 100, points[last] / 100), both_sides=False)


def _arms(points: Array) -> list[tuple[int, int]]:
    """The stretches between a curve's turns, as places in `points`."""
    turns, extreme, sign = [0], 0, 0.0
    for at, height in enumerate(points):
        if not sign and abs(height - points[0]) >= _SHORTEST_ARM:
            sign, extreme = np.sign(height - points[0]), at
        elif sign * (height - points[extreme]) > 0:
            extreme = at
        elif sign * (points[extreme] - height) >= _SHORTEST_ARM:
            turns.append(extreme)
            sign, extreme = -sign, at
    return list(pairwise([*turns, len(points) - 1]))


def _levels(title: str, words: Sequence[str], points: Array) -> Iterator[Scale]:
    """Every level is shown, on as many lines as that takes. Those with the same points share a label."""
    groups: dict[int, list[str]] = {}
    for word, height in zip(words, points, strict=True):
        groups.setdefault(round(2 * height), []).append(printable(word, 24))
    left = [(height / 200, printable(" / ".join(own), 60)) for height, own in groups.items()]
    while left:
        scale = _scale(title, left, (0, points.max() / 100))
        placed = {(tick.x, tick.label) for tick in scale.ticks}
        left = [(at, label) for at, label in left if (_x(at), label) not in placed]
        title = ""
        yield scale


def _x(share: float) -> float:
    return round(_LEFT + _LENGTH * float(share), 1)


def _width(label: str) -> float:
    return _CHARACTER_WIDTH * (len(label) + label.count("%"))


def _scale(
    title: str, wanted: Sequence[tuple[float, str]], ends: tuple[float, float] | None = None, both_sides: bool = True
) -> Scale:
    """As many of the `wanted` ticks as fit, the earlier first. Their places are shares of the full length."""
    ticks: list[Tick] = []
    for number, (share, label) in enumerate(wanted):
        for below in (False, True) if both_sides or number < 2 else (False,):
            others = (tick for tick in ticks if tick.below == below)
            if all(abs(one.x - _x(share)) > (_width(one.label) + _width(label)) / 2 + 6 for one in others):
                ticks.append(Tick(_x(share), label, below))
                break
    shares = ends or [share for share, _ in wanted]
    return Scale(title, _x(min(shares)), _x(max(shares)), ticks)
