"""A time to an event through runs, models and the command line."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cardio_core import (
    InputError,
    Outcome,
    Recipe,
    RiskModel,
    RiskPipeline,
    TimeToEvent,
    analyse,
    follow_up,
    open_cohort,
    open_example,
    run_recipe,
    validate_model,
)
from cardio_core.cohort.reading import read_frame
from cardio_core.cohort.simulated import simulate_follow_up, true_incidence
from cardio_core.outcomes.survival import LifeTable
from cardio_core.reporting.exhibits.verdict import verdict
from cardio_core.reporting.manuscript import run_document
from cardio_core.statistics.odds import odds_ratios
from cardio_core.study.runs import StoredRun, model_task
from cardio_core.study.store import Store
from cardio_core.study.study import Study
from cardio_core.validation.leakage import check_leakage
from tests.making import TIMED, cardio, quick, timed_cohort, timed_table

MODELS = ("cox", "random-forest", "xgboost", "blend")


@pytest.fixture(scope="module")
def timed_model():
    return run_recipe(timed_cohort(rows=500), quick(models=("blend",))).model()


def test_with_staggered_entry_a_treatment_without_effect_moves_no_risk():
    """Later patients get the treatment, and are followed for less."""
    rng = np.random.default_rng(0)
    entry, age = rng.random(12_000), rng.normal(65, 11, 12_000).round()
    hazard = np.exp(0.05 * (age - 65)) / 5000
    times = np.array([2200 * (1.02 - entry), rng.exponential(1 / hazard)])
    table = pd.DataFrame({"age": age, "radial": (rng.random(12_000) < entry) * 1, "died": times.argmin(axis=0)})
    outcome = Outcome(column="died", events=["1"], follow_up="days", days=1095)
    cohort = open_cohort(table.assign(days=times.min(axis=0).round()), outcome)
    run = run_recipe(cohort, quick(models=MODELS))
    assert len(run.predictions.y) == 12_000
    assert odds_ratios(cohort, ["radial"]).rows[0].adjusted.value == pytest.approx(1, abs=0.12)
    for name in MODELS:
        without, treated = (run.predictors[name].risks(np.column_stack([age, 0 * age + one])) for one in (0, 1))
        assert abs((treated - without)[:, 1].mean()) < 0.02
        assert without[:, 1].mean() == pytest.approx(1 - np.exp(-1095 * hazard).mean(), abs=0.015)


def test_with_competing_deaths_risks_are_the_true_incidence():
    run = run_recipe(open_example(5000, follow_up=True), quick(models=("cox", "blend")))
    new = simulate_follow_up(5000, seed=1, blanks=False)
    for name in ("cox", "blend"):
        model = run.model(name)
        for days in (30, 1095):
            risks, truth = model.at(days).predict(new), true_incidence(new, days)
            assert risks.mean() == pytest.approx(truth.mean(), abs=0.015)
            assert risks[new["age"] > 78].mean() == pytest.approx(truth[new["age"] > 78].mean(), abs=0.03)


@given(st.integers(0, 10**6), st.floats(0, 1))
def test_risk_never_falls_and_risks_sum_to_at_most_one(timed_model, seed, blanks):
    rng = np.random.default_rng(seed)
    X = timed_model.predictor.copula.made_up(5, seed) * [rng.uniform(0.5, 2), 1, 1, 1, 1, 1]
    X[rng.random(X.shape) < blanks] = np.nan
    days = np.sort(rng.uniform(0, timed_model.target.longest, 8))
    curves = timed_model.predictor.curves(X, days)
    assert (np.diff(curves, axis=1) >= 0).all()
    assert (curves.sum(axis=2) <= 1 + 1e-12).all()
    assert timed_model.at(days[3]).predictor.risks(X)[:, 1] == pytest.approx(curves[:, 3, 0])


def test_an_explanation_and_a_file_are_for_the_chosen_time(timed_model):
    model = RiskModel.load(timed_model.export()).at(30)
    assert model.target.name.endswith("within 30 days")
    assert model.explain({"marker": 12.0}).risks[0, 1] == pytest.approx(model.predict({"marker": 12.0})[0])
    assert model.predict({"marker": 12.0}) < timed_model.predict({"marker": 12.0}) - 0.2
    with pytest.raises(InputError, match="supports risks for up to"):
        model.at(5000)


def test_units_and_dates_give_the_same_run():
    table, start = timed_table(), pd.Timestamp("2020-01-13")
    months = table.assign(days=table["days"] / 30.4375)
    dates = table.drop(columns="days").assign(first=start, last=start + pd.to_timedelta(table["days"], "D"))
    cohorts = (
        open_cohort(months.rename(columns={"days": "t"}), TIMED.but(follow_up="t", time_unit="months")),
        open_cohort(months.rename(columns={"days": "Followed (months)"}), TIMED.but(follow_up="Followed (months)")),
        open_cohort(dates, TIMED.but(follow_up="last", start="first")),
    )
    for cohort in cohorts:
        assert np.array_equal(cohort.y, timed_cohort().y)
    model = run_recipe(cohorts[2], quick()).model()
    assert np.array_equal(validate_model(model, read_frame(dates)).evidence.predictions.y, cohorts[2].y)


@pytest.mark.parametrize(
    ("change", "patients"),
    [
        (lambda table: table.assign(days=table["days"].mask(table.index < 40, 0)), 300),
        (lambda table: table.assign(days=table["days"].mask(table.index < 40)), 260),
        (lambda table: table.assign(days=table["days"] // 100 * 100), 300),
        (lambda table: table.assign(status=table["status"].replace(0, 1)), 300),
        (lambda table: table.assign(status=table["status"].mask(table.index > 8, table["status"] % 2)), 300),
    ],
    ids=["zeros", "blanks", "ties", "no censoring", "few competing"],
)
def test_awkward_follow_up_gives_a_result(change, patients):
    table = change(timed_table())
    table.loc[0, "status"] = 2
    run = run_recipe(open_cohort(table, TIMED), Recipe(validation={"folds": 2}))
    assert not run.summary.failures
    assert run.summary.assessment.performance[run.best].patients == patients
    assert run.predictions.risks[run.best][:, 1].mean() == pytest.approx(run.summary.target.rates[1], abs=0.04)


def test_everyone_may_have_had_the_event():
    cohort = open_cohort(timed_table().assign(status=1), TIMED.but(competing=()))
    assert not run_recipe(cohort, quick(selectors=("hybrid",))).summary.failures


def test_a_fold_without_an_event_gives_a_result():
    table = timed_table().assign(site=np.arange(300) % 2)
    table.loc[table.index[table["status"] != 1][:12], "site"] = 2
    run = run_recipe(open_cohort(table, TIMED), quick(validation={"scheme": "column", "column": "site"}))
    assert (run.summary.folds[2].held_out, len(run.predictions.y)) == ((12, 0), 300)


@pytest.mark.parametrize(
    ("table", "outcome", "words"),
    [
        (timed_table().assign(days=lambda table: table["days"] - 30), TIMED, "negative for"),
        (timed_table(), TIMED.but(days=480), "Choose a horizon of up to"),
        (timed_table(), TIMED.but(competing=["1"]), "both the event and a competing"),
        (timed_table(), TIMED.but(follow_up="colour"), "does not hold numbers"),
    ],
)
def test_follow_up_that_cannot_be_used_gets_a_reason(table, outcome, words):
    with pytest.raises(InputError, match=words):
        run_recipe(open_cohort(table, outcome), quick())


def test_validated_by_time_the_verdict_gives_the_held_out_rate():
    table = timed_table(900).assign(order=np.arange(900))
    table.loc[(table.index >= 630) & (table.index % 3 > 0), ["status", "days"]] = 0, 200
    run = run_recipe(open_cohort(table, TIMED), quick(validation={"scheme": "time", "column": "order"}))
    rate = float(LifeTable(run.cohort.y[630:]).incidence(100))
    text = " ".join(verdict(run.evidence, run.best))
    assert f"the observed {rate:.1%}" in run_document(analyse(run)).paper[0].paragraphs[2]
    assert f"where {rate:.1%} had the event by 100 days" in text
    assert rate < run.summary.target.rates[1] - 0.1


def test_a_given_population_rate_holds():
    run = run_recipe(open_cohort(timed_table(1500), TIMED.but(population_rate=0.05)), quick())
    sample = run.predictions.sample("logistic")
    assert (sample.rate, sample.expected) == pytest.approx((0.05, 0.05), abs=0.008)


def test_a_validation_says_what_follow_up_did_to_its_counts(timed_model):
    table = timed_table(seed=3)
    censored = ((table["status"] == 0) & (table["days"] < 100)).sum()
    assert f"ended sooner for {censored} others" in validate_model(timed_model, read_frame(table)).remarks[-1]
    with pytest.raises(InputError, match="No patient is still followed at 100 days"):
        validate_model(timed_model, read_frame(table.assign(days=table["days"].clip(0, 90))))
    with pytest.raises(InputError, match="with the event by 100 days"):
        validate_model(timed_model, read_frame(table.assign(days=table["days"] + 101)))


def test_recalibration_keeps_one_curve(timed_model):
    table = timed_table(1200, seed=3)
    healthier = read_frame(table.assign(days=2 * table["days"]))
    updated = RiskModel.load(validate_model(timed_model, healthier).updated(slope=False).export())
    sample = validate_model(updated, healthier).evidence.predictions.sample("risk")
    assert sample.expected == pytest.approx(sample.rate, abs=0.015)
    assert updated.at(30).predict({}) < updated.predict({}) < timed_model.predict({})


def test_the_leakage_check_and_a_notebook_take_follow_up():
    assert (
        check_leakage(run_recipe(timed_cohort(), quick(selectors=("lasso",)))).honest["Cox regression, linear"].auc
        > 0.7
    )
    X = timed_table()
    y = follow_up(X.pop("status"), X.pop("days"))
    curves = RiskPipeline("cox", kind=TimeToEvent(horizon=100, causes=2)).fit(X, y).predict_curves(X, [30, 100])
    assert curves.mean(axis=0) == pytest.approx(LifeTable(y).incidence(np.array([30, 100])), abs=0.02)


def test_the_command_line(capsys, tmp_path):
    timed_table().to_csv(file := tmp_path / "a.csv", index=False)
    run = ("run", file, "--outcome", "status", "--event", "1", "--selector", "none", "--out", tmp_path / "out")
    assert 'Time is being ignored: "days"' in cardio(capsys, *run, "--model", "logistic")[2]
    assert "needs an outcome with a follow-up time" in cardio(capsys, *run, "--model", "cox")[2]
    timing = ("--follow-up", "days", "--days", "100", "--competing", "2", "--also-days", "60")
    assert cardio(capsys, *run, *timing, "--model", "logistic", "--model", "svm")[0] == 0
    table, summary = (
        pd.read_csv(tmp_path / "out/predictions.csv"),
        json.loads((tmp_path / "out/summary.json").read_bytes()),
    )
    assert list(table) == ["row", "fold", "outcome", "time", "logistic", "reference"]
    assert table[["outcome", "time"]].to_numpy().tolist() == timed_table()[["status", "days"]].to_numpy().tolist()
    assert "no counterpart" in summary["failures"]["svm"]
    assert summary["horizons"]["60"]["events"] < summary["models"]["logistic"]["events"]
    early, late = (cardio(capsys, "predict", tmp_path / "out/model.cardio", file, "--days", n)[1] for n in (20, 200))
    assert float(early.splitlines()[1].split(",")[1]) < float(late.splitlines()[1].split(",")[1])


@pytest.mark.parametrize(
    ("first", "second", "options", "published"),
    [
        ("rotterdam", "gbsg", "event --follow-up days --selector list --set list.variables=size,grade,nodes", 0.677),
        (
            "recurrence_development",
            "recurrence_validation",
            "status --event rec --competing nmrec --follow-up years --time-unit years --selector none",
            0.715,
        ),
    ],
)
def test_the_published_validations(capsys, cohorts, tmp_path, first, second, options, published):
    run = ("run", cohorts / f"{first}.csv", "--out", tmp_path / "a", "--model", "cox", "--days", 1826, "--outcome")
    assert cardio(capsys, *run, *options.split())[0] == 0
    assert (
        cardio(capsys, "validate", tmp_path / "a/model.cardio", cohorts / f"{second}.csv", "--out", tmp_path / "b")[0]
        == 0
    )
    metrics = json.loads((tmp_path / "b/summary.json").read_bytes())["metrics"]
    assert metrics["auc"]["value"] == pytest.approx(published, abs=0.01)


def test_a_study_with_the_first_releases_method_opens_whole(tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "stored/study-1-follow-up", tmp_path / "store")
    store, expected = Store(tmp_path / "store"), json.loads((tmp_path / "store/expected.json").read_bytes())
    study = Study(store.path(store.cards()[0].id))
    stored = StoredRun(study.run_folder(study.state.run))
    run = stored.run()
    stored.execute(model_task("reference"))
    # The reference was not stored. It is fitted now, when blanks are drawn at the run's weighted event rate.
    for name, slack in {"logistic": 1e-6, "reference": 0.005}.items():
        assert stored.model(name).predict({"marker": 11.0})[0] == pytest.approx(expected["risks"][name], abs=slack)
    assert len(run.predictions.y) == expected["patients"] < 300 == study.cohort().analysed.sum()
    model = stored.model("logistic")
    assert "method was biased" in " ".join(run_document(replace(analyse(run), fitted=stored.model)).paper[0].paragraphs)
    others = timed_table(seed=1).dropna()
    assert len(validate_model(model, read_frame(others)).evidence.predictions.y) == len(others)
