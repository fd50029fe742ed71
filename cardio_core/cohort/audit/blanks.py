"""Values that may stand for "not recorded"."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from cardio_core.cohort.audit.questions import Choice, Question, ask, edit
from cardio_core.cohort.audit.redundancy import FEWEST_NAMED
from cardio_core.cohort.audit.subject import MANY_VALUES, Column, Subject
from cardio_core.cohort.outcome import Outcome
from cardio_core.cohort.spelling import BLANKS, as_number, as_text, folded, level_key, words_of
from cardio_core.cohort.steps import ChooseOutcome, EditVariables, ReadWord
from cardio_core.cohort.steps.base import Severity
from cardio_core.errors import counted, listing

_NINES = (99, 999, 9999, 99999, 999999, 99.9, 999.9)
_SURE_CODES = (*_NINES, *(-code for code in _NINES))
CODES = (*_SURE_CODES, 9, -9, -1, -7, -8, -77, -88, 77, 88, 97, 98, 777, 888, 997, 998, 7777, 8888)
_UNKNOWN = re.compile(r"unknown|missing|not (?:known|stated|recorded)|don t know|unbekannt|inconnu")
_BESIDE_UNKNOWN = re.compile(r"\b(?:\d+|status|outcome|or)\b")
_NOT_DONE_OR_NOT_DETECTED = {"nd", "n.d", "n/d"}
# A code is far outside when its distance from the other values is this many times theirs from their median.
_FAR = 3
# A value is frequent when it has this many times the patients of any other.
_FREQUENT = 3
_FEWEST_ROWS = 5
_FEWEST_COLUMNS = 6


def valued(subject: Subject) -> list[Column]:
    """The columns whose values the audit may question."""
    columns = subject.columns("predictor", "outcome")
    return [one for one in columns if one.variable.usable and not subject.settled(one.name, "as_written")]


def _is_open(column: Column, value: float | str) -> bool:
    """Whether nobody has said what a value means: not as real, and not by a label."""
    key = level_key(value)
    labelled = (level for level in column.variable.levels if level.label != level.value)
    return key not in map(level_key, (*column.variable.real_values, *(level.value for level in labelled)))


def _code(column: Column, value: float | str, count: int, evidence: str, certain: bool, severity: Severity) -> Question:
    text = as_text(value)
    shown = f'"{text}"' if as_number(text) is None else text
    held = f"{counted(count, 'patient has', 'patients have')} {shown} for {column.title}{evidence}"
    return ask(
        "hidden-blank",
        severity,
        [column.name],
        f'{held}, so it means "not recorded".' if certain else f"{held}: a real value, or not recorded?",
        edit("real", f"A real {text}", f"Kept {text} as a value of {column.title}", column.name, real_values=[text]),
        edit("blank", "Not recorded", f"Read {text} as blank in {column.title}", column.name, add_codes=[text]),
        assume="blank" if certain else "",
        certain=certain,
        value=text,
    )


def declared_unknown(subject: Subject) -> Iterator[Question]:
    """Levels whose label says that they are unknown, and "ND", which may."""
    for column in valued(subject):
        for at, count in zip(column.distinct, column.counts.tolist(), strict=True) if column.variable.levels else ():
            level = column.variable.levels[int(at)]
            if level.value in column.variable.real_values or level.merged:
                continue
            if _says_unknown(level.label) or (folded(level.label) in BLANKS and level.label != level.value):
                yield _code(column, level.value, count, f', which is labelled "{level.label}"', True, "check")
            elif level_key(level.label) in _NOT_DONE_OR_NOT_DETECTED:
                yield _code(column, level.value, count, "", False, "check")


def _says_unknown(label: str) -> bool:
    """Whether a label says that and no more: "Status unknown" does, and "Dead, cause unknown" does not."""
    rest, found = _UNKNOWN.subn("", words_of(label))
    return bool(found) and not _BESIDE_UNKNOWN.sub("", rest).strip()


def other_outcomes(subject: Subject) -> Iterator[Question]:
    """Values of the outcome beside the event and its usual opposite. They may mean that nobody knows."""
    outcome = subject.cohort.state.outcome
    assert outcome
    column = subject.column(outcome.column)
    levels = [column.variable.levels[int(at)] for at in column.distinct]
    events = {level_key(value) for value in (*outcome.events, *outcome.competing)}
    others = [at for at in np.argsort(-column.counts, kind="stable") if level_key(levels[at].value) not in events]
    for at in others[1:] if len(levels) > 2 else ():
        level, count = levels[at], int(column.counts[at])
        if level.value in column.variable.real_values or level.merged:
            continue
        labelled = f' ("{level.label}")' * (level.label != level.value)
        # With a follow-up time, a patient who was lost is censored.
        if re.search(r"\b(lost|ltfu)\b", words_of(level.label)):
            if not outcome.follow_up:
                yield _code(column, level.value, count, labelled, True, "serious")
        elif events and count >= FEWEST_NAMED:
            if outcome.follow_up:
                yield _competing(column, outcome, level.value, count)
            else:
                yield _code(column, level.value, count, f"{labelled}, which counts as no event", False, "check")


def _competing(column: Column, outcome: Outcome, value: str, count: int) -> Question:
    real, blank = _code(column, value, count, "", False, "serious").choices
    message = (
        f'{counted(count, "patient has", "patients have")} "{value}" for {column.title}. '
        "Does that rule the event out, as death from another cause would, or only end follow-up?"
    )
    question = ask(
        "hidden-blank", "serious", [column.name], message, replace(real, label="It ends follow-up"), blank, value=value
    )
    # This one is no answer to undo, but the outcome itself.
    step = ChooseOutcome(outcome=outcome.but(competing=(*outcome.competing, value)))
    return replace(question, choices=(Choice("competing", "It rules it out", step), *question.choices))


def ticks(subject: Subject) -> Iterator[Question]:
    """Columns that hold one mark or nothing. A lone 1 may be a question that only some patients were asked."""
    worded = {note.column for note in subject.cohort.source.notes if note.blanked}
    for column in valued(subject):
        levels = [level_key(level.value) for level in column.variable.levels]
        if levels in (["yes"], ["x"], ["1"]) and column.blank.any() and not subject.settled(column.name, "flag"):
            certain, no = (False, "0") if levels == ["1"] else (column.name not in worded, "no")
            yield ask(
                "flag",
                "check",
                [column.name],
                f"{column.title} is either ticked or empty" + ("." if certain else ': does empty mean "no"?'),
                edit(
                    "no", "Empty means no", f'Read empty cells of {column.title} as "no"', column.name, blank_means=no
                ),
                edit("blank", "Empty means not recorded", f"Left the empty cells of {column.title} blank"),
                assume="no" if certain else "",
                certain=certain,
            )


def words_among_numbers(subject: Subject) -> Iterator[Question]:
    for column in valued(subject):
        for word, rows in subject.cohort.state.words.get(column.name, {}).items():
            is_code = len(rows) >= _FEWEST_ROWS or level_key(word) in _NOT_DONE_OR_NOT_DETECTED
            if is_code and not any(map(str.isdigit, word)) and not subject.settled(column.name, word):
                yield ask(
                    "word",
                    "serious" if len(rows) > 0.05 * len(column.values) else "check",
                    [column.name],
                    f'{counted(len(rows), "patient has", "patients have")} "{word}" for {column.title}: '
                    "too little to detect, or not recorded?",
                    Choice("zero", "Too little to detect: 0", ReadWord(column=column.name, word=word, number=0)),
                    edit("blank", "Not recorded", f'Left "{word}" in {column.title} blank'),
                    assume="blank",
                    value=word,
                )


def codes(subject: Subject) -> Iterator[Question]:
    """Conventional codes, zeros and half grades. Only their distance, or other columns, can make them certain."""
    columns = [column for column in valued(subject) if len(column.numbers) > 1]
    throughout = {value: _coded_throughout(columns, value) for value in (0.0, 0.5)}
    for column in columns:
        eight = (8,) * (9 in column.numbers)
        for value in column.numbers[np.isin(column.numbers, (*CODES, *eight, *throughout))].tolist():
            if not _is_open(column, value):
                continue
            count = int(column.counts[column.numbers == value].sum())
            severity: Severity = "serious" if count >= 0.02 * column.recorded else "check"
            low, high = column.measured.possible if column.measured else (-np.inf, np.inf)
            if column in throughout.get(value, ()):
                yield _code(column, value, count, ", and whole rows of the file hold little else", True, severity)
            elif not low <= value <= high:
                yield _code(column, value, count, ", which no patient can have", True, severity)
            elif value in throughout:
                if _stands_apart(column, value):
                    yield _code(column, value, count, ", unlike the other values", False, severity)
            elif (distance := _distance(column, value)) >= (1 if value <= -9 else _FAR) and (
                count >= 3 or value in _SURE_CODES  # one or two patients may really have had 9, or 88
            ):
                yield _code(column, value, count, ", a usual code far outside the other values", True, severity)
            elif distance >= 1 or (value < 0 < distance):
                yield _code(column, value, count, ", outside the other values", False, severity)


def _distance(column: Column, code: float) -> float:
    """How far a code lies beyond the ordinary values, in units of their own reach from the median to that end."""
    ordinary = ~np.isin(column.numbers, [one for one in (*CODES, 8) if one < 0 or (one >= code - 2 and code > 0)])
    if ordinary.sum() < 2 or (-99 < code < 0 and column.numbers[ordinary].min() < 0):
        return 0.0
    numbers = np.sort(column.numbers[ordinary])
    end, gap = (numbers[0], numbers[0] - code) if code < 0 else (numbers[-1], code - numbers[-1])
    reach = max(abs(end - column.quantile(0.5, ordinary)), np.diff(numbers).min())
    # A few patients show little of a measurement's range.
    enough = column.counts[ordinary].sum() >= 2 * MANY_VALUES or abs(code) >= 999
    return float(gap / reach if enough else min(gap / reach, 0.99))


def _stands_apart(column: Column, value: float) -> bool:
    """Whether 0.5 lies among whole codes, or 0 well below a measurement's other values."""
    others = column.numbers != value
    if value:
        return bool(2 <= others.sum() < MANY_VALUES and (column.numbers[others] % 1 == 0).all())
    return column.many_valued and bool(column.quantile(0.01, others) >= 1.5 * np.quantile(np.diff(column.numbers), 0.1))


def _coded_throughout(columns: list[Column], value: float) -> list[Column]:
    """The columns in which a value is the file's mark for a blank: some rows hold it in most columns at once."""
    alike = [column for column in columns if column.many_valued != bool(value)]
    apart = {one: one.holding(value) for one in alike if value in one.numbers and _stands_apart(one, value)}
    uncharted = np.sum(list(apart.values()), axis=0) >= max(_FEWEST_COLUMNS, len(alike) / 2)
    if np.sum(uncharted) < _FEWEST_ROWS:
        return []
    # Where a third of patients share it, as non-smokers share 0 cigarettes, it is real too.
    return [column for column, rows in apart.items() if rows[uncharted].any() and rows.mean() < 1 / 3]


def frequent_values(subject: Subject) -> Iterator[Question]:
    """A value that far outnumbers the others. If several columns have one in the same rows, it was prefilled."""
    columns = [column for column in valued(subject) if column.many_valued and not column.variable.prefilled]
    asked = {step.finding.name for step in subject.cohort.steps if step.finding}
    taken: set[Column] = set()
    for column in columns:
        second, top = np.argsort(column.counts)[-2:]
        value, count = float(column.distinct[top]), int(column.counts[top])
        if column in taken or count < max(10, _FREQUENT * int(column.counts[second])) or not _is_open(column, value):
            continue
        rows = column.values == value
        together = {column: value} | {
            other: median
            for other in columns
            if other.distinct[0] < (median := other.quantile(0.5)) < other.distinct[-1]
            and (other.values[rows] == median).mean() >= 0.9 > 2 * (other.values == median).mean()
        }
        if len(together) >= 3:
            taken |= together.keys()
            if not any(subject.settled(one.name, "prefilled") for one in together):
                yield _prefilled(together, count)
        elif f"{column.name}:{as_text(value)}" not in asked and not (value == 0 and _stands_apart(column, 0)):
            yield _code(
                column, value, count, f", and no other value has more than {column.counts[second]:,}", False, "check"
            )


def _prefilled(values: dict[Column, float], count: int) -> Question:
    prefilled = {column.name: value for column, value in values.items()}
    labels = listing([column.variable.label for column in values])
    changes = {name: {"prefilled": prefilled} for name in prefilled}
    return ask(
        "prefilled",
        "serious",
        list(prefilled),
        f"{count:,} rows hold the same middling {labels} ({', '.join(map(as_text, prefilled.values()))}). "
        "They were filled in, not measured.",
        edit("real", "They were measured", f"Kept the repeated values of {labels}"),
        Choice(
            "blank", "Not recorded", EditVariables(changes=changes, summary=f"Read the prefilled {labels} as blank")
        ),
        assume="blank",
        certain=True,
    )
