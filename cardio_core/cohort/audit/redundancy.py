"""Columns and levels that hold too little to learn from, or too little to be named."""

import re
from collections.abc import Iterator
from functools import cache

import numpy as np
import pandas as pd

from cardio_core.cohort.audit.questions import Question, ask
from cardio_core.cohort.audit.subject import Subject
from cardio_core.cohort.encoding import holds, is_numeric
from cardio_core.cohort.repeats import patient_numbers
from cardio_core.cohort.spelling import level_key
from cardio_core.cohort.steps import PoolLevels
from cardio_core.errors import counted, listing

FEWEST_NAMED = 5
_MOST_BLANK = 0.8
_ROWS_COMPARED = 5000
_PLAIN = re.compile(r"yes|no|(?:fe)?male|.|[ivx]{2,4}|[a-z]{0,2}\d\d?(?:\.\d\d?)?[a-z+]?")
_CODE = re.compile(r"(?=.*\d)\S{1,7}")


def empty_columns(subject: Subject) -> Iterator[Question]:
    for column in subject.predictors():
        if len(column.distinct) < 2:
            message = f"{column.title} is the same for every patient, or empty."
            yield ask(
                "constant", "note", [column.name], message, column.leave_out("constant"), assume="out", certain=True
            )
        elif column.blank.mean() > _MOST_BLANK and not subject.settled(column.name, "mostly-blank", "as_written"):
            message = f"{column.title} is blank for {column.blank.mean():.0%} of patients."
            choices = column.leave_out("mostly blank"), column.use()
            yield ask("mostly-blank", "check", [column.name], message, *choices, assume="out", certain=True)


def duplicate_columns(subject: Subject) -> Iterator[Question]:
    columns = subject.predictors()
    if len(columns) < 2:
        return
    rows = slice(None, None, len(columns[0].values) // _ROWS_COMPARED + 1)
    ranks = np.zeros((len(columns), len(columns[0].values[rows])), dtype=np.float32)
    for rank, column in zip(ranks, columns, strict=True):
        known = ~column.blank[rows]
        middle = np.cumsum(column.counts) - column.counts / 2
        rank[known] = middle[np.searchsorted(column.distinct, column.values[rows][known])]
        rank[known] -= rank[known].mean() if known.any() else 0
        rank /= np.linalg.norm(rank) or 1
    likeness = np.abs(np.tril(ranks @ ranks.T, -1))
    for at in np.flatnonzero(likeness.max(axis=1) >= 0.98):
        copy, original = columns[at], columns[likeness[at].argmax()]
        exact = np.array_equal(copy.values, original.values, equal_nan=True)
        # Two rare findings in the same few patients are a coincidence.
        if copy.recorded - copy.counts.max() >= FEWEST_NAMED and not subject.settled(
            copy.name, "duplicate-column", "as_written"
        ):
            how = "repeats" if exact else f"is nearly a copy (rank correlation {likeness[at].max():.2f}) of"
            message = f"{copy.title} {how} {original.title}, so the two would share one effect."
            choices = copy.leave_out("a copy"), copy.use("Use both")
            yield ask(
                "duplicate-column", "note", [copy.name], message, *choices, assume="out" if exact else "", certain=exact
            )


def unusable_columns(subject: Subject) -> Iterator[Question]:
    excluded = [one for one in subject.cohort.state.variables.values() if one.role == "excluded"]
    for kind, words in (("date", "dates"), ("text", "free text")):
        if found := [one for one in excluded if one.kind == kind]:
            message = f"{listing([one.label for one in found], 20)}: {words}, which no model uses."
            yield ask(kind, "note", [one.name for one in found], message)


def rare_levels(subject: Subject) -> Iterator[Question]:
    columns = (one for one in subject.predictors() if one.variable.kind in {"binary", "nominal"})
    if found := [column for column in columns if column.counts.min(initial=FEWEST_NAMED) < FEWEST_NAMED]:
        labels = listing([column.variable.label for column in found])
        message = f"{labels}: some level has fewer than {FEWEST_NAMED} patients, too few to show an effect."
        yield ask("rare-level", "note", [column.name for column in found], message)


def rare_text(subject: Subject) -> Iterator[Question]:
    """Free text that so few patients hold that it could point to one. Codes and declared levels are not that."""
    cohort, state = subject.cohort, subject.cohort.state
    patients = cache(lambda: patient_numbers(state)[cohort.analysed])
    chosen = [*(pair for one in state.derivations for pair in one.conditions.items())]
    chosen += [(state.outcome.column, state.outcome.events)] if state.outcome else []
    for variable in state.variables.values():
        column = state.table[variable.name]
        if variable.kind not in {"binary", "nominal"} or is_numeric(column):
            continue
        own = {level_key(value) for name, values in chosen if name == variable.name for value in values}

        values = [(level, value) for level in variable.levels for value in level.values]
        # "41071" is a code among codes; "Smith47" among words is not.
        codes = [value for _, value in values if _CODE.fullmatch(value)]
        own |= set(map(level_key, codes)) if codes and column.isin(codes).sum() > column.count() / 2 else set()
        free = {
            at: value
            for at, (level, value) in enumerate(values)
            if level_key(value) not in own
            and not (_PLAIN.fullmatch(level_key(value)) or state.is_stated(variable.name, f"level {value}"))
            and (level.label == level.value or level.merged)
        }
        if not free:
            continue
        sizes = pd.Series(patients()).groupby(column.to_numpy()[cohort.analysed]).nunique()
        cells = sizes.index.to_series()
        if places := [at for at, value in free.items() if sizes[holds(cells, (value,))].sum() < FEWEST_NAMED]:
            message = (
                f'"{variable.label}" has {counted(len(places), "level")} of free text that fewer than {FEWEST_NAMED} '
                "patients hold. No report or model names them, unless you declare them under Variables."
            )
            finding = ask("rare-text", "note", [variable.name], message).finding
            step = PoolLevels(column=variable.name, places=places, finding=finding, automatic=True, answer="pool")
            yield Question(finding, taken=step, certain=True)
