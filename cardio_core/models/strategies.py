"""Several classes from yes/no models."""

from itertools import combinations

import numpy as np
from sklearn.base import clone

from cardio_core.models.base import Classifier
from cardio_core.models.scorers import Committee, Scorer
from cardio_core.records import Array


def fit_scorer(model: Classifier, strategy: str, X: Array, y: Array, weights: Array | None) -> Scorer:
    classes = range(y.max() + 1)
    if strategy == "ordinary" or len(classes) == 2:
        return model.fit(X, y, weights).scorer_
    if strategy == "one-vs-all":
        return Committee(
            rule="one-vs-all", members=tuple(clone(model).fit(X, y == one, weights).scorer_ for one in classes)
        )
    pairs = (np.isin(y, pair) for pair in combinations(classes, 2))
    members = (clone(model).fit(X[rows], y[rows], None if weights is None else weights[rows]) for rows in pairs)
    return Committee(rule="one-vs-one", members=tuple(member.scorer_ for member in members))
