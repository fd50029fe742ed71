"""Which unit another file's measurement is in, and whether its values are like the training ones."""

from dataclasses import dataclass

import numpy as np

from cardio_core.cohort.measurements import Measured, conversion, identify, stated_unit
from cardio_core.cohort.units import is_unit, units_like
from cardio_core.cohort.variable import Variable
from cardio_core.errors import InputError
from cardio_core.records import Array
from cardio_core.risk.card import Profile

# No two units of one quantity are closer than about this.
_LEAST_FACTOR = 1.5
_MOST_BY_CASE_MIX = 3
_FEWEST_TO_COMPARE = 5


@dataclass(frozen=True)
class ScaleMatch:
    """Values in `unit` are multiplied by `factor`, which is None while there is a `doubt`."""

    factor: float | None
    unit: str = ""
    doubt: str = ""


class Scale:
    """A numeric field's unit, and what its training values were like if that is known."""

    def __init__(self, field: Variable, profile: Profile | None) -> None:
        self.field = field
        self.profile = profile
        self.measured: Measured | None = identify(field, profile.median) if profile else None
        self.unit = stated_unit(field) or (self.measured.unit if self.measured else "")

    def units(self) -> list[str]:
        """The model's unit, and those that can be converted to it."""
        others = self.measured.measurement.units if self.measured else units_like(self.unit) if self.unit else ()
        return [self.unit, *(unit for unit in others if self.factor_from(unit) != 1)]

    def factor_from(self, unit: str) -> float | None:
        if unit == self.unit:
            return 1.0
        return conversion(self.measured.measurement if self.measured else None, unit, self.unit) if self.unit else None

    def given(self, unit: str) -> ScaleMatch:
        if not (factor := self.factor_from(unit)):
            known = f"is in {self.unit}" if self.unit else "has no unit on record"
            raise InputError(f'"{self.field.label}" {known}, so {unit} cannot be converted. Give a factor instead.')
        return ScaleMatch(factor, unit)

    def match(self, values: Array, stated: str) -> ScaleMatch:
        """For a column's recorded `values`, and the unit that its file states, if any."""
        if is_unit(stated) and self.profile and not self.unit:
            return ScaleMatch(None, doubt=f"is in {stated}, and the model's unit is not on record. Is it the same?")
        factor = self.factor_from(stated) if stated and self.unit else 1.0
        if factor is None:
            return ScaleMatch(None, doubt=f"is in {stated}, which cannot be converted to the model's {self.unit}.")
        few = len(np.unique(values)) < _FEWEST_TO_COMPARE
        if not len(values) or self.profile is None or (few and stated and self.unit):
            return ScaleMatch(factor, stated or self.unit)
        if not self._is_far(values * factor, few) and (stated or not self._is_shifted(values)):
            return ScaleMatch(factor, stated or self.unit)
        median = float(np.median(values))
        if self.measured and not (few or stated or self._is_possible(median)):
            fitting = [one for one in self.units() if not self._is_far(values * self.measured.factor_from(one), few)]
            if len(fitting) == 1:
                return self.given(fitting[0])
        there, here = f"{median:.4g} {stated}".strip(), f"{self.profile.median:.4g} {self.unit}".strip()
        return ScaleMatch(None, doubt=f"has a median of {there}, where the training patients had {here}. Say its unit.")

    def _is_possible(self, value: float) -> bool:
        return self.measured is None or self.measured.possible[0] <= value <= self.measured.possible[1]

    def _is_shifted(self, values: Array) -> bool:
        """A biomarker spreads so widely that another unit's values overlap its own, but its median still moves."""
        assert self.profile
        low, high = self.profile.quartiles or (0, 0)
        if len(values) < _FEWEST_TO_COMPARE or low <= 0 or (median := np.median(values)) <= 0:
            return False
        chance = 2.5 * np.log(high / low) / np.sqrt(len(values))
        return bool(abs(np.log(median / self.profile.median)) > np.log(_MOST_BY_CASE_MIX) + chance)

    def _is_far(self, values: Array, few: bool) -> bool:
        profile, median = self.profile, float(np.median(values))
        assert profile
        if few:
            # One patient may well be extreme, so only a value that another unit would explain is in doubt.
            low = max(profile.low, profile.smallest / 2) if profile.low >= 0 and median else profile.low
            if low <= median <= profile.high:
                return False
            if len(values) > 2:
                return True
            if self.measured:
                others = (median * self.measured.factor_from(unit) for unit in self.units()[1:])
                return any(low <= value <= profile.high for value in others)
            return not min(low / 3, 3 * low) <= median <= 3 * abs(profile.high)
        reach = 1.5 + 2.5 / np.sqrt(len(values))
        there, here = (median, profile.median) if min(median, profile.median) > 0 else (values.mean(), profile.mean)
        if profile.low < 0 or min(there, here) <= 0:
            return bool(abs(median - profile.median) > 2 * reach * profile.spread)
        log_spread = np.sqrt(np.log1p((profile.spread / profile.mean) ** 2))
        apart = abs(np.log(there / here)) > max(np.log(_LEAST_FACTOR), reach * log_spread)
        return bool(apart or not profile.low <= median <= profile.high)
