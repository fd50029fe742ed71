from dataclasses import replace

import numpy as np
import pytest

from cardio_core import InputError, open_cohort
from cardio_core.cohort.derivations import Derivation
from cardio_core.cohort.editing import choose_outcome
from cardio_core.cohort.steps import Derive
from cardio_core.scores import ITEMS, formulas
from cardio_core.scores.comparison import comparators
from cardio_core.scores.mapping import ScoreColumn, in_formula_unit, score_inputs, suggest_for

USUAL = dict.fromkeys(ITEMS, 0) | {
    "age": 20,
    "heart rate": 40,
    "systolic": 210,
    "creatinine": 0.1,
    "killip": 1,
    "weight": 80,
    "delay": 1,
}


def patient(**values):
    return {
        name: np.array([value], dtype=float)
        for name, value in (USUAL | {k.replace("_", " "): v for k, v in values.items()}).items()
    }


@pytest.mark.parametrize(
    ("values", "risk", "points"),
    [
        (
            patient(age=57, heart_rate=70, systolic=110, creatinine=1.2, killip=3, arrest=1, st_deviation=1),
            0.21693,
            209,
        ),
        (
            patient(age=65, heart_rate=100, systolic=100, creatinine=1, killip=2, st_deviation=1, enzymes=1),
            0.10452,
            185,
        ),
        (patient(age=55, heart_rate=60, systolic=80, creatinine=0.4), 0.00785, 101),
    ],
)
def test_grace_examples(values, risk, points):
    assert (formulas.grace_risk(values)[0], formulas.grace_points(values)[0]) == pytest.approx((risk, points), abs=1e-5)


@pytest.mark.parametrize(
    ("formula", "item", "edges", "points"),
    [
        (formulas.grace_points, "age", [30, 40, 50, 60, 70, 80, 90], [0, 8, 25, 41, 58, 75, 91, 100]),
        (formulas.grace_points, "heart_rate", [50, 70, 90, 110, 150, 200], [0, 3, 9, 15, 24, 38, 46]),
        (formulas.grace_points, "systolic", [80, 100, 120, 140, 160, 200], [58, 53, 43, 34, 24, 10, 0]),
        (formulas.grace_points, "creatinine", [0.4, 0.8, 1.2, 1.6, 2, 4], [0, 3, 6, 9, 12, 20, 27]),
        (formulas.grace_points, "killip", [2, 3, 4], [0, 20, 39, 59]),
        (formulas.timi_stemi_points, "age", [65, 75], [0, 2, 3]),
        (formulas.timi_stemi_points, "systolic", [100], [3, 0]),
        (formulas.timi_stemi_points, "heart_rate", [100.001], [0, 2]),
        (formulas.timi_stemi_points, "killip", [2], [0, 2]),
        (formulas.timi_stemi_points, "weight", [67], [1, 0]),
        (formulas.timi_stemi_points, "delay", [4.001], [0, 1]),
        (formulas.timi_unstable_points, "age", [65], [0, 1]),
    ],
)
def test_every_band_edge(formula, item, edges, points):
    for at, edge in enumerate(edges):
        assert [
            formula(patient(**{item: value}))[0] - formula(patient())[0] for value in (edge - 0.001, edge)
        ] == points[at : at + 2]


@pytest.mark.parametrize(
    ("edge", "risks"), [(12.5, [0.8, 1.9]), (17.5, [1.9, 3.3]), (22.5, [3.3, 7.3]), (30, [7.3, 17.4])]
)
def test_the_risk_indexs_edges(edge, risks):
    assert [
        100 * formulas.timi_index_risk(patient(age=50, systolic=100, heart_rate=4 * x))[0] for x in (edge, edge + 0.01)
    ] == pytest.approx(risks)


def test_timi_examples():
    sick = patient(age=78, systolic=95, heart_rate=110, killip=2, diabetes=1, anterior=1, delay=3)
    assert (formulas.timi_stemi_points(sick)[0], formulas.timi_stemi_risk(sick)[0]) == (12, pytest.approx(0.359))
    edgy = patient(age=66, systolic=100, heart_rate=100, hypertension=1, weight=67, delay=5)
    assert formulas.timi_stemi_risk(edgy)[0] == pytest.approx(0.073)
    unstable = patient(age=70, diabetes=1, smoker=1, aspirin=1, st_deviation=1, enzymes=1)
    assert formulas.timi_unstable_risk(unstable)[0] == pytest.approx(0.199)
    assert formulas.timi_unstable_points(unstable | {"hypertension": np.ones(1)})[0] == 5
    assert formulas.timi_index(patient(age=70, heart_rate=75, systolic=167))[0] == pytest.approx(22.006, abs=1e-3)


def test_a_converted_creatinine_lands_on_its_edge():
    assert (
        formulas.grace_points(patient() | {"creatinine": in_formula_unit("creatinine", np.array([176.8]), "umol/L")})[0]
        == 21
    )


def test_a_blank_gives_no_score_unless_it_cannot_matter():
    assert np.isnan(formulas.grace_points(patient(creatinine=np.nan))[0])
    assert np.isnan(formulas.timi_stemi_points(patient(angina=np.nan))[0])
    assert formulas.timi_stemi_points(patient(angina=np.nan, diabetes=1))[0] == 1


def test_a_score_says_what_it_lacks(run):
    found, reasons = comparators(run.evidence, run.best, suggest_for(run.cohort))
    assert [one.score.label for one in found] == ["GRACE", "TIMI for STEMI", "TIMI risk index", "Shock index"]
    assert "Known stenosis" in reasons["TIMI for UA/NSTEMI"]
    assert found[0].auc.value > 0.7


def test_a_column_that_cannot_be_the_measurement_is_refused(example, as_saved):
    with pytest.raises(InputError, match="its median is"):
        score_inputs(example, {"creatinine": ScoreColumn(column="creatinine", unit="mg/dL")})
    cohort = open_cohort(as_saved / "ami_patient_data.csv", "Day30_mortality")
    assert "heart rate" not in suggest_for(cohort)
    with pytest.raises(InputError, match="not measurements"):
        score_inputs(cohort, {"heart rate": ScoreColumn(column="Heart_rate", unit="/min")})


def test_a_suggestion_guesses_no_code_and_is_clinically_right(cohorts):
    assert (
        not {"hypertension", "angina", "family history"}
        & suggest_for(open_cohort(cohorts / "gusto.csv", "day30")).keys()
    )
    assert not {"anterior", "hypertension"} & suggest_for(open_cohort(cohorts / "MI.data")).keys()


def test_an_outcome_is_no_input(example):
    cohort = choose_outcome(example, "cardiac_arrest")
    assert "arrest" not in suggest_for(cohort)
    with pytest.raises(InputError, match="is an outcome"):
        score_inputs(cohort, {"arrest": ScoreColumn(column="cardiac_arrest", yes=("yes",))})


def test_a_yes_or_no_supplies_a_threshold_but_no_measurement(run):
    cut_offs = {"delay": ("hours_to_treatment", 4.01, "1"), "systolic": ("systolic_bp", 100, "0")}
    cohort, score_columns = run.cohort, suggest_for(run.cohort)
    measured = {one.score.label: one.auc for one in comparators(run.evidence, run.best, score_columns)[0]}
    for item, (column, number, yes) in cut_offs.items():
        cohort = cohort.then(
            Derive(derivation=Derivation(name=item, formula="cut-off", measurements=(column,), number=number))
        )
        score_columns[item] = ScoreColumn(column=item, yes=(yes,))
    (timi,), reasons = comparators(replace(run.evidence, cohort=cohort), run.best, score_columns)
    assert timi.auc == measured["TIMI for STEMI"]
    assert "Systolic" in reasons["GRACE"]
