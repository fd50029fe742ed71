"""Whole runs against PyCaret and AutoGluon, on the same predictors and folds."""

from operator import itemgetter
from typing import Any

import numpy as np
from sklearn.metrics import log_loss
from threadpoolctl import threadpool_limits

from benchmarks.cohorts import load
from benchmarks.measuring import ratio, run_peer, timed
from benchmarks.real import NOT_TUNED_ON, load_real
from benchmarks.selection import Rows
from cardio_core.cohort.cohort import Cohort
from cardio_core.outcomes.ranks import auc
from cardio_core.pipeline import RiskPipeline
from cardio_core.recipe import Recipe
from cardio_core.validation.plan import checked_dataset, plan_folds
from cardio_core.validation.run import run_recipe

BLEND = Recipe(selectors=("none",), models=("blend",), preprocessing={"blanks": "predictive"})


def _cohort(name: str) -> Cohort:
    return load_real(name) if name in NOT_TUNED_ON else load(name)


def shared_with_peers(cohort: str) -> dict[str, Any]:
    data, folds = checked_dataset(_cohort(cohort), Recipe()), np.zeros(int(_cohort(cohort).analysed.sum()), dtype=int)
    for fold in plan_folds(_cohort(cohort), data, Recipe().validation, Recipe().seed):
        folds[fold.test] = fold.number
    return {
        "X": data.X,
        "y": data.y,
        "folds": folds,
        "nominal": [one.kind == "nominal" for one in data.inputs.predictors],
    }


def pycaret(cohort: str) -> Rows:
    """The default recipe, to a finished model, against PyCaret's compare_models, which lets blanks predict.

    Each has the faster of two tries, since PyCaret's first can take twice as long.
    """
    tries = [run_peer("pycaret", "pycaret", **shared_with_peers(cohort)) for _ in range(2)]
    peer = min(tries, key=itemgetter("seconds"))
    ours, model = min((timed(lambda: run_recipe(_cohort(cohort)).model()) for _ in range(2)), key=itemgetter(0))
    yield ratio(peer["seconds"], ours) | {
        "Peer's AUC": f"{peer['auc']:.3f}",
        "Our AUC": f"{model.performance.metrics['auc'].value:.3f}",
    }


def autogluon(cohort: str) -> Rows:
    """The blend against AutoGluon's default preset, without neural networks; times are for one fit."""
    return _against_autogluon(cohort, "medium_quality", 0)


def autogluon_best(cohort: str) -> Rows:
    """The same against its best preset, which is given 45 s for each fit."""
    return _against_autogluon(cohort, "best_quality", 45)


def _against_autogluon(cohort: str, preset: str, limit: int) -> Rows:
    given = shared_with_peers(cohort)
    peer = run_peer("autogluon", "autogluon", **given, preset=preset, limit=limit)
    run, training = (
        run_recipe(_cohort(cohort), BLEND),
        checked_dataset(_cohort(cohort), BLEND).take(given["folds"] != 1),
    )
    with threadpool_limits(1):
        seconds, _ = timed(RiskPipeline.of(BLEND.cells[0], BLEND, training).fit, training.X, training.y)
    theirs, metrics = log_loss(given["y"], peer["risks"]), run.summary.assessment.performance["blend"].metrics
    yield ratio(peer["seconds"], seconds) | {
        "Peer's log loss": f"{theirs:.4f}",
        "Our log loss": f"{metrics['log_loss'].value:.4f}",
        "Lower by": f"{1 - metrics['log_loss'].value / theirs:.1%}",
        "Peer's AUC": f"{auc(given['y'] == 1, np.array(peer['risks'])):.3f}",
        "Our AUC": f"{metrics['auc'].value:.3f}",
    }
