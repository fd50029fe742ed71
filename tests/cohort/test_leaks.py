"""Leaks, identifiers, centres, and the outcome's event."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import fisher_exact

from cardio_core import InputError, open_cohort
from cardio_core.cohort.audit import audit, separation
from cardio_core.cohort.dataset import dataset_of
from cardio_core.cohort.derivations import Derivation
from cardio_core.cohort.editing import answered, choose_outcome, edited
from cardio_core.cohort.simulated import OUTCOME, simulate_patients
from cardio_core.cohort.steps import Derive
from tests.making import predictors, questions

PATIENTS = simulate_patients(1200, 4)
DIED = (PATIENTS[OUTCOME] == "yes").to_numpy()


def days_followed(rng):
    return np.where(DIED, rng.exponential(200, 1200), rng.uniform(100, 1500, 1200)).round()


def dates(rng):
    return pd.Series(pd.Timestamp("2018-01-01") + pd.to_timedelta(rng.integers(0, 900, 1200), "D"))


LEAKS = {
    "an AUC of 0.95": lambda rng: 2.35 * DIED + rng.normal(size=1200),
    "a level without events": lambda rng: ~DIED & (rng.random(1200) < 0.5),
    "a level with only events": lambda rng: np.where(
        DIED & (rng.random(1200) < 0.4), "c", rng.choice(["a", "b"], 1200)
    ),
    "an amount only in survivors": lambda rng: ~DIED * (rng.random(1200) < 0.5) * rng.integers(1, 40, 1200),
    "recorded only in survivors": lambda rng: np.where(~DIED & (rng.random(1200) < 0.6), rng.normal(size=1200), np.nan),
    "days followed": days_followed,
    "years followed": lambda rng: (days_followed(rng) / 365).round(2),
    "Excel's days": lambda rng: (dates(rng) - pd.Timestamp("1899-12-30")).dt.days,
    "months from a landmark": lambda rng: np.where(DIED, rng.uniform(12, 48, 1200), rng.uniform(36, 60, 1200)).round(1),
    "heavy censoring": lambda rng: rng.exponential(np.where(DIED, 100, 400)).round(),
    "a rarer level without events": lambda rng: ~DIED & (rng.random(1200) < 0.15),
    "SAS's days": lambda rng: (dates(rng) - pd.Timestamp("1960-01-01")).dt.days - 200 * DIED,
    "Julian days": lambda rng: pd.DatetimeIndex(dates(rng)).to_julian_date(),
    "yymmdd": lambda rng: dates(rng).dt.strftime("%y%m%d").astype(int),
    "yyyymmddhhmm": lambda rng: dates(rng).dt.strftime("%Y%m%d0930").astype(int),
    "Unix seconds": lambda rng: (dates(rng) - pd.Timestamp("1970-01-01")).dt.total_seconds(),
    "yyyymmdd": lambda rng: dates(rng).dt.strftime("%Y%m%d").astype(int),
    "ddmmyyyy": lambda rng: dates(rng).dt.strftime("%d%m%Y").astype(int),
    "years": lambda rng: dates(rng).dt.year,
}


@pytest.mark.parametrize("kind", LEAKS)
def test_a_leak_stays_out_until_it_is_let_in(kind):
    cohort = open_cohort(PATIENTS.assign(q=LEAKS[kind](np.random.default_rng(0))), OUTCOME)
    assert set(PATIENTS) - predictors(cohort) == {"patient_id", OUTCOME}
    assert "q" not in predictors(cohort)
    (question,) = (one for one in audit(cohort) if one.open and one.finding.severity == "serious")
    assert "q" in predictors(answered(cohort, {question.finding.name: "use"}))


@given(st.lists(st.sampled_from(list(LEAKS)), min_size=1, max_size=3, unique=True), st.integers(0, 10**6))
def test_renaming_every_column_changes_no_leak(kinds, seed):
    rng = np.random.default_rng(seed)
    table = PATIENTS[["age", "killip", "lvef", OUTCOME]].assign(**{kind: LEAKS[kind](rng) for kind in kinds})

    def suspects(names):
        cohort = open_cohort(table.set_axis(names, axis=1), names[3], ["yes"])
        return [name not in predictors(cohort) for name in names]

    disguises = rng.permutation(["risk score", "family history", "prior MI", "x", "platelets", "v7", "pci_candidate"])
    assert suspects(list(table)) == suspects(list(disguises[: table.shape[1]]))


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("platelets", lambda rng: rng.normal(250_000, 50_000, 1200).round()),
        ("pci_candidate", lambda rng: rng.integers(0, 2, 1200)),
        ("survived_cardiac_arrest", lambda rng: rng.integers(0, 2, 1200)),
        ("street_drugs", lambda rng: rng.integers(0, 4, 1200)),
        ("egfr", lambda rng: np.clip(rng.normal(80 - 22 * DIED, 22), 5, 130).round()),
        ("lymphocytes", lambda rng: rng.lognormal(0.5 - 0.4 * DIED, 0.45).round(2)),
        ("egfr", lambda rng: rng.gamma(3, 22 - 9 * DIED).round()),
        ("walk", lambda rng: rng.normal(360 - 140 * DIED, 100).clip(1).round()),
        ("urine (mL)", lambda rng: np.where(DIED, rng.gamma(1.5, 700, 1200), rng.gamma(4, 450, 1200)).round()),
        ("steps", lambda rng: rng.integers(13_000, 20_000, 1200)),
        ("fluid", lambda rng: rng.choice([1950, 2000], 1200)),
        ("NO", lambda rng: rng.normal(40, 12, 1200).round()),
        ("infarct site", lambda rng: rng.choice(["anterior", "inferior"], 1200)),
        ("grade", lambda rng: np.digitize(1.3 * DIED + rng.normal(size=1200), [-1.3, -0.4, 0.5, 1.5])),
    ],
)
def test_an_honest_predictor_is_kept(name, values):
    assert name in predictors(open_cohort(PATIENTS.assign(**{name: values(np.random.default_rng(1))}), OUTCOME))


def test_what_is_made_from_a_leak_is_one():
    rng = np.random.default_rng(0)
    days = days_followed(rng)
    relapsed = rng.random(1200) < 0.3
    table = PATIENTS.assign(a=days, b=np.where(relapsed, days // 2 - 0.5, days).clip(0), c=relapsed, d=days > 900)
    halved = Derive(derivation=Derivation(name="e", formula="ratio", measurements=("age", "a")))
    logged = Derive(derivation=Derivation(name="f", formula="log", measurements=("e",)))
    assert not set("abcdef") & predictors(edited(open_cohort(table, OUTCOME), halved, logged))


def test_leaks_are_worked_out_again_for_another_outcome():
    table = PATIENTS.assign(q=2.5 * DIED, r=DIED * 1)
    table["q"] += np.random.default_rng(0).normal(0, 0.3, 1200)
    cohort = answered(open_cohort(table, OUTCOME), {"q:leak": "use"})
    assert {"q", "r"} & predictors(cohort) == {"q"}
    assert {"q", OUTCOME} & predictors(choose_outcome(open_cohort(table, OUTCOME), "hypertension")) == {"q"}
    assert "q" not in predictors(choose_outcome(cohort, "r"))


@pytest.mark.parametrize(
    "codes",
    [lambda n: np.random.default_rng(0).permutation(90_000)[:n], lambda n: [f"k{x * 7919 % 997}z" for x in range(n)]],
)
@pytest.mark.parametrize("repeated", [200, 30])
def test_an_id_is_found_by_its_repeated_rows(codes, repeated):
    first = simulate_patients(200, 1).drop(columns="patient_id").assign(q=codes(200))
    later = first[:repeated].assign(heart_rate=first["heart_rate"] + 3, troponin=first["troponin"] + 11)
    cohort = open_cohort(pd.concat([first, later]).sample(frac=1, random_state=0), OUTCOME)
    assert [one.name for one in cohort.state.identifiers] == ["q"]
    assert len(np.unique(dataset_of(cohort).patients)) == 200


def test_an_id_with_many_rows_each_is_found_but_a_hospital_is_none():
    rng = np.random.default_rng(0)
    first = simulate_patients(50, 1).drop(columns="patient_id").assign(q=rng.permutation(9000)[:50])
    visits = first.loc[first.index.repeat(24)].assign(heart_rate=rng.integers(60, 100, 1200))
    cohort = open_cohort(visits, OUTCOME)
    assert predictors(cohort) >= set(first) - {"q", OUTCOME, "cardiac_arrest"}
    assert [one.name for one in cohort.state.identifiers] == ["q"]
    hospitals = pd.DataFrame({"q": range(30), "beds": rng.integers(200, 900, 30), "urban": rng.integers(0, 2, 30)})
    table = PATIENTS.join(hospitals.sample(1200, replace=True, random_state=0).reset_index(drop=True))
    assert [one.name for one in open_cohort(table, OUTCOME).state.identifiers] == ["patient_id"]


def test_a_measurement_with_columns_computed_from_it_is_no_id():
    table = PATIENTS[:400].rename(columns={"age": "q"})
    table = table.assign(band=table["q"] // 10, old=table["q"] > 65, months=table["q"] * 12)
    assert "q" in predictors(open_cohort(table, OUTCOME))


def test_integer_codes_are_asked_about_and_a_centre_is_a_role():
    rng = np.random.default_rng(0)
    sites = rng.choice(np.arange(1, 17), 1200, p=rng.dirichlet(np.full(16, 3)))
    cohort = open_cohort(
        PATIENTS.assign(hospital=sites, q=rng.permutation(sites), dx=rng.integers(1, 6, 1200)), OUTCOME
    )
    assert [cohort.state.variables[name].role for name in ("hospital", "q", "dx")] == [
        "centre",
        "predictor",
        "predictor",
    ]
    variables = answered(cohort, {"q:site": "centre", "dx:site": "category"}).state.variables
    assert (variables["q"].role, variables["q"].kind, variables["dx"].kind) == ("centre", "nominal", "nominal")
    assert "age:site" not in questions(cohort)


def test_the_exact_test_matches_scipy():
    assert separation._tail(1, 80, 30, 120) == pytest.approx(fisher_exact([[1, 79], [30, 90]], "less").pvalue)


def test_known_leaks_of_public_cohorts(cohorts, as_saved):
    assert not predictors(open_cohort(cohorts / "whas500.csv", "fstat")) & {"los", "lenfol", "dstat", "year", "id"}
    assert "heart_disease_severity" not in predictors(
        open_cohort(as_saved / "cleveland_semicolon.csv", "has_heart_disease")
    )
    assert not predictors(open_cohort(as_saved / "electric.sav", "VITAL10")) & {"FIRSTCHD", "DAYOFWK"}
    gusto = open_cohort(cohorts / "gusto.csv", "day30")
    assert set(gusto.cells) - predictors(gusto) == {"day30", "regl", "grpl", "grps"}


@pytest.mark.parametrize(
    ("name", "ill", "well", "certain"),
    [
        ("status", "MACE", "Event-free", True),
        ("survived", "Dead", "Alive", True),
        ("result", "Non-survivor", "Survivor", True),
        ("day30", 1, 0, True),
        ("survived", 0, 1, False),
        ("alive_1y", "no", "yes", False),
        ("event_free", "N", "Y", False),
        ("status", 2, 1, False),
        ("vivant", 0, 1, False),
        ("status", "Non-cardiac death", "Discharged", False),
        ("status", "Death at home", "In hospital", False),
        ("survival", "Negative", "Positive", False),
        ("status", "D", "A", False),
    ],
)
def test_the_event_is_taken_only_if_it_is_certain(name, ill, well, certain):
    table = PATIENTS.drop(columns=OUTCOME).assign(**{name: np.where(DIED, ill, well)})
    if not certain:
        with pytest.raises(InputError, match="Which value"):
            open_cohort(table, name)
    assert open_cohort(table, name, [] if certain else [str(ill)]).classes.tolist() == DIED.tolist()


@pytest.mark.parametrize("label", ["Not known", "9 = Status unknown", "Lost to follow-up"])
def test_a_value_labelled_unknown_is_no_outcome(tmp_path, label):
    table = PATIENTS[["age"]].assign(death=np.where(PATIENTS.index < 50, 3, 2 - DIED))
    pyreadstat.write_sav(table, tmp_path / "a.sav", variable_value_labels={"death": {1: "Dead", 2: "Alive", 3: label}})
    cohort = open_cohort(tmp_path / "a.sav", "death", ["1"] if "Lost" in label else [])
    assert cohort.classes[cohort.analysed].tolist() == DIED[50:].tolist()


def test_a_third_value_of_the_outcome_is_asked_about():
    cohort = open_cohort(PATIENTS[["age"]].assign(death=np.where(PATIENTS.index < 50, 2, DIED)), "death", ["1"])
    assert cohort.analysed.all()
    assert answered(cohort, {"death:2": "blank"}).analysed.sum() == 1150
