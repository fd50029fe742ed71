import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from cardio_core import InputError, Recipe, RiskPipeline, open_cohort, run_recipe
from cardio_core.cohort.dataset import dataset_of
from cardio_core.events import Progress
from cardio_core.models.tree import DecisionTree
from cardio_core.splits import stratified_folds, stratified_split
from cardio_core.statistics.metrics import assess
from cardio_core.validation import cost
from cardio_core.validation.cost import estimate_cost
from cardio_core.validation.leakage import check_leakage
from tests.making import mixed_cohort, mixed_table, predictions, quick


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


def test_wide_pure_noise_scores_as_chance():
    aucs = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        table = (
            pd.DataFrame(rng.normal(size=(120, 130)).round(2))
            .add_prefix("v")
            .assign(died=(np.arange(120) % 4 == 0) * 1)
        )
        aucs.append(
            auc(
                run_recipe(
                    open_cohort(table, "died"),
                    quick(selectors=("hybrid",), samplers=("smote-tomek",), validation={"folds": 2}, seed=seed),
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


def test_a_cancelled_experiment_resumes_from_its_finished_cells(tmp_path, monkeypatch):
    recipe = quick(selectors=("mrmr", "none"), models=("logistic", "decision-tree"), validation={"scheme": "split"})
    fitted, fit, heard = [], RiskPipeline.fit, []
    monkeypatch.setattr(RiskPipeline, "fit", lambda self, *a, **k: fitted.append(self.model) or fit(self, *a, **k))

    def cancel(event):
        if len(fitted) == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_recipe(mixed_cohort(), recipe, cancel, workers=1, checkpoints=tmp_path)
    with next(tmp_path.glob("*.jsonl")).open("a") as file:
        file.write('\n{"fold": 1, "candi')
    resumed = run_recipe(mixed_cohort(), recipe, heard.append, workers=1, checkpoints=tmp_path)
    assert len(fitted) == len(recipe.candidates())
    assert [event.share for event in heard if isinstance(event, Progress)][-1] == 1
    whole = run_recipe(mixed_cohort(), recipe)
    pd.testing.assert_frame_equal(whole.predictions.table(), resumed.predictions.table(), check_exact=True)
    assert [one.chosen for one in resumed.summary.folds[0].selections] == [whole.summary.folds[0].selections[0].chosen]


@pytest.mark.parametrize("workers", [1, 2])
def test_a_listener_that_fails_during_a_search_stops_the_run_and_spoils_no_checkpoint(tmp_path, caplog, workers):
    def listen(event):
        if event.event == "point":
            raise BrokenPipeError

    recipe = quick(selectors=("hybrid",))
    with pytest.raises(BrokenPipeError):
        run_recipe(mixed_cohort(), recipe, listen, workers=workers, checkpoints=tmp_path)
    assert not caplog.text
    assert auc(run_recipe(mixed_cohort(), recipe, checkpoints=tmp_path)) == auc(run_recipe(mixed_cohort(), recipe))


def test_another_cohorts_checkpoints_are_not_used(tmp_path):
    assert auc(run_recipe(mixed_cohort(), quick(), checkpoints=tmp_path)) > 0.8
    noise = open_cohort(mixed_table().assign(result=mixed_table(seed=1)["result"]), "result")
    assert auc(run_recipe(noise, quick(), checkpoints=tmp_path)) == auc(run_recipe(noise, quick())) < 0.6


def test_leaving_one_out_of_noise_is_chance():
    def noise(seed):
        table = pd.DataFrame(np.random.default_rng(seed).normal(size=(36, 3)).round(2)).add_prefix("v")
        return open_cohort(table.assign(died=(np.arange(36) % 3 == 0) * 1), "died")

    recipe = quick(validation={"scheme": "leave-one-out"}, settings={"logistic": {"penalty": 1e5}})
    aucs = [auc(run_recipe(noise(seed), recipe)) for seed in range(6)]
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.1)
    assert min(aucs) > 0.15


def test_the_best_of_available_cases_is_judged_on_shared_patients():
    """One model skips the patients whom nobody can rank, which flatters its own AUC."""
    rng = np.random.default_rng(0)
    y, easy = rng.integers(0, 2, 600), np.arange(600) < 300
    signal = np.where(easy, y, 0)
    risks = {"all": expit(2 * signal + rng.normal(size=600)), "some": expit(1.5 * signal + rng.normal(size=600))}
    risks["some"][~easy] = np.nan
    held = predictions(y, {name: np.column_stack([1 - risk, risk]) for name, risk in risks.items()})
    found = assess(held, ["some", "all"])
    assert found.performance["some"].metrics["auc"].value > found.performance["all"].metrics["auc"].value
    assert (found.best, found.shared) == ("all", 300)


@pytest.mark.parametrize("validation", [{"scheme": "split"}, {"folds": 3}])
def test_with_nothing_to_leak_both_sides_of_the_leakage_check_agree(validation):
    recipe = quick(models=("xgboost",), validation=validation, preprocessing={"capping": "none", "scaling": "none"})
    check = check_leakage(run_recipe(mixed_cohort(blanks=0), recipe))
    assert (check.leaky, check.leaky_shuffled) == (check.honest, check.honest_shuffled)


@pytest.mark.parametrize("sampler", ["over", "smote"])
def test_sampling_before_the_split_finds_signal_in_noise(sampler):
    recipe = quick(models=("random-forest",), samplers=(sampler,), settings={"random-forest": {"leaf_size": 1}})
    cohort = open_cohort(mixed_table(400).assign(result=np.arange(400) % 8 == 0), "result")
    check = check_leakage(run_recipe(cohort, recipe.but(validation={"folds": 5})))
    assert check.honest_shuffled["Random forest"].auc < 0.58 < 0.66 < check.leaky_shuffled["Random forest"].auc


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


def test_a_slower_machine_is_promised_a_longer_wait(monkeypatch):
    def promised(*sorts):
        monkeypatch.setattr(cost.timeit, "repeat", lambda *_, **__: sorts)
        return estimate_cost(dataset_of(mixed_cohort()), Recipe(), 5, 2).seconds

    monkeypatch.setattr(cost, "_slowness", cost._slowness.__wrapped__)
    assert promised(0.003) == pytest.approx(3 * promised(0.001))
    assert promised(0.001, 0.05) == promised(0.001)  # one interrupted timing does not count


def test_exact_splits_are_promised_a_longer_wait_than_binned_ones():
    data, recipe = dataset_of(mixed_cohort()), quick(models=("gradient-boosting",))
    exact = recipe.with_value(("settings", "gradient-boosting", "splits"), "exact")
    assert estimate_cost(data, exact, 5, 2).seconds > estimate_cost(data, recipe, 5, 2).seconds


def test_patients_are_flagged_by_their_training_rate_or_the_papers_rule():
    table = mixed_table(600)
    table["site"] = np.where((table["result"] == 1) ^ (np.arange(600) % 4 == 0), "a", "b")
    recipe = quick(samplers=("smote",), validation={"scheme": "column", "column": "site"})
    held = run_recipe(open_cohort(table, "result"), recipe).predictions
    rates = np.array([held.y[held.folds != fold].mean() for fold in held.folds])
    assert np.array_equal(held.predicted["logistic"], held.risks["logistic"][:, 1] > rates)
    held = run_recipe(open_cohort(table, "result"), recipe.but(decision="most-likely")).predictions
    assert np.array_equal(held.predicted["logistic"], held.raw["logistic"][:, 1] > 0.5)


def test_repeated_patients_do_not_make_a_run_sure_of_noise():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(120, 8)).round(2)).add_prefix("v").assign(died=rng.integers(0, 2, 120))
    visits = table.loc[table.index.repeat(4)].rename_axis("patient_id").reset_index().assign(v0=rng.normal(size=480))
    run = run_recipe(open_cohort(visits, "died", ["1"]), quick(models=("random-forest",)))
    assert run.summary.assessment.performance[run.best].metrics["log_loss"].value < 0.75


def test_the_reference_ignores_the_recipes_settings():
    plain, changed = (run_recipe(mixed_cohort(), quick(settings=one)) for one in ({}, {"logistic": {"penalty": 1e4}}))
    assert np.array_equal(plain.predictions.risks["reference"], changed.predictions.risks["reference"])
    assert not np.allclose(plain.predictions.risks["logistic"], changed.predictions.risks["logistic"])


def test_a_card_holds_its_own_models_evidence(run):
    for name in ("logistic", "blend"):
        model, risks = run.model(name), run.predictions.risks[name][:, 1]
        assert model.performance == run.summary.assessment.performance[name]
        assert [band.patients for band in model.bands[1]] == [
            ((band.low <= risks) & (risks < band.high)).sum() for band in model.bands[1]
        ]
    assert next(iter(run_recipe(mixed_cohort(), quick()).model().importance)) == "marker"
