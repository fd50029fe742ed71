"""A cohort as arrays, checked and ready for modelling."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from cardio_core.cohort.cohort import Cohort
from cardio_core.cohort.derivations import level_positions
from cardio_core.cohort.inputs import Inputs
from cardio_core.cohort.outcome import Outcome
from cardio_core.cohort.repeats import patient_numbers
from cardio_core.cohort.variable import Moment
from cardio_core.errors import InputError
from cardio_core.outcomes import OutcomeKind, kind_with
from cardio_core.records import Array, Record

FEWEST_EVENTS = 5


class Target(Record):
    """What a model predicts. `rates` are the classes' shares in the population that its risks refer to."""

    name: str
    classes: tuple[str, ...]
    rates: tuple[float, ...]
    prevalence_weighted: bool
    outcome: Outcome
    inputs: Inputs
    moment: Moment

    @cached_property
    def kind(self) -> OutcomeKind:
        return kind_with(len(self.classes), self.rates if self.prevalence_weighted else None)


@dataclass(frozen=True)
class Dataset:
    """`rows` are positions in the file. Rows with the same `patients` number never straddle a split."""

    X: Array
    y: Array
    rows: Array
    patients: Array
    inputs: Inputs
    target: Target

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


def outcome_sentence(cohort: Cohort) -> str:
    """Which value is the event, and how many patients had it."""
    names, outcome = outcome_names(cohort), cohort.state.outcome
    assert outcome is not None
    variable = cohort.state.variables[outcome.column]
    counts = np.bincount(cohort.classes[cohort.analysed].astype(int), minlength=len(names))
    if not outcome.events:
        sizes = ", ".join(f'"{name}" {count:,}' for name, count in zip(names, counts, strict=True))
        return f'The classes of "{variable.label}" are {sizes}.'
    return f"{event_words(cohort)}: {counts[1]:,} of {counts.sum():,} patients ({counts[1] / counts.sum():.1%}) had it."


def target_of(cohort: Cohort) -> Target:
    state, outcome, names = cohort.state, cohort.state.outcome, outcome_names(cohort)
    assert outcome is not None
    counts = np.bincount(cohort.classes[cohort.analysed].astype(int), minlength=len(names))
    if len(names) == 2 and counts.min() < FEWEST_EVENTS:
        raise InputError(
            f"{counts[1]:,} patients had the event and {counts[0]:,} did not. A model needs at least {FEWEST_EVENTS} "
            "of each: add patients, or choose a more common outcome such as a composite."
        )
    if counts.min() < 3:
        raise InputError(
            f'Only {counts.min()} patient(s) are in the class "{names[counts.argmin()]}", and a class needs at least '
            "3. Merge it with another level, or choose which values count as the event."
        )
    anchor = outcome.anchor(state.variables, state.table[state.included])
    return Target(
        name=outcome.name(state.variables),
        classes=names,
        rates=tuple(counts / counts.sum()) if anchor is None else (1 - anchor, anchor),
        prevalence_weighted=anchor is not None,
        outcome=outcome,
        inputs=Inputs.of(state, filter(None, (outcome.column, outcome.follow_up))),
        moment=state.moment,
    )


def dataset_of(cohort: Cohort, without: tuple[str, ...] = ()) -> Dataset:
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
    return Dataset(
        X=X[:, : len(names)],
        y=cohort.classes[cohort.analysed].astype(int),
        rows=np.flatnonzero(cohort.analysed),
        patients=patient_numbers(cohort.state)[cohort.analysed],
        inputs=Inputs.of(cohort.state, names),
        target=target,
    )
