"""A point score: steps at round cut-offs, with small whole points, fitted to the full model's log odds."""

from collections import Counter
from typing import NamedTuple

import numpy as np
from scipy.optimize import lsq_linear

from cardio_core.cohort.directions import SIGNS
from cardio_core.models.compact import Compact
from cardio_core.models.projection import Projection, swept
from cardio_core.predictors.additive import Additive, Curve
from cardio_core.preprocessing.encoding import Term
from cardio_core.records import Array

_MOST_CUTS_IN_AN_ITEM, _MOST_POINTS_IN_A_STEP = 4, 6
_FEWEST_IN_A_BAND = 0.025
# A further band costs the reader less than a further item does.
_PRICE_OF_A_BAND = 0.7


class _Cut(NamedTuple):
    """A step at a value of a column, which its direction may allow only one `sign`."""

    column: int
    item: object
    at: float
    sign: int


class PointScore(Compact):
    """Cut-offs are added one at a time by weighted least squares, and their weights are then made whole.

    Parameters
    ----------
    items
        The most variables on the card, unless more are forced in.
    """

    def __init__(self, *, items: int = 10, random_state: int = 0) -> None:
        self.items = items
        self.random_state = random_state

    def _projected(self, projection: Projection, columns: Array) -> Additive:
        cuts = [cut for column in columns.tolist() for cut in _cuts(projection, column)]
        owners = np.array([cut.column for cut in cuts], dtype=int)
        steps = (projection.X[:, owners] >= [cut.at for cut in cuts]).astype(float)
        products = projection.products(steps, owners) + 1e-6 * np.eye(len(cuts) + 1)
        forced = {cut.item for cut in cuts if cut.column in projection.keep}
        chosen = sorted(self._chosen(cuts, products, projection.price, forced))
        # A score is read for patients with every item, so its weights are fitted as if none were blank.
        own = projection.products(steps[:, chosen]) + 1e-6 * np.eye(len(chosen) + 1)
        point, points = _whole(own, np.array([cuts[at].sign for at in chosen]))
        intercept = np.average(projection.scores - point * steps[:, chosen] @ points, weights=projection.curvatures)
        kept = [cuts[at] for at, count in zip(chosen, points, strict=True) if count]
        knots = {at: [cut.at for cut in kept if cut.column == column] for at, column in enumerate(columns.tolist())}
        return Additive(
            weights=np.r_[np.zeros(len(columns)), point * points[points != 0]][:, None],
            intercepts=[intercept],
            curves=[Curve(column=at, knots=own, power=0) for at, own in knots.items() if own],
            point=point,
        )

    def _chosen(self, cuts: list[_Cut], products: Array, price: float, forced: set[object]) -> list[int]:
        """Forward selection. Each time, every earlier cut may also move to a better place in its column."""
        chosen, signs = list[int](), np.array([cut.sign for cut in cuts])

        def gains(others: list[int]) -> Array:
            left = swept(products, np.array(others, dtype=int))
            pulls = left[:-1, -1] * (left[:-1, -1] * signs >= 0)
            return np.where(np.isin(range(len(cuts)), others), -1, pulls**2 / np.maximum(np.diag(left)[:-1], 1e-6))

        while len(chosen) < len(cuts):
            items, bands = {cuts[at].item for at in chosen}, Counter(cuts[at].column for at in chosen)
            new = np.array([cut.item not in items for cut in cuts])
            allowed = np.array([bands[cut.column] < _MOST_CUTS_IN_AN_ITEM for cut in cuts])
            allowed &= (
                [cut.item in forced - items for cut in cuts] if forced - items else ~new | (len(items) < self.items)
            )
            worth = np.where(allowed, gains(chosen) / np.where(new, 1, _PRICE_OF_A_BAND), -1)
            if chosen and worth.max() < price and not forced - items:
                break
            chosen.append(int(worth.argmax()))
            column = np.array([cut.column == cuts[chosen[-1]].column for cut in cuts])
            for place in np.flatnonzero(column[chosen]).tolist():
                chosen[place] = int(np.where(column, gains(chosen[:place] + chosen[place + 1 :]), -1).argmax())
        return chosen


def round_values(values: Array) -> Array:
    """Cut-offs that a clinician would write: even steps, or 1, 2, 3 and 5 times ten for a skewed measurement."""
    low, middle, high = np.quantile(values, [_FEWEST_IN_A_BAND, 0.5, 1 - _FEWEST_IN_A_BAND])
    if not high > low:
        return np.empty(0)
    powers = 10.0 ** np.arange(-9, 13)
    if low >= 0 and high > 4 * middle:
        grid = np.outer(powers, [1, 2, 3, 5]).ravel()
    else:
        sizes = np.outer(powers, [1, 2, 5]).ravel()
        step = sizes[min(int(np.searchsorted(sizes, (high - low) / 14)), len(sizes) - 1)]
        grid = step * np.arange(np.ceil(low / step), high // step + 1)
    grid = np.array([float(f"{value:.10g}") for value in grid[(grid > low) & (grid <= high)]])
    # Of cut-offs that part the patients alike, the one just below a recorded value is kept.
    below = np.searchsorted(np.sort(values), grid * (1 - 1e-6 * np.sign(grid)))
    return np.asarray(grid[np.diff(below, append=-1) != 0])


def _cuts(projection: Projection, column: int) -> list[_Cut]:
    values, feature = projection.X[:, column], projection.schema[column] if projection.schema else None
    if feature and feature.is_flag:
        return []
    if feature and feature.categorical:
        levels = np.unique(values)
        places = (levels[1:] + levels[:-1]) / 2
    else:
        term = feature.term if feature else Term()
        # A hair below, so that a value on the cut-off is in the band above whatever the rounding.
        places = term.encoded(round_values(term.decoded(values.astype(float))))
        places -= 1e-6 * (np.abs(places) + abs(term.centre) / term.scale + 1e-3)
    signs = np.full(len(places), SIGNS.get(feature.direction, 0) if feature else 0)
    if feature and feature.direction == "u-shaped":
        signs = np.where(places <= projection.full.turns[column], -1, 1)
    item = feature.variable.name if feature else column
    return [_Cut(column, item, at, sign) for at, sign in zip(places.tolist(), signs.tolist(), strict=True)]


def _whole(products: Array, signs: Array) -> tuple[float, Array]:
    """The log odds of one point, and each step's points. The fewest points that lose under 1.5% of the signal win."""
    if not len(signs):
        return 1.0, np.empty(0)
    inner, pulls = products[:-1, :-1], products[:-1, -1]
    root = np.linalg.cholesky(inner)
    bounds = np.where(signs > 0, 0, -np.inf), np.where(signs < 0, 0, np.inf)
    weights = lsq_linear(root.T, np.linalg.solve(root, pulls), bounds, method="bvls").x
    if not (largest := np.abs(weights).max()):
        return 1.0, weights

    def signal(points: Array) -> Array:
        return np.asarray(np.maximum(points @ pulls, 0) ** 2 / (((points @ inner) * points).sum(axis=-1) + 1e-12))

    moves, best = np.vstack([np.zeros(len(signs)), np.eye(len(signs)), -np.eye(len(signs))]), np.sign(weights)
    for most in np.arange(1, _MOST_POINTS_IN_A_STEP + 0.3, 0.25):
        points = (weights * most / largest).round()
        for _ in range(len(signs)):
            tried = points + moves
            allowed = (tried * signs >= 0).all(axis=1) & (np.abs(tried).max(axis=1) <= np.ceil(most))
            points = tried[np.where(allowed, signal(tried), -1).argmax()]
        best = max(best, points, key=lambda one: float(signal(one)))
        if signal(best) >= 0.985 * signal(weights):
            break
    return float(best @ pulls / (best @ inner @ best)), best
