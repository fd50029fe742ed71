"""A cohort as arrays, checked and ready for modelling."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from cardio_core.cohort.cohort import Cohort
from cardio_core.cohort.derivations import level_positions
from cardio_core.cohort.directions import directed, directions_of
from cardio_core.cohort.inputs import Inputs, Labels
from cardio_core.cohort.outcome import YES_NO, Outcome
from cardio_core.cohort.repeats import patient_numbers
from cardio_core.cohort.variable import Moment
from cardio_core.errors import InputError, counted
from cardio_core.outcomes import OutcomeKind, kind_with
from cardio_core.outcomes.calibration import time_grid
from cardio_core.outcomes.survival import EVENT, LifeTable, censored_before, longest_supported
from cardio_core.outcomes.time_to_event import TimeToEvent
from cardio_core.records import Array, Record

FEWEST_EVENTS = 5
_USUAL_DAYS = (30.0, 365.0, 1095.0, 1826.0, 3652.0)


class Target(Record):
    """What a model predicts. `rates` are the classes' shares in the population that its risks refer to.

    A time to an event has the `horizon` of those risks, and the cohort's `incidence` on some days.
    """

    name: str
    classes: tuple[str, ...]
    rates: tuple[float, ...]
    prevalence_weighted: bool
    outcome: Outcome
    inputs: Inputs
    moment: Moment
    horizon: float | None = None
    incidence: tuple[tuple[float, float], ...] = ()

    @classmethod
    def of(cls, outcome: Outcome, inputs: Inputs, moment: Moment, y: Array) -> Self:
        given = outcome.population_rate
        target = cls(
            name=outcome.name(inputs.variables),
            classes=YES_NO if outcome.events else outcome.class_names(inputs.variables),
            rates=(1 - given, given) if given else (),
            prevalence_weighted=bool(given),
            outcome=outcome,
            inputs=inputs,
            moment=moment,
            horizon=outcome.days,
        )
        if outcome.days:
            _check_horizon(y, outcome, inputs)
            days = time_grid(y, outcome.days)
            curve = LifeTable(y, target.kind.case_weights(y)).incidence(days)
            target = target.but(incidence=np.column_stack([days, curve]).tolist())
        return target.but(rates=target.kind.rates(y).tolist())

    @cached_property
    def kind(self) -> OutcomeKind:
        given = self.rates if self.prevalence_weighted else None
        if self.horizon:
            return TimeToEvent(horizon=self.horizon, causes=1 + bool(self.outcome.competing), population_rates=given)
        return kind_with(len(self.classes), given)

    @property
    def dropped_the_censored(self) -> bool:
        """Whether it is from release 0.1.0, which left out the patients who were censored before the horizon."""
        return self.outcome.follow_up is not None and self.horizon is None

    @property
    def commonest(self) -> str:
        return self.classes[int(np.argmax(self.rates))]

    @property
    def longest(self) -> float:
        """The last day that follow-up supports."""
        return self.incidence[-1][0] if self.incidence else 0.0

    @property
    def usual_times(self) -> list[float]:
        """The horizon, and those of a month and the usual years that have had events and enough follow-up."""
        if not self.horizon:
            return []
        supported = (days for days in _USUAL_DAYS if days <= self.longest and self.rate_by(days) > 0)
        return sorted([self.horizon, *(days for days in supported if abs(days - self.horizon) > 2)])

    def labelled(self, labels: Labels) -> Self:
        inputs = self.inputs.labelled(labels)
        return self if inputs == self.inputs else self.but(inputs=inputs, name=self.outcome.name(inputs.variables))

    def rate_by(self, days: Array | float) -> Array:
        known, rates = np.transpose(self.incidence)
        return np.asarray(np.interp(days, known, rates))

    def at(self, days: float) -> Self:
        """The same event by another time."""
        if not self.horizon:
            raise InputError(f'This model gives one risk, of "{self.name}", and none at other times.')
        if not 0 < days <= self.longest:
            raise InputError(f"The cohort's follow-up supports risks for up to {self.longest:g} days, not {days:g}.")
        outcome, rate = self.outcome.but(days=days), float(self.rate_by(days))
        changes = {"outcome": outcome, "name": outcome.name(self.inputs.variables), "rates": (1 - rate, rate)}
        return self if days == self.horizon else self.but(horizon=days, **changes)


def _check_horizon(y: Array, outcome: Outcome, inputs: Inputs) -> None:
    assert outcome.days
    if outcome.days > (longest := longest_supported(y)):
        unit = "" if outcome.start else f' "{outcome.follow_up}" was read in {outcome.unit(inputs.variables)}.'
        followed = int((y["time"] >= outcome.days).sum())
        who = f"Only {counted(followed, 'patient is', 'patients are')}" if followed else "No patient is"
        raise InputError(
            f"{who} still followed at {outcome.days:g} days, so a risk cannot be estimated. "
            f"Choose a horizon of up to {longest // 1:g} days.{unit}"
        )


@dataclass(frozen=True)
class Dataset:
    """`rows` are positions in the file. Rows with the same `patients` number never straddle a split."""

    X: Array
    y: Array
    rows: Array
    patients: Array
    inputs: Inputs
    target: Target

    @property
    def strata(self) -> Array:
        return self.target.kind.strata(self.y)

    def take(self, which: Array | slice) -> Self:
        return replace(self, X=self.X[which], y=self.y[which], rows=self.rows[which], patients=self.patients[which])

    def narrowed(self, columns: tuple[int, ...]) -> Self:
        return replace(
            self, X=self.X[:, columns], inputs=Inputs.of(self.inputs, (self.inputs.names[at] for at in columns))
        )


def outcome_names(cohort: Cohort) -> tuple[str, ...]:
    if cohort.state.outcome is None:
        raise InputError("Choose the outcome first.")
    return cohort.state.outcome.class_names(cohort.state.variables)


def event_words(cohort: Cohort) -> str:
    outcome = cohort.state.outcome
    assert outcome is not None
    variable = cohort.state.variables[outcome.column]
    levels = [variable.levels[at] for at in level_positions(variable, outcome.events)]
    values = " or ".join(f'"{one.value}"' + ("" if one.label == one.value else f" ({one.label})") for one in levels)
    return f'The event is "{variable.label}" = {values}'


def follow_up_sentence(cohort: Cohort, days: float | None = None) -> str:
    assert cohort.state.outcome
    table, days = LifeTable(cohort.y), days or cohort.state.outcome.days
    assert days
    median, early = table.median_follow_up(), censored_before(cohort.y, days)
    ruled_out = ((cohort.y["status"] > EVENT) & (cohort.y["time"] < days)).sum()
    competing = f"{ruled_out:,} had had a competing event, " if cohort.state.outcome.competing else ""
    return ("" if np.isnan(median) else f"The median follow-up was {median:,.0f} days. ") + (
        f"At {days:g} days, {table.still_at_risk(days):,.0f} were still at risk, {competing}"
        f"and {early:,.0f} had been censored."
    )


def outcome_sentence(cohort: Cohort) -> str:
    """Which value is the event, and how many patients had it."""
    names, outcome = outcome_names(cohort), cohort.state.outcome
    assert outcome is not None
    variable = cohort.state.variables[outcome.column]
    counts = np.bincount(cohort.classes[cohort.analysed].astype(int), minlength=len(names))
    if not outcome.events:
        sizes = ", ".join(f'"{name}" {count:,}' for name, count in zip(names, counts, strict=True))
        return f'The classes of "{variable.label}" are {sizes}.'
    had = f"{event_words(cohort)}: {counts[1]:,} of {counts.sum():,} patients"
    if not outcome.follow_up:
        return f"{had} ({counts[1] / counts.sum():.1%}) had it."
    competing = f", and {counts[2]:,} had a competing event" if outcome.competing else ""
    return f"{had} had it during follow-up{competing}. {follow_up_sentence(cohort)}"


def target_of(cohort: Cohort) -> Target:
    state, outcome = cohort.state, cohort.state.outcome
    if outcome is None:
        raise InputError("Choose the outcome first.")
    target = Target.of(outcome, Inputs.of(state, outcome.columns), state.moment, cohort.y)
    counts = np.bincount(target.kind.strata(cohort.y), minlength=len(target.classes))
    if len(counts) == 2 and counts.min() < FEWEST_EVENTS:
        raise InputError(
            f"{counts[1]:,} patients had the event and {counts[0]:,} did not. A model needs at least {FEWEST_EVENTS} "
            "of each: add patients, or choose a more common outcome such as a composite."
        )
    if counts.min() < 3:
        raise InputError(
            f'Only {counts.min()} patient(s) are in the class "{target.classes[counts.argmin()]}", and a class needs '
            "at least 3. Merge it with another level, or choose which values count as the event."
        )
    return target


def dataset_of(cohort: Cohort, without: tuple[str, ...] = (), directions: bool = False) -> Dataset:
    """The predictors that vary. With `directions`, each carries the direction that is in force for it."""
    target = target_of(cohort)
    predictors = [variable.name for variable in cohort.state.predictors if variable.name not in without]
    X = np.empty((int(cohort.analysed.sum()), len(predictors)), dtype=np.float32)
    names: list[str] = []
    for name in predictors:
        values = cohort.values(name)
        if np.fmin.reduce(values) < np.fmax.reduce(values):
            X[:, len(names)] = np.clip(values, -1e30, 1e30)
            names.append(name)
    if not names:
        raise InputError('No predictor is left that varies between patients. Give some columns the role "predictor".')
    inputs = Inputs.of(cohort.state, names)
    held = directions_of(cohort.state) if directions else {}
    variables = {name: directed(one, held.get(name, "free")) for name, one in inputs.variables.items()}
    return Dataset(
        X=X[:, : len(names)],
        y=cohort.y,
        rows=np.flatnonzero(cohort.analysed),
        patients=patient_numbers(cohort.state)[cohort.analysed],
        inputs=inputs.but(variables=variables),
        target=target,
    )
