"""Intervals around a patient's risk and a model's ratios, on cohorts whose truth is known."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit, softmax

from cardio_core import Outcome, RiskModel, open_cohort, run_recipe, validate_model
from cardio_core.cohort.reading import read_frame
from cardio_core.risk.bedside import assess_patient, intervals
from cardio_core.risk.curves import model_ratios
from cardio_core.risk.patient import read_patient
from tests.making import quick

EFFECTS = np.array([1.0, -0.7, 0.5])
NAMES = ["first", "second", "third"]


def findings(rows, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.integers(0, 2, (rows, 3)), columns=NAMES)
    return table, rng


def yes_no(rows, seed=0):
    table, rng = findings(rows, seed)
    return table.assign(died=(rng.random(rows) < expit(table @ EFFECTS - 1.5)).astype(int))


def fitted(table, outcome="died", **recipe):
    return run_recipe(open_cohort(table, outcome), quick(**recipe), workers=1).model()


def ratio(model, name="first"):
    (estimate,) = model_ratios(model, {name: np.array([0.0, 1.0])})[name].values()
    return estimate


def log_width(estimate):
    return np.log(estimate.high / estimate.low)


def test_intervals_are_those_of_an_unpenalised_regression():
    table = yes_no(3000)
    model, design = fitted(table), sm.add_constant(table[NAMES])
    theirs = sm.GLM(table["died"], design, family=sm.families.Binomial()).fit()
    ours = intervals(model, table[NAMES][:20].to_numpy(np.float32), 1)
    assert logit(ours.T) == pytest.approx(logit(theirs.get_prediction(design[:20]).conf_int()), abs=0.02)
    assert np.log([ratio(model).low, ratio(model).high]) == pytest.approx(theirs.conf_int().loc["first"], abs=0.02)


def test_a_badly_biased_models_intervals_hold_both_a_regressions_and_itself():
    stumps = {"xgboost": {"trees": 10, "depth": 1, "learning_rate": 0.01, "column_share": 1.0}}
    table = yes_no(2000)
    model, design = fitted(table, models=("xgboost",), settings=stumps), sm.add_constant(table[NAMES])
    theirs = sm.GLM(table["died"], design, family=sm.families.Binomial()).fit().get_prediction(design).conf_int()
    X = table[NAMES].to_numpy(np.float32)
    own = model.predictor.risks(X)[:, 1]
    assert ((own < theirs[:, 0]) | (own > theirs[:, 1])).mean() > 0.4
    both = [np.minimum(theirs[:, 0], own), np.maximum(theirs[:, 1], own)]
    assert logit(intervals(model, X, 1)) == pytest.approx(logit(both), abs=0.03)


def test_a_patient_listed_four_times_counts_once():
    table = yes_no(500).assign(patient_id=[f"P{n}" for n in range(500)])
    repeated = pd.concat([table.assign(visit=(np.arange(500) + n) % 4) for n in range(4)], ignore_index=True)
    assert log_width(ratio(fitted(repeated))) == pytest.approx(log_width(ratio(fitted(table))), rel=0.1)


def test_a_variable_that_is_mostly_blank_has_a_wider_interval():
    table = yes_no(2000)
    sparse = table.assign(first=table["first"].where(np.arange(2000) % 5 < 2))
    assert log_width(ratio(fitted(sparse))) / log_width(ratio(fitted(table))) == pytest.approx(2.5**0.5, rel=0.15)


def test_a_hazards_interval_is_coxs_and_an_early_risk_is_less_certain():
    table, rng = findings(1500)
    days, ends = rng.exponential(900 / np.exp(table @ EFFECTS)), rng.uniform(200, 900, 1500)
    table = table.assign(died=(days < ends).astype(int), days=np.ceil(np.minimum(days, ends)))
    model = fitted(table, Outcome(column="died", events=["1"], follow_up="days", days=365), models=("cox",))
    theirs = (
        sm.PHReg(table["days"], table[NAMES], table["died"] * (table["days"] <= 365), ties="efron").fit().conf_int()[0]
    )
    assert np.log([ratio(model).low, ratio(model).high]) == pytest.approx(theirs, abs=0.03)
    widths = {}
    for horizon in (7, 365):
        low, high = np.log(-np.log1p(-intervals(model.at(horizon), np.ones((1, 3), np.float32), 1)))[:, 0]
        assert low < np.log(horizon / 900) + EFFECTS.sum() < high
        widths[horizon] = high - low
    early = (table["days"][table["died"] == 1] <= 7).sum()
    assert widths[7] == pytest.approx(2 * 1.96 / np.sqrt(early), rel=0.3)
    assert widths[7] > 2 * widths[365]


def test_each_of_several_classes_has_its_own_interval():
    table, rng = findings(1500)
    truth = softmax(table.to_numpy() * EFFECTS, axis=1)
    table["kind"] = np.array(list("ABC"))[(truth.cumsum(axis=1) < rng.random((1500, 1))).sum(axis=1)]
    model = fitted(table, Outcome(column="kind"))
    for at, name in enumerate(model.target.classes):
        (low, high), own = intervals(model, table[NAMES].to_numpy(np.float32), at), truth[:, "ABC".index(name)]
        assert ((low <= own) & (own <= high)).mean() > 0.7
        assert (high - low).max() < 0.15


def test_a_file_of_the_first_release_keeps_its_range_and_does_not_call_it_95_percent():
    folder = Path(__file__).parents[1] / "stored" / "models-1"
    model = RiskModel.load(folder / "blend.cardio")
    answer = assess_patient(model, read_patient(model, json.loads((folder / "risks.json").read_bytes())["patient"]))
    assert answer.interval == pytest.approx((0.115321, 0.423381), abs=1e-5)  # as commit 5549369 gives it
    assert "range of refitted models" in answer.context()[1]
    assert "95%" not in " ".join(answer.context())


def test_with_nothing_known_the_interval_is_that_of_the_cohorts_rate():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 25)).round(2)).add_prefix("v")
    model = fitted(table.assign(died=(np.arange(400) % 16 == 0).astype(int)))
    limits = logit(intervals(model, np.full((1, 25), np.nan, np.float32), 1)[:, 0])
    assert limits == pytest.approx(logit(1 / 16) + np.array([-1.96, 1.96]) / np.sqrt(400 / 16 * 15 / 16), abs=0.15)


def test_an_update_on_a_few_patients_adds_its_own_uncertainty():
    model, few = fitted(yes_no(3000)), yes_no(80, seed=1)
    updated, X = validate_model(model, read_frame(few)).updated(slope=False), np.ones((1, 3), np.float32)
    before, after = (np.diff(logit(intervals(one, X, 1)[:, 0]))[0] for one in (model, RiskModel.load(updated.export())))
    risks = updated.predict(few)
    assert after == pytest.approx(np.hypot(before, 2 * 1.96 / np.sqrt(risks @ (1 - risks))), rel=0.25)


def test_a_risk_at_the_end_of_its_interval_is_said_to_be_rough():
    table = pd.DataFrame({"marker": np.random.default_rng(0).normal(size=1500).round(2)})
    table["died"] = (np.random.default_rng(1).logistic(size=1500) < 2 * table["marker"] - 1).astype(int)
    model = run_recipe(open_cohort(table, "died"), quick()).model()
    patient, said = read_patient(model, {"marker": 0.5}), {}
    for shift in (-1, 0, 1):
        moved = model.predictor.but(calibration=model.predictor.calibration.raised(np.array([shift])))
        answer = assess_patient(model.but(predictor=moved), patient)
        assert answer.interval[0] - 1e-9 <= answer.risk <= answer.interval[1] + 1e-9
        said[shift] = [way for way in ("higher", "lower") if f"this patient {way}" in " ".join(answer.context())]
    assert said == {-1: ["higher"], 0: [], 1: ["lower"]}
