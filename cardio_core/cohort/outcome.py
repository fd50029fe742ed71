"""What is predicted, and each patient's class."""

import re
from collections.abc import Mapping
from typing import Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from cardio_core.cohort.dates import as_days
from cardio_core.cohort.derivations import level_positions, measured
from cardio_core.cohort.encoding import encode
from cardio_core.cohort.measurements import stated_unit
from cardio_core.cohort.spelling import level_key, words_of
from cardio_core.cohort.units import unit_factor
from cardio_core.cohort.variable import Variable
from cardio_core.errors import InputError, UnsettledError, counted
from cardio_core.outcomes.survival import follow_up
from cardio_core.records import Array, Record, optional

MOST_CLASSES = 20
YES_NO = ("No event", "Event")
TimeUnit = Literal["hours", "days", "weeks", "months", "years"]
# A program's count of days is below this, and a date written as 20210305 is above.
_MOST_DAY_NUMBER = 100_000
_WELL = (
    r"none|\w*free|\w*alive|living|lived|surv|surviv\w*|cens|censor\w*|recovered|cured|success\w*|healthy|home"
    r"|control|sobreviv\w*|überleb\w*|\w*(?:存活|生存)\w*"
)
_NEGATION = r"no|not|non|without"
_ILL = r"dead|died|deaths?|deceased|expired|mortality|event|macc?e|case|\w*死亡\w*"
_FATAL = r"dead|died|deaths?|deceased|expired|mortality|fatal|macc?e|\w*死亡\w*"
_NO_AND_YES = (("no", "yes"), ("0", "1"), ("absent", "present"), ("negative", "positive"))


class Outcome(Record):
    """The outcome column and the values that count as the event. With no `events`, every value is a class.

    Attributes
    ----------
    follow_up, days
        For a time to an event: the column of times followed, and the main horizon in days.
    time_unit, start
        The unit of those times, by default what their heading says or else days. With a column of `start` dates,
        `follow_up` holds dates too.
    competing
        The values that end follow-up and rule the event out, such as death from another cause.
    population_rate
        The true rate behind a case-control or enriched sample.
    """

    column: str
    events: tuple[str, ...] = ()
    label: str = ""
    follow_up: str | None = None
    days: float | None = Field(default=None, gt=0)
    population_rate: float | None = Field(default=None, gt=0, lt=1)
    time_unit: TimeUnit | None = optional(None)
    start: str | None = optional(None)
    competing: tuple[str, ...] = optional(())

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if (self.follow_up is None) != (self.days is None):
            raise ValueError("A time to an event needs both a follow-up column and a horizon in days.")
        if not self.events and (self.follow_up or self.population_rate):
            raise ValueError("A follow-up time or a population rate needs a value that is the event.")
        if not self.follow_up and (self.competing or self.start or self.time_unit):
            raise ValueError("A competing event, a start date or a unit of time needs a follow-up column.")
        return self

    @property
    def columns(self) -> list[str]:
        return [name for name in (self.column, self.follow_up, self.start) if name]

    def name(self, variables: Mapping[str, Variable]) -> str:
        """The outcome in words, with its horizon."""
        variable = variables[self.column]
        chosen = [variable.levels[at].label for at in level_positions(variable, self.events)]
        plain = not chosen or (len(chosen) == 1 and re.fullmatch(f"yes|present|positive|{_ILL}", level_key(chosen[0])))
        text = self.label or (variable.label if plain else f"{variable.label}: {' or '.join(chosen)}")
        return f"{text} within {self.days:g} days" if self.days else text

    def is_like_death(self, variables: Mapping[str, Variable]) -> bool:
        """Whether the event's own words say that it is death, or a composite such as MACE."""
        variable = variables[self.column]
        chosen = [variable.levels[at].label for at in level_positions(variable, self.events)]
        if self.label:
            return _has_word(_FATAL, self.label) and not speaks_of_surviving(self.label)
        named = (
            [variable.label, variable.name] if [*map(level_key, chosen)] in [[yes] for _, yes in _NO_AND_YES] else []
        )
        return _has_word(_FATAL, *chosen, *named) and not speaks_of_surviving(*named or chosen)

    def class_names(self, variables: Mapping[str, Variable]) -> tuple[str, ...]:
        """The names of what `status` gives."""
        if not self.events:
            return tuple(level.label for level in variables[self.column].levels)
        return ("Censored", "Event", "Competing event")[: 2 + bool(self.competing)] if self.follow_up else YES_NO

    def status(self, variables: Mapping[str, Variable], table: pd.DataFrame) -> Array:
        """Each row's class, at the end of its follow-up if it has one; or NaN."""
        variable = variables[self.column]
        values = encode(variable, table).values
        if not self.events:
            return values
        event, competing = (np.isin(values, level_positions(variable, own)) for own in (self.events, self.competing))
        return np.where(np.isnan(values), np.nan, event + 2 * competing)

    def unit(self, variables: Mapping[str, Variable]) -> str:
        stated = stated_unit(variables[str(self.follow_up)])
        return self.time_unit or (stated if stated and unit_factor(stated, "days") else "days")

    def days_followed(self, variables: Mapping[str, Variable], table: pd.DataFrame) -> Array:
        """NaN where that is not known, and 0 for an outcome without follow-up."""
        if self.follow_up is None:
            return np.zeros(len(table))
        end = variables[self.follow_up]
        if self.start:
            first, last = (as_days(one, table) for one in (variables[self.start], end))
            if (np.abs([first, last]) > _MOST_DAY_NUMBER).any():
                raise InputError(f'"{self.start}" and "{self.follow_up}" must both hold dates, such as 2021-03-05.')
            days = last - first
        elif end.kind == "date":
            raise UnsettledError(f'"{self.follow_up}" holds dates, so follow-up needs its start too.', "--start COLUMN")
        else:
            days = measured(end, table) * (unit_factor(self.unit(variables), "days") or 1)
        if negative := int((days < 0).sum()):
            raise InputError(
                f'The follow-up in "{self.follow_up}" is negative for {counted(negative, "patient")}. '
                "Correct that, or declare the value a missing code."
            )
        return np.asarray(days.round(6))

    def y(self, status: Array, days: Array) -> Array:
        """Known outcomes, as models take them."""
        return follow_up(status, days) if self.follow_up else status.astype(int)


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
