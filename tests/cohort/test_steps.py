import numpy as np
import pandas as pd
import pytest
from statsmodels.duration.survfunc import SurvfuncRight

from cardio_core import InputError, Outcome, open_cohort, run_recipe
from cardio_core.cohort import steps
from cardio_core.cohort.dataset import dataset_of, target_of
from cardio_core.cohort.derivations import Derivation
from cardio_core.cohort.editing import choose_outcome, undone
from cardio_core.cohort.opening import open_public
from tests.making import mixed_table, quick

EGFR = Derivation(
    name="eGFR", formula="egfr", measurements=("creatinine", "age"), conditions={"sex": ("female",)}, number=88.4
)


def test_the_flow_counts_patients_and_events(example):
    cohort = example.then(steps.KeepEligible(column="age", low=60), steps.KeepEligible(column="sex", levels=("male",)))
    table = example.cells
    kept = table[(table["age"] >= 60) & (table["sex"] == "male")]
    assert [stage.patients for stage in cohort.flow()] == [700, (table["age"] >= 60).sum(), len(kept)]
    assert cohort.flow()[-1].events == (kept["death_30d"] == "yes").sum()
    assert undone(undone(cohort, cohort.steps[-1]), cohort.steps[-2]).fingerprint == example.fingerprint


def test_egfr_matches_the_published_equation(example):
    table = pd.DataFrame({"creatinine": [88.4, 88.4], "age": [50, 50], "sex": ["male", "female"]})
    assert EGFR.compute(example.state.variables, table).round().tolist() == [92, 69]


def test_a_derivation_is_replayed_for_a_new_patient(example):
    cohort = example.then(steps.Derive(derivation=EGFR))
    model = run_recipe(cohort, quick(selectors=("list",), settings={"list": {"variables": ("eGFR",)}})).model()
    assert {field.name for field in model.fields} == {"creatinine", "age", "sex"}
    egfr = cohort.values("eGFR")
    assert model.predict(example.cells) == pytest.approx(
        model.predictor.risks(egfr[:, None])[:, 1] + 0 * egfr, nan_ok=True
    )


def test_a_step_that_others_need_cannot_be_undone(example):
    cohort = example.then(steps.Derive(derivation=EGFR), steps.KeepEligible(column="eGFR", low=30))
    with pytest.raises(InputError, match="later step"):
        undone(cohort, cohort.steps[-2])


def test_parts_of_a_composite_stop_being_predictors(example):
    either = Derivation(name="MACE", formula="any-of", conditions={"death_30d": ("yes",), "cardiac_arrest": ("yes",)})
    cohort = choose_outcome(example.then(steps.Derive(derivation=either, composite=True)), "MACE")
    assert not {"death_30d", "cardiac_arrest"} & set(dataset_of(cohort).inputs.names)
    assert (
        cohort.classes.sum()
        == ((example.cells["death_30d"] == "yes") | (example.cells["cardiac_arrest"] == "yes")).sum()
    )


def test_merging_correcting_and_not_applicable(example):
    cohort = example.then(
        steps.MergeLevels(column="killip", levels=("II", "III", "IV"), label="failure"),
        steps.CorrectCell(row=3, column="age", value="44"),
        steps.NotApplicable(column="smoking", code="never"),
    )
    assert np.nansum(cohort.values("killip")) == example.cells["killip"].isin(["II", "III", "IV"]).sum()
    assert cohort.values("age")[2] == 44 != example.values("age")[2]
    assert "not applicable" in [level.label for level in cohort.state.variables["smoking"].levels]


def test_the_papers_cleaning():
    table = mixed_table(60, blanks=0).assign(
        patient_id=np.r_[np.arange(1000, 1050), np.arange(1000, 1008), np.nan, np.nan]
    )
    table.loc[20, ["marker", "noise", "level", "flag"]] = np.nan
    cohort = open_cohort(table, "result")
    assert cohort.analysed.all()
    cleaned = cohort.then(steps.RequireId(), steps.KeepLastRecord(), steps.DropSparseRows(share=0.5))
    assert np.flatnonzero(~cleaned.analysed).tolist() == [*range(8), 20, 58, 59]


def test_a_horizon_never_takes_the_censored_for_survivors():
    rng, table = np.random.default_rng(0), mixed_table(900)
    death, leaving = rng.exponential(900 / (1 + 3 * table.pop("result"))), rng.exponential(500, 900)
    table = table.assign(days=np.minimum(death, leaving).round(1), died=(death < leaving).astype(int))
    cohort = open_cohort(table, Outcome(column="died", events=("1",), follow_up="days", days=365))
    assert cohort.analysed.all()
    curve, target = SurvfuncRight(table["days"], table["died"]), target_of(cohort)
    assert target.rates[1] == pytest.approx(1 - curve.surv_prob[curve.surv_times <= 365][-1])
    assert target.name.endswith("within 365 days")
    assert run_recipe(cohort, quick()).model().predict(table).mean() == pytest.approx(target.rates[1], abs=0.04)


def test_a_population_rate_anchors_the_risks():
    cohort = open_cohort(mixed_table(600), Outcome(column="result", events=("1",), population_rate=0.02))
    sample = run_recipe(cohort, quick()).predictions.sample("logistic")
    assert np.average(sample.risk, weights=sample.weights) == pytest.approx(0.02, rel=0.25)


def test_the_moment_leaves_out_what_is_known_later(cohorts):
    cohort = open_public("uci")
    counts = [
        len(cohort.then(steps.ChooseMoment(moment=one)).state.predictors)
        for one in ("admission", "day 1", "day 2", "day 3")
    ]
    assert np.diff(counts).tolist() == [3, 3, 3 + 8]  # the eight drugs of intensive care
    assert (cohort.classes.sum(), target_of(cohort).name) == (271, "Death in hospital")


@pytest.mark.parametrize(("outcome", "words"), [([1] * 60, "same value"), ([1] * 3 + [0] * 57, "at least 5")])
def test_an_unusable_outcome_says_what_to_do(outcome, words):
    with pytest.raises(InputError, match=words):
        dataset_of(open_cohort(mixed_table(60).assign(result=outcome), "result"))
