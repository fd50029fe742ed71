"""Common clinical measurements: their names, usual units and the values that are possible."""

import re
from dataclasses import dataclass

from cardio_core.cohort.derivations import CREATININE_UMOL_PER_MG
from cardio_core.cohort.spelling import folded, words_of
from cardio_core.cohort.variable import Variable


@dataclass(frozen=True)
class Measurement:
    """`units` maps each unit to what one of it is in the first. Both ranges are in the first unit.

    A column counts as this measurement only if its median lies in `typical`.
    """

    key: str
    names: str
    units: dict[str, float]
    possible: tuple[float, float]
    typical: tuple[float, float]


@dataclass(frozen=True)
class Measured:
    """A measurement in the unit that one column uses."""

    measurement: Measurement
    unit: str

    @property
    def possible(self) -> tuple[float, float]:
        low, high = (limit / self.measurement.units[self.unit] for limit in self.measurement.possible)
        return float(f"{low:.3g}"), float(f"{high:.3g}")

    def factor_from(self, unit: str) -> float:
        return self.measurement.units[unit] / self.measurement.units[self.unit]


_CHOLESTEROL = {"mmol/L": 1, "mg/dL": 1 / 38.67}
MEASUREMENTS = (
    Measurement("age", r"age|年龄", {"years": 1}, (0, 120), (15, 100)),
    Measurement("bmi", r"bmi|bmibl|body mass index", {"kg/m2": 1}, (9, 90), (15, 45)),
    Measurement("height", r"height|heightbl|hei|身高", {"cm": 1, "m": 100}, (90, 240), (140, 195)),
    Measurement("weight", r"weight|weightbl|wei|体重", {"kg": 1}, (20, 350), (40, 115)),
    # A pressure or a pulse of 0 is a real finding in cardiac arrest.
    Measurement("heart rate", r"heart rate|heartrate|pulse(?! pressure)|hr|心率", {"/min": 1}, (0, 320), (40, 180)),
    Measurement("systolic", r"systolic(?: bp| blood| pressure|$)|sys ?bp|sbp|收缩压", {"mmHg": 1}, (0, 330), (70, 200)),
    Measurement(
        "diastolic", r"diastolic(?: bp| blood| pressure|$)|dias? ?bp|dbp|舒张压", {"mmHg": 1}, (0, 220), (40, 120)
    ),
    Measurement("lvef", r"ejection fraction|lvef|ef|射血分数", {"%": 1, "fraction": 100}, (3, 95), (15, 80)),
    Measurement(
        "creatinine",
        r"creatinine(?! clearance| kinase| phospho| ratio)|creat|crea|scr|肌酐",
        {"umol/L": 1, "mg/dL": CREATININE_UMOL_PER_MG},
        (15, 2200),
        (40, 300),
    ),
    Measurement("glucose", r"glucose|glycaemia|glu|血糖", {"mmol/L": 1, "mg/dL": 1 / 18.016}, (0.5, 60), (3.5, 16)),
    Measurement("hdl", r"hdl|hdlc", _CHOLESTEROL, (0.05, 6), (0.6, 2.5)),
    Measurement("ldl", r"ldl|ldlc", _CHOLESTEROL, (0.05, 20), (1, 6)),
    Measurement("cholesterol", r"cholest[eo]r[oa]l|chol|tc|总胆固醇", _CHOLESTEROL, (0.5, 30), (2.5, 9)),
    Measurement("haemoglobin", r"ha?emoglobin(?! a 1)|hgb|hb(?! a 1)", {"g/L": 1, "g/dL": 10}, (25, 250), (90, 180)),
    Measurement(
        "delay", r"(?:time|hours|minutes|onset) to treatment", {"hours": 1, "minutes": 1 / 60}, (0, 2000), (0.5, 30)
    ),
    Measurement("potassium", r"potassium", {"mmol/L": 1}, (1, 12), (3, 6)),
    Measurement("sodium", r"sodium", {"mmol/L": 1}, (90, 200), (125, 155)),
)
_COMPUTED = re.compile(r"\b(log|ln|delta|change|ratio|diff|z|score|gain|loss|urine|urinary|group|grp|band|at)\b")


def named_measurement(variable: Variable) -> Measurement | None:
    """The measurement that a column's label or name suggests, whatever it holds."""
    for words in (words_of(variable.label), words_of(variable.name)):
        if _COMPUTED.search(re.sub(r"\bat (admission|baseline|entry|presentation)", "", words)):
            return None
        for measurement in MEASUREMENTS:
            if re.search(rf"(?<![a-z])(?:{measurement.names})(?![a-z])", words):
                return measurement
    return None


def same_unit(first: str, second: str) -> bool:
    return folded(first).replace("μ", "u") == folded(second).replace("μ", "u")


def identify(variable: Variable, median: float) -> Measured | None:
    """The measurement and unit of a column, if both its name and its values fit."""
    measurement = named_measurement(variable)
    if measurement is None or variable.kind != "continuous":
        return None
    low, high = measurement.typical
    fitting = (unit for unit, size in measurement.units.items() if low <= median * size <= high)
    return next((Measured(measurement, unit) for unit in fitting), None)
