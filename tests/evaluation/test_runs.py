import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cardio_core import InputError, Recipe, open_cohort, run_recipe
from cardio_core.cohort.dataset import dataset_of
from cardio_core.evaluation.cost import estimate_cost
from cardio_core.events import Progress
from cardio_core.models.tree import DecisionTree
from cardio_core.splits import stratified_folds, stratified_split
from tests.making import mixed_cohort, mixed_table, quick


def auc(run, name=None):
    return run.summary.assessment.performance[name or run.best].metrics["auc"].value


@given(st.integers(0, 10**6), st.integers(2, 6))
def test_a_patient_is_never_on_both_sides(seed, count):
    rng = np.random.default_rng(seed)
    y, patients = rng.integers(0, 3, 80), rng.integers(0, 40, 80)
    folds = stratified_folds(y, patients, count, seed)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(80))
    for train, test in (*folds, stratified_split(y, patients, 0.3, seed)):
        assert not set(patients[train]) & set(patients[test])


def test_held_out_rows_have_no_say_in_their_folds_model():
    table = mixed_table(200).assign(site=np.arange(200) % 2)
    recipe = quick(
        selectors=("hybrid",),
        samplers=("smote-tomek",),
        models=("blend",),
        validation={"scheme": "column", "column": "site"},
    )
    changed = table.copy()
    changed.loc[2::2, "result"] = 1 - changed["result"]
    changed.loc[2::2, "marker"] *= 1.2
    before, after = (run_recipe(open_cohort(one, "result"), recipe).predictions.table() for one in (table, changed))
    assert before["blend"][0] == after["blend"][0]
    assert before["blend"][1] != after["blend"][1]


def test_wide_pure_noise_scores_as_chance():
    aucs = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        table = (
            pd.DataFrame(rng.normal(size=(120, 150)).round(2))
            .add_prefix("v")
            .assign(died=(np.arange(120) % 4 == 0) * 1)
        )
        aucs.append(
            auc(
                run_recipe(
                    open_cohort(table, "died"),
                    quick(selectors=("hybrid",), samplers=("smote-tomek",), validation={"folds": 3}, seed=seed),
                )
            )
        )
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.07)


def test_any_number_of_workers_gives_the_same_numbers():
    """Four workers divide each fold by selection, and one does not."""
    recipe = quick(
        selectors=("lasso", "hybrid"),
        samplers=("smote",),
        models=("blend", "gradient-boosting", "svm"),
        validation={"folds": 3},
    )
    one, four = (run_recipe(mixed_cohort(), recipe, workers=workers) for workers in (1, 4))
    pd.testing.assert_frame_equal(one.predictions.table(), four.predictions.table(), check_exact=True)
    assert one.summary.final.points == four.summary.final.points
    assert [selected.selection for selected in four.summary.final.selections] == ["lasso", "hybrid"]


@pytest.mark.parametrize("sample_first", [False, True])
def test_a_cell_of_an_experiment_is_the_model_that_it_would_be_alone(sample_first):
    alone = quick(
        selectors=("hybrid",), samplers=("smote",), models=("decision-tree",), tune=True, sample_first=sample_first
    )
    experiment = run_recipe(mixed_cohort(), alone.but(selectors=("none", "hybrid")))
    assert not experiment.summary.final.fits
    patients = mixed_table(seed=1)
    np.testing.assert_array_equal(
        experiment.model("decision-tree+hybrid").predict(patients),
        run_recipe(mixed_cohort(), alone).model().predict(patients),
    )


def test_a_run_resumes_from_its_finished_folds(tmp_path):
    recipe, heard = quick(validation={"folds": 4}), []
    whole = run_recipe(mixed_cohort(), recipe, checkpoints=tmp_path)
    (tmp_path / "3.json").unlink()
    resumed = run_recipe(mixed_cohort(), recipe, heard.append, checkpoints=tmp_path)
    assert {event.fold for event in heard if event.event == "scored"} == {3}
    assert [event.share for event in heard if isinstance(event, Progress)][-1] == 1
    pd.testing.assert_frame_equal(whole.predictions.table(), resumed.predictions.table(), check_exact=True)


def test_one_models_failure_does_not_end_the_run(monkeypatch):
    def fail(*_):
        raise FloatingPointError("the value 12.34")

    monkeypatch.setattr(DecisionTree, "_fit", fail)
    run = run_recipe(mixed_cohort(), quick(models=("decision-tree", "logistic")))
    assert run.best == "logistic"
    assert run.summary.failures == {"decision-tree": "It could not be fitted to these patients (FloatingPointError)."}
    with pytest.raises(InputError, match="No model could be fitted"):
        run_recipe(mixed_cohort(), quick(models=("decision-tree",)))


@pytest.mark.parametrize("result", [[1] * 6 + [0] * 94, ["a"] * 4 + ["b"] * 30 + ["c"] * 66])
def test_a_handful_of_events_still_runs(result):
    cohort = open_cohort(mixed_table(100).assign(result=result), "result")
    run = run_recipe(cohort, Recipe(samplers=("smote-tomek", "adasyn"), models=("blend", "nu-svm")))
    assert all(name.startswith("nu-svm") and "No feasible nu" in why for name, why in run.summary.failures.items())
    assert run.model().predict({}).max() < 1


@pytest.mark.parametrize(
    ("validation", "predictions", "folds"),
    [
        ({"scheme": "repeated", "folds": 2, "repeats": 3}, 180, 6),
        ({"scheme": "split", "test_share": 0.4}, 24, 1),
        ({"scheme": "leave-one-out"}, 60, 60),
        ({"scheme": "column", "column": "site"}, 60, 3),
        ({"scheme": "time", "column": "admitted", "test_share": 0.25}, 15, 1),
    ],
)
def test_ways_of_validating(validation, predictions, folds):
    days = pd.date_range("2020-01-01", periods=60).strftime("%d/%m/%Y")
    cohort = open_cohort(mixed_table(60).assign(site=list("ABC") * 20, admitted=days), "result")
    table = run_recipe(cohort, quick(validation=validation)).predictions.table()
    assert (len(table), table["fold"].nunique()) == (predictions, folds)
    assert validation["scheme"] != "time" or table["row"].min() == 46


def test_sampling_changes_only_training_rows_and_not_the_mean_risk():
    run = run_recipe(mixed_cohort(rows=600), quick(samplers=("smote",)))
    fold, held = run.summary.folds[1], run.predictions
    assert fold.fits["logistic"].classes == (fold.training[0],) * 2
    assert len(held.y) == 600
    assert held.risks["logistic"][:, 1].mean() == pytest.approx(held.y.mean(), abs=0.02)
    assert held.raw["logistic"][:, 1].mean() > held.y.mean() + 0.06


def test_available_cases_score_the_patients_complete_for_each_set():
    cohort = mixed_cohort(rows=400)
    run = run_recipe(
        cohort,
        quick(
            selectors=("list",),
            settings={"list": {"variables": ("marker",)}},
            preprocessing={"blanks": "available-cases"},
        ),
    )
    counts = {name: one.patients for name, one in run.summary.assessment.performance.items()}
    assert counts == {"logistic": cohort.cells["marker"].notna().sum(), "reference": len(cohort.cells.dropna())}


def test_forcing_variables_in_and_out():
    run = run_recipe(mixed_cohort(), quick(selectors=("hybrid",), force_in=("noise",), force_out=("marker",)))
    assert all(
        "noise" in fit.variables and "marker" not in fit.variables
        for fold in run.summary.folds
        for fit in fold.fits.values()
    )


def test_a_cost_that_explodes_is_announced_with_an_alternative():
    data = dataset_of(mixed_cohort())
    data = data.take(np.arange(400_000) % len(data.y))
    assert not estimate_cost(data, Recipe(), 5, 2).cautions
    (caution,) = estimate_cost(data, quick(models=("svm",)), 5, 2).cautions
    assert caution.alternative.models == ("xgboost",)
    assert estimate_cost(data, quick(), 3000, 2).cautions[0].alternative.validation.folds == 10
