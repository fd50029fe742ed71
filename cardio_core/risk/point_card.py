"""A point score as it is printed: each item's bands with their points, and the risk at each total."""

from dataclasses import dataclass

import numpy as np

from cardio_core.errors import InputError
from cardio_core.records import Array
from cardio_core.risk.effects import one_score, risk_of
from cardio_core.risk.model import RiskModel


@dataclass(frozen=True)
class Item:
    """A variable's bands or levels, in words, with their points. The safest has none."""

    name: str
    title: str
    bands: list[tuple[str, int]]


@dataclass(frozen=True)
class PointCard:
    """`risks` has the risk at each total from 0, for each time; a yes/no outcome has the one time None."""

    items: list[Item]
    risks: dict[float | None, Array]


def point_card(model: RiskModel) -> PointCard:
    if (score := one_score(model)) is None or not score.point:
        raise InputError(f"{model.label} is not a point score.")
    items, lowest = [], score.intercept
    for effect in score.effects:
        words, values = effect.bands
        lowest += values.min()
        points = ((values - values.min()) / score.point).round().astype(int).tolist()
        items.append(Item(effect.variable.name, effect.variable.title, list(zip(words, points, strict=True))))
    items.sort(key=lambda item: -max(points for _, points in item.bands))
    totals = np.arange(sum(max(points for _, points in item.bands) for item in items) + 1)
    times: list[float | None] = [*model.target.usual_times] or [None]
    return PointCard(items, {days: risk_of(model.predictor, lowest + score.point * totals, days) for days in times})
