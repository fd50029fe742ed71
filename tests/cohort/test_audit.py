"""Values: what is blanked unasked, what is asked, and what is left alone."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cardio_core import InputError, open_cohort, read_table
from cardio_core.cohort.audit import audit
from cardio_core.cohort.derivations import Derivation, measured
from cardio_core.cohort.editing import answered, edited, keeping, undone
from cardio_core.cohort.simulated import OUTCOME, simulate_patients
from cardio_core.cohort.steps import Derive
from tests.making import predictors, questions


@pytest.fixture
def patients():
    return simulate_patients(800, 4)


def numbers(cohort, name):
    return measured(cohort.state.variables[name], cohort.state.table)


def test_a_clean_cohort_keeps_every_predictor_and_value_and_is_asked_nothing(patients):
    cohort = open_cohort(patients, OUTCOME)
    assert predictors(cohort) == set(patients) - {"patient_id", OUTCOME}
    assert all(np.isnan(cohort.values(name)).sum() == patients[name].isna().sum() for name in patients)
    assert not [one for one in audit(cohort) if one.open and one.finding.severity == "serious"]


@pytest.mark.parametrize(
    ("column", "code", "name"),
    [
        ("systolic_bp", 999, "q"),
        ("age", -9, "q"),
        ("cholesterol", 99, "q"),
        ("troponin", -999, "q"),
        ("haemoglobin", 0, "haemoglobin"),
    ],
)
def test_a_certain_code_is_blank_until_it_is_declared_real(patients, column, code, name):
    patients.loc[:39, column] = code
    cohort = open_cohort(patients.rename(columns={column: name}), OUTCOME)
    assert np.isnan(cohort.values(name)[:40]).all()
    assert questions(cohort)[f"{name}:{code}"].certain
    assert (answered(cohort, {f"{name}:{code}": "real"}).values(name)[:40] == code).all()
    assert (edited(cohort, keeping([name])).values(name)[:40] == code).all()


@pytest.mark.parametrize(
    ("values", "doubted"),
    [
        (lambda rng: np.where(rng.random(800) < 0.4, 0, rng.integers(15, 60, 800)), 0),
        (lambda rng: np.where(rng.random(800) < 0.3, 55, rng.normal(52, 9, 800).round()), 55),
        (lambda rng: rng.choice([0, 0.5, 1, 2], 800), 0.5),
        (lambda rng: np.where(rng.random(800) < 0.03, -1, rng.integers(0, 20, 800)), -1),
        (lambda rng: rng.choice([-1, 0, 1], 800), -1),
        (lambda rng: np.r_[88, 88, rng.poisson(3, 798)], 88),
    ],
)
def test_a_doubtful_value_stays_until_it_is_answered(patients, values, doubted):
    column, name = values(np.random.default_rng(0)), f"q:{doubted}"
    cohort = open_cohort(patients.assign(q=column), OUTCOME)
    assert numbers(cohort, "q").tolist() == column.tolist()
    assert questions(cohort)[name].open
    assert questions(cohort)[name].finding.message.startswith(f"{(column == doubted).sum()} patients have")
    blanked = answered(cohort, {name: "blank"})
    assert np.isnan(numbers(blanked, "q")).tolist() == (column == doubted).tolist()
    assert not questions(answered(cohort, {name: "real"}))[name].open
    assert undone(blanked, questions(blanked)[name].taken).fingerprint == cohort.fingerprint


SHAPES = {
    "normal": lambda rng, n, size: rng.normal(size, size / 6, n).round(1),
    "skewed": lambda rng, n, size: (size * rng.lognormal(0, 1.3, n)).round(2),
    "skewed and whole": lambda rng, n, size: (size * rng.lognormal(0, 1, n)).round(),
    "many zeros": lambda rng, n, size: np.where(rng.random(n) < 0.4, 0, rng.normal(size, size / 5, n)).round(),
    "one frequent value": lambda rng, n, size: np.where(
        rng.random(n) < 0.4, size, rng.normal(size, size / 5, n).round()
    ),
    "a ceiling": lambda rng, n, size: np.minimum(rng.normal(97, 3, n).round(), 99),
    "half grades": lambda rng, n, size: rng.choice([0, 0.5, 1, 2, 3], n),
    "a signed score": lambda rng, n, size: rng.integers(-9, 10, n),
    "from minus one": lambda rng, n, size: rng.integers(-1, 6, n),
    "a count": lambda rng, n, size: rng.poisson(3, n),
    "stenosis": lambda rng, n, size: rng.choice([0, 30, 50, 70, 90, 99, 100], n),
}
NAMES = [
    "Troponin 6 hr",
    "years_smoked",
    "age at first MI",
    "weight loss",
    "ef change",
    "x",
    "hb a1c",
    "urine sodium",
    "street_drugs",
]


@given(st.sampled_from(list(SHAPES)), st.sampled_from(NAMES), st.sampled_from([5, 55, 98, 3000]), st.integers(0, 10**6))
def test_honest_columns_lose_no_value(shape, name, size, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {name: SHAPES[shape](rng, 400, size), "other": rng.normal(size=400), "died": rng.random(400) < 0.2}
    )
    cohort = open_cohort(table, "died")
    assert numbers(cohort, name).tolist() == table[name].tolist()
    assert name in predictors(cohort)


def test_zeros_that_go_together_for_a_reason_are_only_asked_about(patients):
    rng = np.random.default_rng(0)
    smokes = rng.random(800) < 0.75
    habit = {f"q{at}": smokes * rng.integers(10, 60, 800) for at in range(3)}
    cohort = open_cohort(patients.assign(**habit), OUTCOME)
    assert all(not np.isnan(cohort.values(name)).any() and questions(cohort)[f"{name}:0"].open for name in habit)


def test_values_in_another_unit_are_converted_only_when_asked(patients):
    truth = patients["creatinine"].copy()
    patients.loc[:59, "creatinine"] /= 88.4
    cohort = open_cohort(patients, OUTCOME)
    assert np.isnan(cohort.values("creatinine")[:60]).all()
    converted = answered(cohort, {"creatinine:mixed-units": "convert"})
    assert converted.values("creatinine") == pytest.approx(truth, nan_ok=True)


def test_an_impossible_value_is_blank_only_if_the_name_is_sure(patients):
    patients.loc[0, "heart_rate"] = 740
    assert np.isnan(open_cohort(patients, OUTCOME).values("heart_rate")[0])
    assert open_cohort(patients.rename(columns={"heart_rate": "marker 6 hr"}), OUTCOME).values("marker 6 hr")[0] == 740


def test_unknown_beside_yes_is_not_taken_for_no(patients):
    cohort = open_cohort(patients.assign(q=np.where(patients.index % 3, "Unknown", "Yes")), OUTCOME)
    assert questions(cohort)["q:flag"].open
    assert cohort.state.variables["q"].blank_means is None


def test_a_word_among_numbers_is_asked_about(patients):
    cells = patients["troponin"].astype(object).mask(patients.index < 500, "ND")
    cohort = open_cohort(patients.assign(troponin=cells), OUTCOME)
    assert np.isnan(cohort.values("troponin")[:500]).all()
    assert (answered(cohort, {"troponin:ND": "zero"}).values("troponin")[:500] == 0).all()


def test_a_code_does_not_make_a_yes_or_no_a_measurement(patients):
    flag = np.resize([0, 1, 0, 999], 800)
    variable = open_cohort(patients.assign(q=flag), OUTCOME).state.variables["q"]
    assert (variable.kind, [level.label for level in variable.levels]) == ("binary", ["no", "yes"])


def test_an_impossible_derived_value_is_found(patients):
    patients = patients.assign(stature=np.r_[45, np.random.default_rng(0).normal(170, 8, 799).round()], weight=74)
    index = Derivation(name="index", formula="bmi", measurements=("weight", "stature"))
    cohort = edited(open_cohort(patients, OUTCOME), Derive(derivation=index))
    assert "365" in questions(cohort)["index:implausible"].example
    assert np.isnan(cohort.values("index")).tolist() == [True] + [False] * 799


def test_an_answer_to_no_question_is_refused(patients):
    with pytest.raises(InputError, match="no question"):
        open_cohort(patients, OUTCOME, answers={"age:0": "blank"})
    with pytest.raises(InputError, match='"id", "use"'):
        open_cohort(patients, OUTCOME, answers={"patient_id:identifier": "perhaps"})


def test_fujian_under_other_names(cohorts):
    table = read_table(cohorts / "cardiovascular_origin.csv").frame
    names = {name: f"v{at}" for at, name in enumerate(table)}
    cohort = open_cohort(table.rename(columns=names), names["全因死亡"])
    assert cohort.state.variables[names["ID"]].role == "id"
    assert np.isnan(cohort.values(names["BMI"])).sum() >= 276
    zeros = [name for name in table if table[name].nunique() > 50 and (table[name] == 0).any()]
    assert sum(not (cohort.values(names[name]) == 0).any() for name in zeros) > 0.9 * len(zeros)
    assert cohort.state.variables[names["糖尿病"]].missing_codes == ("0.5",)
    assert (cohort.values(names["dn_肌钙蛋白I"]) == 0).any()
    assert cohort.analysed.sum() == 2702


def test_personal_details_are_set_aside(as_saved):
    cohort = open_cohort(as_saved / "messy_uc.xlsx")
    assert not {"dob", "fake_street", "fake_city", "fake_zip"} & predictors(cohort)
