"""The compact model, the point score, and the directions that models are held to."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from cardio_core import InputError, Outcome, Recipe, RiskPipeline, load_recipe, open_cohort, open_example, run_recipe
from cardio_core.cohort.dictionary import apply_dictionary
from cardio_core.cohort.opening import open_public
from cardio_core.cohort.simulated import simulate_patients, true_risk
from cardio_core.outcomes.ranks import auc
from cardio_core.reporting.exhibits.model import disputes
from cardio_core.reporting.exhibits.verdict import verdict
from cardio_core.statistics.sample_size import sample_size
from cardio_core.validation.plan import checked_dataset
from tests.making import TIMED, mixed_cohort, mixed_table, quick, timed_table

AGAINST_THE_DATA = b"column,direction\nmarker,lowers\nnoise,raises\nlevel,u-shaped\nstage,raises\n"


def sweep(model, name, values):
    """A row of risks for each of 40 made-up patients."""
    X = model.predictor.copula.made_up(40).repeat(len(values), axis=0)
    X[:, model.inputs.names.index(name)] = np.tile(values, 40)
    return model.predictor.risks(X)[:, 1].reshape(40, -1)


@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize("name", ["compact", "points", "xgboost", "random-forest", "blend"])
def test_no_risk_moves_against_a_direction_within_the_range_or_beyond(name, timed):
    cohort = open_cohort(timed_table(500), TIMED.but(competing=())) if timed else mixed_cohort(rows=500)
    recipe = quick(models=(name,), force_in=("marker", "noise", "level", "stage"))
    run = run_recipe(apply_dictionary(cohort, AGAINST_THE_DATA).cohort, recipe)
    model = run.model(name)
    assert np.diff(sweep(model, "marker", np.linspace(-20, 40, 200))).max() < 1e-7
    assert np.diff(sweep(model, "noise", np.geomspace(1e-3, 1e4, 200))).min() > -1e-7
    assert np.diff(sweep(model, "stage", np.arange(3))).min() > -1e-7
    steps = np.diff(sweep(model, "level", np.linspace(0, 120, 200)))
    assert not (np.maximum.accumulate(steps > 1e-7, axis=1) & (steps < -1e-7)).any()
    assert run.summary.disputed == ("marker",)


def test_a_direction_is_said_to_be_held_only_of_a_model_that_holds_it():
    cohort = apply_dictionary(mixed_cohort(rows=500), AGAINST_THE_DATA).cohort
    run = run_recipe(cohort, quick(models=("compact", "logistic")))
    assert np.diff(sweep(run.model("logistic"), "marker", np.linspace(8, 13, 5))).min() > 0
    held, free = (disputes(run.summary, name, cohort.state.variables)[0] for name in ("compact", "logistic"))
    assert held.endswith("The direction was held all the same.")
    assert free.endswith("Logistic regression is not held to directions, so it may go the other way.")


@pytest.mark.parametrize("scaling", ["automatic", "min-max"])
def test_made_up_patients_between_two_levels_add_no_steps(scaling):
    recipe = quick(
        selectors=("none",),
        samplers=("smote",),
        models=("logistic-splines",),
        preprocessing={"scaling": scaling},
    )
    cohort = apply_dictionary(mixed_cohort(rows=500), AGAINST_THE_DATA).cohort
    data = checked_dataset(cohort, recipe)
    predictor = RiskPipeline.of(recipe.cells[0], recipe, data).fit(data.X, data.y).predictor_
    terms = [predictor.encoding.terms[at] for at in predictor.encoding.owners]
    cuts = [
        terms[curve.column].decoded(np.array(curve.knots))
        for curve in predictor.function.curves
        if terms[curve.column].categorical
    ]
    assert {*np.concatenate(cuts).round(4)} == {0.5, 1.5}


def test_directions_are_suggested_for_death_alone_and_the_papers_ignore_them():
    table = simulate_patients(400).assign(readmitted=np.arange(400) % 2)
    death, other = (open_cohort(table, outcome) for outcome in ("death_30d", "readmitted"))
    assert checked_dataset(death, Recipe()).inputs.directions == {
        **dict.fromkeys(("age", "killip", "cardiac_arrest", "creatinine", "troponin"), "raises"),
        "systolic_bp": "u-shaped",
        "lvef": "lowers",
    }
    assert not checked_dataset(other, Recipe()).inputs.directions
    for preset in ("hybrid-paper", "multiclass-paper", "filters-paper"):
        assert not load_recipe(preset).directions


def test_the_worked_example_is_large_enough_and_finds_its_true_model():
    cohort = open_example()
    run, new = run_recipe(cohort, Recipe(models=("compact",))), simulate_patients(20_000, seed=9, blanks=False)
    model, event = run.model(), (new["death_30d"] == "yes").to_numpy()
    true = {"age", "killip", "heart_rate", "systolic_bp", "cardiac_arrest", "creatinine", "lvef"}
    assert true <= set(model.inputs.names)
    assert auc(event, true_risk(new)) - auc(event, model.predict(new)) < 0.01
    assert not sample_size(run.data, ()).advice
    assert not run.summary.disputed


def test_on_average_a_straight_effect_stays_straight_and_a_bent_one_bends():
    bends = {"straight": [], "bent": []}
    for rng in map(np.random.default_rng, range(8)):
        X = pd.DataFrame(rng.normal(size=(3000, 3)), columns=[*bends, "noise"])
        y = rng.random(3000) < expit(X["straight"] + 0.6 * X["bent"] ** 2 - 2)
        pipeline = RiskPipeline("compact", "projection").fit(X, y)
        for name, own in bends.items():
            risks = pipeline.predict_proba((0 * X[:3]).assign(**{name: [-1.5, 0, 1.5]}))
            own.append(np.diff(np.log(risks[:, 1] / risks[:, 0]), 2)[0])
    assert [np.mean(own) for own in bends.values()] == pytest.approx([0, 2 * 0.6 * 1.5**2], abs=0.3)


def test_forced_variables_and_the_limit_hold_in_every_fold():
    recipe = Recipe(force_in=("weight",), settings={"projection": {"most": 4}}, validation={"folds": 2})
    run = run_recipe(open_example(900), recipe)
    assert len(run.summary.variables(run.best)) <= 4
    for fold in (run.summary.final, *run.summary.folds):
        for name in ("compact", "points"):
            assert "weight" in fold.fits[name].variables
            assert len(fold.fits[name].variables) <= 4


def test_it_is_best_until_another_is_better_by_more_than_chance():
    recipe, rng = quick(models=("compact", "xgboost")), np.random.default_rng(0)
    assert run_recipe(mixed_cohort(), recipe).best == "compact"
    table = mixed_table(1500).assign(a=rng.normal(size=1500), b=rng.normal(size=1500))
    table["result"] = (rng.random(1500) < expit(3 * table["a"] * table["b"] + table["a"])).astype(int)
    run = run_recipe(open_cohort(table, "result"), recipe)
    assert run.best == "xgboost"
    assert "better than the compact model" in " ".join(verdict(run.evidence, run.best))


def test_troponin_and_age_raise_the_risk_on_fujian(cohorts):
    cohort = open_public("fujian")
    troponin = next(one.name for one in cohort.state.predictors if one.label.startswith("Troponin T"))
    model = run_recipe(cohort, Recipe(models=("compact",), force_in=(troponin, "年龄"))).model()
    assert np.diff(sweep(model, troponin, [0.01, 2])).min() >= -1e-9
    assert np.diff(sweep(model, "年龄", [35, 65])).min() >= -1e-9


def test_ucis_intensive_care_drugs_are_not_known_at_admission(cohorts):
    names = checked_dataset(open_public("uci"), Recipe()).inputs.names
    assert "NA_KB" in names
    assert not {"NITR_S", "LID_S_n", "B_BLOK_S_n", "ANT_CA_S_n", "GEPAR_S_n", "ASP_S_n"} & set(names)


def test_low_pressure_gets_its_true_risk_on_gusto(cohorts):
    table = pd.read_csv(cohorts / "gusto.csv")[["age", "Killip", "sysbp", "pulse", "day30"]]
    run = run_recipe(open_cohort(table, Outcome(column="day30", events=["1"])), quick(models=("compact",)))
    low = run.evidence.values("sysbp") < 90
    assert run.predictions.risks["compact"][low, 1].mean() == pytest.approx(run.predictions.y[low].mean(), abs=0.03)


@pytest.mark.parametrize(
    ("fields", "words"),
    [({"models": ("logistic",)}, "kept only by"), ({"force_in": ("marker", "noise", "level")}, "over the limit")],
)
def test_a_limit_that_would_not_be_kept_is_refused(fields, words):
    with pytest.raises(InputError, match=words):
        run_recipe(mixed_cohort(), Recipe(settings={"projection": {"most": 2}}, **fields))


def test_without_the_compact_model_the_best_still_keeps_to_the_limit():
    run = run_recipe(open_example(700), quick(models=("points", "logistic"), settings={"projection": {"most": 1}}))
    assert run.best == "points"
