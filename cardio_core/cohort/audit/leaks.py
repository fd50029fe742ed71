"""Columns that may give the outcome away. Each stays out until the user lets it in."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd

from cardio_core.cohort.audit.questions import Choice, Question, ask
from cardio_core.cohort.audit.redundancy import FEWEST_NAMED
from cardio_core.cohort.audit.separation import levels_without, separation
from cardio_core.cohort.audit.subject import Column, Subject
from cardio_core.cohort.measurements import stated_unit
from cardio_core.cohort.repeats import patient_numbers
from cardio_core.cohort.spelling import words_of
from cardio_core.cohort.units import is_unit, unit_factor
from cardio_core.cohort.variable import Variable
from cardio_core.errors import listing
from cardio_core.records import Array

LEAKS = ("leak", "follow-up", "known-later", "copied-leak")

_STAY = r"los|length of (?:\w+ )?stay|(?:hospital|icu|ccu) (?:stay|days)|住院天数"
_DURATION = (
    r"lenfol|futime|fu ?(?:time|days|months|years)|follow ?up|surv(?:ival)? ?(?:time|days|months|years)|随访"
    rf"|(?:time|days) to (?:death|event|discharge)|^(?:time|days|tte)$|{_STAY}"
)
_LATER = r"discharged?|follow ?up|出院"
_DATE = r"date|datetime|^year$|(?:admission|enrol+ment|calendar|cohort|study|end) year|日期"
_OUTCOME = (
    r"death|died|dead|deceased|mortality|expired|surviv\w+|alive|vital status|[df]stat|outcome|endpoint|macc?e"
    r"|censor\w*|readmi\w+|rehospitali\w+|^(?:status|event)$|死亡"
)
_BEFOREHAND = r"family|fam|history|hx|previous|prior|parent\w*|father|mother|predicted|expected|score|risk|to date"
_TREATMENT = re.compile(
    r"\b(drug|therapy|treat\w*|tx|rx|medication|statins?|aspirin|heparin|\w*blocker|inhibitor|arb|acei|anticoagulant|tpa"
    r"|thromboly\w+|fibrinoly\w+|pci|cabg|stent\w*|surgery|ventilat\w+|inotropes?|iabp|dialysis|diuretics?|nitrates?"
    r"|spironolactone|clopidogrel|ticagrelor|prasugrel|opioid|nsaid|relief|ttr|transfusion)\b"
)
_SUSPICIOUS_AUC = 0.93
_BEYOND_CHANCE = 4
# How programs count time: the count on 1 January 1970, and what one day adds.
_CLOCKS = (
    (25_569, 1),  # spreadsheets
    (2_440_588, 1),  # Julian days
    (141_428 * 86_400, 86_400),  # SPSS
    *((days * day, day) for days in (0, 3653) for day in (1, 86_400, 86_400_000)),  # R and Unix; SAS and Stata
)
_YEAR, _MONTH, _DAY = r"(?:19[5-9]|20[0-4])\d", r"(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])"
_DIGITS_OF_A_DATE = [
    re.compile(pattern)
    for pattern in (
        rf"{_YEAR}{_MONTH}(?:{_DAY}(?:[012]\d(?:[0-5]\d){{1,2}})?)?",
        rf"{_YEAR}(?!000)[0-3]\d\d",
        rf"\d\d{_MONTH}{_DAY}",
        rf"{_DAY}{_MONTH}(?:{_YEAR}|\d\d)",
        rf"{_MONTH}{_DAY}(?:{_YEAR}|\d\d)",
    )
]


def treatments(variables: list[Variable]) -> list[Variable]:
    """The predictors that sound like treatments, which are often given after the moment of prediction."""
    named = ((variable, words_of(f"{variable.name} {variable.label}")) for variable in variables)
    return [v for v, words in named if _TREATMENT.search(words) and not re.search(rf"\b({_BEFOREHAND})\b", words)]


def is_a_stay(variable: Variable) -> bool:
    """Whether a duration is named as time in hospital, which ends at discharge and so is no follow-up."""
    return bool(re.search(rf"\b(?:{_STAY})\b", words_of(f"{variable.name} {variable.label}")))


def treatments_sentence(names: list[str], most: int = 6) -> str:
    return f"{listing(names, most)} {'sound like treatments' if len(names) > 1 else 'sounds like a treatment'}."


def _suspects(subject: Subject) -> list[Column]:
    return [one for one in subject.predictors() if len(one.distinct) and not subject.settled(one.name, *LEAKS)]


def _question(subject: Subject, column: Column, code: str, evidence: str) -> Question:
    state = subject.cohort.state
    assert state.outcome
    if subject.settled(column.name, "role"):
        message = f"{column.title} {evidence}. It is used, because its role was set to predictor."
        return ask(code, "note", [column.name], message)
    later = "Follow-up time: leave it out" if code == "follow-up" else "Leave it out"
    question = ask(
        code,
        "serious",
        [column.name],
        f"{column.title} {evidence}. Is it known at {state.moment}, before the outcome?",
        column.leave_out("a follow-up time" if code == "follow-up" else "may give the outcome away", later),
        column.use("Known in time: use it"),
        assume="out",
    )
    # What predicts one outcome fairly may give another away, so letting it in holds for this outcome only.
    out, use = question.choices
    finding = question.finding.but(outcome=state.outcome.column)
    return replace(question, choices=(out, Choice(use.key, use.label, use.step.but(finding=finding))))


def leaks(subject: Subject) -> Iterator[Question]:
    """By what a column does; failing that, by what it is called, if its values fit the name."""
    former = {name for outcome in subject.cohort.former_outcomes for name in outcome.columns}
    for column in _suspects(subject):
        if _holds_dates(column, subject.event):
            yield _question(subject, column, "known-later", "holds dates, which tell how long a patient was followed")
        elif subject.has_a_usual_outcome and (evidence := _follow_up_evidence(column, subject.event)):
            yield _question(subject, column, "follow-up", evidence)
        elif evidence := _outcome_evidence(subject, column):
            yield _question(subject, column, "leak", evidence)
        elif found := _named_evidence(column, subject.event):
            yield _question(subject, column, *found)
        elif column.name in former:
            yield _question(subject, column, "known-later", "was part of the outcome before")


def _holds_dates(column: Column, event: Array) -> bool:
    """Years, dates written as 20210305 or 050321, or a program's count of days or seconds since 1995."""
    if len(column.numbers) < 2 or column.measured or _has_another_unit(column):
        return False
    numbers, next_year = np.sort(column.numbers), date.today().year + 1
    low, high = column.quantile(0.01), column.quantile(0.99)
    if low >= 1950 and high <= next_year:
        return bool(np.median(np.diff(numbers)) <= 5)
    if low < 9000 or not column.many_valued:
        return False
    some = [f"{number:.0f}" for number in numbers[:: len(numbers) // 100 + 1]]
    for pattern in _DIGITS_OF_A_DATE if column.whole else ():
        if np.mean([bool(pattern.fullmatch(text) or pattern.fullmatch(f"0{text}")) for text in some]) > 0.95:
            return True
    first, last = ((date(year, 1, 1) - date(1970, 1, 1)).days for year in (1995, next_year + 1))
    counted = any(zero + first * day <= low and high <= zero + last * day for zero, day in _CLOCKS)
    # Many amounts lie between 9,000 and 25,000 too, so those days must also go with the outcome.
    return counted and (low > 30_000 or separation(*_known(column, event)).z > 2.5)


def _has_another_unit(column: Column) -> bool:
    """Whether a column states a unit that is not one of time."""
    unit = stated_unit(column.variable)
    return is_unit(unit) and not unit_factor(unit, "days")


def _known(column: Column, event: Array) -> tuple[Array, Array]:
    """The recorded patients' places among the distinct values, and whether each had the event."""
    return np.searchsorted(column.distinct, column.values[~column.blank]), event[~column.blank]


def _follow_up_evidence(column: Column, event: Array) -> str:
    """A duration is shorter in those with the event, and starts abruptly near 0, where a measurement tails off."""
    if not column.many_valued or column.distinct[0] < 0 or column.measured or _has_another_unit(column):
        return ""
    found = separation(*_known(column, event))
    if found.auc > 0.35 or found.z < _BEYOND_CHANCE:
        return ""
    events, others = column.values[event & ~column.blank], column.values[~event & ~column.blank]
    start, lower, middle, upper = np.quantile(events, [0.02, 0.25, 0.5, 0.75])
    usual = np.median(others)
    abrupt = middle - start <= 1.15 * (upper - lower) or middle <= 0.35 * usual
    # Follow-up from a landmark starts later, and then nearly sets the outcomes apart.
    near_zero = events.min() <= (0.15 if found.auc > 0.2 else 0.35) * usual
    if not (abrupt and near_zero) or np.quantile(others, 0.99) > 8 * usual:
        return ""
    return (
        f"behaves like a follow-up time: its median is {np.median(events):.3g} with the event and {usual:.4g} without"
    )


def _outcome_evidence(subject: Subject, column: Column) -> str:
    event = subject.event
    filled = separation(column.blank.astype(int), event)
    if filled.strength >= _SUSPICIOUS_AUC and filled.z > _BEYOND_CHANCE:
        return f"is filled in according to the outcome (AUC {filled.strength:.2f})"
    place, seen = _known(column, event)
    grouped = column.variable.categorical and len(column.distinct) <= column.recorded / 15
    found = separation(place, seen, ordered=not grouped)
    # One measurement may well set apart the largest of several classes.
    several = subject.classes.max() > 1
    if found.strength >= _SUSPICIOUS_AUC and found.z > _BEYOND_CHANCE and not (several and column.many_valued):
        return f"alone has an AUC of {found.strength:.2f}, which no bedside measurement reaches"
    if column.variable.categorical:
        groups, names = place, [column.variable.describe(value) for value in column.distinct]
    else:
        groups, names = (place != column.counts.argmax()).astype(int), ["its most common value", "any other value"]
    outcome = subject.cohort.state.outcome
    had = "had the event" if outcome and outcome.events else "were outside the largest class"
    for ill in (True, False):
        if len(levels := levels_without(groups, seen == ill)) and _holds_by_patient(
            subject, column, groups, seen == ill
        ):
            named = [names[at] for at in levels if (groups == at).sum() >= FEWEST_NAMED] or ["some rare values"]
            held, rows = listing(named) if column.variable.categorical else named[0], np.isin(groups, levels)
            return f"splits the outcomes: {seen[rows].sum():,} of the {rows.sum():,} patients with {held} {had}"
        if 0 in levels_without(column.blank.astype(int), event == ill):
            return f"is recorded for {column.recorded:,} patients, of whom {seen.sum():,} {had}"
    return ""


def _holds_by_patient(subject: Subject, column: Column, groups: Array, marked: Array) -> bool:
    """Whether some level is still without the outcome when a patient's many rows count once."""
    patients = patient_numbers(subject.cohort.state)[subject.cohort.analysed][~column.blank]
    once = np.unique(np.column_stack([patients, groups, marked]), axis=0, return_index=True)[1]
    return len(levels_without(groups[once], marked[once])) > 0


def _named_evidence(column: Column, event: Array) -> tuple[str, str] | None:
    if column.named(_BEFOREHAND):
        return None
    if column.named(_DURATION) and len(column.numbers) > 2 and column.numbers.min() >= 0:
        return "follow-up", "is named like a follow-up time or a length of stay"
    if column.named(_DATE) and len(column.distinct) > 2:
        return "known-later", "is named like a date"
    if column.named(_LATER) and len(column.distinct) > 1:
        return "known-later", "is named like something recorded later"
    # Another outcome goes with this one; a column that does not has only the name.
    if not column.named(_OUTCOME):
        return None
    ties = separation(*_known(column, event), not column.variable.categorical), separation(column.blank * 1, event)
    if max(found.z for found in ties) > 2.5:
        return "known-later", "is named like another outcome, and goes with this one"
    return None


def made_from_leaks(subject: Subject) -> Iterator[Question]:
    """Columns that are computed from a leak or from the outcome, here or before the file was saved."""
    cohort, state = subject.cohort, subject.cohort.state
    assert state.outcome
    flagged = {
        name for step in cohort.steps if step.finding and step.finding.code in LEAKS for name in step.finding.columns
    }
    out = {name for name in flagged if state.variables[name].role == "excluded"} | set(state.outcome.columns[1:])
    tainted = out | {
        one.name for one in state.variables.values() if one.role in {"id", "outcome"} or one.kind == "date"
    }
    reasons = {}
    for derivation in state.derivations:
        if sources := [name for name in derivation.sources if name in tainted]:
            tainted.add(derivation.name)
            reasons[derivation.name] = f'is computed from "{state.variables[sources[0]].label}", which is no predictor'
        if derivation.name == state.outcome.column:
            reasons |= dict.fromkeys(derivation.sources, "is what the outcome is computed from")
    measures = [column for name in state.variables if name in out and (column := subject.column(name)).many_valued]
    for column in _suspects(subject):
        if evidence := reasons.get(column.name) or _copy_evidence(column, measures):
            yield _question(subject, column, "copied-leak", evidence)


def _copy_evidence(column: Column, leaks: list[Column]) -> str:
    for at, leak in enumerate(leaks):
        both = ~column.blank & ~leak.blank
        if both.sum() < 30 or len(column.distinct) < 2:
            continue
        if column.many_valued:
            same = int((column.values == leak.values).sum())
            _, mine, theirs = np.intersect1d(column.distinct, leak.distinct, assume_unique=True, return_indices=True)
            by_chance = (column.counts[mine] * leak.counts[theirs]).sum() / len(column.values)
            if same >= max(10, 0.03 * column.recorded, 2.5 * by_chance + 5 * np.sqrt(by_chance)):
                return f"equals {leak.title}, which was left out, for {same:,} patients"
        if _rises_with(column.values[both][:2000], leak.values[both][:2000]):
            return f"is {leak.title}, which was left out, on another scale or in bands"
        for other in leaks[:at] if len(column.distinct) == 2 else ():
            differ = (leak.values != other.values)[both]
            if separation(differ.astype(int), column.values[both] == column.distinct[1]).strength > 0.97:
                return f"says whether {leak.title} and {other.title}, which were left out, differ"
    return ""


def _rises_with(values: Array, leak: Array) -> bool:
    """Whether values follow a leak up or down so closely that sorting by one sorts the other."""
    if np.unique(values, return_counts=True)[1].max() > len(values) - 10:
        return False
    ranks = pd.Series(values[np.argsort(leak, kind="stable")]).rank().to_numpy()
    return bool(max(np.corrcoef(ranks, np.sort(ranks)[::way])[0, 1] for way in (1, -1)) > 0.97)


def telling_blanks(subject: Subject) -> Iterator[Question]:
    columns = [column for column in subject.predictors() if column.blank.any()]
    if not columns:
        return
    strengths = {column: separation(column.blank.astype(int), subject.event).z for column in columns}
    telling = sorted((one for one in columns if strengths[one] > _BEYOND_CHANCE), key=lambda one: -strengths[one])
    found = separation(np.sum([column.blank for column in columns], axis=0), subject.event)
    if telling or found.z > _BEYOND_CHANCE:
        most = f", most of all in {listing([one.variable.label for one in telling], 3)}" if telling else ""
        message = (
            f"Blanks depend on the outcome: their number alone has an AUC of {found.strength:.2f}{most}. "
            'The default handling, "unknown", keeps a model from using this; the other modes do not.'
        )
        yield ask("informative-blanks", "check", [one.name for one in telling], message)
