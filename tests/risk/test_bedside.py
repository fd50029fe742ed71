import base64
import re
from importlib.util import find_spec
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cardio_core import InputError, Outcome, RiskModel, open_cohort, run_recipe
from cardio_core.cohort.simulated import simulate_patients
from cardio_core.reporting.analysed import analyse
from cardio_core.reporting.exhibits.explanation import waterfall
from cardio_core.reporting.plots import style
from cardio_core.reporting.plots.patient import beeswarm
from cardio_core.risk.bedside import assess_patient, example_patients, what_if
from cardio_core.risk.patient import read_patient
from tests.making import mixed_cohort, mixed_table, quick


@given(st.integers(0, 10**6))
def test_the_waterfall_ends_at_the_risk(model, seed):
    rng = np.random.default_rng(seed)
    patient = {
        name: value for name, value in example_patients(model)["High risk"].items() if rng.random() < seed % 10 / 9
    }
    assert sum(waterfall(model, model.explain(patient)).figure.data[0].x) == pytest.approx(
        100 * model.predict(patient)[0]
    )


def test_effects_are_those_of_the_shap_package(example, need):
    need(find_spec("shap"), "shap")
    import shap

    recipe = quick(selectors=("list",), models=("blend",), settings={"list": {"variables": ("age", "killip", "lvef")}})
    model, patient = run_recipe(example, recipe).model(), {"age": 82.0, "killip": "III", "lvef": 30.0}
    background = model.predictor.copula.expand(np.full((1, 3), np.nan, dtype=np.float32), 128)[0]
    masker = shap.maskers.Independent(background, max_samples=128)
    exact = shap.ExactExplainer(lambda X: model.predictor.risks(X)[:, 1], masker)(read_patient(model, patient).X)
    explanation = model.explain(patient)
    assert {one.name: explanation.effects[0, at, 1] for at, one in enumerate(explanation.variables)} == pytest.approx(
        dict(zip(model.inputs.names, exact.values[0], strict=True)), abs=0.01
    )


def test_a_variable_that_the_model_ignores_gets_no_credit_from_its_twin():
    table = mixed_table(blanks=0)
    table["twin"] = (table["marker"] + table["level"] / 10).round(2)
    recipe = quick(models=("decision-tree",), settings={"decision-tree": {"depth": 1}})
    explanation = run_recipe(open_cohort(table, "result"), recipe).model().explain({"marker": 13.0, "twin": 18.0})
    effects = dict(zip(explanation.labels, explanation.effects[0, :, 1], strict=True))
    assert effects["twin"] == effects["Unknown fields"] == 0
    assert effects["marker"] > 0.1


def test_a_bar_moves_as_the_risk_does(example):
    model = run_recipe(example, quick(models=("compact",), force_in=("haemoglobin", "diabetes"))).model()
    patient = example_patients(model)["High risk"]
    for name, values in {"haemoglobin": (70.0, 170.0), "diabetes": ("no", "yes"), "age": (50.0, 80.0)}.items():
        first, second = (model.explain(patient | {name: value}) for value in values)
        at = first.variables.index(model.inputs.variables[name])
        assert np.sign((second.effects - first.effects)[0, at, 1]) == np.sign((second.risks - first.risks)[0, 1])


def test_the_beeswarms_dots_lie_at_their_effects_and_redden_with_the_value(run):
    explanation = analyse(run).explanation
    layout = beeswarm(explanation, 1).to_dict()["layout"]
    (picture,), at = layout["images"], explanation.labels.index("Age")
    (paths,) = ElementTree.fromstring(base64.b64decode(picture["source"].partition(",")[2]))
    dots = [(*dot, path.get("stroke")) for path in paths for dot in re.findall(r"M(\S+) (\S+?)h0", path.get("d"))]
    x, y = np.array([dot[:2] for dot in dots], dtype=float).T / 1000
    own = (picture["y"] + y * picture["sizey"]).round() == layout["yaxis"]["ticktext"].index("Age")
    effects = picture["x"] + x[own] * picture["sizex"]
    assert np.sort(effects) == pytest.approx(np.sort(100 * explanation.effects[:, at, 1]), abs=0.01)
    colours = np.array([dot[2] for dot in dots])[own]
    assert effects[colours == style.BLUE].max() < 0 < effects[colours == style.RED].min()


def test_an_explanation_is_repeatable(model):
    patient = example_patients(model)["Low risk"]
    assert np.array_equal(model.explain(patient).effects, model.explain(patient).effects)


def test_the_answer_holds_together(model):
    answer = assess_patient(model, read_patient(model, {"age": 80.0, "sex": "male"}))
    assert answer.open_range[0] < answer.interval[0] < answer.risk < answer.interval[1] < answer.open_range[1]
    assert answer.similar.low <= answer.risk < answer.similar.high
    assert answer.worth_filling in [field.label for field in model.fields[:6]]
    assert assess_patient(model, read_patient(model, example_patients(model)["High risk"])).open_range is None


@pytest.mark.parametrize(
    ("patient", "words"),
    [
        ({"age": 250.0}, "0 to 120"),
        ({"troponin": -3.0}, "at least 0"),
        ({"killip": "V"}, "one of"),
        ({"agee": 60.0}, 'mean "age"'),
    ],
)
def test_impossible_values_are_refused(model, patient, words):
    with pytest.raises(InputError, match=words):
        model.predict(patient)


def test_a_value_outside_training_is_marked(model):
    assert (
        "outside what the model was trained on" in assess_patient(model, read_patient(model, {"age": 112.0})).unusual[0]
    )


def test_a_what_if_curve_is_the_models_own_risks(model):
    ages, risks = what_if(model, read_patient(model, {"killip": "II"}), "age")
    assert risks[7] == pytest.approx(model.predict({"killip": "II", "age": ages[7]})[0])


def test_a_research_mode_asks_for_every_field():
    with pytest.raises(InputError, match="cannot leave a field unknown"):
        run_recipe(mixed_cohort(), quick(preprocessing={"blanks": "median"})).model().predict({"marker": 11.0})


@pytest.mark.parametrize(("typed", "meant"), [("5,5", 5.5), ("５．５", 5.5), (" 5.5 ", 5.5), ("0,750", 0.75)])
def test_a_decimal_comma_is_a_decimal(model, typed, meant):
    assert model.predict({"glucose": typed}) == model.predict({"glucose": meant})


@pytest.mark.parametrize("typed", ["1,250", "5,5,5", "-5,50"])
def test_an_error_quotes_the_number_as_typed(model, typed):
    with pytest.raises(InputError, match=f'"{typed}"'):
        model.predict({"glucose": typed})


@pytest.mark.parametrize("name", ["compact", "logistic"])
def test_from_a_case_control_sample_unknown_values_are_the_populations(name):
    table = simulate_patients(5000).groupby("death_30d").head(300)
    cohort = open_cohort(table, Outcome(column="death_30d", events=["yes"], population_rate=0.02))
    model = run_recipe(cohort, quick(models=(name,))).model()
    assert model.predict({})[0] == pytest.approx(0.02, rel=0.25)
    answer = assess_patient(model, read_patient(model, {}))
    assert answer.interval[0] < 0.02 < answer.interval[1]
    assert f"{answer.similar.observed.value:.1%} had the event, allowing for the sample's" in answer.context()[2]
    assert answer.similar.observed.value < 0.1


def test_examples_rise_in_risk_when_a_variable_is_derived():
    model = RiskModel.load(Path(__file__).parents[1] / "stored" / "models-1" / "logistic-splines.cardio")
    assert model.inputs.derivations
    assert (np.diff([model.predict(patient)[0] for patient in example_patients(model).values()]) > 0).all()
