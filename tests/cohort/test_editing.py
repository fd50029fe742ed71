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
from cardio_core.cohort.editing import answered, choose_outcome, edited, skipped_corrections, undone, with_saved_steps
from cardio_core.cohort.opening import open_public
from cardio_core.cohort.simulated import OUTCOME, simulate_patients
from cardio_core.cohort.summary import table_one
from cardio_core.reporting.exhibits.cohort import preparation
from cardio_core.reporting.spreadsheets import csv_file
from tests.cohort.test_steps import EGFR
from tests.making import TIMED, predictors, questions, timed_cohort, timed_table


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


@pytest.mark.parametrize(
    "rule",
    [
        steps.KeepEligible(column="killip", levels=("II", "III", "IV")),
        steps.ChooseOutcome(outcome=Outcome(column="killip", events=("II",))),
        steps.Derive(derivation=Derivation(name="any", formula="any-of", conditions={"killip": ("II", "III", "IV")})),
    ],
)
def test_a_merge_does_not_change_what_another_step_counts(rule):
    cohort = edited(COHORT, rule)
    for merge in (
        step(steps.MergeLevels(column="killip", levels=("I", "II"), label="mild")),
        typed("killip", levels="I|II=mild; III; IV"),
    ):
        with pytest.raises(InputError, match='whether "I" counts'):
            merge(cohort)
    within = edited(cohort, steps.MergeLevels(column="killip", levels=("III", "IV"), label="severe"))
    assert within.analysed.tolist() == cohort.analysed.tolist()
    assert 'Merged "III", "IV" of "killip" into "severe".' in preparation(within)


def test_undoing_a_merge_does_not_narrow_a_filter():
    merge = steps.MergeLevels(column="killip", levels=("II", "III", "IV"), label="failure")
    with pytest.raises(InputError, match="later step"):
        undone(edited(edited(COHORT, merge), steps.KeepEligible(column="killip", levels=("II",))), merge)


def test_bmi_and_egfr_are_the_same_in_any_units():
    rng, table = np.random.default_rng(0), simulate_patients(300, 2, blanks=False)
    table = table.assign(weight=rng.normal(80, 12, 300).round(), height=rng.normal(170, 9, 300).round())
    others = table.assign(
        weight=table["weight"] / 0.45359237, height=table["height"] / 2.54, creatinine=table["creatinine"] / 88.4
    )
    derived = [
        steps.Derive(derivation=Derivation(name="BMI", formula="bmi", measurements=("weight", "height"))),
        steps.Derive(derivation=EGFR),
    ]
    metric = edited(open_cohort(table, OUTCOME), *derived)
    with pytest.raises(InputError, match="Give its unit"):  # such a weight is possible in kg too
        with_saved_steps(open_cohort(others), saved := steps.STEP_LIST.dump_json(metric.steps))
    imperial = edited(typed("weight", unit="lb")(open_cohort(others, OUTCOME)), *derived)
    assert 'with "weight" multiplied by 0.4536' in preparation(imperial)
    in_mg = with_saved_steps(open_cohort(others.assign(weight=table["weight"])), saved)
    assert in_mg.values("eGFR") == pytest.approx(metric.values("eGFR"))
    assert imperial.values("BMI") == pytest.approx(table["weight"] / (table["height"] / 100) ** 2)
    assert imperial.values("eGFR") == pytest.approx(metric.values("eGFR"))
    assert typed("weight", unit="lb")(metric).values("BMI") == pytest.approx(0.45359237 * metric.values("BMI"))
    with pytest.raises(InputError, match="no unit of weight"):
        typed("weight", unit="stone")(metric)
    with pytest.raises(InputError, match="fits mg/dL"):
        apply_dictionary(in_mg, b"column,unit\ncreatinine,umol/L\n")


@pytest.mark.parametrize("order", [1, -1])
def test_what_does_not_apply_meets_no_cut_off_or_filter(order):
    hours = ("hours_to_treatment",)
    cohort = COHORT
    for one in [
        steps.NotApplicable(column=hours[0], code="555"),
        steps.Derive(derivation=Derivation(name="late", formula="cut-off", measurements=hours, number=1)),
        steps.Derive(derivation=Derivation(name="log", formula="log", measurements=hours)),
    ][::order]:
        cohort = edited(cohort, one)
    assert (
        np.nansum(cohort.recorded("late"))
        == np.nansum(cohort.values("late"))
        == untidy()[hours[0]].between(1, 554).sum()
    )
    assert not edited(cohort, steps.KeepEligible(column="log", low=0)).analysed[40:100].any()


def test_a_former_outcome_is_no_predictor_and_keeps_its_setup():
    cohort = timed_cohort()
    elsewhere = choose_outcome(cohort, "flag", ["yes"])
    assert not {"status", "days"} & predictors(elsewhere)
    assert "status" in predictors(answered(elsewhere, {"status:known-later": "use"}))
    assert choose_outcome(elsewhere, "status").state.outcome == TIMED
    assert undone(elsewhere, elsewhere.own_steps[-1]).state.outcome == TIMED


def test_a_third_status_can_be_named_as_competing():
    cohort = open_cohort(timed_table(), TIMED.but(competing=()), answers={"status:2": "competing"})
    assert cohort.state.outcome == TIMED


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (typed("flag", levels="never; former; current"), 'holds "0", "1", "2", and never "never"'),
        (typed("flag", high="1"), "no range"),
        (lambda _: after([6, 6]), "takes only one"),
        (typed("age", levels="1=young"), "no levels"),
        (step(steps.MergeLevels(column="killip", levels=("III", "IV"), label="II")), "Another level"),
    ],
)
def test_an_edit_that_would_do_nothing_or_confuse_is_refused(edit, words):
    with pytest.raises(InputError, match=words):
        edit(COHORT)


def test_the_flow_counts_blanks_apart_and_the_steps_give_their_values():
    cohort = edited(typed("age", high="80")(COHORT), steps.KeepEligible(column="age", low=50))
    age = untidy()["age"]
    assert [stage.removed for stage in cohort.flow()[1:]] == [(~(age <= 80)).sum(), (age < 50).sum()]
    assert 'Changed the highest plausible value of "age" to 80.' in preparation(cohort)


def test_a_saved_correction_applies_only_to_its_own_file():
    saved = steps.STEP_LIST.dump_json(after([3]).steps)
    same, other = (with_saved_steps(open_cohort(table), saved) for table in (untidy(), untidy()[1:]))
    assert (same.values("age")[30], skipped_corrections(same)) == (59, [])
    assert other.values("age")[30] == untidy()["age"][31] != 59
    assert "row 31" in skipped_corrections(other)[0]


def test_a_last_record_is_by_the_id_that_repeats_and_the_latest_order():
    table = untidy().assign(seen=np.arange(400, 0, -1) / 7)
    table.insert(0, "visit_id", np.arange(400))
    cohort = answered(open_cohort(table, OUTCOME), {"patient_id:repeated-id": "last"})
    assert np.flatnonzero(~cohort.analysed).tolist() == list(range(20))
    assert np.flatnonzero(~edited(cohort, steps.KeepLastRecord(order="seen")).analysed).tolist() == [*range(380, 400)]


@pytest.mark.parametrize("order", [1, -1])
def test_a_cut_off_on_grades_allows_for_merges_and_what_does_not_apply(order):
    cut = steps.Derive(derivation=Derivation(name="high", formula="cut-off", measurements=("flag",), number=1))
    first, second = [cut, steps.MergeLevels(column="flag", levels=("0", "1"), label="low")][::order]
    with pytest.raises(InputError, match="both sides"):
        edited(edited(COHORT, first), second)
    first, second = [cut, steps.NotApplicable(column="flag", code="2")][::order]
    assert edited(edited(COHORT, first), second).values("high").sum() == (untidy()["flag"] == 1).sum()
