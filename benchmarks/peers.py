"""What each peer is asked to do. This runs in the peer's environment; imports and warm-up are not timed."""

import json
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd


def frame(given):
    table = pd.DataFrame(given["X"]).add_prefix("v")
    for name in table.columns[given["nominal"]]:
        table[name] = table[name].map(lambda code: f"level{code:.0f}", na_action="ignore").astype(object)
    return table.assign(outcome=given["y"])


def autogluon(given):
    from autogluon.tabular import TabularPredictor

    table, risks, seconds = frame(given), np.zeros(len(given["y"])), []
    for fold in np.unique(given["folds"]):
        held, started = given["folds"] == fold, time.perf_counter()
        predictor = TabularPredictor("outcome", eval_metric="log_loss", path=f"fold{fold}", verbosity=0)
        predictor.fit(table[~held], excluded_model_types=["NN_TORCH", "FASTAI"])
        seconds.append(time.perf_counter() - started)
        risks[held] = predictor.predict_proba(table[held])[1]
    return {"seconds": float(np.median(seconds)), "risks": risks.tolist()}


def pycaret(given):
    from pycaret.classification import ClassificationExperiment
    from sklearn.model_selection import PredefinedSplit

    table, experiment, started = frame(given), ClassificationExperiment(), time.perf_counter()
    folds = PredefinedSplit(given["folds"])
    experiment.setup(
        table, target="outcome", test_data=table.head(50), index=False, fold_strategy=folds, session_id=0, verbose=False
    )
    experiment.compare_models(sort="AUC", verbose=False)
    return {"seconds": time.perf_counter() - started, "auc": float(experiment.pull()["AUC"].iloc[0])}


def boruta(given):
    from boruta import BorutaPy
    from sklearn.ensemble import RandomForestClassifier

    started = time.perf_counter()
    selector = BorutaPy(
        RandomForestClassifier(max_depth=5, n_jobs=-1), n_estimators="auto", max_iter=100, random_state=0
    )
    selector.fit(given["X"], given["y"])
    return {"seconds": time.perf_counter() - started, "chosen": np.flatnonzero(selector.support_).tolist()}


def mrmr(given):
    from mrmr import mrmr_classif

    for _ in ("cold", "warm"):
        started = time.perf_counter()
        order = mrmr_classif(
            pd.DataFrame(given["X"].astype(float)), pd.Series(given["y"]), int(given["count"]), show_progress=False
        )
    return {"seconds": time.perf_counter() - started, "order": [int(column) for column in order]}


if __name__ == "__main__":
    Path("answer.json").write_text(json.dumps(globals()[sys.argv[1]](np.load("given.npz"))), encoding="utf-8")
