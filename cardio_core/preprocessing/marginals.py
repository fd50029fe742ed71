"""One variable's distribution, and the way between its values and normal scores."""

from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from cardio_core.records import Array, Floats, Record

# The ends stop short of the extremes, which are single patients' values.
GRID = np.linspace(-2.6, 2.6, 53)
_MOST_DECIMALS = 4


def rounded(values: Array, digits: int) -> Array:
    """To significant digits."""
    return np.array([float(f"{value:.{digits}g}") for value in values.tolist()])


def quantiles(values: Array, shares: Array | list[float], weights: Array | None = None) -> Array:
    """NumPy's default quantiles, without the overhead that is most of their cost in a small cohort.

    With `weights` they are still interpolated, where NumPy's would be patients' own values.
    """
    if weights is None:
        return np.asarray(np.interp(np.multiply(shares, len(values) - 1), np.arange(len(values)), np.sort(values)))
    order = np.argsort(values)
    places = np.cumsum(weights[order]) - weights[order] / 2
    return np.asarray(np.interp(places[0] + np.multiply(shares, np.ptp(places)), places, values[order]))


class Marginal(Record):
    """A measurement's quantiles at fixed normal scores, or a category's levels with their `shares`."""

    values: Floats
    shares: Floats | None = None
    decimals: int = 0

    @classmethod
    def of_measurement(cls, recorded: Array, weights: Array | None = None) -> Self:
        if not len(recorded):
            return cls(values=np.zeros(len(GRID)))
        # Draws get the precision of the records, so that nothing sets them apart.
        some = recorded[:500].astype(float)
        exact = (n for n in range(_MOST_DECIMALS + 1) if (np.abs(some - some.round(n)) <= 1e-6 * np.abs(some)).all())
        return cls(values=rounded(quantiles(recorded, ndtr(GRID), weights), 5), decimals=next(exact, 12))

    @classmethod
    def of_category(cls, recorded: Array, order: Array, weights: Array | None = None) -> Self:
        counts = np.bincount(recorded.astype(int), weights, minlength=len(order))[order] + 1e-6
        return cls(values=order, shares=counts / counts.sum())

    @cached_property
    def knots(self) -> tuple[Array, Array, float]:
        """The distinct values, their standardised scores, and the share of a normal's spread that the scores have."""
        if self.shares is None:
            values, position = np.unique(self.values, return_inverse=True)
            shares = np.bincount(position, np.diff(ndtr(np.r_[-np.inf, (GRID[1:] + GRID[:-1]) / 2, np.inf])))
        else:
            values, shares = self.values, self.shares
        density = np.exp(-(ndtri(np.clip(np.r_[0, np.cumsum(shares)], 0, 1)) ** 2) / 2) / np.sqrt(2 * np.pi)
        scores = -np.diff(density) / shares
        spread = max(float(np.sqrt(shares @ scores**2)), 0.05)
        order = np.argsort(values)
        return values[order], np.clip(scores / spread, -30, 30)[order], spread

    def scores(self, values: Array) -> Array:
        known, scores, _ = self.knots
        return np.where(np.isnan(values), np.nan, np.interp(values, known, scores))

    def draw(self, mean: Array, spread: Array | float, normal: Array) -> Array:
        """Values whose scores have about this `mean` and `spread`, from standard `normal` numbers."""
        if self.shares is not None and len(self.shares) == 2:
            # A threshold on the score would overstate a rare finding's associations; this keeps its covariances.
            chance = self.shares[1] + mean * np.sqrt(self.shares.prod())
            return self.values[(ndtr(normal) > 1 - chance).astype(int)]
        # Ties make scores vary less than the normal variable behind them.
        width = self.knots[2]
        latent = mean / width + normal * np.sqrt(np.maximum(1 - (1 - spread**2) / width**2, spread**2 / 4))
        if self.shares is None:
            return np.asarray(np.interp(latent, GRID, self.values).round(self.decimals))
        return self.values[np.searchsorted(np.cumsum(self.shares)[:-1], ndtr(latent))]

    @property
    def typical(self) -> float:
        if self.shares is None:
            return float(self.values[len(GRID) // 2])
        return float(self.values[self.shares.argmax()])
