"""The contract: every entry works on binary and multi-class data with blanks and categories."""

import numpy as np
import pytest
from sklearn.base import clone

from cardio_core import InputError, RiskModel, run_recipe
from cardio_core.models import MODELS, STRATEGIES
from cardio_core.preprocessing import BLANKS
from cardio_core.recipe import load_recipe, parse_recipe, preset_names
from cardio_core.risk.model_file import pack_model
from cardio_core.sampling import SAMPLERS
from cardio_core.selection import SELECTORS
from tests.making import mixed_cohort, quick, timed_cohort

METHODS = [
    (field, name)
    for field, own in (("selectors", SELECTORS), ("samplers", SAMPLERS), ("models", MODELS))
    for name in own
]
FOR_CLASSES = [(field, name) for field, name in METHODS if name != "cox"]
SETTINGS = {
    "list": {"variables": ("marker", "stage")},
    "boruta": {"rounds": 15},
    "cnn": {"epochs": 25},
    "bayesian-network": {"units": 3},
}
PATIENT = {"marker": 12.5, "stage": "severe", "colour": "red", "flag": "no", "noise": 1.0, "level": 50.0}


def check(run, classes):
    assert not run.summary.failures
    assert run.summary.assessment.performance[run.best].metrics["auc"].value > 0.65
    model = RiskModel.load(pack_model(made := run.model(), made.predictor))
    patient = {field.name: PATIENT[field.name] for field in model.fields}
    explanation = model.explain(patient)
    slack = 1e-5 if model.export_refusal else 1e-6  # an SVM's kernel is in single precision
    assert explanation.risks[0, classes == 2 :] == pytest.approx(model.predict(patient).ravel(), abs=slack)
    assert explanation.risks.sum() == pytest.approx(1)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(("field", "name"), FOR_CLASSES)
def test_every_method_ends_in_an_explained_model(field, name, classes):
    cohort, recipe = mixed_cohort(classes=classes), quick(**{field: (name,)}, settings=SETTINGS)
    if classes > 2 and name in {"projection", "compact", "points"}:
        with pytest.raises(InputError, match="needs an outcome with one event"):
            run_recipe(cohort, recipe)
    else:
        check(run_recipe(cohort, recipe), classes)


@pytest.mark.parametrize(("field", "name"), METHODS)
def test_every_method_takes_censored_times_or_says_that_it_cannot(field, name):
    recipe = quick(**{field: (name,)}, settings=SETTINGS | {"rfe": {"cut": "forward"}})
    if "time to an event" in {"selectors": SELECTORS, "samplers": SAMPLERS, "models": MODELS}[field][name].outcomes:
        check(run_recipe(timed_cohort(), recipe), 2)
    else:
        with pytest.raises(InputError, match="no counterpart for censored follow-up"):
            run_recipe(timed_cohort(), recipe)


@pytest.mark.parametrize(("field", "name"), [("selectors", "mrmr"), ("samplers", "smote"), ("models", "svm")])
def test_without_early_censoring_a_method_for_classes_applies(field, name):
    check(run_recipe(timed_cohort(earliest_censoring=100), quick(**{field: (name,)})), 2)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_every_strategy(strategy):
    check(run_recipe(mixed_cohort(classes=4), quick(strategies=(strategy,), models=("blend",))), 4)


@pytest.mark.parametrize("blanks", BLANKS)
def test_every_handling_of_blanks(blanks):
    recipe = quick(
        selectors=("mifs-u",),
        preprocessing={"blanks": blanks},
        settings={"mifs-u": {"cut": "forward", "second_pass": 4}},
    )
    check(run_recipe(mixed_cohort(rows=400), recipe), 2)


@pytest.mark.parametrize(
    "method", [*SELECTORS.values(), *SAMPLERS.values(), *MODELS.values()], ids=lambda method: method.name
)
def test_catalogued_defaults_are_the_classes_own(method):
    built = method.build()
    assert clone(built).get_params() == type(built)().get_params()


@pytest.mark.parametrize("name", preset_names())
def test_a_preset_survives_saving(name):
    assert parse_recipe(load_recipe(name).to_toml().encode()) == load_recipe(name)


def test_the_second_papers_grid_has_72_cells():
    assert len(load_recipe("multiclass-paper").cells) == 72


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('models = ["xgbost"]', 'Did you mean "xgboost"'),
        ("[settings.xgboost]\ndepth = 99", "from 0 to 12"),
        ("sed = 1", "sed"),
        ("[", "not a TOML"),
    ],
)
def test_a_bad_recipe_names_its_fault(text, words):
    with pytest.raises(InputError, match=words):
        parse_recipe(text.encode())


def test_tuning_picks_within_the_folds():
    run = run_recipe(mixed_cohort(), quick(tune=True, models=("decision-tree",)))
    assert {fold.fits["decision-tree"].settings["depth"] for fold in run.summary.folds} <= {3, 5, 8}
    assert np.isfinite(run.predictions.risks["decision-tree"]).all()


def test_a_changed_preset_is_saved_without_the_presets_description():
    preset = load_recipe("default")
    assert preset.description in preset.but(seed=3).to_toml()
    assert preset.description not in preset.but(models=["compact"]).to_toml()
    assert "Ours" in preset.but(models=["compact"], description="Ours").to_toml()
