"""Common clinical measurements: their names, usual units and the values that are possible."""

import re
from dataclasses import dataclass
from functools import lru_cache

from cardio_core.cohort.units import split_ending, split_unit, unit_factor, unit_in
from cardio_core.cohort.variable import Variable

CREATININE_UMOL_PER_MG = 88.4
_EITHER_UNIT = {"creatinine", "cholesterol", "hdl", "ldl", "glucose", "haemoglobin"}


@dataclass(frozen=True)
class Measurement:
    """`units` maps each unit to what one of it is in the first. Both ranges are in the first unit.

    A column counts as this measurement only if `names` is its whole name, and its median lies in `typical`.
    """

    key: str
    names: str
    units: dict[str, float]
    possible: tuple[float, float]
    typical: tuple[float, float]

    def size_of(self, unit: str) -> float | None:
        """What one `unit` is in the first unit, however it is spelt or prefixed."""
        sizes = (factor * size for known, size in self.units.items() if (factor := unit_factor(unit, known)))
        return next(sizes, None)


@dataclass(frozen=True)
class Measured:
    """A measurement in the unit that one column uses."""

    measurement: Measurement
    unit: str

    @property
    def size(self) -> float:
        return self.measurement.size_of(self.unit) or 1.0

    @property
    def possible(self) -> tuple[float, float]:
        low, high = (limit / self.size for limit in self.measurement.possible)
        return float(f"{low:.3g}"), float(f"{high:.3g}")

    def factor_from(self, unit: str) -> float:
        return Measured(self.measurement, unit).size / self.size

    @property
    def other_units(self) -> dict[str, float]:
        """If laboratories differ over its unit, those that a form offers, its own first, with their factors."""
        if self.measurement.key not in _EITHER_UNIT:
            return {}
        others = (unit for unit in self.measurement.units if abs(self.factor_from(unit) - 1) > 1e-9)
        return {self.unit: 1.0} | {unit: self.factor_from(unit) for unit in others}


def _pressure(word: str, short: str) -> str:
    return rf"(?:bp |pressure )?{word}(?: bp| pressure)?|{short}"


_CHOLESTEROL = {"mmol/L": 1, "mg/dL": 1 / 38.67}
_ELECTROLYTE = {"mmol/L": 1.0, "mEq/L": 1.0}
MEASUREMENTS = (
    Measurement("age", r"age|年龄", {"years": 1}, (0, 120), (15, 100)),
    Measurement("bmi", r"bmi|body mass index", {"kg/m2": 1}, (9, 90), (15, 45)),
    Measurement("height", r"height|身高", {"cm": 1, "m": 100, "inches": 2.54}, (90, 240), (140, 195)),
    Measurement("weight", r"(?:body )?weight|体重", {"kg": 1, "lb": 0.45359237}, (20, 350), (40, 115)),
    # A pressure or a pulse of 0 is a real finding in cardiac arrest.
    Measurement("heart rate", r"heart ?rate|pulse(?: rate)?|hr|心率", {"/min": 1}, (0, 320), (40, 180)),
    Measurement("systolic", _pressure("systolic", "sys ?bp|sbp|收缩压"), {"mmHg": 1}, (0, 330), (70, 200)),
    Measurement("diastolic", _pressure("diastolic", "dias? ?bp|dbp|舒张压"), {"mmHg": 1}, (0, 220), (40, 120)),
    Measurement(
        "lvef", r"(?:lv )?ejection fraction|(?:lv ?)?ef|射血分数", {"%": 1, "fraction": 100}, (3, 95), (15, 80)
    ),
    Measurement("killip", r"killip(?: class)?", {"": 1}, (0, 4), (0.5, 4)),
    Measurement(
        "creatinine",
        r"creatinine|creat|crea|scr|肌酐",
        {"umol/L": 1, "mg/dL": CREATININE_UMOL_PER_MG},
        (15, 2200),
        (40, 300),
    ),
    Measurement("egfr", r"e ?gfr|gfr|cr ?cl|creatinine clearance", {"mL/min": 1}, (0, 400), (15, 130)),
    Measurement("glucose", r"glucose|glycaemia|glu|血糖", {"mmol/L": 1, "mg/dL": 1 / 18.016}, (0.5, 100), (3.5, 16)),
    Measurement("hdl", r"hdl ?(?:c|cholesterol)?", _CHOLESTEROL, (0.05, 6), (0.6, 2.5)),
    Measurement("ldl", r"ldl ?(?:c|cholesterol)?", _CHOLESTEROL, (0.05, 20), (1, 6)),
    Measurement("cholesterol", r"cholest[eo]r[oa]l|chol|tc|总胆固醇", _CHOLESTEROL, (0.5, 30), (2.5, 9)),
    Measurement("haemoglobin", r"ha?emoglobin|hgb|hb", {"g/L": 1, "g/dL": 10, "mmol/L": 16.11}, (25, 250), (90, 180)),
    Measurement(
        "delay",
        r"(?:time|hours|minutes|onset)(?: from onset)? to treatment",
        {"hours": 1, "minutes": 1 / 60},
        (0, 2000),
        (0.5, 30),
    ),
    Measurement("potassium", r"potassium", _ELECTROLYTE, (1, 12), (3, 6)),
    Measurement("sodium", r"sodium", _ELECTROLYTE, (90, 200), (125, 155)),
)
# Words that say when or where a measurement was taken, and leave it the same measurement.
_QUALIFIERS = re.compile(
    r"\b(?:at|on|admission|baseline|entry|presentation|initial|icu|serum|plasma|blood|total|resting|fasting)\b"
)


def bare_words(heading: str) -> str:
    """What a heading names, without its unit, or when and where it was recorded."""
    return " ".join(_QUALIFIERS.sub("", split_ending(split_unit(heading)[0])[0]).split())


@lru_cache(maxsize=20_000)
def measurement_called(heading: str) -> Measurement | None:
    """The measurement that a heading names as a whole: "Troponin 6 hr" is no heart rate."""
    words = bare_words(heading)
    return next((one for one in MEASUREMENTS if re.fullmatch(one.names, words)), None)


def named_measurement(variable: Variable) -> Measurement | None:
    """The measurement that a column's label or name suggests, whatever it holds."""
    return measurement_called(variable.label) or measurement_called(variable.name)


def stated_unit(variable: Variable) -> str:
    return variable.unit or unit_in(variable.label) or unit_in(variable.name)


def measured_in(measurement: Measurement | None, unit: str, median: float) -> Measured | None:
    """A measurement in the stated `unit`, or else in the first that suits it, if its `median` is then typical."""
    if measurement is None:
        return None
    low, high = measurement.typical
    units = [unit] if unit else measurement.units
    fitting = (one for one in units if low <= median * (measurement.size_of(one) or 0) <= high)
    return next((Measured(measurement, one) for one in fitting), None)


def identify(variable: Variable, median: float) -> Measured | None:
    """The measurement and unit of a column, if both its name and its values fit."""
    if variable.kind != "continuous":
        return None
    return measured_in(named_measurement(variable), stated_unit(variable), median)


def conversion(measurement: Measurement | None, source: str, target: str) -> float | None:
    """The factor between two units, through the substance's molar mass if it is a known measurement."""
    if factor := unit_factor(source, target):
        return factor
    sizes = [measurement.size_of(unit) for unit in (source, target)] if measurement else [None, None]
    return sizes[0] / sizes[1] if sizes[0] and sizes[1] else None
