"""The catalogue of established scores, and of what they ask."""

from collections.abc import Callable
from dataclasses import dataclass

from cardio_core.records import Array
from cardio_core.scores import formulas


@dataclass(frozen=True)
class Item:
    """A measurement has the `unit` that the formulas take; without one it is yes/no, or the Killip class.

    A column is suggested if `names` is its whole name. A yes/no column may say whether a measurement meets its
    `threshold`, and then stands for the two `sides`, no and yes.
    """

    label: str
    names: str = ""
    unit: str = ""
    threshold: str = ""
    sides: tuple[float, float] = (0, 1)


ITEMS = {
    "age": Item("Age", unit="years", threshold="65 or more", sides=(60, 70)),
    "heart rate": Item("Heart rate", unit="/min", threshold="over 100", sides=(80, 110)),
    "systolic": Item("Systolic pressure", unit="mmHg", threshold="under 100 mmHg", sides=(130, 90)),
    "creatinine": Item("Creatinine", unit="mg/dL"),
    "weight": Item("Weight", unit="kg", threshold="under 67 kg", sides=(80, 60)),
    "delay": Item("Time from onset to treatment", unit="hours", threshold="over 4 hours", sides=(2, 6)),
    "killip": Item("Killip class", r"killip( class)?"),
    "arrest": Item("Cardiac arrest at admission", r"(cardiac )?arrest"),
    "st deviation": Item("ST deviation", r"st (segment )?deviation"),
    "enzymes": Item("Raised cardiac enzymes", r"(raised|elevated|positive) (cardiac )?(enzymes?|markers?|troponin)"),
    "anterior": Item(
        "Anterior ST elevation or LBBB", r"ant(erior)?( (mi|stemi|infarct\w*|st elevation))?( location| or lbbb)?"
    ),
    "diabetes": Item("Diabetes", r"diabetes( mellitus)?|dm|dia"),
    "hypertension": Item("Hypertension", r"(history of )?hypertension|htn|hbp"),
    "angina": Item("Previous angina", r"(previous|prior|history of) angina( pectoris)?|pan"),
    "family history": Item("Family history of coronary disease", r"family history( of (mi|cad|coronary.*))?|fam"),
    "high cholesterol": Item("High cholesterol", r"hypercholesterol\w+|(hyper|dys)lipid\w+|high cholesterol"),
    "smoker": Item("Current smoker", r"(current )?smok(er|ing)|smk"),
    "stenosis": Item("Known stenosis of 50% or more", r"(known|prior) (coronary )?(stenosis|cad)"),
    "aspirin": Item("Aspirin in the past 7 days", r"(prior|previous|recent) aspirin"),
    "recent angina": Item("Two or more angina episodes in 24 hours", r"angina episodes|severe angina|recent angina"),
}


@dataclass(frozen=True)
class Score:
    """Patients are ranked by `points`, or by `risk` where that is the finer of the two.

    Of the measurements in `by_threshold`, the score asks only whether they meet their threshold.
    """

    label: str
    source: str
    built_for: str
    items: tuple[str, ...]
    points: Callable[[formulas.Values], Array]
    risk: Callable[[formulas.Values], Array] | None = None
    ranks_by_risk: bool = False
    by_threshold: tuple[str, ...] = ()


_VITALS = ("age", "heart rate", "systolic")
SCORES = {
    "grace": Score(
        "GRACE",
        "Granger et al., 2003",
        "death in hospital, in any ACS",
        (*_VITALS, "creatinine", "killip", "arrest", "st deviation", "enzymes"),
        formulas.grace_points,
        formulas.grace_risk,
        ranks_by_risk=True,
    ),
    "timi-stemi": Score(
        "TIMI for STEMI",
        "Morrow et al., 2000",
        "death within 30 days, in STEMI",
        (*_VITALS, "killip", "diabetes", "hypertension", "angina", "weight", "anterior", "delay"),
        formulas.timi_stemi_points,
        formulas.timi_stemi_risk,
        by_threshold=("heart rate", "systolic", "weight", "delay"),
    ),
    "timi-nstemi": Score(
        "TIMI for UA/NSTEMI",
        "Antman et al., 2000",
        "death, infarction or urgent revascularisation within 14 days, in UA/NSTEMI",
        ("age", *formulas.RISK_FACTORS, *formulas.UNSTABLE_SIGNS),
        formulas.timi_unstable_points,
        formulas.timi_unstable_risk,
        by_threshold=("age",),
    ),
    "timi-index": Score(
        "TIMI risk index",
        "Morrow et al., 2001",
        "death within 30 days, in STEMI",
        _VITALS,
        formulas.timi_index,
        formulas.timi_index_risk,
    ),
    "shock-index": Score(
        "Shock index",
        "Allgöwer and Burri, 1967",
        "ranking only, with no risk equation",
        _VITALS[1:],
        formulas.shock_index,
    ),
}
