"""The XGBoost fits behind the hybrid selector, made as few and as cheap as they can be."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import xgboost

from cardio_core.evaluation.ranks import mean_auc
from cardio_core.models.xgboost import gain_shares, grow, objective
from cardio_core.records import Array
from cardio_core.selection.base import Search

# name: rounds, settings
RANKERS: dict[str, tuple[int, dict[str, Any]]] = {
    "fast": (25, {"eta": 0.2, "max_depth": 3, "max_bin": 32, "gamma": 1.0}),
    "paper": (100, {"eta": 0.1, "max_depth": 6, "max_bin": 256, "gamma": 1.0}),
}


@dataclass(frozen=True)
class Fit:
    """`gains` has an entry for every variable of the search, and 0 for those that the trees did not use."""

    offered: frozenset[int]
    used: frozenset[int]
    gains: Array
    score: float


class Ranker:
    """Fits subsets of the variables on one set of rows, and scores them on another."""

    def __init__(self, search: Search, name: str, metric: str = "auc", split: tuple[Array, Array] | None = None) -> None:
        self._rounds, settings = RANKERS[name]
        self._settings = objective(search.classes) | settings
        self._metric = metric
        train, test = split or (slice(None), slice(0))
        self._X, self._y = search.X[train], search.y[train]
        self._X_test, self._y_test = search.X[test], search.y[test]
        self._fits: list[Fit] = []

    def fit(self, columns: Array) -> Fit:
        wanted = frozenset(columns.tolist())
        # Taking away variables that no tree used gives the same trees.
        for fit in reversed(self._fits):
            if fit.used <= wanted <= fit.offered:
                return fit
        data = xgboost.QuantileDMatrix(self._X[:, columns], self._y, max_bin=self._settings["max_bin"], nthread=1)
        booster = grow(self._settings, data, self._rounds)
        gains = np.zeros(self._X.shape[1], dtype=np.float32)
        gains[columns] = gain_shares(booster, len(columns))
        self._fits.append(Fit(wanted, frozenset(np.flatnonzero(gains).tolist()), gains, self._score(booster, columns)))
        return self._fits[-1]

    def _score(self, booster: xgboost.Booster, columns: Array) -> float:
        if not len(self._y_test):
            return np.nan
        risks = booster.inplace_predict(self._X_test[:, columns])
        risks = np.column_stack([1 - risks, risks]) if risks.ndim == 1 else risks
        return mean_auc(self._y_test, risks) if self._metric == "auc" else float((risks.argmax(axis=1) == self._y_test).mean())

    def eliminate(self, columns: Array, keep: tuple[int, ...]) -> Iterator[tuple[Array, Fit]]:
        """Recursive elimination: each subset with its fit, dropping the weakest variable in turn."""
        while True:
            fit = self.fit(columns)
            yield columns, fit
            if len(columns) <= max(len(keep), 1):
                return
            columns = np.delete(columns, np.where(np.isin(columns, keep), np.inf, fit.gains[columns]).argmin())
