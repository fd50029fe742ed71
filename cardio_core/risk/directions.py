"""Whether a fitted predictor moves against the directions of its variables."""

from collections.abc import Sequence

import numpy as np

from cardio_core.cohort.directions import SIGNS
from cardio_core.cohort.variable import Variable
from cardio_core.predictors import Predictor
from cardio_core.records import Array

_VALUES_TRIED = 14


def moves_against(predictor: Predictor, variables: Sequence[Variable], X: Array, by: float = 1e-9) -> dict[str, float]:
    """For each directed variable, the share of these patients whose risk goes the wrong way somewhere in its range."""
    shares = {}
    for at, variable in enumerate(variables):
        if variable.direction in {None, "free"}:
            continue
        quantiles = np.unique(predictor.copula.marginals[at].values)
        values = quantiles[np.unique(np.linspace(0, len(quantiles) - 1, _VALUES_TRIED).round().astype(int))]
        rows = np.repeat(X, len(values), axis=0)
        rows[:, at] = np.tile(values, len(X))
        risks = predictor.risks(rows)[:, 1].reshape(len(X), -1)
        if sign := SIGNS.get(variable.direction):
            wrong = _falls(sign * risks, by).any(axis=1)
        else:
            # A U may not rise from its start, or fall again once it has risen.
            risen = _falls(-risks, by)
            wrong = (risen & _falls(-risks[:, ::-1], by)[:, ::-1]).any(axis=1) | risen[:, 1:2].any(axis=1)
        shares[variable.name] = float(wrong.mean())
    return shares


def _falls(risks: Array, by: float) -> Array:
    """Where a row is below an earlier value of its own."""
    return np.asarray(np.maximum.accumulate(risks, axis=1) - risks > by)
