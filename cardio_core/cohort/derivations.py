"""Variables computed from others. They come from a fixed menu, and are computed again for each new patient."""

from collections.abc import Mapping, Sequence
from typing import Literal, Self

import numpy as np
import pandas as pd

from cardio_core.cohort.encoding import encode, level_numbers, numbers_in
from cardio_core.cohort.measurements import (
    CREATININE_UMOL_PER_MG,
    MEASUREMENTS,
    Measured,
    conversion,
    measured_in,
    stated_unit,
)
from cardio_core.cohort.spelling import as_number, level_key
from cardio_core.cohort.units import unit_factor
from cardio_core.cohort.variable import MOMENTS, NOT_APPLICABLE, Level, Variable
from cardio_core.errors import InputError, not_found
from cardio_core.records import Array, Record, optional

Formula = Literal["bmi", "egfr", "log", "ratio", "cut-off", "any-of", "not-applicable"]


class FormulaInfo(Record):
    label: str
    measurements: tuple[str, ...]
    unit: str = ""
    binary: bool = False


FORMULAS: dict[Formula, FormulaInfo] = {
    "bmi": FormulaInfo(label="Body mass index", measurements=("Weight", "Height"), unit="kg/m2"),
    "egfr": FormulaInfo(label="eGFR (CKD-EPI 2021)", measurements=("Creatinine", "Age"), unit="mL/min/1.73m2"),
    "log": FormulaInfo(label="Logarithm", measurements=("Variable",)),
    "ratio": FormulaInfo(label="Ratio", measurements=("Numerator", "Denominator")),
    "cut-off": FormulaInfo(label="Cut-off", measurements=("Variable",), binary=True),
    "any-of": FormulaInfo(label="Any of", measurements=(), binary=True),
    "not-applicable": FormulaInfo(label="Not applicable", measurements=("Variable",), binary=True),
}


class Derivation(Record):
    """One computed variable.

    Attributes
    ----------
    measurements
        The columns that fill the formula's slots, in order.
    conditions
        Categories and the values that count: the columns of "any-of", or sex and its female value for eGFR.
    number
        The cut-off (met at or above it), what is added before a logarithm, or what creatinine is divided by
        to give mg/dL.
    factors
        What each measurement is first multiplied by, to be in the formula's unit.
    not_applicable
        The code of a cut-off's measurement for "does not apply", which does not meet it.
    """

    name: str
    formula: Formula
    measurements: tuple[str, ...] = ()
    conditions: dict[str, tuple[str, ...]] = {}  # noqa: RUF012
    number: float = 0.0
    factors: tuple[float, ...] = optional(())
    not_applicable: float | None = optional(None)

    @property
    def sources(self) -> tuple[str, ...]:
        return (*self.measurements, *self.conditions)

    def variable(self, variables: Mapping[str, Variable]) -> Variable:
        info = FORMULAS[self.formula]
        needs_condition = self.formula in {"egfr", "any-of"}
        if len(self.measurements) != len(info.measurements) or bool(self.conditions) != needs_condition:
            raise InputError(f"Choose every variable that {info.label} needs.")
        if self.formula == "egfr" and self.number not in {1.0, CREATININE_UMOL_PER_MG}:
            raise InputError("Say whether creatinine is in mg/dL (1) or umol/L (88.4).")
        return Variable(
            name=self.name,
            label=self.name,
            kind="binary" if info.binary else "continuous",
            unit=info.unit,
            levels=(Level(value="0", label="no"), Level(value="1", label="yes")) if info.binary else (),
            known_at=max((variables[name].known_at for name in self.sources), key=MOMENTS.index),
        )

    def fitted_to(self, variables: Mapping[str, Variable], table: pd.DataFrame) -> Self:
        """The same derivation, allowing for its sources' units and codes as they now are."""
        if self.formula == "cut-off":
            source = variables[self.measurements[0]]
            for level in source.levels:
                if len({(as_number(value) or 0) >= self.number for value in level.values}) > 1:
                    raise InputError(
                        f'"{level.label}" would hold values on both sides of the cut-off of "{self.name}".'
                    )
            codes = (as_number(level.value) for level in source.levels if level.label == NOT_APPLICABLE)
            return self.but(not_applicable=next(codes, source.not_applicable))
        creatinine = "mg/dL" if self.number == 1 else "umol/L"
        slots = {
            "bmi": {"weight": ["kg"], "height": ["cm", "m"]},
            "egfr": {"creatinine": [creatinine], "age": ["years"]},
        }.get(self.formula, {})
        factors = tuple(
            _factor_into(units, key, variables[name], table)
            for name, (key, units) in zip(self.measurements, slots.items(), strict=False)
        )
        return self.but(factors=factors if any(factor != 1 for factor in factors) else ())

    def compute(self, variables: Mapping[str, Variable], table: pd.DataFrame) -> Array:
        factors = self.factors or (1,) * len(self.measurements)
        values = [one * measured(variables[name], table) for name, one in zip(self.measurements, factors, strict=True)]
        met = [condition_met(variables[name], levels, table) for name, levels in self.conditions.items()]
        with np.errstate(all="ignore"):
            match self.formula:
                case "bmi":
                    result = values[0] / np.where(values[1] > 3, values[1] / 100, values[1]) ** 2
                case "egfr":
                    result = _egfr(values[0] / self.number, values[1], met[0])
                case "log":
                    result = np.log(values[0] + self.number)
                case "ratio":
                    result = values[0] / values[1]
                case "cut-off":
                    applies = numbers_in(table[self.measurements[0]]) != self.not_applicable
                    result = np.where(np.isnan(values[0]), np.nan, (values[0] >= self.number) & applies)
                case "any-of":
                    # One "yes" settles it; otherwise a blank leaves it open.
                    result = np.where((np.array(met) == 1).any(axis=0), 1.0, np.sum(met, axis=0))
                case "not-applicable":
                    coded = numbers_in(table[self.measurements[0]]) == self.number
                    result = np.where(np.isnan(values[0]), np.nan, coded)
        return np.where(np.isfinite(result), result, np.nan)


def _factor_into(units: Sequence[str], key: str, variable: Variable, table: pd.DataFrame) -> float:
    """What puts a measurement into one of these units, from its stated unit or else the only one that fits it."""
    measurement = next(one for one in MEASUREMENTS if one.key == key)
    median = float(pd.Series(measured(variable, table)).median())
    fitting = measured_in(measurement, "", median)
    unit = stated_unit(variable) or (fitting.unit if fitting else "")
    if any(unit_factor(unit, one) == 1 for one in units):
        return 1.0
    low, high = Measured(measurement, units[0]).possible
    if not stated_unit(variable) and (not unit or low <= median <= high):
        raise InputError(
            f'"{variable.label}" has a median of {median:.3g}, which is no usual {key} in {units[0]}. '
            "Give its unit under Variables."
        )
    if not (factor := conversion(measurement, unit, units[0])):
        raise InputError(f'"{variable.label}" is in {unit}, which is no unit of {key}.')
    return factor


def measured(variable: Variable, table: pd.DataFrame) -> Array:
    """A variable's values as quantities, which a category has only if its levels are numbers."""
    values = encode(variable, table).values
    if variable.kind == "continuous":
        return values
    numbers = pd.to_numeric([level.value for level in variable.levels], errors="coerce").astype(float)
    if not variable.categorical or np.isnan(numbers).any():
        raise InputError(f'"{variable.label}" does not hold numbers.')
    return np.append(numbers, np.nan)[np.nan_to_num(values, nan=-1).astype(int)]


def level_positions(variable: Variable, levels: Sequence[str]) -> list[int]:
    known = level_numbers(variable)
    for level in levels:
        if level_key(level) not in known:
            raise not_found(f'value of "{variable.label}" called', level, [level.value for level in variable.levels])
    return [known[level_key(level)] for level in levels]


def condition_met(variable: Variable, levels: Sequence[str], table: pd.DataFrame) -> Array:
    """1 where a category holds one of the levels, 0 where it holds another, and NaN where it is unknown."""
    values = encode(variable, table).values
    return np.where(np.isnan(values), np.nan, np.isin(values, level_positions(variable, levels)))


def _egfr(creatinine: Array, age: Array, female: Array) -> Array:
    scaled = creatinine / (0.9 - 0.2 * female)
    below, above = np.minimum(scaled, 1) ** (-0.302 + 0.061 * female), np.maximum(scaled, 1) ** -1.2
    return np.asarray(142 * below * above * 0.9938**age * 1.012**female)
