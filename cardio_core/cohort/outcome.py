"""What is predicted, and each patient's class."""

import re
from collections.abc import Mapping
from typing import Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from cardio_core.cohort.derivations import level_positions, measured
from cardio_core.cohort.encoding import encode
from cardio_core.cohort.spelling import level_key, words_of
from cardio_core.cohort.variable import Variable
from cardio_core.errors import InputError
from cardio_core.records import Array, Record

MOST_CLASSES = 20
_WELL = (
    r"none|\w*free|\w*alive|living|lived|surv|surviv\w*|cens|censor\w*|recovered|cured|success\w*|healthy|home"
    r"|control|sobreviv\w*|überleb\w*|\w*(?:存活|生存)\w*"
)
_NEGATION = r"no|not|non|without"
_ILL = r"dead|died|deaths?|deceased|expired|mortality|event|macc?e|case|\w*死亡\w*"
_NO_AND_YES = (("no", "yes"), ("0", "1"), ("absent", "present"), ("negative", "positive"))


class Outcome(Record):
    """The outcome column and the values that count as the event. With no `events`, every value is a class.

    With `follow_up` and `days`, the event counts only within that many days. `population_rate` is the true rate
    behind a case-control or enriched sample.
    """

    column: str
    events: tuple[str, ...] = ()
    label: str = ""
    follow_up: str | None = None
    days: float | None = Field(default=None, gt=0)
    population_rate: float | None = Field(default=None, gt=0, lt=1)

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if (self.follow_up is None) != (self.days is None):
            raise ValueError("A time limit needs both a follow-up column and a number of days.")
        if not self.events and (self.follow_up or self.population_rate):
            raise ValueError("A time limit or a population rate needs a yes/no outcome.")
        return self

    def name(self, variables: Mapping[str, Variable]) -> str:
        """The outcome in words, with its horizon."""
        variable = variables[self.column]
        chosen = [variable.levels[at].label for at in level_positions(variable, self.events)]
        plain = not chosen or (len(chosen) == 1 and re.fullmatch(f"yes|present|positive|{_ILL}", level_key(chosen[0])))
        text = self.label or (variable.label if plain else f"{variable.label}: {' or '.join(chosen)}")
        return f"{text} within {self.days:g} days" if self.days else text

    def class_names(self, variables: Mapping[str, Variable]) -> tuple[str, ...]:
        return ("No event", "Event") if self.events else tuple(level.label for level in variables[self.column].levels)

    def status(self, variables: Mapping[str, Variable], table: pd.DataFrame) -> Array:
        """Each row's class at the end of its follow-up, or NaN."""
        variable = variables[self.column]
        values = encode(variable, table).values
        if not self.events:
            return values
        return np.where(np.isnan(values), np.nan, np.isin(values, level_positions(variable, self.events)))

    def classes(self, variables: Mapping[str, Variable], table: pd.DataFrame) -> Array:
        """Each row's class at the horizon. A patient who left before it without the event is NaN, not a survivor."""
        status = self.status(variables, table)
        if self.follow_up is None:
            return status
        time = self._days_followed(variables, table)
        happened = (status == 1) & (time <= self.days)
        return np.where(happened, 1.0, np.where((time >= self.days) & ~np.isnan(status), 0.0, np.nan))

    def anchor(self, variables: Mapping[str, Variable], table: pd.DataFrame) -> float | None:
        """The rate that risks should average, where the analysed rows do not give it."""
        if self.population_rate or self.follow_up is None:
            return self.population_rate
        status, time = self.status(variables, table), self._days_followed(variables, table)
        known = ~np.isnan(status + time)
        status, time = status[known], time[known]
        moments, events = np.unique(time[(status == 1) & (time <= self.days)], return_counts=True)
        at_risk = len(time) - np.searchsorted(np.sort(time), moments)
        return float(1 - np.prod(1 - events / at_risk))  # Kaplan-Meier

    def _days_followed(self, variables: Mapping[str, Variable], table: pd.DataFrame) -> Array:
        time = measured(variables[str(self.follow_up)], table)
        if (time < 0).any():
            raise InputError(f'"{self.follow_up}" holds negative follow-up times. Correct them or mark them as blank.')
        return time


def _has_word(pattern: str, *names: str) -> bool:
    return any(re.search(rf"\b(?:{pattern})\b", words_of(name)) for name in names)


def speaks_of_surviving(*names: str) -> bool:
    """Whether a name says that the event did not happen, as "survived" and "event_free" do."""
    return _has_word(f"{_NEGATION}|{_WELL}", *names)


def _means_event(label: str) -> bool | None:
    """What a level's own words say, if they say one thing. "Death at home" and "Non-fatal MI" do not."""
    if re.fullmatch(rf"(?:event |discharged )?(?:{_WELL})|no (?:{_ILL})", words_of(label)):
        return False
    return True if _has_word(_ILL, label) and not speaks_of_surviving(label) else None


def certain_event(variable: Variable, positions: Array) -> str | None:
    """The value of a two-valued column that is the event, if its name, labels and `positions` leave no doubt."""
    keys = [level_key(level.label) for level in variable.levels]
    if pair := next((pair for pair in _NO_AND_YES if set(keys) == set(pair)), None):
        yes, names = keys.index(pair[1]), (variable.name, variable.label)
        # A name that we cannot read may mean surviving, which is what most patients do.
        plain = _has_word(_ILL, *names) or (positions == yes).sum() <= (positions == 1 - yes).sum()
        return variable.levels[yes].value if plain and not speaks_of_surviving(*names) else None
    said = [_means_event(level.label) for level in variable.levels]
    if said[0] == said[1]:
        return None
    return variable.levels[0 if said[0] or said[1] is False else 1].value
