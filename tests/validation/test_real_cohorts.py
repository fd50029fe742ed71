import numpy as np
import pandas as pd
import pytest

from cardio_core import Recipe, load_recipe, open_cohort, read_table, run_recipe, validate_model
from cardio_core.cohort.opening import open_public
from cardio_core.cohort.reading import read_frame
from cardio_core.statistics import calibration
from cardio_core.validation.leakage import check_leakage

SAMPLED = Recipe(samplers=("smote-tomek",))


def best_auc(run):
    return run.summary.assessment.performance[run.best].metrics["auc"].value


def check_age_and_sex_alone(run, age, sex):
    model, table = run.model(), run.cohort.cells
    known = table[[name for name in (age, sex) if name in model.inputs.variables]]
    assert 0.6 < np.nanmean(model.predict(known)) / run.predictions.y.mean() < 1.5


def test_fujian_with_hybrid_selection_and_smote_tomek(cohorts):
    run = run_recipe(open_public("fujian"), SAMPLED.but(validation={"folds": 3}))
    assert 0.75 < best_auc(run) < 0.92
    for risks in run.predictions.risks.values():
        assert risks[:, 1].mean() == pytest.approx(120 / 2702, rel=0.1)
    check_age_and_sex_alone(run, "年龄", "性别")


def test_fujian_shuffled_is_chance(cohorts):
    table = read_table(cohorts / "cardiovascular_origin.csv").frame
    table["全因死亡"] = np.random.default_rng(0).permutation(table["全因死亡"])
    assert best_auc(run_recipe(open_cohort(table), SAMPLED.but(validation={"folds": 2}))) < 0.6


def test_uci_at_admission(cohorts):
    run = run_recipe(open_public("uci"))
    assert best_auc(run) >= 0.84
    check_age_and_sex_alone(run, "AGE", "SEX")


def test_the_papers_forest_scores_on_shuffled_outcomes_if_sampling_comes_first(cohorts):
    recipe = load_recipe("hybrid-paper").but(selectors=("none",), samplers=("smote-tomek",), models=("random-forest",))
    check = check_leakage(run_recipe(open_cohort(cohorts / "cardiovascular.csv"), recipe))
    assert check.leaky["Random forest"].auc > 0.95
    assert check.leaky_shuffled["Random forest"].auc > 0.95
    assert check.honest_shuffled["Random forest"].auc < 0.6 < 0.75 < check.honest["Random forest"].auc < 0.92


def test_gusto_external_validation_matches_steyerberg_and_vergouwe(cohorts):
    table = pd.read_csv(cohorts / "gusto.csv")
    us = table["regl"].isin([1, 7, 9, 10, 11, 12, 14, 15])
    variables = ("age", "Killip", "sysbp", "pulse")
    recipe = Recipe(selectors=("list",), models=("logistic",), settings={"list": {"variables": variables}})
    external = validate_model(run_recipe(open_cohort(table[us], "day30"), recipe).model(), read_frame(table[~us]))
    performance, sample = external.evidence.assessment.performance["risk"], external.evidence.predictions.sample("risk")
    auc = performance.metrics["auc"]
    assert performance.patients == 17_796
    assert 0.808 <= round(auc.value, 3) <= 0.815
    assert auc.high - auc.low == pytest.approx(0.024, abs=0.002)
    assert calibration.slope(sample).value == pytest.approx(0.99, abs=0.02)
    assert calibration.intercept(sample).value == pytest.approx(0.07, abs=0.02)
    assert not external.warning
