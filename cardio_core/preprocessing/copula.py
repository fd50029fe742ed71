"""A Gaussian copula of the variables, from which blanks are drawn given a patient's other values.

scikit-learn's imputers give one value for a blank, where a risk is the mean over many.
"""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import Self

import numpy as np
from pydantic import model_validator

from cardio_core.preprocessing.marginals import Marginal
from cardio_core.records import Array, Floats, Record, optional

MOST_DRAWS = 128
# Conditioning takes cubic time in the variables that are drawn together.
MOST_JOINT = 200
_NUMBERS_AT_ONCE = 4_000_000


class Copula(Record):
    """Quantiles and a correlation matrix. Without `covariance`, a blank takes its variable's typical value.

    `draws` are the fixed standard normal numbers behind every prediction, one column for each variable. If there
    is `joint`, the covariance is of the variables at those positions, and each of the rest is drawn by itself.
    """

    marginals: tuple[Marginal, ...]
    covariance: Floats | None = None
    draws: Floats | None = None
    joint: tuple[int, ...] = optional(())

    @model_validator(mode="after")
    def _shapes_agree(self) -> Self:
        size, together = len(self.marginals), len(self.joint or self.marginals)
        shapes = [getattr(array, "shape", None) for array in (self.covariance, self.draws)]
        known = sorted(set(self.joint) & set(range(size))) == list(self.joint)
        if not known or shapes not in ([None, None], [(together, together), (MOST_DRAWS, size)]):
            raise ValueError("the arrays for filling blanks do not match the variables")
        return self

    @cached_property
    def typical(self) -> Array:
        return np.array([marginal.typical for marginal in self.marginals], dtype=np.float32)

    @cached_property
    def precision(self) -> Array:
        assert self.covariance is not None
        return np.linalg.inv(self.covariance)

    @cached_property
    def _joint(self) -> Array:
        return np.array(self.joint or range(len(self.marginals)))

    def subset(self, columns: Sequence[int]) -> Self:
        marginals = tuple(self.marginals[at] for at in columns)
        if self.covariance is None:
            return type(self)(marginals=marginals)
        joint = np.flatnonzero(np.isin(columns, self._joint)).tolist() if len(columns) > MOST_JOINT else []
        return type(self)(
            marginals=marginals,
            covariance=self.covariance_of([columns[at] for at in joint] or columns).round(8),
            draws=fixed_draws(len(columns)),
            joint=joint,
        )

    def covariance_of(self, columns: Sequence[int]) -> Array:
        assert self.covariance is not None
        covariance, joint = np.eye(len(columns)), np.isin(columns, self._joint)
        own = np.searchsorted(self._joint, np.array(columns)[joint])
        covariance[np.ix_(joint, joint)] = self.covariance[np.ix_(own, own)]
        return covariance

    def scores(self, X: Array) -> Array:
        return np.column_stack([marginal.scores(X[:, at]) for at, marginal in enumerate(self.marginals)])

    def expand(self, X: Array, most_draws: int = MOST_DRAWS) -> tuple[Array, Array]:
        """Each row once for each of its draws, and how many each has. A row's draws depend on that row alone."""
        if self.draws is None:
            return np.where(np.isnan(X), self.typical, X), np.ones(len(X), dtype=int)
        counts = self.draw_counts(X, most_draws)
        starts = np.cumsum(counts) - counts
        filled = np.repeat(X, counts, axis=0)
        cells, incomplete = [], np.flatnonzero(np.isnan(X).any(axis=1))
        scores = self.scores(X[incomplete]) if len(incomplete) else X
        for copies in np.unique(counts[incomplete]):
            own = counts[incomplete] == copies
            alike = incomplete[own]
            for rows, columns, mean, factor in self._conditionals(scores[own], self.precision):
                noise = factor @ self.draws[:copies].T[columns]
                cells.append(_cells(starts[alike[rows], None, None] + np.arange(copies), columns, mean, factor, noise))
        _write(filled, cells, self.marginals)
        return filled, counts

    def draw_counts(self, X: Array, most_draws: int = MOST_DRAWS) -> Array:
        """The more is unknown, the more a risk varies between draws, and the more draws it takes."""
        if self.draws is None:
            return np.ones(len(X), dtype=int)
        share = np.isnan(X).mean(axis=1)
        return np.minimum(np.array([1, 8, 16, 32, MOST_DRAWS])[np.searchsorted([0, 0.2, 0.4, 0.6], share)], most_draws)

    def made_up(self, count: int, seed: int = 0) -> Array:
        """Patients who never were, with the cohort's distributions and, where they are known, its correlations."""
        normal = np.random.default_rng(seed).standard_normal((count, len(self.marginals)))
        spread = np.ones(len(self.marginals))
        if self.covariance is not None:
            spread[self._joint] = np.sqrt(np.diag(self.covariance))
            normal[:, self._joint] = (
                normal[:, self._joint] @ np.linalg.cholesky(self.covariance).T / spread[self._joint]
            )
        columns = (one.draw(np.zeros(1), spread[at], normal[:, at]) for at, one in enumerate(self.marginals))
        return np.column_stack([*columns]).astype(np.float32)

    def fill_once(self, X: Array, rng: np.random.Generator, given: tuple[Array, Array, Array] | None = None) -> Array:
        """One random completion. `given` holds the rows' outcome terms, their effects, and the precision about them."""
        if self.draws is None:
            return np.where(np.isnan(X), self.typical, X)
        filled = X.copy()
        incomplete = np.flatnonzero(np.isnan(X).any(axis=1))
        size = _NUMBERS_AT_ONCE // X.shape[1]
        for start in range(0, len(incomplete), size):
            part = incomplete[start : start + size]
            centre = given[0][part] @ given[1] if given else np.zeros((len(part), X.shape[1]))
            cells = []
            precision = given[2] if given else self.precision
            for rows, columns, mean, factor in self._conditionals(self.scores(X[part]) - centre, precision):
                noise = factor @ rng.standard_normal((*columns.shape, 1))
                cells.append(
                    _cells(part[rows, None, None], columns, mean + centre[rows[:, None], columns], factor, noise)
                )
            _write(filled, cells, self.marginals)
        return filled

    def _conditionals(self, scores: Array, precision: Array) -> Iterator[tuple[Array, Array, Array, Array]]:
        for rows, columns, mean, factor in _conditionals(scores[:, self._joint], precision):
            yield rows, self._joint[columns], mean, factor
        alone = np.isnan(scores)
        alone[:, self._joint] = False
        rows, columns = np.nonzero(alone)
        yield rows, columns[:, None], np.zeros((len(rows), 1)), np.ones((len(rows), 1, 1))


@cache
def fixed_draws(variables: int) -> Array:
    """Evenly spread points, each followed by its mirror image, so that the first 8, 16 or 32 are balanced too."""
    from scipy.special import ndtri
    from scipy.stats import qmc

    half = ndtri(np.clip(qmc.Sobol(variables, rng=0).random(MOST_DRAWS // 2), 0.004, 0.996)).round(3)
    return np.stack([half, -half], axis=1).reshape(MOST_DRAWS, variables)


def distinct_patterns(flags: Array) -> tuple[Array, Array]:
    """The first row with each pattern of flags, and each row's pattern."""
    packed = np.ascontiguousarray(np.packbits(flags, axis=1))
    _, first, pattern = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), True, True)
    return first, pattern


def _conditionals(scores: Array, precision: Array) -> Iterator[tuple[Array, Array, Array, Array]]:
    """Rows with equally many blanks: their blank columns, and the mean and Cholesky factor of the scores there."""
    blank = np.isnan(scores)
    counts = blank.sum(axis=1)
    pull = np.where(blank, 0, scores) @ precision
    for count in np.unique(counts[counts > 0]):
        alike = np.flatnonzero(counts == count)
        for rows in np.array_split(alike, min(len(alike), len(alike) * count**2 // _NUMBERS_AT_ONCE + 1)):
            columns = np.nonzero(blank[rows])[1].reshape(len(rows), count)
            # Patterns of blanks repeat, in a cohort and all the more in an explanation.
            first, pattern = distinct_patterns(blank[rows])
            covariance = np.linalg.inv(precision[columns[first, :, None], columns[first, None, :]])
            mean = -(covariance[pattern] @ pull[rows[:, None], columns, None])[..., 0]
            yield rows, columns, mean, np.linalg.cholesky(covariance)[pattern]


def _cells(rows: Array, columns: Array, mean: Array, factor: Array, noise: Array) -> list[Array]:
    """Blank cells as flat arrays: where each is, and the normal draw that fills it."""
    spread = np.sqrt((factor**2).sum(axis=2))[..., None]
    parts = (rows, columns[..., None].astype(np.int16), mean[..., None], spread, noise / spread)
    return [np.broadcast_to(part, noise.shape).ravel() for part in parts]


def _write(filled: Array, cells: list[list[Array]], marginals: Sequence[Marginal]) -> None:
    if not cells:
        return
    rows, columns, mean, spread, normal = map(np.concatenate, zip(*cells, strict=True))
    groups = np.split(np.argsort(columns, kind="stable"), np.cumsum(np.bincount(columns))[:-1])
    for at, which in enumerate(groups):
        if len(which):
            filled[rows[which], at] = marginals[at].draw(mean[which], spread[which], normal[which])
