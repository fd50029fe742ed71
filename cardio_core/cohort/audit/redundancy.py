"""Columns and levels that hold too little to learn from."""

from collections.abc import Iterator

import numpy as np

from cardio_core.cohort.audit.subject import Problem, Subject, problem
from cardio_core.cohort.steps import MergeLevels, leave_out
from cardio_core.errors import listing

_MOST_BLANK = 0.8
_RARE_BELOW = 5
_ROWS_COMPARED = 5000


def empty_columns(subject: Subject) -> Iterator[Problem]:
    predictors = subject.cohort.state.predictors
    constant = [column for column in subject.unanswered("constant", predictors) if len(column.distinct) < 2]
    if constant:
        remedy = leave_out([column.name for column in constant], "constant")
        yield problem("constant", "note", constant, "{columns}: the same for every patient, or empty.", remedy, True)
    sparse = [c for c in subject.predictors("mostly-blank") if c.blank.mean() > _MOST_BLANK and c not in constant]
    if sparse:
        message = f"{{columns}}: blank for more than {_MOST_BLANK:.0%} of patients."
        yield problem(
            "mostly-blank", "check", sparse, message, leave_out([c.name for c in sparse], "mostly blank"), True
        )


def duplicate_columns(subject: Subject) -> Iterator[Problem]:
    columns = [column for column in subject.predictors("duplicate-column") if len(column.distinct) > 1]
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
        if copy.recorded - copy.counts.max() >= _RARE_BELOW:
            how = "repeats" if exact else f"is nearly a copy (rank correlation {likeness[at].max():.2f}) of"
            message = f'{{columns}} {how} "{original.label}", so the two would share one effect.'
            yield problem("duplicate-column", "note", [copy], message, leave_out([copy.name], "a copy"), exact)


def rare_levels(subject: Subject) -> Iterator[Problem]:
    lopsided = []
    for column in subject.predictors("rare-level"):
        rare = column.distinct[column.counts < _RARE_BELOW] if column.variable.categorical else column.distinct[:0]
        levels = [column.variable.levels[int(at)] for at in rare]
        if column.variable.kind == "binary" and levels and len(column.distinct) == 2:
            lopsided.append(column)
        elif column.variable.kind == "nominal" and levels:
            can_merge = 2 <= len(levels) < len(column.variable.levels)
            merge = MergeLevels(column=column.name, levels=tuple(v.value for v in levels), label="other (rare)")
            message = f"In {{columns}}, fewer than {_RARE_BELOW} patients have {listing([v.label for v in levels])}."
            yield problem("rare-level", "note", [column], message, merge if can_merge else None)
    if lopsided:
        message = f"{{columns}}: fewer than {_RARE_BELOW} patients differ from the rest, too few to show an effect."
        yield problem("rare-level", "note", lopsided, message, leave_out([c.name for c in lopsided], "too rare"))
