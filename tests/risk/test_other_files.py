"""Batch scoring and external validation."""

from contextlib import nullcontext

import numpy as np
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cardio_core import ColumnMap, InputError, RiskModel, open_cohort, read_table, run_recipe, validate_model
from cardio_core.cohort.reading import read_frame
from cardio_core.cohort.simulated import OUTCOME, simulate_patients, true_risk
from cardio_core.cohort.steps import EditVariables
from cardio_core.cohort.variable import Variable
from cardio_core.reporting.exhibits.clinical import case_mix
from cardio_core.risk.batch import score_file
from cardio_core.risk.bedside import assess_patient
from cardio_core.risk.card import profile_of
from cardio_core.risk.external import MODEL
from cardio_core.risk.mapping import match_file
from cardio_core.risk.other_file import OtherFile
from cardio_core.risk.patient import read_patient
from cardio_core.statistics import calibration
from cardio_core.statistics.subgroups import subgroups
from tests.making import TIMED, mixed_cohort, mixed_table, quick, timed_table


@pytest.fixture
def others():
    return simulate_patients(30, seed=9)


def scored(model, table, **mapping):
    file = OtherFile(read_table(table) if isinstance(table, bytes) else read_frame(table))
    return score_file(model, model.predictor, file, match_file(model, file, model.fields, mapping))


def test_a_batch_gives_the_forms_risks(model, others):
    singly = [model.predict(row.dropna().drop(["patient_id", OUTCOME]).to_dict())[0] for _, row in others.iterrows()]
    assert model.predict(others) == pytest.approx(singly, abs=1e-9)


def test_each_troubled_row_gets_a_note(model):
    table = simulate_patients(5, seed=9, blanks=False)
    table.loc[0, "smoking"], table.loc[1, "age"], table.loc[2, "age"], table.loc[3, "lvef"] = "vapes", 400, 115, np.nan
    notes = scored(model, table).notes
    assert [note.partition(":")[0] for note in notes] == [
        "Unseen level",
        "Impossible value",
        "Outside the training range",
        "Blank",
        "",
    ]


def test_a_batch_and_the_form_agree_on_what_is_impossible():
    same_label = EditVariables(changes={name: {"label": "Test", "unit": "U"} for name in ("marker", "noise")})
    model = run_recipe(mixed_cohort().then(same_label), quick()).model()
    with pytest.raises(InputError, match="at least 0"):
        model.predict({"marker": -1})
    table = mixed_table(20, blanks=0)
    table.loc[0, "marker"] = table.loc[1, "noise"] = -2
    notes = scored(model, table).notes
    assert notes[:2].tolist() == ["Impossible value: Test (marker).", "Impossible value: Test (noise)."]


def test_a_misspelt_column_is_never_taken_as_unknown(model, others):
    with pytest.raises(InputError, match=r'"creatinine" \(is it "creatinin"'):
        scored(model, others.rename(columns={"creatinine": "creatinin"}))
    assert '"creatinine"' in scored(model, others.drop(columns="creatinine")).remarks[0]


def test_the_same_patients_written_otherwise_get_the_same_risks(model, others, tmp_path):
    written = others.assign(
        creatinine=others["creatinine"] / 88.4, diabetes=others["diabetes"].map({"yes": 1, "no": 0})
    )
    assert model.predict(written.rename(columns=str.upper)[::-1])[::-1] == pytest.approx(
        model.predict(others), abs=1e-6
    )
    coded = others.assign(diabetes=others["diabetes"].map({"yes": 1, "no": 2}))
    pyreadstat.write_sav(coded, tmp_path / "coded.sav", variable_value_labels={"diabetes": {1: "Yes", 2: "No"}})
    assert model.predict(tmp_path / "coded.sav") == pytest.approx(model.predict(others))


def test_training_patients_are_noticed_and_strangers_are_not(model, example):
    assert validate_model(model, read_frame(example.cells[::-1])).repeated_share == pytest.approx(1, abs=0.02)
    assert not validate_model(model, read_frame(simulate_patients(700, seed=3))).warning


@pytest.mark.parametrize("slope", [False, True])
def test_an_update_recalibrates_for_a_sicker_hospital(model, slope):
    table = simulate_patients(3000, seed=5, blanks=False)
    table[OUTCOME] = np.where(np.random.default_rng(0).random(3000) < true_risk(table) ** 0.55, "yes", "no")
    before = validate_model(model, read_frame(table))
    updated = RiskModel.load(before.updated(slope).export())
    samples = [one.evidence.predictions.sample("risk") for one in (before, validate_model(updated, read_frame(table)))]
    assert calibration.intercept(samples[0]).low > 0.5
    assert calibration.intercept(samples[1]).value == pytest.approx(0, abs=0.01)
    assert calibration.slope(samples[1]).value == pytest.approx(
        1 if slope else calibration.slope(samples[0]).value, abs=0.02
    )


@pytest.mark.parametrize("codes", [{"yes": "D", "no": "A"}, {"yes": 2, "no": 1}, {"yes": 0, "no": 1}])
def test_an_outcome_in_other_codes_is_asked_about_as_a_whole(model, codes):
    table = simulate_patients(300, seed=5)
    coded = read_frame(table.assign(**{OUTCOME: table[OUTCOME].map(codes)}).rename(columns={OUTCOME: "alive"}))
    levels = {str(code): level for level, code in codes.items()}
    for given_levels in ({}, dict([next(iter(levels.items()))])):
        with pytest.raises(InputError, match="Say what"):
            validate_model(model, coded, mapping={OUTCOME: ColumnMap(column="alive", levels=given_levels)})
    external = validate_model(model, coded, mapping={OUTCOME: ColumnMap(column="alive", levels=levels)})
    assert external.table()["outcome"].tolist() == (table[OUTCOME] == "yes").tolist()
    assert external.table()["patient_id"].tolist() == table["patient_id"].tolist()
    (recoding,) = (remark for remark in external.remarks if remark.startswith('"alive" was read as'))
    assert f"{codes['yes']} as yes" in recoding


def test_the_outcome_cannot_be_called_unknown(model):
    with pytest.raises(InputError, match="must be known") as refusal:
        validate_model(model, read_frame(simulate_patients(300, seed=5)), mapping={OUTCOME: ColumnMap(unknown=True)})
    assert "--unknown" not in refusal.value.options


def test_a_swap_of_a_third_with_two_thirds_is_asked_about_and_subgroups_take_the_answers_names():
    table = mixed_table(600, blanks=0).assign(sex=np.tile([0, 0, 1], 200))
    labels = {"sex": {"levels": [{"value": "0", "label": "male"}, {"value": "1", "label": "female"}]}}
    model = run_recipe(open_cohort(table, "result").then(EditVariables(changes=labels)), quick()).model()
    swapped = read_frame(table.assign(sex=1 - table["sex"]))
    with pytest.raises(InputError, match="shares are unlike"):
        validate_model(model, swapped)
    external = validate_model(model, swapped, mapping={"sex": ColumnMap(levels={"0": "1", "1": "0"})})
    groups = subgroups(external.evidence, MODEL, "sex")
    assert {one.level: one.patients for one in groups} == {"female": 200, "male": 400}


@pytest.mark.parametrize(("name", "first", "asked"), [("sex", 0, True), ("ward", 1, True), ("smoker", 0, False)])
def test_two_fifths_becoming_three_is_asked_about_unless_the_codes_mean_no_and_yes(name, first, asked):
    codes = np.tile([0, 0, 0, 1, 1], 120)
    table = mixed_table(600, blanks=0).assign(**{name: first + codes})
    model = run_recipe(open_cohort(table, "result"), quick()).model()
    with pytest.raises(InputError, match="shares are unlike") if asked else nullcontext():
        model.predict(table.assign(**{name: first + 1 - codes}))
    nearly_even = table.assign(**{name: first + (np.arange(600) % 25 < 12)})
    assert not np.isnan(model.predict(nearly_even)).any()


def test_a_class_that_the_file_lacks_is_named():
    model, table = run_recipe(mixed_cohort(classes=3), quick()).model(), mixed_table(classes=3, seed=1)
    remarks = validate_model(model, read_frame(table[table["result"] != "C"])).remarks
    assert 'No patient is in "C", so averages over the classes leave that out.' in remarks


REWRITES = {
    "weight": [
        ("weight", 1 / 0.45359237),
        ("Weight (lb)", 1 / 0.45359237),
        ("weight_lb", 1 / 0.45359237),
        ("Weight (st)", 1 / 6.35),
    ],
    "creatinine": [("creatinine", 1 / 88.4), ("Creatinine [mg/dl]", 1 / 88.4), ("creatinine (mmol/L)", 0.001)],
    "troponin": [("troponin", 0.001), ("troponin", 1000), ("Troponin T (ng/mL)", 0.001), ("troponin (pg/mL)", 1)],
    "haemoglobin": [("haemoglobin", 0.1), ("haemoglobin", 1 / 16.11)],
    "hours_to_treatment": [("hours_to_treatment", 60)],
    "lvef": [("lvef", 0.01)],
    "diabetes": [
        ("diabetes", {"no": 1, "yes": 2}),
        ("diabetes", {"no": 2, "yes": 1}),
        ("diabetes", {"no": "N", "yes": "J"}),
    ],
    "killip": [
        ("killip", dict(zip(("I", "II", "III", "IV"), codes, strict=True))) for codes in ("1234", "0123", "ABCD")
    ],
    "sex": [("sex", {"female": "W", "male": "M"}), ("sex", {"female": 0, "male": 1})],
}


@given(
    st.sampled_from([(field, *one) for field, own in REWRITES.items() for one in own]),
    st.sampled_from([25, 200]),
    st.integers(0, 999),
)
def test_other_units_or_codes_give_the_same_risks_or_a_refusal(model, rewrite, rows, seed):
    (field, name, change), table = rewrite, simulate_patients(rows, seed)
    cells = table[field].map(change) if isinstance(change, dict) else table[field] * change
    try:
        risks = model.predict(table.assign(**{field: cells}).rename(columns={field: name}))
    except InputError as refusal:
        assert name in str(refusal)
    else:
        assert risks == pytest.approx(model.predict(table), abs=1e-6)


@pytest.mark.parametrize("heading", ["Weight (lb)", "weight_lbs"])
@pytest.mark.parametrize("rows", [1, 30])
def test_a_stated_unit_is_converted(model, others, heading, rows):
    written = others[:rows].assign(weight=others["weight"] / 0.45359237).rename(columns={"weight": heading})
    assert model.predict(written) == pytest.approx(model.predict(others[:rows]), abs=1e-6)


def test_an_unstated_unit_is_asked_about_and_can_be_given(model, others):
    written = others.assign(weight=others["weight"] / 0.45359237)
    with pytest.raises(InputError, match="Say its unit"):
        model.predict(written)
    for wish in (ColumnMap(unit="lb"), ColumnMap(factor=0.45359237)):
        assert model.predict(written, {"weight": wish}) == pytest.approx(model.predict(others), abs=1e-6)


def test_one_column_cannot_hold_two_fields(model, others):
    with pytest.raises(InputError, match="cannot hold both"):
        scored(model, others, diabetes=ColumnMap(column="hypertension"))


@pytest.mark.parametrize("grades", [["I", "II", "III", "IV"], [1, 2, 3, 4]])
def test_a_grade_beyond_those_trained_on_gets_the_nearest(grades):
    table = mixed_table(blanks=0)
    table["stage"] = table["stage"].map(dict(zip(("mild", "moderate", "severe"), grades, strict=False)))
    model = run_recipe(open_cohort(table, "result"), quick()).model()
    batch = scored(model, table.loc[[0, 0]].assign(stage=grades[2:]))
    assert batch.risks[0, 1] == batch.risks[1, 1]
    assert [note.startswith("Beyond the trained levels") for note in batch.notes] == [False, True]
    answer = assess_patient(model, read_patient(model, {"stage": grades[3]}))
    assert (answer.risk, "nearest level" in answer.unusual[0]) == (model.predict({"stage": grades[2]})[0], True)


def test_zeros_mean_the_same_in_scoring_and_validating(model):
    table = simulate_patients(400, seed=5)
    zeroed = table.assign(systolic_bp=table["systolic_bp"].mask(table.index < 40, 0))
    for use in (model.predict, lambda rows: validate_model(model, read_frame(rows))):
        with pytest.raises(InputError, match="0 in 40 rows"):
            use(zeroed)
    mapping = {"systolic_bp": ColumnMap(levels={"0": ""})}
    expected = model.predict(zeroed.replace({"systolic_bp": {0: np.nan}}))
    assert model.predict(zeroed, mapping) == pytest.approx(expected)
    assert validate_model(model, read_frame(zeroed), mapping=mapping).table()["risk"].tolist() == pytest.approx(
        expected
    )
    impossible = table.assign(haemoglobin=table["haemoglobin"].mask(table.index < 40, 0))
    remark = '"haemoglobin": 0 is read as not recorded, in 40 rows.'
    assert remark in scored(model, impossible).remarks
    assert remark in validate_model(model, read_frame(impossible)).remarks


def test_results_keep_their_rows_and_ids(model):
    content = b"MRN,age,sex\n007,61,male\n,,\n\n0082,72,female\n0090,,\n"
    batch = scored(
        model, content, **{one.name: ColumnMap(unknown=True) for one in model.fields if one.name not in {"age", "sex"}}
    )
    table = batch.table()
    assert (table["row"].tolist(), table["MRN"].tolist()) == ([1, 4, 5], ["007", "0082", "0090"])
    assert table["risk"].isna().tolist() == [False, False, True]
    assert table["note"][2].startswith("No risk")
    assert list(batch.whole_file()) == ["MRN", "age", "sex", "risk", "note"]


def test_a_patients_risk_does_not_depend_on_the_other_rows():
    table, rng = mixed_table(blanks=0, seed=0), np.random.default_rng(1)
    table["dipstick"] = np.where((table["result"] == 0) ^ (rng.random(len(table)) < 0.3), "-", "++")
    table["troponin"] = np.where(table.index % 3, rng.lognormal(0, 1, len(table)).round(2).astype(str), "<0.01")
    model = run_recipe(open_cohort(table, "result"), quick(selectors=["none"])).model()
    assert {"dipstick", "troponin"} <= {field.name for field in model.fields}
    assert [model.predict(table[at : at + 1])[0] for at in range(9)] == pytest.approx(model.predict(table)[:9])


@pytest.mark.parametrize(
    ("change", "doubt"),
    [
        (lambda table: table.rename(columns={"bnp": "bnp (pmol/L)"}), "not on record"),
        (lambda table: table.assign(bnp=table["bnp"].mask(table.index < 30, 9999)), "9999 in 30 rows"),
        (lambda table: table.assign(bnp=table["bnp"] * 300)[:4], "Say its unit"),
    ],
)
def test_a_biomarker_in_doubt_is_asked_about(change, doubt):
    table = mixed_table(blanks=0).assign(bnp=np.random.default_rng(0).lognormal(6.5, 1.5, 240).round())
    model = run_recipe(open_cohort(table, "result"), quick(selectors=["none"])).model()
    with pytest.raises(InputError, match=doubt):
        model.predict(change(table))


def _with_biomarker(rows, seed):
    table, rng = mixed_table(rows, seed=seed), np.random.default_rng(seed + 50)
    return table.assign(**{"BNP (pg/mL)": rng.lognormal(5, 1.9, rows).round(1)})


@pytest.fixture(scope="module")
def biomarker_model():
    table = _with_biomarker(400, 0)
    table.loc[0, "BNP (pg/mL)"] = -35_000
    return run_recipe(open_cohort(table, "result"), quick()).model()


@pytest.mark.parametrize("factor", [1 / 8.457, 10, 1000])
def test_a_skewed_biomarker_in_an_unstated_unit_is_asked_about(biomarker_model, factor):
    table = _with_biomarker(300, 1).rename(columns={"BNP (pg/mL)": "BNP"})
    assert '"BNP" states no unit, so it is read in pg/mL.' in scored(biomarker_model, table).remarks
    with pytest.raises(InputError, match="Say its unit"):
        scored(biomarker_model, table.assign(BNP=table["BNP"] * factor))


@pytest.mark.parametrize("rows", [1, 5, 12, 40])
def test_chance_does_not_put_a_biomarkers_unit_in_doubt(biomarker_model, rows):
    for seed in range(1, 6):
        table = _with_biomarker(rows, seed).rename(columns={"BNP (pg/mL)": "BNP"})
        assert scored(biomarker_model, table).values["BNP (pg/mL)"] == pytest.approx(table["BNP"])


def test_outliers_do_not_hide_a_shift_in_case_mix(biomarker_model):
    table = _with_biomarker(300, 1)
    table["BNP (pg/mL)"] /= 6
    profiles = validate_model(biomarker_model, read_frame(table)).profiles
    mix = case_mix(biomarker_model, profiles).table.set_index("Variable").loc["BNP (pg/mL)"]
    assert mix["Standardised shift"] < -0.3
    assert mix["This file"].startswith(f"{table['BNP (pg/mL)'].median():.4g} (")


def test_a_stray_negative_or_coarse_rounding_does_not_widen_the_trained_range(biomarker_model):
    (warning,) = assess_patient(biomarker_model, read_patient(biomarker_model, {"BNP (pg/mL)": -200})).unusual
    assert "outside what the model was trained on (0." in warning
    pulse = profile_of(biomarker_model.inputs.variables["level"], np.array([8.4, 60, 70, 165]))
    assert (pulse.low, pulse.high) == (8, 170)


def test_what_was_made_of_empty_outcomes_and_detection_limits_is_said(biomarker_model):
    table = _with_biomarker(300, 1).astype({"BNP (pg/mL)": str})
    table.loc[:2, "BNP (pg/mL)"], survivors = "<5", (table["result"] == 0).sum()
    table["result"] = table["result"].map({1: "Yes"})
    remarks = validate_model(biomarker_model, read_table(table.to_csv(index=False).encode())).remarks
    assert f'"result": an empty cell is read as "no", in {survivors} rows.' in remarks
    assert '"BNP (pg/mL)": 3 cells read as the limit.' in remarks


@pytest.mark.parametrize(("heading", "unit"), [("time (months)", None), ("time", "months")])
def test_follow_up_in_another_unit_is_converted_if_stated_and_else_asked_about(heading, unit):
    def table(seed, name, days_in_one):
        own = timed_table(seed=seed)
        return own.drop(columns="days").assign(**{name: own["days"] / days_in_one})

    outcome = TIMED.but(follow_up=heading, time_unit=unit)
    model = run_recipe(open_cohort(table(0, heading, 30.4375), outcome), quick()).model()
    for name, days_in_one in ((heading, 30.4375), ("time (days)", 1)):
        held = validate_model(model, read_frame(table(1, name, days_in_one))).evidence.predictions
        assert held.y["time"] == pytest.approx(timed_table(seed=1)["days"], abs=1e-4)
    with pytest.raises(InputError, match=r"followed for \d+ months. Say its unit"):
        validate_model(model, read_frame(table(1, "time", 1)))


def test_an_updated_model_says_whom_its_figures_are_from():
    model = run_recipe(mixed_cohort(), quick()).model()
    fresh, seen = (validate_model(model, read_frame(mixed_table(seed=seed))).updated(True) for seed in (1, 0))
    assert ["too good" in one.description for one in (fresh, seen)] == [False, True]
    said = [" ".join(assess_patient(one, read_patient(one, {"marker": 11})).context()) for one in (model, fresh)]
    assert [("held-out" in one, "updated on" in one) for one in said] == [(True, False), (False, True)]


@given(st.lists(st.integers(-(10**6), 10**6), min_size=1, max_size=20), st.integers(0, 5))
def test_a_profiles_range_holds_every_value_and_keeps_amounts_above_zero(whole, decimals):
    values = np.array(whole) / 10**decimals
    profile = profile_of(Variable(name="x", label="x", kind="continuous"), values)
    assert profile.low <= values.min() <= values.max() <= profile.high
    assert np.sign(profile.low) == np.sign(values.min())
