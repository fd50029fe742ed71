"""From filled variables to the columns that an estimator sees: capped, scaled, with categories spelt out."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from pydantic import Field

from cardio_core.cohort.variable import MOST_LEVELS, Direction, Variable
from cardio_core.preprocessing import Preprocessing
from cardio_core.preprocessing.marginals import quantiles, rounded
from cardio_core.records import Array, Record

# Few enough to stay in the processor's cache while each column is read in turn.
_ROWS_AT_ONCE = 4000


class Term(Record):
    """One variable's columns: `(value - centre) / scale`, after capping and, given `log_shift`, a logarithm.

    A nominal variable has one column for each of its `levels` instead. `flags_blank` adds one that marks blanks.
    """

    low: float = -np.inf
    high: float = np.inf
    log_shift: float | None = None
    centre: float = 0.0
    scale: float = Field(default=1.0, gt=0)
    levels: int = Field(default=0, ge=0, le=MOST_LEVELS + 1)
    categorical: bool = False
    flags_blank: bool = False

    @classmethod
    def fit(cls, variable: Variable, values: Array, choices: Preprocessing) -> Self:
        recorded = values[~np.isnan(values)].astype(float)
        flags_blank = choices.blanks == "predictive" and len(recorded) < len(values)
        # Yes/no columns get the spread of an even split, so that a rare finding is not blown up.
        indicator_scale = 0.5 if choices.scaling in {"automatic", "z-score"} else 1.0
        if variable.kind == "nominal" and len(variable.levels) > 2:
            return cls(levels=len(variable.levels), scale=indicator_scale, categorical=True, flags_blank=flags_blank)
        if not len(recorded):
            return cls(low=0, high=0, categorical=variable.categorical)
        shape = {} if variable.categorical else _shape(variable, recorded, choices)
        shaped = cls(**shape).shaped(recorded)
        centre, scale = 0.0, 1.0
        if choices.scaling == "min-max":
            centre, scale = shaped.min(), np.ptp(shaped)
        elif choices.scaling != "none":
            two_valued = choices.scaling == "automatic" and len(variable.levels) == 2
            centre, scale = shaped.mean(), indicator_scale if two_valued else shaped.std()
            scale = max(scale, indicator_scale) if variable.categorical and choices.scaling == "automatic" else scale
        centre, scale = rounded(np.array([centre, scale or 1.0]), 6)
        return cls(**shape, centre=centre, scale=scale, categorical=variable.categorical, flags_blank=flags_blank)

    @property
    def width(self) -> int:
        return max(self.levels, 1) + self.flags_blank

    def capped(self, values: Array) -> Array:
        return np.clip(values, self.low, self.high)

    def shaped(self, values: Array) -> Array:
        values = self.capped(values)
        return values if self.log_shift is None else np.log(np.maximum(values, 0) + self.log_shift)

    def encoded(self, values: Array) -> Array:
        return (self.shaped(values) - self.centre) / self.scale

    def decoded(self, column: Array) -> Array:
        shaped = column * self.scale + self.centre
        return shaped if self.log_shift is None else np.exp(shaped) - self.log_shift


class Feature(NamedTuple):
    """One column that an estimator sees: its variable, with that one's unit and kind, and how it was scaled.

    A column that `is_flag` marks its variable's blanks, and has no direction.
    """

    variable: Variable
    term: Term
    categorical: bool
    is_flag: bool = False
    direction: Direction | None = None

    def at_levels(self, column: Array) -> Array:
        """Each category's nearest level, since a sampler makes up patients who lie between them."""
        if not self.categorical:
            return column
        term = Term() if self.is_flag else self.term
        return term.encoded(term.decoded(column.astype(float)).round()).astype(column.dtype)


Schema = Sequence[Feature]


class Encoding(Record):
    """The terms that turn each variable into its columns."""

    terms: tuple[Term, ...]

    @cached_property
    def owners(self) -> Array:
        """For each column, the variable that it comes from."""
        return np.repeat(np.arange(len(self.terms)), [term.width for term in self.terms])

    @cached_property
    def categorical(self) -> Array:
        """Which columns take only a few values."""
        return np.array([term.categorical or at > 0 for term in self.terms for at in range(term.width)])

    def features(self, variables: Sequence[Variable]) -> Schema:
        features = []
        for variable, term in zip(variables, self.terms, strict=True):
            direction = None if term.levels or variable.direction == "free" else variable.direction
            features += [Feature(variable, term, term.categorical, direction=direction)] * max(term.levels, 1)
            features += [Feature(variable, term, categorical=True, is_flag=True)] * term.flags_blank
        return features

    def subset(self, variables: Sequence[int]) -> Self:
        return type(self)(terms=tuple(self.terms[at] for at in variables))

    def transform(self, filled: Array, blank: Array) -> Array:
        """`blank` marks what was filled; it is looked at only if some term flags blanks."""
        encoded = np.empty((len(filled), len(self.owners)), dtype=np.float32)
        for start in range(0, len(filled), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            encoded[rows] = self._columns(filled[rows], blank[rows]).T
        return encoded

    def _columns(self, filled: Array, blank: Array) -> Array:
        columns = np.empty((len(self.owners), len(filled)), dtype=np.float32)
        start = 0
        for at, term in enumerate(self.terms):
            if term.levels:
                columns[start : start + term.levels] = (filled[:, at] == np.arange(term.levels)[:, None]) / term.scale
            else:
                columns[start] = term.encoded(filled[:, at])
            start += term.width
            if term.flags_blank:
                columns[start - 1] = blank[:, at]
        return columns

    def variables(self, columns: Array) -> Array:
        """Back to one unscaled column for each variable, which is how selectors see them."""
        values = np.empty((len(columns), len(self.terms)), dtype=np.float32)
        for at, (term, start) in enumerate(
            zip(self.terms, np.searchsorted(self.owners, range(len(self.terms))), strict=True)
        ):
            if term.levels:
                values[:, at] = columns[:, start : start + term.levels].argmax(axis=1)
                continue
            decoded = term.decoded(columns[:, start])
            values[:, at] = decoded.round() if term.categorical else decoded
        return values


def _shape(variable: Variable, recorded: Array, choices: Preprocessing) -> dict[str, float]:
    lowest, low, first, median, third, high, highest = quantiles(recorded, [0.005, 0.05, 0.25, 0.5, 0.75, 0.95, 0.995])
    limits = (-np.inf, np.inf)
    if variable.name in choices.limits:
        limits = choices.limits[variable.name]
    elif choices.capping == "fences" and third > first:
        limits = (first - 1.5 * (third - first), third + 1.5 * (third - first))
    elif choices.capping == "percentiles" and highest > lowest:
        limits = tuple(rounded(np.array([lowest, highest]), 5))
    shape = {"low": limits[0], "high": limits[1]}
    if choices.scaling == "automatic" and lowest >= 0 and high - median > 2 * (median - low):
        shape["log_shift"] = float(rounded(quantiles(recorded[recorded > 0], [0.1]), 2)[0]) / 2
    return shape
