"""Projection: a small model fitted to the full model's risks, so that the outcome's noise is seen only once.

See Harrell's model approximation, and Piironen, Paasiniemi and Vehtari (2020).
"""

import time
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from scipy.optimize import brentq
from scipy.special import entr, expit

from cardio_core.models.constrained import newton_step
from cardio_core.models.full import FullModel
from cardio_core.outcomes.likelihood import Binomial
from cardio_core.outcomes.survival import is_timed
from cardio_core.predictors.additive import Additive
from cardio_core.preprocessing.encoding import Schema
from cardio_core.records import Array

MOST_ROWS_PROJECTED = 5000
# A variable must lower the log loss by this share. With more events than these, smaller effects are sure enough.
_PRICE, _EVENTS_AT_THAT_PRICE = 0.0015, 300
# The full model's risks are smooth already, so the small one needs only part of its penalty on bends.
_SHARE_OF_PENALTY = 0.4


class Projection:
    """The full model's risks for real and made-up patients, and how to reproduce them with few variables.

    Parameters
    ----------
    X, y, weights, schema, keep
        As `FullModel` takes them.
    blank
        Which cells of `X` were filled. A variable counts only as far as it was recorded.
    made_up
        More rows like those of `X`. They steady the choice.

    Attributes
    ----------
    X, recorded, scores, weights, curvatures
        The rows that are projected on, and their log odds in the full model. The weights sum to the real rows'.
    price
        The signal that a variable must add to be worth asking for.
    seconds
        The time that the full model took.
    """

    def __init__(
        self,
        X: Array,
        y: Array,
        weights: Array | None = None,
        schema: Schema = (),
        keep: Array | tuple[()] = (),
        blank: Array | None = None,
        made_up: Array | None = None,
    ) -> None:
        started = time.perf_counter()
        self.full = FullModel(X, y, weights, schema, keep)
        self.seconds = time.perf_counter() - started
        self.schema, self.keep = schema, keep
        real = np.random.default_rng(0).permutation(len(X))[:MOST_ROWS_PROJECTED]
        parts = [X[real]] if made_up is None else [X[real], made_up]
        self.X = np.vstack(parts)
        like = real[np.arange(len(self.X)) % len(real)]
        self.recorded = np.ones(self.X.shape, dtype=bool) if blank is None else ~blank[like]
        self.weights = np.concatenate([np.full(len(part), len(X) / len(part) / len(parts)) for part in parts])
        self._design = self.full.design(self.X)
        self.scores = self._design @ self.full.coefficients
        # Log hazards are projected as log odds are, at the level of the events that were seen.
        self._shift = self._level(min(self.full.event_rate, 0.5)) if is_timed(y) else 0.0
        self._risks = expit(self.scores + self._shift)
        self.curvatures = self.weights * self._risks * (1 - self._risks) + 1e-12
        events = len(X) * min(self.full.event_rate, 1 if is_timed(y) else 1 - self.full.event_rate)
        loss = self.weights @ (entr(self._risks) + entr(1 - self._risks))
        self.price = float(2 * loss * _PRICE * min(1, np.sqrt(_EVENTS_AT_THAT_PRICE / events)))
        self._penalties = np.r_[_SHARE_OF_PENALTY * self.full.basis.bends, 0] * self.full.penalties + 1e-3

    def _level(self, rate: float) -> float:
        return float(brentq(lambda shift: expit(self.scores + shift).mean() - rate, -100, 100))

    def products(self, columns: Array, owners: Array | None = None) -> Array:
        """Weighted sums of products of `columns` and, last, of the scores.

        Given the column of `X` behind each, a cell that was blank counts as average.
        """
        table = np.column_stack([columns, self.scores])
        table -= self.curvatures @ table / self.curvatures.sum()
        if owners is not None:
            table[:, :-1] *= self.recorded[:, owners]
            table -= self.curvatures @ table / self.curvatures.sum()
        table *= np.sqrt(self.curvatures)[:, None]
        return np.asarray(table.T @ table)

    def path(self, variables: Array, first: Sequence[int] = ()) -> Iterator[tuple[int, float]]:
        """Variables in the order of forward selection, with the signal that each adds: a fall in deviance.

        `variables` has the variable of each column of `X`.
        """
        columns = self.full.columns[self.full.basis.owners]
        products = self._products
        blocks = {int(one): np.flatnonzero(variables[columns] == one) for one in np.unique(variables[columns])}
        forced = list(first)
        while blocks:
            gains = _gains(products, blocks)
            best = forced.pop(0) if forced else max(gains, key=gains.__getitem__)
            yield best, gains[best]
            products = swept(products, blocks.pop(best))

    @cached_property
    def _products(self) -> Array:
        columns = self.full.columns[self.full.basis.owners]
        return self.products(self._design[:, :-1], columns) + np.diag(self._penalties)

    @property
    def signal(self) -> float:
        """What all variables add together."""
        pulls = self._products[:-1, -1]
        return float(pulls @ np.linalg.solve(self._products[:-1, :-1], pulls))

    def function(self, columns: Array) -> Additive:
        """The additive function of these columns that is nearest to the full model, under their directions."""
        used = np.r_[np.isin(self.full.columns[self.full.basis.owners], columns), True]
        design, constraints = self._design[:, used], self.full.constraints[:, used]
        likelihood, coefficients = Binomial(self._risks, self.weights), self.full.coefficients * used
        coefficients[-1] += self._shift
        for _ in range(30):
            start = coefficients[used]
            step = newton_step(likelihood, design, start, self._penalties[used], constraints[constraints.any(axis=1)])
            coefficients[used] = step.coefficients
            if np.abs(step.coefficients - start).max() < 1e-3:
                break
        coefficients[-1] -= self._shift
        return self.full.function(coefficients).of_columns(columns)


def swept(products: Array, block: Array) -> Array:
    """The sums of products that are left once the columns of `block` are regressed out."""
    return np.asarray(products - products[:, block] @ np.linalg.solve(products[np.ix_(block, block)], products[block]))


def _gains(products: Array, blocks: dict[int, Array]) -> dict[int, float]:
    gains: dict[int, float] = {}
    for size in {len(block) for block in blocks.values()}:
        names = [name for name, block in blocks.items() if len(block) == size]
        places = np.array([blocks[name] for name in names])
        pulls = products[places, -1][..., None]
        solved = np.linalg.solve(products[places[:, :, None], places[:, None, :]], pulls)
        gains.update(zip(names, (pulls * solved).sum(axis=(1, 2)).tolist(), strict=True))
    return dict(sorted(gains.items()))
