"""A simulated ACS cohort from a known risk model. No row is a real patient."""

import numpy as np
import pandas as pd

from cardio_core.records import Array

OUTCOME = "death_30d"
# column: label, unit, share left blank
VARIABLES = {
    "patient_id": ("Patient number", "", 0.0),
    "age": ("Age", "years", 0.0),
    "sex": ("Sex", "", 0.0),
    "presentation": ("Presentation", "", 0.0),
    "killip": ("Killip class", "", 0.02),
    "heart_rate": ("Heart rate", "/min", 0.02),
    "systolic_bp": ("Systolic pressure", "mmHg", 0.02),
    "cardiac_arrest": ("Cardiac arrest at admission", "", 0.0),
    "st_deviation": ("ST deviation", "", 0.01),
    "anterior": ("Anterior ST elevation or LBBB", "", 0.01),
    "hours_to_treatment": ("Time from onset to treatment", "hours", 0.10),
    "weight": ("Weight", "kg", 0.08),
    "diabetes": ("Diabetes", "", 0.01),
    "hypertension": ("Hypertension", "", 0.01),
    "smoking": ("Smoking", "", 0.06),
    "previous_mi": ("Previous MI", "", 0.02),
    "previous_angina": ("Previous angina", "", 0.03),
    "creatinine": ("Creatinine", "umol/L", 0.04),
    "troponin": ("Troponin T", "ng/L", 0.05),
    "raised_enzymes": ("Raised cardiac enzymes", "", 0.0),
    "glucose": ("Glucose", "mmol/L", 0.10),
    "haemoglobin": ("Haemoglobin", "g/L", 0.04),
    "cholesterol": ("Total cholesterol", "mmol/L", 0.20),
    "lvef": ("LV ejection fraction", "%", 0.18),
    OUTCOME: ("Death within 30 days", "", 0.0),
    "status": ("Status at last contact", "", 0.0),
    "days_followed": ("Follow-up", "days", 0.0),
}


def true_risk(patients: pd.DataFrame) -> Array:
    """The model behind the deaths, for rows without blanks. The other variables matter only through these."""
    logit = (
        -3.9
        + 0.055 * (patients["age"] - 65)
        + 0.65 * patients["killip"].map({"I": 0, "II": 1, "III": 2, "IV": 3})
        + 0.012 * (patients["heart_rate"] - 78)
        + 0.022 * (135 - patients["systolic_bp"].clip(upper=135))
        + 1.4 * (patients["cardiac_arrest"] == "yes")
        + 0.5 * (patients["st_deviation"] == "yes")
        + 0.9 * np.log(patients["creatinine"] / 90)
        + 0.04 * (50 - patients["lvef"].clip(upper=55))
    )
    return np.asarray(1 / (1 + np.exp(-logit.to_numpy(dtype=float))))


def simulate_patients(patients: int = 3000, seed: int = 0, blanks: bool = True) -> pd.DataFrame:
    rng = np.random.default_rng(seed)

    def noise(spread: float = 1.0) -> Array:
        return rng.normal(0, spread, patients)

    def chance(logit: Array | float) -> Array:
        return np.asarray(rng.logistic(size=patients) < logit)

    old = noise()
    female, diabetes = chance(-0.9 + 0.45 * old), chance(-1.1 + 0.25 * old)
    stemi = chance(-0.3 - 0.2 * old)
    unstable = ~stemi & chance(-1.0)
    anterior, previous_mi = stemi & chance(-0.2), chance(-1.5 + 0.35 * old + 0.4 * diabetes)
    # The size of the infarct, unseen, ties the vital signs, troponin and ejection fraction together.
    damage = 0.5 * stemi + 0.5 * anterior - 0.9 * unstable + noise(0.85) - 0.15
    troponin = np.where(unstable, rng.uniform(3, 14, patients), 15 + np.exp(5.3 + 0.9 * damage + noise()))
    columns = {
        "patient_id": np.arange(1, patients + 1),
        "age": np.clip(65 + 12 * old, 28, 97).round(),
        "sex": np.where(female, "female", "male"),
        "presentation": np.select([stemi, unstable], ["STEMI", "unstable angina"], "NSTEMI"),
        "killip": np.array(["I", "II", "III", "IV"])[
            np.digitize(0.6 * damage + 0.3 * old + noise(0.75), [0.8, 1.5, 2])
        ],
        "heart_rate": np.clip(77 * np.exp(0.07 * damage + noise(0.19)), 35, 180).round(),
        "systolic_bp": np.clip(138 - 8 * damage + 3 * old + noise(24), 60, 240).round(),
        "cardiac_arrest": chance(-3.9 + 0.8 * damage),
        "st_deviation": stemi | chance(-0.7 + 0.3 * damage),
        "anterior": anterior,
        "hours_to_treatment": np.exp(np.where(stemi, 1.2, 2.2) + noise(0.6)).round(1),
        "weight": np.clip(83 - 13 * female - 2.5 * old + 5 * diabetes + noise(13), 40, 170).round(),
        "diabetes": diabetes,
        "hypertension": chance(0.2 + 0.6 * old + 0.7 * diabetes),
        "smoking": np.array(["never", "former", "current"])[
            np.digitize(-0.4 * old - 0.4 * female + noise(), [-0.4, 0.4])
        ],
        "previous_mi": previous_mi,
        "previous_angina": chance(-1.0 + 0.3 * old + 0.8 * previous_mi),
        "creatinine": (90 * np.exp(0.1 * old - 0.15 * female + 0.1 * diabetes + 0.04 * damage + noise(0.27))).round(),
        "troponin": troponin.round(),
        "raised_enzymes": ~unstable,
        "glucose": (3 + 3.6 * np.exp(0.7 * diabetes + 0.12 * damage + noise(0.35))).round(1),
        "haemoglobin": (143 - 13 * female - 4 * old + noise(14)).round(),
        "cholesterol": np.clip(5.1 - 0.15 * old - 0.5 * previous_mi + noise(1.1), 2.2, 11).round(1),
        "lvef": np.clip(53 - 6.5 * damage - 5 * previous_mi + noise(7), 12, 75).round(),
    }
    table = pd.DataFrame({name: np.where(x, "yes", "no") if x.dtype == bool else x for name, x in columns.items()})
    table[OUTCOME] = np.where(rng.random(patients) < true_risk(table), "yes", "no")
    for name, (_, _, share) in VARIABLES.items():
        if blanks and share:
            table[name] = table[name].mask(rng.random(patients) < share)
    return table


def _hazards(patients: pd.DataFrame) -> tuple[Array, Array]:
    """The relative hazards of a cardiac death, and of any other."""
    risk = true_risk(patients)
    other = (
        0.075 * (patients["age"] - 65)
        - 0.012 * (patients["haemoglobin"] - 138)
        + 0.4 * (patients["smoking"] == "current")
    )
    return (risk / (1 - risk) / 0.04) ** 0.7, np.exp(other.to_numpy(dtype=float))


def _baselines(days: Array) -> tuple[Array, Array]:
    """The cumulative hazards. Cardiac deaths come early, and others at a steady rate."""
    return 0.06 * (days / 365) ** 0.45, 0.02 * days / 365


def true_incidence(patients: pd.DataFrame, days: float) -> Array:
    """The risk of a cardiac death by a day, for rows without blanks."""
    steps = _baselines(days * np.linspace(0, 1, 400) ** 2)
    cardiac, other = (
        np.outer(relative, baseline) for relative, baseline in zip(_hazards(patients), steps, strict=True)
    )
    free = np.exp(-cardiac - other)
    return np.asarray((-np.diff(free) * np.diff(cardiac) / np.diff(cardiac + other)).sum(axis=1))


def simulate_follow_up(patients: int = 2500, seed: int = 0, blanks: bool = True) -> pd.DataFrame:
    """The same kind of patients, enrolled over five years and followed until a year later, or their death."""
    rng = np.random.default_rng([seed, 1])
    cardiac, other = (rng.exponential(1 / relative) for relative in _hazards(simulate_patients(patients, seed, False)))
    times = np.array([rng.uniform(365, 2191, patients), 365 * (cardiac / 0.06) ** (1 / 0.45), 365 * other / 0.02])
    status = np.array(["alive", "cardiac death", "other death"])[times.argmin(axis=0)]
    table = simulate_patients(patients, seed, blanks).drop(columns=OUTCOME)
    return table.assign(status=status, days_followed=np.ceil(times.min(axis=0)))
