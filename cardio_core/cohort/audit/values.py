"""Values that no patient can have, or that lie very far from the rest."""

from collections.abc import Iterator

from cardio_core.cohort.audit.blanks import valued
from cardio_core.cohort.audit.questions import Choice, Question, ask, edit
from cardio_core.cohort.audit.subject import Column, Subject
from cardio_core.cohort.spelling import as_number, as_text
from cardio_core.cohort.steps.base import Severity
from cardio_core.errors import counted
from cardio_core.records import Array

_SETTLED_BY = ("implausible", "mixed-units", "low", "high")


def implausible_values(subject: Subject) -> Iterator[Question]:
    """Of the file's own columns. Derived ones wait until those are put right."""
    derived = {one.name for one in subject.cohort.state.derivations}
    return _implausible(subject, [column for column in valued(subject) if column.name not in derived])


def implausible_results(subject: Subject) -> Iterator[Question]:
    derived = {one.name for one in subject.cohort.state.derivations}
    return _implausible(subject, [column for column in valued(subject) if column.name in derived])


def _implausible(subject: Subject, columns: list[Column]) -> Iterator[Question]:
    for column in columns:
        if column.variable.kind != "continuous" or subject.settled(column.name, *_SETTLED_BY):
            continue
        if limits := column.measured.possible if column.measured else _fences(column):
            real = [number for text in column.variable.real_values if (number := as_number(text)) is not None]
            low, high = min([limits[0], *real]), max([limits[1], *real])
            if (outside := (column.distinct < low) | (column.distinct > high)).any():
                yield _out_of_range(column, low, high, outside)
                continue
        if not column.measured and (question := _two_groups(column)):
            yield question


def _out_of_range(column: Column, low: float, high: float, outside: Array) -> Question:
    count = int(column.counts[outside].sum())
    held = f"{column.title} has {counted(count, 'value')} outside {low:g} to {high:g}"
    keep = edit("real", "They are real", f"Kept the outlying values of {column.title}")
    summary = f"Read the {'impossible' if column.measured else 'outlying'} values of {column.title} as blank"
    blank = edit("blank", "They are errors", summary, column.name, low=low, high=high)
    example = ", ".join(map(as_text, column.distinct[outside][-3:].round(4).tolist()))
    if not column.measured:
        message = f"{column.title} has {counted(count, 'value')} far from the rest: real, or typing errors?"
        return ask("implausible", "check", [column.name], message, keep, blank, example=example)
    if convert := _conversion(column, low, high, outside):
        message = f"{held}, which is not possible in {column.measured.unit}. Are they in another unit?"
        severity: Severity = "serious" if count >= 0.02 * column.recorded else "check"
        return ask(
            "mixed-units", severity, [column.name], message, convert, blank, keep, assume="blank", example=example
        )
    # Where many values are impossible, the doubt is whether the column is this measurement at all.
    certain = count <= max(0.1 * column.recorded, 1)
    message = f"{held}, which no patient can have" + ("." if certain else ": errors, or another measurement?")
    return ask(
        "implausible",
        "check" if certain else "serious",
        [column.name],
        message,
        keep,
        blank,
        assume="blank" if certain else "",
        certain=certain,
        example=example,
    )


def _conversion(column: Column, low: float, high: float, outside: Array) -> Choice | None:
    """The answer that converts the impossible values, if most would be typical in one other unit."""
    assert column.measured
    measurement = column.measured.measurement
    typical_low, typical_high = measurement.typical
    for unit, size in measurement.units.items():
        fits = outside & (column.distinct * size >= typical_low) & (column.distinct * size <= typical_high)
        if column.counts[fits].sum() > column.counts[outside].sum() / 2:
            factor = column.measured.factor_from(unit)
            start, end = (
                (low / factor, min(high / factor, low)) if factor > 1 else (max(low / factor, high), high / factor)
            )
            return edit(
                "convert",
                f"They are in {unit}: convert them",
                f"Converted the values of {column.title} that were in {unit}",
                column.name,
                unit_fixes=[{"low": start * (1 + 1e-9), "high": end * (1 - 1e-9), "factor": factor}],
                unit=column.measured.unit,
                low=low,
                high=high,
            )
    return None


def _fences(column: Column) -> tuple[float, float] | None:
    """Far wider than the usual fences, and on a log scale where it can be, so that a biomarker's tail stays inside."""
    low, high = column.quantile(0.05), column.quantile(0.95)
    if not column.many_valued or low == 0:
        return None
    if low > 0:
        return 0.0, float(f"{high * max(high / low, 2) ** 2:.1g}")
    return float(f"{low - 5 * (high - low):.1g}"), float(f"{high + 5 * (high - low):.1g}")


def _two_groups(column: Column) -> Question | None:
    """Values with a wide empty gap among them, as when two units or a spreadsheet's dates are mixed in."""
    if not column.many_valued or column.distinct[0] <= 0:
        return None
    ratios = column.distinct[1:] / column.distinct[:-1]
    lower = int(ratios.argmax()) + 1
    if ratios.max() < 3 or min(lower, len(column.distinct) - lower) < 5:
        return None
    below = int(column.counts[:lower].sum())
    return ask(
        "mixed-units",
        "check",
        [column.name],
        f"{column.title} falls into two groups far apart, of {below:,} and {column.recorded - below:,} values. "
        "Are they in one unit?",
        edit("real", "One unit", f"Kept the values of {column.title}"),
        column.leave_out("mixed units", "Two units: leave it out"),
        example=f"nothing between {column.distinct[lower - 1]:g} and {column.distinct[lower]:g}",
    )


def unreadable_cells(subject: Subject) -> Iterator[Question]:
    for note in subject.cohort.source.notes:
        asked = any(
            step.finding and step.finding.code == "word" and note.column in step.finding.columns
            for step in subject.cohort.steps
        )
        if note.lost and not asked:
            label = subject.cohort.state.variables[note.column].label
            message = (
                f'In "{label}", {counted(note.count, "cell is", "cells are")} no number in the column\'s unit, and so '
                "blank. Correct the file, or each cell."
            )
            yield ask(
                "unreadable", "check", [note.column], message, example=note.message.partition(": ")[2].rstrip(".")
            )
