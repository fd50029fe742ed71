"""What each peer is asked to do. This runs in the peer's environment; imports and warm-up are not timed."""

import json
import sys
import time
from itertools import product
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
        limit = int(given["limit"]) or None
        predictor.fit(
            table[~held], presets=str(given["preset"]), time_limit=limit, excluded_model_types=["NN_TORCH", "FASTAI"]
        )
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


def ebm(given):
    from interpret.glassbox import ExplainableBoostingClassifier

    table, risks, seconds = frame(given).drop(columns="outcome"), np.zeros(len(given["y"])), []
    for fold in np.unique(given["folds"]):
        held, started = given["folds"] == fold, time.process_time()
        model = ExplainableBoostingClassifier(n_jobs=1).fit(table[~held], given["y"][~held])
        seconds.append(time.process_time() - started)
        risks[held] = model.predict_proba(table[held])[:, 1]
    return {"seconds": float(np.median(seconds)), "risks": risks.tolist()}


def fasterrisk(given):
    from fasterrisk.fasterrisk import RiskScoreClassifier, RiskScoreOptimizer

    table = pd.DataFrame(given["X"].astype(float))
    table = pd.get_dummies(table, columns=list(table.columns[given["nominal"]])).astype(float)
    risks, seconds = np.zeros(len(table)), []
    for fold, steps in zip(np.unique(given["folds"]), given["steps"], strict=True):
        held = given["folds"] == fold
        cuts = []
        for _, column in table.fillna(table[~held].median()).items():
            levels = np.unique(column[~held])
            places = levels if len(levels) <= 10 else np.unique(column[~held].quantile(np.arange(1, 10) / 10))
            cuts += [column > place for place in places if place < levels[-1]]
        X, started = np.column_stack(cuts).astype(float), time.process_time()
        optimizer = RiskScoreOptimizer(X=X[~held], y=2 * given["y"][~held].astype(float) - 1, k=int(steps))
        optimizer.optimize()
        multipliers, intercepts, points = optimizer.get_models()
        seconds.append(time.process_time() - started)
        risks[held] = RiskScoreClassifier(multipliers[0], intercepts[0], points[0]).predict_prob(X[held])
    return {"seconds": float(np.median(seconds)), "risks": risks.tolist()}


def survival(given):
    """Each with its defaults, on median-filled columns; Cox has a trace of ridge, without which it can fail."""
    from hazardous import SurvivalBoost
    from sksurv.ensemble import GradientBoostingSurvivalAnalysis, RandomSurvivalForest
    from sksurv.linear_model import CoxPHSurvivalAnalysis
    from sksurv.util import Surv
    from threadpoolctl import threadpool_limits

    table = pd.DataFrame(given["X"]).add_prefix("v")
    table = pd.get_dummies(table, columns=list(table.columns[given["nominal"]]), drop_first=True).astype(float)
    horizon, answer = float(given["horizon"]), {}
    models = {
        "cox": CoxPHSurvivalAnalysis(alpha=1e-4),
        "forest": RandomSurvivalForest(random_state=0),
        "boosting": GradientBoostingSurvivalAnalysis(random_state=0),
        "survival_boost": SurvivalBoost(show_progressbar=False, random_state=0),
    }
    threadpool_limits(1)
    for name, model in models.items():
        risks, seconds = np.zeros(len(table)), []
        for held in (given["folds"] == fold for fold in np.unique(given["folds"])):
            X = table.fillna(table[~held].median())
            status, days, started = given["status"][~held], given["time"][~held], time.perf_counter()
            if name == "survival_boost":
                model.fit(X[~held], pd.DataFrame({"event": status, "duration": days}))
                seconds.append(time.perf_counter() - started)
                risks[held] = model.predict_cumulative_incidence(X[held], times=np.array([horizon]))[:, 1, 0]
            else:
                model.fit(X[~held], Surv.from_arrays(status == 1, days))
                seconds.append(time.perf_counter() - started)
                risks[held] = [1 - curve(horizon) for curve in model.predict_survival_function(X[held])]
        answer[name] = {"risks": risks.tolist(), "seconds": float(np.median(seconds))}
    return answer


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


def grid_cell(selector, model, strategy, X, y, new):
    from boruta import BorutaPy
    from imblearn.over_sampling import SMOTE
    from imblearn.pipeline import make_pipeline
    from mrmr import mrmr_classif
    from sklearn import ensemble, feature_selection, impute, linear_model, multiclass, preprocessing, svm, tree

    def by_mrmr(X, y):
        return np.isin(
            range(X.shape[1]), mrmr_classif(pd.DataFrame(X), pd.Series(y), 56, show_progress=False, n_jobs=1)
        )

    selection = {
        "none": "passthrough",
        "variance": feature_selection.VarianceThreshold(0.2),
        "mutual-information": feature_selection.SelectKBest(feature_selection.mutual_info_classif, k=50),
        "mrmr": feature_selection.SelectKBest(by_mrmr, k=56),
        "boruta": BorutaPy(ensemble.RandomForestClassifier(max_depth=5), n_estimators="auto", random_state=0),
        "rfe": feature_selection.RFE(tree.DecisionTreeClassifier(), n_features_to_select=58),
    }[selector]
    estimator = {
        "logistic": linear_model.LogisticRegression(max_iter=300),
        "svm": svm.SVC(),
        "decision-tree": tree.DecisionTreeClassifier(),
        "adaboost": ensemble.AdaBoostClassifier(),
    }[model]
    wrap = {"one-vs-all": multiclass.OneVsRestClassifier, "one-vs-one": multiclass.OneVsOneClassifier}.get(strategy)
    steps = impute.SimpleImputer(strategy="median"), SMOTE(random_state=0), selection, preprocessing.StandardScaler()
    return make_pipeline(*steps, wrap(estimator) if wrap else estimator).fit(X, y).predict(new)


def grid(given):
    from joblib import Parallel, delayed

    models, strategies = ("logistic", "svm", "decision-tree", "adaboost"), ("ordinary", "one-vs-all", "one-vs-one")
    cells, started = product(given["selectors"], models, strategies), time.perf_counter()
    Parallel(-1)(delayed(grid_cell)(*cell, given["X"], given["y"], given["new"]) for cell in cells)
    return {"seconds": time.perf_counter() - started}


if __name__ == "__main__":
    Path("answer.json").write_text(json.dumps(globals()[sys.argv[1]](np.load("given.npz"))), encoding="utf-8")
