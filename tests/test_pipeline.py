"""`RiskPipeline` as a scikit-learn estimator, and the rules that its wiring must keep."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.utils.estimator_checks import check_estimator

from cardio_core import InputError, Outcome, RiskPipeline, load_recipe, open_cohort, run_recipe
from cardio_core.cohort.editing import choose_outcome
from cardio_core.events import ignore
from cardio_core.fit_cache import FitCache
from cardio_core.migrations import recipe_from_format_1
from cardio_core.models import MODELS
from cardio_core.models import xgboost as boosted
from cardio_core.outcomes import YesNo
from cardio_core.outcomes.calibration import levelled, mean_over_draws
from cardio_core.outcomes.ranks import auc
from cardio_core.preprocessing.transformers import Encoder, Imputer
from cardio_core.recipe import SCHEMES, Recipe
from cardio_core.selection import SELECTORS
from cardio_core.validation.folds import CrossValidation
from cardio_core.validation.plan import checked_dataset, plan_folds
from tests.making import mixed_cohort, mixed_table, quick

RELEASED = json.loads((Path(__file__).parent / "stored" / "predictions-0.1.0.json").read_bytes())
QUICK = {
    "bayesian-network": {"units": 2, "epochs": 10},
    "cnn": {"epochs": 25},
    "mlp": {"epochs": 25},
    "boruta": {"rounds": 5},
    "variance": {"threshold": 0.0},
}
# No model takes weights as repeats of rows: trees subsample, and penalties are learnt.
EXCUSED = {
    "svm": ["methods_subset_invariance"],  # single precision
    "nu-svm": ["methods_subset_invariance", "fit_check_is_fitted", "fit_idempotent", "n_features_in"],  # noise: no nu
    "compact": ["classifiers_one_label_sample_weights"],
    "points": ["classifiers_one_label_sample_weights"],
    "mlp": ["classifiers_one_label_sample_weights"],
    "cnn": ["classifiers_one_label_sample_weights", "methods_subset_invariance", "methods_sample_order_invariance"],
    "czcl": ["fit2d_1feature"],  # refused, in other words than scikit-learn's
    "inverse-czcl": ["fit2d_1feature"],
}
ESTIMATORS = {
    name: method.build(**QUICK.get(name, {})) for name, method in (MODELS | SELECTORS).items() if name != "list"
} | {"pipeline": RiskPipeline("logistic"), "imputer": Imputer(), "encoder": Encoder()}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ESTIMATORS)
def test_scikit_learns_estimator_checks(name):
    excused = {f"check_{check}" for check in (*EXCUSED.get(name, ()), "sample_weight_equivalence_on_dense_data")}
    results = check_estimator(ESTIMATORS[name], on_fail=None, on_skip=None)
    assert {one["check_name"] for one in results if one["status"] == "failed"} <= excused
    assert sum(one["status"] == "passed" for one in results) > 30


def test_a_notebook_can_cross_validate_and_tune_it():
    X = mixed_table(300)
    y = X.pop("result").map({0: "alive", 1: "dead"})
    assert cross_val_score(RiskPipeline(selector="hybrid"), X, y, cv=3, scoring="roc_auc").min() > 0.75
    search = GridSearchCV(RiskPipeline(), {"model": ["decision-tree", "logistic"]}, cv=2, scoring="neg_log_loss")
    assert search.fit(X, y).best_params_ == {"model": "logistic"}
    assert set(search.predict(X)) == {"alive", "dead"}
    with pytest.raises(InputError, match='Did you mean "xgboost"'):
        RiskPipeline("xgbost").fit(X, y)


@pytest.mark.parametrize("preset", RELEASED)
def test_held_out_predictions_are_those_of_the_first_release(preset, monkeypatch):
    """The mean, first and last of each column, from commit 5549369 with the XGBoost that is required today."""
    monkeypatch.setattr(RiskPipeline, "_levelled", lambda self, *_: self.predictor_)  # that release had no such step
    recipe = load_recipe(preset)
    models = [name for name in recipe.models if name not in {"cnn", "mlp"}]
    recipe = recipe.but(models=models, validation=recipe.validation.but(folds=3))
    recipe = Recipe(**recipe_from_format_1(recipe.model_dump()))
    table = run_recipe(mixed_cohort(classes=3 if "multiclass" in preset else 2), recipe).predictions.table()
    for name, expected in RELEASED[preset].items():
        assert [table[name].mean(), *table[name].dropna().iloc[[0, -1]]] == pytest.approx(expected, abs=1e-5), name


KINDS = {
    "yes/no": lambda table: open_cohort(table, "result", ["B", "C"]),
    "enriched": lambda table: choose_outcome(
        open_cohort(table), Outcome(column="result", events=["B", "C"], population_rate=0.05)
    ),
    "time": lambda table: open_cohort(
        table.assign(days=np.random.default_rng(0).exponential(100 / table["marker"].fillna(10) * 10).round()),
        Outcome(column="result", events=["B"], competing=["C"], follow_up="days", days=40),
    ),
    "classes": lambda table: open_cohort(table, "result"),
}


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("kind", KINDS)
def test_a_folds_outcomes_change_none_of_its_predictions(kind, scheme):
    table = mixed_table(150, classes=3).assign(site=np.arange(150) % 3)
    validation = {"scheme": scheme, "column": "site", "folds": 3, "repeats": 2}
    recipe = quick(selectors=("hybrid",), models=("blend",), validation=validation, tune=True)
    cohort = KINDS[kind](table)
    data = checked_dataset(cohort, recipe)
    folds = plan_folds(cohort, data, recipe.validation, 0)
    folds, changed = folds[:2] if scheme == "bootstrap" else folds[-1:] + folds[:-1][:1], data.y.copy()
    changed[folds[0].test] = data.y[np.flatnonzero(data.strata != data.strata[folds[0].test[0]])[0]]
    before, after = (CrossValidation(replace(data, y=y), recipe).run(folds, ignore) for y in (data.y, changed))
    for name in ("blend", "reference"):
        assert np.array_equal(before[folds[0].number, name].risks, after[folds[0].number, name].risks)
        for other in folds[1:]:
            assert not np.array_equal(before[other.number, name].risks, after[other.number, name].risks)


def test_a_run_validates_and_ships_what_the_pipeline_alone_gives():
    recipe = quick(selectors=("hybrid",), samplers=("smote",), models=("xgboost", "blend"))
    run = run_recipe(mixed_cohort(), recipe)
    data, pipeline = run.data, RiskPipeline.of(recipe.cells[1], recipe, run.data)
    test = run.predictions.rows[run.predictions.folds == 1]
    train = data.take(np.setdiff1d(data.rows, test))
    alone = clone(pipeline).fit(train.X, train.y).predict_proba(data.X[test])
    assert run.predictions.risks["blend"][: len(test)] == pytest.approx(alone, abs=1e-9)
    assert run.model("blend").predictor is run.predictors["blend"]
    shipped = run.model("blend").predict(run.cohort.cells)
    known = ~np.isnan(shipped)
    assert shipped[known] == pytest.approx(pipeline.fit(data.X, data.y).predict_proba(data.X)[known, 1], abs=1e-6)


@pytest.mark.parametrize("model", ["xgboost", "blend"])
def test_synthetic_events_do_not_size_a_model(model, monkeypatch):
    sizes, grow = [], boosted.grow
    monkeypatch.setattr(
        boosted, "grow", lambda own, *rest: sizes.append((own["eta"], own["max_depth"])) or grow(own, *rest)
    )
    X = mixed_table(1200)
    y = X.pop("result")
    for sampler in ("none", "smote", "under"):
        RiskPipeline(model, sampler=sampler, calibrate=False).fit(X, y)
    assert sizes == [sizes[0]] * 3


def test_calibration_does_not_believe_a_selection_from_noise():
    """Variables picked on all rows would seem to work in calibration's splits, and risks would spread widely."""
    spreads = []
    for seed in range(4):
        X = np.random.default_rng(seed).normal(size=(320, 400))
        pipeline = RiskPipeline("logistic", "mrmr", settings={"mrmr": {"criterion": "fcq"}})
        spreads.append(pipeline.fit(X[:120], np.arange(120) % 2).predict_proba(X[120:])[:, 1].std())
    assert np.mean(spreads) < 0.13


def test_after_sampling_new_patients_get_the_right_mean_risk():
    """Calibration's fits have two thirds of the rows, and their scores are at another level than the final fit's."""
    errors = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        y = np.arange(2600) % 10 == 0
        X = rng.normal(size=(2600, 50)) + 0.8 * y[:, None] * (np.arange(50) < 5)
        pipeline = RiskPipeline("logistic", sampler="over").fit(X[:600], y[:600])
        errors.append(pipeline.predict_proba(X[600:])[:, 1].mean() / 0.1 - 1)
    assert abs(np.mean(errors)) < 0.05


@pytest.mark.parametrize(("blanks", "share"), [("unknown", 0), ("available-cases", 0), ("predictive", 0.2)])
def test_stand_ins_have_the_cohorts_correlations_and_the_blanks_that_a_model_would_see(blanks, share):
    recipe = quick(preprocessing={"blanks": blanks})
    data = checked_dataset(mixed_cohort(rows=1500, blanks=0.2), recipe)
    made_up = FitCache(data.X, data.y, data.patients, data.inputs.predictors, data.target.kind, recipe).stand_ins
    assert np.isnan(made_up).mean() == pytest.approx(share, abs=0.02)
    assert pd.DataFrame(made_up).corr().to_numpy() == pytest.approx(pd.DataFrame(data.X).corr().to_numpy(), abs=0.15)


@pytest.mark.parametrize("kind", ["classes", "time"])
def test_a_calibration_is_moved_to_given_mean_risks(kind):
    data = checked_dataset(KINDS[kind](mixed_table(classes=3)), quick())
    scores, rates = np.random.default_rng(0).normal(size=(50, 3)), {"classes": [0.1, 0.2, 0.7], "time": [0.6, 0.4]}
    moved = levelled(data.target.kind.uncalibrated(data.y), scores, np.array(rates[kind]))
    assert moved.risks(scores, np.ones(50, dtype=int)).mean(axis=0) == pytest.approx(rates[kind], abs=1e-4)


def test_a_patients_rows_stay_together_in_calibration():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(100, 8)).repeat(4, axis=0), rng.integers(0, 2, 100).repeat(4)
    pipeline = RiskPipeline("random-forest", settings={"random-forest": {"leaf_size": 1}})
    slopes = [pipeline.fit(X, y, groups).predictor_.calibration.slope for groups in (np.arange(400) // 4, None)]
    assert slopes[0] < 1 < slopes[1]


def test_the_schema_reaches_a_model():
    X = pd.DataFrame({"colour": list("abc") * 40, "x": np.arange(120.0)})
    pipeline = RiskPipeline("logistic-interactions", calibrate=False).fit(X, np.arange(120) % 2)
    assert pipeline.predictor_.function.pairs == ((0, 3), (1, 3), (2, 3))


def test_fitting_leaves_the_users_warnings_alone():
    code = (
        "import warnings; from cardio_core import *; import cardio_core.models.logistic; "
        "run_recipe(open_example(150), Recipe(selectors=['none'], models=['logistic'])); "
        "print([one for one in warnings.filters if one[0] == 'ignore' and 'sklearn' in str(one)])"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "[]\n"


def test_libraries_that_a_first_run_loads_are_held_to_one_thread():
    code = (
        "from cardio_core import *; from threadpoolctl import threadpool_info; seen = set(); "
        "listen = lambda event: event.event == 'scored' and seen.update(o['num_threads'] for o in threadpool_info()); "
        "run_recipe(open_example(150), Recipe(selectors=['none'], models=['xgboost']), listen, workers=1); print(seen)"
    )
    environment = os.environ | {"OMP_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "2"}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment, text=True) == "{1}\n"


def test_tuning_keeps_the_setting_that_predicts_best():
    X = np.random.default_rng(0).normal(size=(400, 3))
    y = X[:, 0] + np.random.default_rng(1).normal(0, 0.1, 400) > 0
    assert RiskPipeline("logistic", tune=True).fit(X, y).fit_.settings == {"penalty": 0.0}


def test_a_search_sees_draws_that_know_nothing_of_the_outcome():
    data = checked_dataset(mixed_cohort(rows=2000, blanks=0.3), quick())
    cache = FitCache(data.X[:, :1], data.y, data.patients, data.inputs.predictors[:1], data.target.kind, quick())
    blank = np.isnan(data.X[:, 0])
    searched, fitted = cache.for_selection()[0][blank, 0], cache.sample((0,), "none").X[blank, 0]
    assert auc(data.y[blank] == 1, searched) < 0.57 < 0.75 < auc(data.y[blank] == 1, fitted)


def test_a_large_cohort_is_sampled_before_its_blanks_are_filled_for_a_search():
    data = checked_dataset(mixed_cohort(rows=25_000, blanks=0.1), quick())
    recipe = quick(preprocessing={"blanks": "available-cases", "capping": "none"})
    rows = FitCache(data.X, data.y, data.patients, data.inputs.predictors, data.target.kind, recipe).for_selection()
    assert 19_990 < len(rows.X) <= 20_000
    own = np.argsort(data.patients)[rows.groups]
    assert np.array_equal(rows.y, data.y[own])
    assert np.array_equal(np.where(rows.recorded, rows.X, np.nan), data.X[own], equal_nan=True)


def test_class_weights_reach_the_model_and_a_given_rate_its_calibration():
    X = mixed_table(600)
    y = X.pop("result").to_numpy()
    weighted = RiskPipeline("logistic", sampler="class-weights").fit(X, y)
    assert weighted.predict_proba(X, calibrated=False)[:, 1].mean() > y.mean() + 0.07
    enriched = RiskPipeline("logistic", kind=YesNo(population_rates=(0.95, 0.05))).fit(X, y)
    assert np.average(enriched.predict_proba(X)[:, 1], weights=enriched.kind.weights(y)) == pytest.approx(
        0.05, abs=0.005
    )


def test_a_blend_leans_on_the_member_that_suits_the_data_once_there_are_events_enough():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((4000, 4))
    smooth = rng.logistic(size=4000) < X @ [1.5, 1, -1, 0.5]
    product = rng.logistic(size=4000) < X[:, 2] + 2 * X[:, 0] * X[:, 1]
    leaning = [RiskPipeline().fit(X, y).fit_.settings["splines"] for y in (smooth, product)]
    assert leaning[0] > 0.5 > 0.3 > leaning[1]
    assert max(RiskPipeline().fit(X[:100], rng.random(100) < 0.2).fit_.settings.values()) < 0.5
    given = RiskPipeline(settings={"blend": {"splines": 1}}).fit(X[:500], product[:500])
    alone = RiskPipeline("logistic-splines").fit(X[:500], product[:500])
    assert given.predict_proba(X) == pytest.approx(alone.predict_proba(X))


def test_in_a_wide_cohort_the_strongest_variables_are_drawn_together_and_the_rest_alone():
    rng = np.random.default_rng(0)
    whole = rng.standard_normal((600, 300))
    whole[:, -1] = 0.95 * whole[:, -2] + 0.3 * whole[:, -1]
    y, blank = whole[:, -1] + rng.logistic(size=600) > 0, rng.random(whole.shape) < 0.1
    X = np.where(blank, np.nan, whole).astype(np.float32)
    copula = Imputer().fit(X, y).copula_
    assert copula.covariance.shape == (200, 200)
    alone = min(set(range(300)) - set(copula.joint))
    for columns in (range(300), [alone, 298, 299]):
        filled, counts = copula.subset(columns).expand(X[:, columns])
        gaps, truth = (np.repeat(one[:, columns], counts, axis=0) for one in (blank, whole))
        assert (filled == truth.astype(np.float32))[~gaps].all()
        assert np.corrcoef(mean_over_draws(filled, counts)[blank[:, -1], -1], whole[blank[:, -1], -1])[0, 1] > 0.7
    assert copula.fill_once(X, rng)[blank[:, alone], alone].std() == pytest.approx(1, abs=0.25)
