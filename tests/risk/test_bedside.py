from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from cardio_core import InputError, run_recipe
from cardio_core.reporting.exhibits.explanation import waterfall
from cardio_core.risk.bedside import assess_patient, example_patients, what_if
from cardio_core.risk.equation import equation
from cardio_core.risk.patient import read_patient
from tests.making import mixed_cohort, quick


@given(st.integers(0, 10**6))
def test_the_waterfall_ends_at_the_risk(model, seed):
    rng = np.random.default_rng(seed)
    patient = {
        name: value for name, value in example_patients(model)["High risk"].items() if rng.random() < seed % 10 / 9
    }
    assert sum(waterfall(model, model.explain(patient)).figure.data[0].x) == pytest.approx(
        100 * model.predict(patient)[0]
    )


def test_effects_are_shapley_values(model):
    patient, expected = {"age": 82.0, "killip": "III", "lvef": 30.0}, {}
    for order in permutations(patient):
        risks = [model.predict({name: patient[name] for name in order[:size]})[0] for size in range(4)]
        for name, step in zip(order, np.diff(risks), strict=True):
            expected[name] = expected.get(name, 0) + step / 6
    explanation = model.explain(patient)
    assert {one.name: explanation.effects[0, at, 1] for at, one in enumerate(explanation.variables)} == pytest.approx(
        expected
    )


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


def test_the_written_equation_gives_the_models_risk():
    model = run_recipe(mixed_cohort(), quick()).model()
    patient = {"marker": 11.0, "stage": "severe", "colour": "grey", "flag": "yes", "noise": 2.0, "level": 48.0}
    total = 0
    for term in equation(model):
        if term.text.startswith("1 if"):
            total += term.weight * term.text.endswith(f"is {patient[term.name]}")
        elif term.text.startswith("ln("):
            total += term.weight * np.log(float(term.text[3:].split()[0]) + patient[term.name])
        else:
            total += term.weight * patient.get(term.name, 1)
    assert expit(total) == pytest.approx(model.predict(patient)[0], abs=1e-5)
