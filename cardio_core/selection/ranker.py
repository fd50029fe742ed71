"""The XGBoost fits behind the hybrid selector, made as few and as cheap as they can be."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import xgboost

from cardio_core.evaluation.ranks import mean_auc
from cardio_core.models.xgboost import gain_shares, objective
from cardio_core.records import Array
from cardio_core.selection.base import Search

# name: rounds, settings
RANKERS: dict[str, tuple[int, dict[str, Any]]] = {
    "fast": (25, {"eta": 0.2, "max_depth": 3, "max_bin": 32, "gamma": 1.0}),
    "paper": (100, {"eta": 0.1, "max_depth": 6, "max_bin": 256, "gamma": 1.0}),
}
# Binning costs as much as growing, so variables are masked until fewer than this share are left.
_REBIN_BELOW = 0.6
_SPLIT = re.compile(r"\[f(\d+)")


@dataclass(frozen=True)
class Fit:
    """`gains` has an entry for every variable of the search, and 0 for those that the trees did not use."""

    offered: frozenset[int]
    used: frozenset[int]
    gains: Array
    score: float


@dataclass(frozen=True)
class _Grown:
    booster: xgboost.Booster
    offered: frozenset[int]
    used_by_round: list[frozenset[int]]

    def rounds_within(self, wanted: frozenset[int]) -> int:
        """Trees grown before a dropped variable's first use would be grown again just the same."""
        return (
            next(at for at, used in enumerate(self.used_by_round) if not used <= wanted)
            if wanted <= self.offered
            else 0
        )


class Ranker:
    """Fits subsets of the variables on one set of rows, and scores them on another. For one thread at a time."""

    def __init__(
        self, search: Search, name: str, metric: str = "auc", split: tuple[Array, Array] | None = None
    ) -> None:
        self._rounds, settings = RANKERS[name]
        self._settings = objective(search.classes) | settings
        self._metric = metric
        train, test = split or (slice(None), slice(0))
        self._X, self._y = search.X[train], search.y[train]
        self._X_test, self._y_test = search.X[test], search.y[test]
        self._fits: list[Fit] = []
        self._binned = np.empty(0, dtype=int)
        self._last: _Grown | None = None

    def fit(self, columns: Array) -> Fit:
        wanted = frozenset(columns.tolist())
        # Taking away variables that no tree used gives the same trees.
        for fit in reversed(self._fits):
            if fit.used <= wanted <= fit.offered:
                return fit
        if len(columns) < _REBIN_BELOW * len(self._binned) or not wanted.issubset(self._binned.tolist()):
            self._binned, self._last = columns, None
            self._data = xgboost.QuantileDMatrix(
                self._X[:, columns], self._y, max_bin=self._settings["max_bin"], nthread=1
            )
        booster = self._grow(wanted)
        gains = np.zeros(self._X.shape[1], dtype=np.float32)
        gains[self._binned] = gain_shares(booster, len(self._binned))
        self._fits.append(Fit(wanted, frozenset(np.flatnonzero(gains).tolist()), gains, self._score(booster)))
        return self._fits[-1]

    def _grow(self, wanted: frozenset[int]) -> xgboost.Booster:
        kept = self._last.rounds_within(wanted) if self._last else 0
        booster = self._last.booster[:kept] if self._last and kept else xgboost.Booster(self._settings, [self._data])
        used = self._last.used_by_round[:kept] if self._last else []
        # Sampling as many columns as have any weight picks exactly those.
        self._data.set_info(feature_weights=np.isin(self._binned, list(wanted)) * 1e20)
        booster.set_param("colsample_bytree", min((len(wanted) + 0.5) / len(self._binned), 1))
        for number in range(kept, self._rounds):
            booster.update(self._data, number)
        trees, names = booster[kept:].get_dump(), self._binned.tolist()
        each = len(trees) // (self._rounds - kept)
        for at in range(0, len(trees), each):
            used.append(frozenset(names[int(column)] for column in _SPLIT.findall("".join(trees[at : at + each]))))
        self._last = _Grown(booster, wanted, used)
        return booster

    def _score(self, booster: xgboost.Booster) -> float:
        if not len(self._y_test):
            return np.nan
        risks = booster.inplace_predict(self._X_test[:, self._binned])
        risks = np.column_stack([1 - risks, risks]) if risks.ndim == 1 else risks
        return (
            mean_auc(self._y_test, risks)
            if self._metric == "auc"
            else float((risks.argmax(axis=1) == self._y_test).mean())
        )

    def eliminate(self, columns: Array, keep: tuple[int, ...]) -> Iterator[tuple[Array, Fit]]:
        """Recursive elimination: each subset with its fit, dropping the weakest variable in turn."""
        while True:
            fit = self.fit(columns)
            yield columns, fit
            if len(columns) <= max(len(keep), 1):
                return
            columns = np.delete(columns, np.where(np.isin(columns, keep), np.inf, fit.gains[columns]).argmin())
