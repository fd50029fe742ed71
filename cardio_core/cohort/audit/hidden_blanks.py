"""Numbers that stand for "not recorded"."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from cardio_core.cohort.audit.subject import Column, Problem, Subject, problem
from cardio_core.cohort.spelling import as_number, as_text, level_key
from cardio_core.cohort.steps import EditVariables
from cardio_core.errors import listing

_CODES = (
    -99999,
    -9999,
    -999,
    -99,
    -88,
    -77,
    -9,
    -8,
    -7,
    -1,
    9,
    77,
    88,
    98,
    99,
    99.9,
    777,
    888,
    998,
    999,
    999.9,
    9999,
    99999,
)
_TRUE_ZERO = (
    r"trop\w*|c?tn ?[it]|count of|number|num|n|dose|dosage|mg$|packs?"
    r"|pack ?years|cig\w*|score|days?|hours?|minutes|time"
    r"|duration|stenosis|calcium|alcohol|drinks|st|ste|oldpeak|leads|change|delta|excess|eosinophils|basophils|肌钙蛋白"
)


def _coded(columns: list[Column], code: float, evidence: str, clear: bool) -> Problem:
    text = as_text(float(code))
    changes = {c.name: {"missing_codes": [*c.variable.missing_codes, text]} for c in columns}
    remedy = EditVariables(changes=changes, summary=f"Read {text} as blank in {listing([c.label for c in columns], 3)}")
    cells = sum(int(counts[values == code].sum()) for values, counts in map(_numbers, columns))
    verb = "stands" if clear else "may stand"
    message = f'In {{columns}}, {text} {verb} for "not recorded" ({cells:,} cells): {evidence}.'
    return problem("hidden-blank", "serious" if clear else "check", columns, message, remedy, clear)


def _numbers(column: Column) -> tuple[np.ndarray, np.ndarray]:
    """The distinct numbers in a column, whatever its kind, and their counts."""
    if column.variable.kind == "continuous":
        return column.distinct, column.counts
    numbers = np.array([as_number(column.variable.levels[int(at)].value) for at in column.distinct], dtype=float)
    order = np.argsort(numbers)
    return (numbers[:0], column.counts[:0]) if np.isnan(numbers).any() else (numbers[order], column.counts[order])


def _declined(subject: Subject) -> set[str]:
    steps = (step for step in subject.cohort.steps if step.finding and not step.active)
    return {
        name for step in steps if step.finding and step.finding.code == "hidden-blank" for name in step.finding.columns
    }


def _candidates(subject: Subject) -> list[Column]:
    """One column can hold several codes, so a remedied one is looked at again; a declined one is not."""
    declined = _declined(subject)
    return [column for column in subject.predictors("") if column.name not in declined]


def flags(subject: Subject) -> Iterator[Problem]:
    single = [c for c in subject.predictors("flag") if len(c.variable.levels) == 1 and c.blank.any()]
    # A lone "Y" is a tick; a lone 1 may as well be a question that only some rows were asked.
    for ticks, unticked, clear in (({"yes", "x"}, "no", True), ({"1"}, "0", False)):
        if found := [column for column in single if level_key(column.variable.levels[0].value) in ticks]:
            changes = {column.name: {"blank_means": unticked} for column in found}
            remedy = EditVariables(changes=changes, summary=f'Read empty cells as "no" in {listing(list(changes), 3)}')
            message = f'{{columns}}: either ticked or empty, so empty {"means" if clear else "may mean"} "no".'
            yield problem("flag", "check", found, message, remedy, clear)


def sentinel_codes(subject: Subject) -> Iterator[Problem]:
    found: dict[tuple[float, str, bool], list[Column]] = defaultdict(list)
    for column in _candidates(subject):
        values, counts = _numbers(column)
        labelled = {as_number(level.value) for level in column.variable.levels if level.label != level.value}
        for code in values[np.isin(values, (*_CODES, 0.5))]:
            if code != column.variable.not_applicable and code not in labelled:
                verdict = _sentinel_evidence(column, values, counts, code)
                if verdict:
                    found[code, *verdict].append(column)
    seen: set[str] = set()
    for (code, evidence, clear), columns in found.items():
        # Two remedies for one column would overwrite each other; the second waits for the next pass.
        if columns := [column for column in columns if not clear or column.name not in seen]:
            seen |= {column.name for column in columns if clear}
            yield _coded(columns, code, evidence, clear)


def _sentinel_evidence(column: Column, values: np.ndarray, counts: np.ndarray, code: float) -> tuple[str, bool] | None:
    rest = values[values != code]
    if len(rest) < 2:
        return None
    if code == 0.5:
        if len(rest) <= 10 and (rest == np.round(rest)).all() and rest[0] < 0.5:
            return "every other value is a whole code", not column.named(_TRUE_ZERO)
    else:
        # Other codes beyond this one are not part of the range.
        ordinary = rest[~(np.isin(rest, _CODES) & ((rest < 0) | (rest > abs(code))))]
        if len(ordinary) < 2:
            return None
        low, high = ordinary[0], ordinary[-1]
        if code < 0 <= low and not (
            code == -1 and set(ordinary) == {0, 1} and counts[values == -1][0] > counts.sum() / 5
        ):
            return "no other value is negative", code < -1 or len(ordinary) > 2 or counts[0] < counts.sum() / 10
        tail = counts[values <= high][-3:].sum()
        if code - high > (high - low if code < 99 else (high - low) / 2) or low - code > (high - low) / 2:
            small_code = code >= 99 or code < 0 or (tail >= 10 and not column.named(_TRUE_ZERO))
            return "it lies far outside the other values", bool(small_code)
    if len(values) >= 15 and _spike(values, counts, code) >= 5:
        return "it is many times more frequent than the values around it", bool(
            code != values[-1] and code != values[0]
        )
    return None


def _spike(values: np.ndarray, counts: np.ndarray, value: float) -> float:
    """How many times more frequent a value is than the most frequent one near it."""
    at = int(np.searchsorted(values, value))
    near = np.concatenate([counts[max(at - 12, 0) : at], counts[at + 1 : at + 13]])
    return float(counts[at] / (near.max() + 1))


def zero_codes(subject: Subject) -> Iterator[Problem]:
    columns = [
        column
        for column in _candidates(subject)
        if column.variable.kind == "continuous"
        and 0 in column.distinct
        and len(column.distinct) >= 12
        and column.variable.not_applicable != 0
    ]
    verdicts = {column: _zero_verdict(column) for column in columns}
    clear = [column for column in columns if verdicts[column] == "clear"]
    # A row whose other measurements are zero-coded has this one coded too.
    uncharted = np.sum([column.values == 0 for column in clear], axis=0) >= max(3, len(clear) / 4)
    if np.sum(uncharted) >= 5:
        clear += [c for c in columns if verdicts[c] == "gap" and (c.values[uncharted] == 0).mean() >= 0.25]
    if clear:
        yield _coded(clear, 0, "no measured value comes near it", True)
    if unsure := [column for column in columns if verdicts[column] == "gap" and column not in clear]:
        yield _coded(unsure, 0, "it stands apart from the measured values, but it could be a real result", False)


def _zero_verdict(column: Column) -> str:
    zeros, others = int(column.counts[column.distinct == 0][0]), column.distinct != 0
    if column.measured:
        vital = column.measured.possible[0] == 0 and column.measured.measurement.key != "age"
        return "gap" if vital and zeros < 0.02 * column.recorded else "clear"
    if column.named(_TRUE_ZERO):
        return ""
    lowest, low, median = (column.quantile(share, others) for share in (0.01, 0.05, 0.5))
    if low < 0:
        spike = _spike(column.distinct, column.counts, 0)
        return "clear" if spike >= 10 else "gap" if spike >= 5 else ""
    if lowest < 1.5 * np.quantile(np.diff(column.distinct), 0.1):
        return ""
    return "clear" if low >= 0.3 * median and 3 <= zeros <= 0.6 * column.recorded else "gap"


def prefilled_rows(subject: Subject) -> Iterator[Problem]:
    columns = [c for c in subject.measurements("prefilled") if len(c.distinct) >= 15 and not c.variable.prefilled]
    taken: set[Column] = set()
    for column in columns:
        second, top = np.argsort(column.counts)[-2:]
        value, count = column.distinct[top], int(column.counts[top])
        central = column.quantile(0.35) <= value <= column.quantile(0.65) or abs(value - np.nanmean(column.values)) <= (
            0.01 * abs(value)
        )
        if column in taken or count < max(10, 0.02 * column.recorded, 3 * column.counts[second]) or not central:
            continue
        if value in {0, column.distinct[0], column.distinct[-1], column.variable.stand_in}:
            continue
        rows = column.values == value
        together = {column: float(value)}
        for other in columns:
            usual = other.quantile(0.5)
            if (
                other not in together
                and (other.values[rows] == usual).mean() >= 0.9 > 2 * (other.values == usual).mean()
            ):
                together[other] = usual
        taken |= together.keys()
        prefilled = {other.name: usual for other, usual in together.items()}
        remedy = EditVariables(
            changes={name: {"prefilled": prefilled} for name in prefilled},
            summary=f"Read the prefilled values of {listing([c.label for c in together])} as blank",
        )
        message = (
            f"{count:,} rows hold exactly the middle value of {{columns}} "
            f"({', '.join(map(as_text, together.values()))}), "
            f"where the next most common value has {column.counts[second]:,}. They were filled in, not measured."
        )
        # A round number can be a habit of the person measuring, as 120 is for blood pressure.
        yield problem("prefilled", "serious", together, message, remedy, len(together) > 1 or value % 10 != 0)
