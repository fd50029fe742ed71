import numpy as np
import pytest

from cardio_core import open_cohort, read_table
from cardio_core.cohort.audit import audit, remedy
from cardio_core.cohort.simulated import OUTCOME, simulate_patients


def found(cohort, code):
    return {name for entry in audit(cohort) if entry.finding.code == code for name in entry.finding.columns}


def predictors(cohort):
    return {variable.name for variable in cohort.state.predictors}


@pytest.fixture
def patients():
    return simulate_patients(800, 4)


def test_a_clean_cohort_keeps_every_predictor_and_value(patients):
    cohort = open_cohort(patients, OUTCOME)
    assert predictors(cohort) == set(patients) - {"patient_id", OUTCOME}
    assert all(np.isnan(cohort.values(name)).sum() == patients[name].isna().sum() for name in patients)


@pytest.mark.parametrize(
    ("column", "code"), [("systolic_bp", 999), ("age", -9), ("haemoglobin", 0), ("cholesterol", 99)]
)
def test_codes_for_not_recorded_become_blank(patients, column, code):
    patients.loc[:39, column] = code
    assert np.isnan(open_cohort(patients, OUTCOME).values(column)[:40]).all()


def test_a_true_zero_stays(patients):
    patients.loc[:199, "troponin"] = 0
    assert (open_cohort(patients, OUTCOME).values("troponin")[:200] == 0).all()


def test_mixed_units_are_converted(patients):
    truth = patients["creatinine"].copy()
    patients.loc[:59, "creatinine"] /= 88.4
    assert open_cohort(patients, OUTCOME).values("creatinine") == pytest.approx(truth, nan_ok=True, rel=1e-3)


def test_a_leak_is_left_out_and_can_be_put_back(patients):
    patients["q7"] = (patients[OUTCOME] == "yes") * 5 + np.random.default_rng(0).normal(size=len(patients)).round(2)
    cohort = open_cohort(patients, OUTCOME)
    (entry,) = (one for one in audit(cohort) if one.finding.code == "leak")
    assert "q7" not in predictors(cohort)
    undone = cohort.undo(entry.position)
    assert "q7" in predictors(undone)
    assert "q7" not in predictors(remedy(undone, next(one for one in audit(undone) if one.finding.code == "leak")))


def test_fujian_under_other_names(cohorts):
    table = read_table(cohorts / "cardiovascular_origin.csv").frame
    names = {name: f"v{at}" for at, name in enumerate(table)}
    cohort = open_cohort(table.rename(columns=names), names["全因死亡"])
    assert cohort.state.variables[names["ID"]].role == "id"
    assert names["BMI"] in found(cohort, "prefilled")
    assert found(cohort, "informative-blanks")
    zeros = [name for name in table if table[name].nunique() > 50 and (table[name] == 0).any()]
    assert sum(not (cohort.values(names[name]) == 0).any() for name in zeros) > 0.8 * len(zeros)
    assert cohort.analysed.sum() == 2702


def test_known_leaks_of_public_cohorts(cohorts, as_saved):
    assert not predictors(open_cohort(cohorts / "whas500.csv", "fstat")) & {"los", "lenfol", "dstat", "year", "id"}
    assert "heart_disease_severity" not in predictors(
        open_cohort(as_saved / "cleveland_semicolon.csv", "has_heart_disease")
    )
    assert {"age", "Killip"} <= predictors(open_cohort(cohorts / "gusto.csv", "day30"))


def test_personal_details_are_set_aside(as_saved):
    cohort = open_cohort(as_saved / "messy_uc.xlsx")
    personal = {
        name for name in cohort.state.variables if any(word in name.lower() for word in ("address", "dob", "birth"))
    }
    assert personal
    assert not personal & predictors(cohort)


def test_dates_saved_as_day_numbers_do_not_predict(patients):
    patients["seen"] = 44_000 + np.random.default_rng(0).integers(0, 900, len(patients))
    assert "seen" not in predictors(open_cohort(patients, OUTCOME))
