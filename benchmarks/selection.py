"""Selectors against their peers. Both sides may use every core."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.feature_selection import RFECV
from sklearn.model_selection import StratifiedKFold, cross_val_score, train_test_split
from xgboost import XGBClassifier

from benchmarks.cohorts import PLANTED, SHAPES, filled
from benchmarks.measuring import ratio, run_peer, timed
from cardio_core.models.blend import Blend
from cardio_core.outcomes.ranks import auc
from cardio_core.records import Array
from cardio_core.selection.boruta import Boruta
from cardio_core.selection.hybrid import Hybrid
from cardio_core.selection.information import Mrmr
from cardio_core.splits import Split

Rows = Iterator[dict[str, Any]]


def _papers_model() -> XGBClassifier:
    return XGBClassifier(n_estimators=100, learning_rate=0.1, gamma=1)


def _folds(y: Array, seed: int) -> list[Split]:
    return list(StratifiedKFold(3, shuffle=True, random_state=seed).split(y, y))


def plain_rfecv(X: Array, y: Array, seed: int = 0) -> Array:
    return np.flatnonzero(RFECV(_papers_model(), cv=_folds(y, seed), scoring="roc_auc").fit(X, y).support_)


def plain_hybrid(X: Array, y: Array, seed: int = 0) -> Array:
    """The paper's method as it is usually written."""
    gains = _papers_model().fit(X, y).feature_importances_
    subsets = [np.flatnonzero(gains >= threshold) for threshold in np.arange(0, gains.max(), 0.001)]
    scores = [
        cross_val_score(_papers_model(), X[:, kept], y, cv=_folds(y, seed), scoring="roc_auc").mean()
        for kept in subsets
    ]
    survivors = subsets[int(np.argmax(scores))]
    return survivors[plain_rfecv(X[:, survivors], y, seed)] if len(survivors) > 1 else survivors


def hybrid_paper(cohort: str) -> Rows:
    """Hybrid selection with the paper's ranker, against a plain loop and scikit-learn's RFECV."""
    for blanks in ("median", "unknown"):
        X, y = filled(cohort, blanks)
        theirs, expected = timed(plain_hybrid, X, y)
        ours, selector = timed(Hybrid(ranker="paper", n_jobs=-1).fit, X, y)
        same = np.array_equal(selector.get_support(indices=True), expected)
        yield {"Blanks": blanks} | ratio(theirs, ours) | {"Same variables": same}


def hybrid_default(cohort: str) -> Rows:
    """Default hybrid selection against RFECV on all variables, with the blend's held-out AUC over five seeds."""
    (X, y), results = filled(cohort), []
    Z = (X - X.mean(axis=0)) / np.maximum(X.std(axis=0), 1e-6)
    for seed in range(5):
        train, test = train_test_split(np.arange(len(y)), test_size=0.3, stratify=y, random_state=seed)
        theirs, expected = timed(plain_rfecv, X[train], y[train], seed)
        ours, selector = timed(Hybrid(n_jobs=-1, random_state=seed).fit, X[train], y[train])
        blends = ((kept, Blend().fit(Z[train][:, kept], y[train])) for kept in (expected, selector.support_))
        results.append(
            [theirs, ours, *(auc(y[test] == 1, blend.predict_proba(Z[test][:, kept])[:, 1]) for kept, blend in blends)]
        )
    theirs, ours, their_auc, our_auc = np.mean(results, axis=0)
    yield ratio(theirs, ours) | {"Peer's AUC": f"{their_auc:.3f}", "Our AUC": f"{our_auc:.3f}"}


def boruta(cohort: str) -> Rows:
    """Boruta against BorutaPy, with 100 rounds of depth 5. In simulations, eight variables are planted."""
    X, y = filled(cohort)
    peer = run_peer("selectors", "boruta", X=X, y=y)
    ours, selector = timed(Boruta(n_jobs=-1).fit, X, y)

    def found(chosen: Array) -> str:
        return (
            f"{(chosen < PLANTED).sum()} planted, {(chosen >= PLANTED).sum()} false"
            if cohort in SHAPES
            else f"{len(chosen)}"
        )

    yield ratio(peer["seconds"], ours) | {
        "Peer chose": found(np.array(peer["chosen"])),
        "We chose": found(selector.get_support(indices=True)),
    }


def mrmr(cohort: str) -> Rows:
    """mRMR of up to 50 variables against mrmr-selection, both warm."""
    X, y = filled(cohort)
    count = min(50, X.shape[1])
    peer = run_peer("selectors", "mrmr", X=X, y=y, count=count)
    for _ in ("cold", "warm"):
        ours, selector = timed(Mrmr(criterion="fcq", count=count).fit, X, y)
    yield ratio(peer["seconds"], ours) | {"Same order": selector.order_[: len(peer["order"])].tolist() == peer["order"]}
