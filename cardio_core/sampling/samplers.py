"""imbalanced-learn's samplers, adapted to classes of a few patients."""

from typing import Any

import numpy as np
from imblearn.over_sampling import ADASYN, SMOTE, SMOTEN, SMOTENC, BorderlineSMOTE, RandomOverSampler
from imblearn.under_sampling import EditedNearestNeighbours, RandomUnderSampler, TomekLinks

from cardio_core.records import Array
from cardio_core.sampling.plain import NoSampling


class UnderSampler(NoSampling):
    def _resample(self, X: Array, y: Array, categorical: Array) -> Any:
        return RandomUnderSampler(random_state=self.random_state).fit_resample(X, y)


class OverSampler(NoSampling):
    def _resample(self, X: Array, y: Array, categorical: Array) -> Any:
        return RandomOverSampler(random_state=self.random_state).fit_resample(X, y)


class Smote(NoSampling):
    """Each smaller class is brought up to the largest, with as many neighbours as it can spare.

    A class of one is repeated. Where a variant finds nothing to work on, as with separable classes, plain SMOTE
    stands in.
    """

    def __init__(self, *, neighbours: int = 5, random_state: int = 0) -> None:
        self.neighbours = neighbours
        self.random_state = random_state

    def _resample(self, X: Array, y: Array, categorical: Array) -> tuple[Array, Array]:
        classes, counts = np.unique(y, return_counts=True)
        rows, labels = [X], [y]
        for label, count in zip(classes[counts < counts.max()], counts[counts < counts.max()], strict=True):
            shared = {"sampling_strategy": {label: counts.max()}, "random_state": self.random_state}
            added = np.repeat(X[y == label], counts.max() - 1, axis=0) if count == 1 else X[:0]
            neighbours = min(self.neighbours, int(count) - 1)
            if count > 1:
                added = self._synthesise(X, y, categorical, neighbours, shared)[len(X) :]
            if not len(added):
                added = SMOTE(k_neighbors=neighbours, **shared).fit_resample(X, y)[0][len(X) :]
            rows.append(added)
            labels.append(np.full(len(added), label))
        return self._clean(np.concatenate(rows).astype(X.dtype), np.concatenate(labels))

    def _synthesise(self, X: Array, y: Array, categorical: Array, neighbours: int, shared: dict[str, Any]) -> Any:
        return X

    def _clean(self, X: Array, y: Array) -> tuple[Array, Array]:
        return X, y


class SmoteNC(Smote):
    def _synthesise(self, X: Array, y: Array, categorical: Array, neighbours: int, shared: dict[str, Any]) -> Any:
        if not categorical.any():
            return X
        if categorical.all():
            return SMOTEN(k_neighbors=neighbours, **shared).fit_resample(X, y)[0]
        return SMOTENC(np.flatnonzero(categorical).tolist(), k_neighbors=neighbours, **shared).fit_resample(X, y)[0]


class BorderlineSmote(Smote):
    def _synthesise(self, X: Array, y: Array, categorical: Array, neighbours: int, shared: dict[str, Any]) -> Any:
        return BorderlineSMOTE(k_neighbors=neighbours, m_neighbors=min(10, len(X) - 1), **shared).fit_resample(X, y)[0]


class Adasyn(Smote):
    def _synthesise(self, X: Array, y: Array, categorical: Array, neighbours: int, shared: dict[str, Any]) -> Any:
        try:
            return ADASYN(n_neighbors=neighbours, **shared).fit_resample(X, y)[0]
        except RuntimeError, ValueError:  # no neighbour of another class, or too few rows asked for
            return X


def _cleaned(cleaner: Any, X: Array, y: Array) -> tuple[Array, Array]:
    """Cleaning is skipped if it would all but remove a class."""
    rows, labels = cleaner.fit_resample(X, y)
    return (rows, labels) if all((labels == label).sum() > 1 for label in np.unique(y)) else (X, y)


class SmoteTomek(Smote):
    def _clean(self, X: Array, y: Array) -> tuple[Array, Array]:
        return _cleaned(TomekLinks(sampling_strategy="all"), X, y)


class SmoteEnn(Smote):
    def _clean(self, X: Array, y: Array) -> tuple[Array, Array]:
        return _cleaned(EditedNearestNeighbours(sampling_strategy="all"), X, y)
