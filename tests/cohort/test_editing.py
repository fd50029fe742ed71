"""Edits, in any order, and dictionaries."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cardio_core import InputError, Outcome, open_cohort
from cardio_core.cohort import steps
from cardio_core.cohort.dataset import dataset_of
from cardio_core.cohort.derivations import Derivation
from cardio_core.cohort.dictionary import apply_dictionary, dictionary_of, edits_from
from cardio_core.cohort.editing import answered, choose_outcome, edited, undone
from cardio_core.cohort.opening import open_public
from cardio_core.cohort.simulated import OUTCOME, simulate_patients
from cardio_core.cohort.summary import table_one
from cardio_core.reporting.spreadsheets import csv_file
from tests.making import predictors, questions


def untidy():
    table, rng = simulate_patients(400, 2), np.random.default_rng(0)
    table.loc[:19, "systolic_bp"], table.loc[20:29, "systolic_bp"], table.loc[30, "age"] = 999, 111, 49
    table.loc[40:99, "hours_to_treatment"] = 555
    return table.assign(
        patient_id=np.r_[1:381, 1:21],
        smoked=np.where(rng.random(400) < 0.4, 0, rng.integers(10, 50, 400)),
        sparse=np.where(rng.random(400) < 0.9, np.nan, rng.normal(size=400)),
        after=(table[OUTCOME] == "yes") * 9 + rng.normal(size=400),
        flag=rng.choice([0, 1, 2], 400),
    )


COHORT = open_cohort(untidy(), OUTCOME)


def typed(column, **cells):
    return lambda cohort: edited(cohort, edits_from([{"column": column} | cells], cohort.editable, clearing=True))


def step(one):
    return lambda cohort: edited(cohort, one)


EDITS = [
    step(steps.KeepEligible(column="age", low=50)),
    step(steps.KeepEligible(column="systolic_bp", high=190)),
    step(steps.KeepEligible(column="hours_to_treatment", high=30)),
    step(steps.CorrectCell(row=31, column="age", value="59")),
    step(steps.CorrectCell(row=5, column="killip", value="IV")),
    step(steps.MergeLevels(column="killip", levels=("II", "III", "IV"), label="failure")),
    step(steps.NotApplicable(column="hours_to_treatment", code="555")),
    step(steps.DropSparseRows(share=0.1)),
    step(steps.DropSparseColumns(share=0.15)),
    step(steps.KeepLastRecord()),
    step(steps.ChooseMoment(moment="day 1")),
    step(steps.Derive(derivation=Derivation(name="index", formula="ratio", measurements=("heart_rate", "lvef")))),
    step(steps.ChooseOutcome(outcome=Outcome(column=OUTCOME, events=("yes",), label="Renamed"))),
    typed("systolic_bp", missing_codes="999, 111"),
    typed("hours_to_treatment", high="9"),
    typed("flag", missing_codes="2"),
    typed("lvef", known_at="day 2"),
    typed("glucose", role="excluded"),
    lambda cohort: answered(cohort, {"smoked:0": "blank"}),
    lambda cohort: answered(cohort, {"after:leak": "use"}),
]


def after(edits):
    cohort = COHORT
    for at in edits:
        cohort = EDITS[at](cohort)
    return cohort


@settings(max_examples=12)
@given(st.lists(st.integers(0, len(EDITS) - 1), min_size=4, max_size=9, unique=True))
def test_any_order_of_the_same_edits_gives_the_same_cohort(order):
    one, other = after(order), after(order[::-1])
    assert one.analysed.tolist() == other.analysed.tolist()
    assert one.state.variables == other.state.variables
    assert [np.nansum(one.values(name)) for name in one.state.variables] == [
        np.nansum(other.values(name)) for name in one.state.variables
    ]
    assert (
        one.with_steps(steps.STEP_LIST.validate_json(steps.STEP_LIST.dump_json(one.steps))).fingerprint
        == one.fingerprint
    )


def test_a_filter_sees_later_corrections_and_codes():
    filtered = after([0, 1])
    assert not filtered.analysed[30]
    assert filtered.analysed[20:30].any()
    assert after([0, 1, 3]).analysed[30]
    assert not after([0, 1, 13]).analysed[20:30].any()


def test_renaming_the_outcome_drops_nobody(cohorts):
    cohort = edited(open_public("uci"), steps.DropSparseRows(share=0.1))
    full = (cohort.cells[list(predictors(cohort))].isna().mean(axis=1) <= 0.1).sum()
    assert (
        choose_outcome(cohort, cohort.state.outcome.but(label="Death")).analysed.sum() == cohort.analysed.sum() == full
    )


def test_answers_and_the_users_own_codes_do_not_erase_each_other():
    cohort = typed("smoked", missing_codes="11")(COHORT)
    blanked = answered(cohort, {"smoked:0": "blank"})
    assert blanked.state.variables["smoked"].missing_codes == ("0", "11")
    assert undone(blanked, questions(blanked)["smoked:0"].taken).state.variables["smoked"].missing_codes == ("11",)
    assert (typed("systolic_bp", missing_codes="")(COHORT).values("systolic_bp")[:20] == 999).all()


@pytest.mark.parametrize("text", ["11, 12", "11,12", "11 12", "11; 12"])
def test_codes_are_parted_as_people_type_them(text):
    assert typed("smoked", missing_codes=text)(COHORT).state.variables["smoked"].missing_codes == ("11", "12")


@pytest.mark.parametrize(
    ("edit", "words"),
    [(typed(OUTCOME, missing_codes="yes"), "same value"), (typed("smoked", missing_codes="11/12"), "holds numbers")],
)
def test_an_edit_that_breaks_the_cohort_is_refused(edit, words):
    with pytest.raises(InputError, match=words):
        edit(COHORT)


def test_stand_ins_are_no_patients_values():
    cohort = after([6])
    row = table_one(cohort).set_index("Variable").loc["hours_to_treatment"]
    real = untidy()["hours_to_treatment"].drop(range(40, 100))
    assert row.iloc[0] == "{1:.1f} ({0:.1f} to {2:.1f})".format(*real.quantile([0.25, 0.5, 0.75]))
    assert int(row["Missing"]) == real.isna().sum()
    assert not after([2, 6]).analysed[40:100].any()


def test_a_saved_dictionary_carries_edits_and_answers():
    cohort = typed("age", label="=Age; at entry", missing_codes="-9", low="18")(after([17, 18, 19]))
    cohort = answered(cohort, {"systolic_bp:999": "real"})
    again = apply_dictionary(COHORT, csv_file(dictionary_of(cohort))).cohort
    assert again.state.variables == cohort.state.variables
    assert np.array_equal(dataset_of(again).X, dataset_of(cohort).X, equal_nan=True)


def test_a_dictionary_saved_before_the_outcome_lets_no_leak_in():
    fresh = open_cohort(untidy())
    saved = dictionary_of(fresh)
    as_released = saved.drop(columns=["answers", "direction"]).assign(
        role=[one.role for one in fresh.state.variables.values()]
    )
    for table in (saved, as_released):
        assert "after" not in predictors(choose_outcome(apply_dictionary(fresh, csv_file(table)).cohort, OUTCOME))
    assert "after" in predictors(apply_dictionary(COHORT, b"column,role\nafter,predictor\n").cohort)


def test_a_dictionary_says_what_it_changed_and_skipped():
    cohort = open_cohort(untidy().rename(columns={"cholesterol": "Total cholesterol"}), OUTCOME)
    applied = apply_dictionary(cohort, b"column,unit,colour\nage,years,red\nagee,years,\nTotal cholesterol,mmol/L,\n")
    assert applied.remarks == [
        'The dictionary changed the unit of "age", "Total cholesterol".',
        'Skipped 1 row for columns that the file lacks: "agee".',
        'Skipped the dictionary\'s headings "colour".',
    ]
