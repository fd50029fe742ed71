"""The catalogue of established scores, and of what they ask."""

from collections.abc import Callable
from dataclasses import dataclass

from cardio_core.records import Array
from cardio_core.scores import formulas


@dataclass(frozen=True)
class Item:
    """A measurement has the `unit` that the formulas take; without one it is yes/no, or the Killip class."""

    label: str
    names: str = ""
    unit: str = ""


ITEMS = {
    "age": Item("Age", unit="years"),
    "heart rate": Item("Heart rate", unit="/min"),
    "systolic": Item("Systolic pressure", unit="mmHg"),
    "creatinine": Item("Creatinine", unit="mg/dL"),
    "weight": Item("Weight", unit="kg"),
    "delay": Item("Time from onset to treatment", unit="hours"),
    "killip": Item("Killip class", r"killip"),
    "arrest": Item("Cardiac arrest at admission", r"arrest"),
    "st deviation": Item("ST deviation", r"st (segment )?deviation"),
    "enzymes": Item("Raised cardiac enzymes", r"(raised|elevated|positive) (cardiac )?(enzymes?|markers?|troponin)"),
    "anterior": Item("Anterior ST elevation or LBBB", r"anterior|ant"),
    "diabetes": Item("Diabetes", r"diabetes|dm|dia"),
    "hypertension": Item("Hypertension", r"(?<!pulmonary )(?<!symptomatic )hypertension|htn|hbp"),
    "angina": Item("Previous angina", r"(previous|prior|history of) angina|pan"),
    "family history": Item("Family history of coronary disease", r"family history|fam"),
    "high cholesterol": Item("High cholesterol", r"hypercholesterol\w+|(hyper|dys)lipid\w+|high cholesterol"),
    "smoker": Item("Current smoker", r"smok\w+|smk"),
    "stenosis": Item("Known stenosis of 50% or more", r"(known|prior) (coronary )?(stenosis|cad)"),
    "aspirin": Item("Aspirin in the past 7 days", r"(prior|previous|recent) aspirin"),
    "recent angina": Item("Two or more angina episodes in 24 hours", r"angina episodes|severe angina|recent angina"),
}


@dataclass(frozen=True)
class Score:
    """Patients are ranked by `points`, or by `risk` where that is the finer of the two."""

    label: str
    built_for: str
    items: tuple[str, ...]
    points: Callable[[formulas.Values], Array]
    risk: Callable[[formulas.Values], Array] | None = None
    ranks_by_risk: bool = False


_VITALS = ("age", "heart rate", "systolic")
SCORES = {
    "grace": Score(
        "GRACE",
        "death in hospital, in any ACS",
        (*_VITALS, "creatinine", "killip", "arrest", "st deviation", "enzymes"),
        formulas.grace_points,
        formulas.grace_risk,
        ranks_by_risk=True,
    ),
    "timi-stemi": Score(
        "TIMI for STEMI",
        "death within 30 days, in STEMI",
        (*_VITALS, "killip", "diabetes", "hypertension", "angina", "weight", "anterior", "delay"),
        formulas.timi_stemi_points,
        formulas.timi_stemi_risk,
    ),
    "timi-nstemi": Score(
        "TIMI for UA/NSTEMI",
        "death, infarction or urgent revascularisation within 14 days, in UA/NSTEMI",
        ("age", *formulas.RISK_FACTORS, *formulas.UNSTABLE_SIGNS),
        formulas.timi_unstable_points,
        formulas.timi_unstable_risk,
    ),
    "timi-index": Score(
        "TIMI risk index", "death within 30 days, in STEMI", _VITALS, formulas.timi_index, formulas.timi_index_risk
    ),
    "shock-index": Score("Shock index", "ranking only, with no risk equation", _VITALS[1:], formulas.shock_index),
}
