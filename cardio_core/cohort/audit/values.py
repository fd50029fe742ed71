"""Values that cannot be right: impossible, in another unit, or mangled by a spreadsheet."""

import re
from collections.abc import Iterator

import numpy as np

from cardio_core.cohort.audit.subject import Column, Problem, Subject, problem
from cardio_core.cohort.measurements import named_measurement
from cardio_core.cohort.steps import EditVariables, leave_out
from cardio_core.cohort.steps.base import Finding
from cardio_core.errors import listing

# Excel's day numbers for the years 2000 to 2036.
_SERIAL_DATES = (36526, 50000)


def _limits(limits: dict[Column, tuple[float | None, float | None]]) -> EditVariables:
    changes = {column.name: {"low": low, "high": high} for column, (low, high) in limits.items()}
    return EditVariables(
        changes=changes, summary=f"Read implausible values of {listing([c.label for c in limits], 3)} as blank"
    )


def unreadable_cells(subject: Subject) -> Iterator[Problem]:
    for note in subject.cohort.source.notes:
        if note.lost:
            dates = re.search(r'"\d{1,4}[-/. ]+([A-Za-z]{3}|\d\d?[-/.])|"[A-Za-z]{3}[- ]\d', note.message)
            cause = " A spreadsheet seems to have turned numbers into dates." if dates else ""
            message = f'In "{note.column}", {note.message}{cause} Correct them in the file or cell by cell.'
            code = "mangled" if dates else "unreadable"
            yield Problem(Finding(code=code, severity="check", columns=(note.column,), message=message))


def mangled_numbers(subject: Subject) -> Iterator[Problem]:
    for column in subject.measurements("mangled"):
        serial = (column.distinct >= _SERIAL_DATES[0]) & (column.distinct <= _SERIAL_DATES[1])
        if (
            serial.any()
            and not serial.all()
            and column.distinct[~serial][-1] < 300
            and column.whole == (column.distinct[~serial] % 1 == 0).all()
            and (column.distinct[serial] % 1 == 0).all()
        ):
            message = (
                f"{{columns}} has {column.counts[serial].sum():,} value(s) "
                f"near {column.distinct[serial][0]:,.0f} among "
                "small numbers. A spreadsheet read a decimal as a date and stored its day number."
            )
            remedy = _limits({column: (column.variable.low, _SERIAL_DATES[0] - 1)})
            yield problem("mangled", "serious", [column], message, remedy, True)
    for column in subject.unanswered("mangled", subject.cohort.state.identifiers):
        rounded = column.recorded and column.distinct[0] >= 1e11 and (column.distinct % 1e5 == 0).all()
        if rounded and len(column.distinct) < column.recorded:
            message = "{columns} was rounded by a spreadsheet (as 1.23E+11), so different patients now share an ID."
            yield problem("mangled", "serious", [column], message, leave_out([column.name], "rounded IDs"))


def mixed_units(subject: Subject) -> Iterator[Problem]:
    for column in subject.measurements("mixed-units"):
        if column.measured and len(column.measured.measurement.units) > 1:
            yield from _known_units(column)
        elif len(column.distinct) >= 20 and column.distinct[0] > 0:
            ratios = column.distinct[1:] / column.distinct[:-1]
            below = int(column.counts[: ratios.argmax() + 1].sum())
            if (
                ratios.max() >= 3
                and min(ratios.argmax(), len(ratios) - ratios.argmax()) >= 5
                and (min(below, column.recorded - below) >= 0.03 * column.recorded)
            ):
                message = (
                    f"{{columns}} falls into two groups with nothing between {column.distinct[ratios.argmax()]:g} and "
                    f"{column.distinct[ratios.argmax() + 1]:g} ({below:,} values below). They may be in two units."
                )
                yield problem("mixed-units", "check", [column], message, leave_out([column.name], "mixed units"))


def _known_units(column: Column) -> Iterator[Problem]:
    assert column.measured
    low, high = column.measured.possible
    (other,) = column.measured.measurement.units.keys() - {column.measured.unit}
    factor = column.measured.factor_from(other)
    # Where the two units' ranges overlap, the border lies midway between their middles on a log scale.
    border = column.quantile(0.5) / np.sqrt(factor)
    start, end = (
        (low / factor, min(high / factor, border)) if factor > 1 else (max(low / factor, border), high / factor)
    )
    stray = (column.distinct >= start) & (column.distinct <= end)
    impossible = stray & ((column.distinct < low) | (column.distinct > high))
    if column.counts[impossible].sum() < (1 if factor in {100, 0.01} else max(2, 0.005 * column.recorded)):
        return
    if (
        column.counts[impossible].sum() < column.counts[stray].sum() / 2
        and column.counts[stray].sum() < 0.1 * column.recorded
    ):
        start, end = (start, min(end, low)) if factor > 1 else (max(start, high), end)
        stray = impossible
    fix = {"low": float(f"{start:.3g}"), "high": float(f"{end:.3g}"), "factor": factor}
    remedy = EditVariables(
        changes={column.name: {"unit_fixes": [fix], "unit": column.measured.unit}},
        summary=f'Converted the values of "{column.label}" that were in {other}',
    )
    message = f"{{columns}} is in {column.measured.unit}, but {column.counts[stray].sum():,} value(s) fit only {other}."
    yield problem("mixed-units", "serious", [column], message, remedy, True)


def implausible_values(subject: Subject) -> Iterator[Problem]:
    impossible: dict[Column, tuple[float | None, float | None]] = {}
    remote: dict[Column, tuple[float | None, float | None]] = {}
    for column in subject.measurements("implausible"):
        if column.variable.low is not None and column.variable.high is not None:
            continue
        limits = column.measured.possible if column.measured else _fences(column)
        if limits and (column.distinct[0] < limits[0] or column.distinct[-1] > limits[1]):
            (impossible if column.measured else remote)[column] = limits
    for found, words in (
        (impossible, "that no patient can have"),
        (remote, "so far from the rest that they look mistyped"),
    ):
        if found:
            outside = {c: (c.distinct < low) | (c.distinct > high) for c, (low, high) in found.items()}
            count = sum(int(column.counts[which].sum()) for column, which in outside.items())
            first = next(iter(found))
            example = f'{first.distinct[outside[first]][-1]:g} for "{first.label}"'
            message = f"{{columns}}: {count:,} value(s) {words}, such as {example}."
            yield problem("implausible", "check", found, message, _limits(found), found is impossible)


def _fences(column: Column) -> tuple[float, float] | None:
    """Far wider than the usual fences, and on a log scale where it can be, so that a biomarker's tail stays inside."""
    if len(column.distinct) < 15:
        return None
    low, high = column.quantile(0.05), column.quantile(0.95)
    if low > 0:
        return 0.0, float(f"{high * max(high / low, 2) ** 2:.2g}")
    return None if low == 0 else (float(f"{low - 5 * (high - low):.2g}"), float(f"{high + 5 * (high - low):.2g}"))


def misnamed_columns(subject: Subject) -> Iterator[Problem]:
    for column in subject.predictors("misnamed"):
        measurement = named_measurement(column.variable)
        if measurement and column.variable.kind == "binary" and column.named(f"^(?:{measurement.names})$"):
            message = f"{{columns}} holds only two values, so it is a yes/no flag and not a measured {measurement.key}."
            yield problem("misnamed", "note", [column], message)
