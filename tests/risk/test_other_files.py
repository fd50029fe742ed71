"""Batch scoring and external validation."""

import numpy as np
import pyreadstat
import pytest

from cardio_core import InputError, RiskModel, read_table, run_recipe, validate_model
from cardio_core.cohort.reading import read_frame
from cardio_core.cohort.simulated import OUTCOME, simulate_patients, true_risk
from cardio_core.cohort.steps import EditVariables
from cardio_core.evaluation import reliability
from cardio_core.risk.batch import score_table
from cardio_core.risk.model_file import export_model
from tests.making import mixed_cohort, mixed_table, quick


@pytest.fixture
def others():
    return simulate_patients(30, seed=9)


def scored(model, table):
    return score_table(model, read_frame(table))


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
    table.loc[0, "marker"] = table.loc[1, "noise"] = -1
    notes = score_table(model, read_frame(table)).notes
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
    assert score_table(model, read_table(tmp_path / "coded.sav")).risks[:, 1] == pytest.approx(model.predict(others))


def test_training_patients_are_noticed_and_strangers_are_not(model, example):
    assert validate_model(model, read_frame(example.cells[::-1])).repeated_share == pytest.approx(1, abs=0.02)
    assert not validate_model(model, read_frame(simulate_patients(700, seed=3))).warning


@pytest.mark.parametrize("slope", [False, True])
def test_an_update_recalibrates_for_a_sicker_hospital(model, slope):
    table = simulate_patients(3000, seed=5, blanks=False)
    table[OUTCOME] = np.where(np.random.default_rng(0).random(3000) < true_risk(table) ** 0.55, "yes", "no")
    before = validate_model(model, read_frame(table))
    updated = RiskModel.load(export_model(before.updated(slope)))
    samples = [one.evidence.predictions.sample("risk") for one in (before, validate_model(updated, read_frame(table)))]
    assert reliability.intercept(samples[0]).low > 0.5
    assert reliability.intercept(samples[1]).value == pytest.approx(0, abs=0.01)
    assert reliability.slope(samples[1]).value == pytest.approx(
        1 if slope else reliability.slope(samples[0]).value, abs=0.02
    )


def test_an_outcome_in_other_words_is_asked_about(model):
    table = simulate_patients(300, seed=5)
    with pytest.raises(InputError, match="Say which is which"):
        validate_model(model, read_frame(table.replace({OUTCOME: {"yes": "D", "no": "A"}})))
