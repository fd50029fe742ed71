"""The XGBoost fits behind the hybrid selector, made as few and as cheap as they can be."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import xgboost

from cardio_core.models.xgboost import Booster, gain_shares, labels, objective
from cardio_core.records import Array
from cardio_core.selection.base import Search, discrimination, forced_first

# name: rounds, settings
RANKERS: dict[str, tuple[int, dict[str, Any]]] = {
    "fast": (25, {"eta": 0.2, "max_depth": 3, "max_bin": 32, "gamma": 1.0}),
    "paper": (100, {"eta": 0.1, "max_depth": 6, "max_bin": 256, "gamma": 1.0}),
}
# Binning costs as much as growing, so variables are masked until fewer than this share are left.
_REBIN_BELOW = 0.7
_FIRST_CHECK, _STRIDE = 21, 3


@dataclass(frozen=True)
class SubsetFit:
    """`gains` has an entry for every variable of the search, and 0 for those that the trees did not use."""

    offered: frozenset[int]
    used: frozenset[int]
    gains: Array
    score: float


class Ranker:
    """Fits subsets of the variables on one set of rows, and scores them on another. For one thread at a time."""

    def __init__(
        self, search: Search, name: str, metric: str = "auc", split: tuple[Array, Array] | None = None
    ) -> None:
        self._rounds, settings = RANKERS[name]
        self._settings = objective(search.outcomes) | settings
        self._metric = metric if search.follow_up is None else "auc"
        self._may_stop = metric == "auc" and search.classes == 2 and search.follow_up is None
        train, test = split or (slice(None), slice(0))
        self._X, self._y = search.X[train], labels(search.outcomes[train])
        self._X_test, self._y_test = search.X[test], search.outcomes[test]
        self._fits: list[SubsetFit] = []
        self._binned = np.empty(0, dtype=int)

    def fit(self, columns: Array) -> SubsetFit:
        wanted = frozenset(columns.tolist())
        # Taking away variables that no tree used gives the same trees.
        for fit in reversed(self._fits):
            if fit.used <= wanted <= fit.offered:
                return fit
        if len(columns) < _REBIN_BELOW * len(self._binned) or not wanted.issubset(self._binned.tolist()):
            self._binned = columns
            self._data = xgboost.DMatrix(self._X[:, columns], self._y, nthread=1)
        booster = self._grow(wanted)
        gains = np.zeros(self._X.shape[1], dtype=np.float32)
        gains[self._binned] = gain_shares(booster, len(self._binned))
        self._fits.append(SubsetFit(wanted, frozenset(np.flatnonzero(gains).tolist()), gains, self._score(booster)))
        return self._fits[-1]

    def _grow(self, wanted: frozenset[int]) -> xgboost.Booster:
        # Sampling as many columns as have any weight picks exactly those.
        self._data.set_info(feature_weights=np.isin(self._binned, list(wanted)) * 1e20)
        settings = self._settings | {"colsample_bytree": min((len(wanted) + 0.5) / len(self._binned), 1)}
        booster, splits = Booster(settings, [self._data]), np.nan
        for done in range(1, self._rounds + 1):
            booster.update(self._data, done - 1)
            if self._may_stop and done in range(_FIRST_CHECK, self._rounds - 10, _STRIDE):
                before, splits = splits, _splits_in(booster)
                if splits == before and self._has_settled(booster, splits):
                    break
        return booster

    def _has_settled(self, booster: xgboost.Booster, splits: float) -> bool:
        """Whether all later trees would be single leaves, which change neither gains nor ranks.

        Such trees creep towards the best intercept. If no split is worth making here or there, none is in between.
        """
        trial = booster[:]
        trial.set_param({"eta": 1})
        for number in range(3):
            trial.update(self._data, number)
        return _splits_in(trial) == splits

    def _score(self, booster: xgboost.Booster) -> float:
        if not len(self._y_test):
            return np.nan
        risks = booster.inplace_predict(self._X_test[:, self._binned])
        risks = np.column_stack([1 - risks, risks]) if risks.ndim == 1 else risks
        return (
            discrimination(self._y_test, risks)
            if self._metric == "auc"
            else float((risks.argmax(axis=1) == self._y_test).mean())
        )

    def eliminate(self, columns: Array, keep: tuple[int, ...]) -> Iterator[tuple[Array, SubsetFit]]:
        """Recursive elimination: each subset with its fit, dropping the weakest variable in turn."""
        while True:
            fit = self.fit(columns)
            yield columns, fit
            if len(columns) <= max(len(keep), 1):
                return
            columns = np.delete(columns, np.where(np.isin(columns, keep), np.inf, fit.gains[columns]).argmin())


def eliminate_in_strides(search: Search, name: str, survivors: int, count: int) -> Array:
    """Nearly what elimination one by one gives, in three fits."""
    ranker, columns = Ranker(search, name), search.columns
    for size in dict.fromkeys((max(survivors, count), max((survivors + count) // 2, count), count)):
        gains = ranker.fit(columns).gains[columns]
        columns = np.sort(forced_first(columns[np.argsort(-gains, kind="stable")], search.keep)[:size])
    return columns


def _splits_in(booster: xgboost.Booster) -> float:
    return float(np.sum(list(booster.get_score(importance_type="weight").values())))
