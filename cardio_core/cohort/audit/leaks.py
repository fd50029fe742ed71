"""Columns that give the outcome away."""

import re
from collections.abc import Iterator

import numpy as np

from cardio_core.cohort.audit.subject import Column, Problem, Subject, problem
from cardio_core.cohort.spelling import words_of
from cardio_core.cohort.steps import leave_out
from cardio_core.cohort.variable import Variable
from cardio_core.records import Array

_AFTERWARDS = {
    "follow-up time or length of stay": (
        r"lenfol|futime|fu ?(?:time|days|months|years)|follow ?up|los"
        r"|length of (?:\w+ )?stay|(?:hospital|icu|ccu) (?:stay|days)"
        r"|days in (?:hospital|icu|ccu)|surv(?:ival)? ?(?:time|days|months"
        r"|years)|(?:time|days) to (?:death|event|discharge)"
        r"|^(?:time|days|tte)$|censor\w*|住院天数|随访"
    ),
    "a date": r"date|\w+date|datetime|^year$|(?:admission|enrol+ment|calendar|cohort|study|end) year|日期",
    "another outcome": (
        r"death|died|dead|deceased|mortality|expired?|surviv\w+|alive"
        r"|vital status|vital \d+|[df]stat|outcome|endpoint|macc?e"
        r"|readmi\w+|rehospitali\w+|discharged?|^(?:status|event)$|死亡|出院"
    ),
}
_BEFOREHAND = r"family|fam|history|hx|previous|prior|parent\w*|father|mother|predicted|expected|score|risk|to date"
_TREATMENT = re.compile(
    r"\b(drug|therapy|treat\w*|tx|rx|medication|statins?|aspirin|heparin|\w*blocker|inhibitor|arb|acei|anticoagulant|tpa"
    r"|thromboly\w+|fibrinoly\w+|pci|cabg|stent\w*|surgery|ventilat\w+|inotropes?|iabp|dialysis|diuretics?|nitrates?"
    r"|spironolactone|clopidogrel|ticagrelor|prasugrel|opioid|nsaid|relief|ttr|transfusion)\b"
)
_ALL_BUT_CERTAIN = 0.97
_SUSPICIOUS = 0.93


def treatments(variables: list[Variable]) -> list[Variable]:
    """The predictors that sound like treatments, which are often given after the moment of prediction."""
    named = ((variable, words_of(f"{variable.name} {variable.label}")) for variable in variables)
    return [v for v, words in named if _TREATMENT.search(words) and not re.search(rf"\b({_BEFOREHAND})\b", words)]


def _serial(column: Column) -> bool:
    """A spreadsheet's day numbers, from 1980 to 2050."""
    return len(column.distinct) > 10 and column.distinct[0] > 29_220 and column.distinct[-1] < 54_790


def known_afterwards(subject: Subject) -> Iterator[Problem]:
    remaining = [column for column in subject.suspects("known-later") if not column.named(_BEFOREHAND)]
    for what, pattern in _AFTERWARDS.items():
        if found := [column for column in remaining if column.named(pattern) or (what == "a date" and _serial(column))]:
            remaining = [column for column in remaining if column not in found]
            message = (
                f"{{columns}}: {what}, by the look of it. "
                "That is not a fact about a new patient at the moment of prediction."
            )
            yield problem("known-later", "serious", found, message, leave_out([c.name for c in found], what), True)


def unusable_columns(subject: Subject) -> Iterator[Problem]:
    variables = [v for v in subject.cohort.state.variables.values() if v.role == "excluded"]
    for kind, words in (("date", "dates, which tell how long a patient was followed"), ("text", "free text")):
        if found := list(subject.unanswered("personal", [v for v in variables if v.kind == kind])):
            yield problem(kind, "note", found, f"{{columns}}: {words}. Not used to predict.")


def _auc(events: Array, totals: Array) -> float:
    """The AUC of ordered groups, from their counts."""
    others = totals - events
    pairs = events.sum() * others.sum()
    return float((events * (np.cumsum(others) - others / 2)).sum() / pairs) if pairs else 0.5


def _separation(position: Array, event: Array, ordered: bool) -> tuple[float, float]:
    """How well groups tell events from the rest: the AUC, and how many standard errors it is above a half."""
    totals, events = np.bincount(position), np.bincount(position, event)
    order = slice(None) if ordered else np.argsort(events / np.maximum(totals, 1))
    auc = 0.5 + abs(_auc(events[order], totals[order]) - 0.5)
    spread = (1 - ((totals / totals.sum()) ** 3).sum()) * (len(event) + 1) / (12 * max(event.sum() * (~event).sum(), 1))
    return auc, (auc - 0.5) / np.sqrt(spread) if spread > 0 else 0.0


def _event(subject: Subject) -> Array:
    """With several classes, the event is being outside the largest."""
    y = subject.y
    return np.asarray(y == 1 if y.max(initial=0) <= 1 else y != np.bincount(y).argmax())


def gives_outcome_away(subject: Subject) -> Iterator[Problem]:
    event = _event(subject)
    for column in subject.suspects("leak"):
        if verdict := _leak_evidence(column, event, subject.y):
            evidence, clear = verdict
            verb = "gives" if clear else "may give"
            message = f"{{columns}} {verb} the outcome away: {evidence}. It was probably recorded afterwards."
            yield problem(
                "leak", "serious", [column], message, leave_out([column.name], "gives the outcome away"), clear
            )


def _leak_evidence(column: Column, event: Array, y: Array) -> tuple[str, bool] | None:
    auc, z = _separation(column.blank.astype(int), event, ordered=True)
    if auc >= _SUSPICIOUS and z > 4:
        return f"whether it is filled in has an AUC of {auc:.2f}", True
    position, seen = np.searchsorted(column.distinct, column.values[~column.blank]), event[~column.blank]
    few = len(column.distinct) <= column.recorded / 15
    auc, z = _separation(position, seen, ordered=not (few and column.variable.categorical))
    several = y.max() > 1
    if auc >= _SUSPICIOUS and z > 4 and not (several and column.variable.kind == "continuous"):
        return f"alone it has an AUC of {auc:.2f}, which no bedside measurement reaches", auc >= _ALL_BUT_CERTAIN
    if column.variable.categorical and not several:
        events = np.bincount(position, seen)
        certain = (events == column.counts) & (column.counts >= 15) & (event.mean() ** column.counts < 1e-10)
        if certain.any():
            level = column.variable.levels[int(column.distinct[certain.argmax()])].label
            return f'all {column.counts[certain.argmax()]:,} patients with "{level}" had the event', bool(
                event.mean() < 0.5
            )
    return None


def copies_of_leaks(subject: Subject) -> Iterator[Problem]:
    state = subject.cohort.state
    findings = [step.finding for step in subject.cohort.steps if step.finding and step.active]
    names = {name for f in findings if f.code in {"leak", "known-later", "identifier"} for name in f.columns}
    names |= {state.outcome.follow_up} if state.outcome and state.outcome.follow_up else set()
    leaks = [subject.column(name) for name in sorted(names) if state.variables[name].kind == "continuous"]
    for column in subject.suspects("copied-leak"):
        for leak in leaks if column.variable.kind == "continuous" else ():
            same = int((column.values == leak.values).sum())
            _, mine, theirs = np.intersect1d(column.distinct, leak.distinct, assume_unique=True, return_indices=True)
            by_chance = (column.counts[mine] * leak.counts[theirs]).sum() / len(column.values)
            if leak is not column and same >= max(10, 0.03 * column.recorded, 2.5 * by_chance + 5 * np.sqrt(by_chance)):
                message = (
                    f'{{columns}} equals "{leak.label}", which was left out, for {same:,} patients; '
                    f"chance would give {by_chance:.0f}."
                )
                yield problem(
                    "copied-leak", "serious", [column], message, leave_out([column.name], "copies a leak"), True
                )
                break


def telling_blanks(subject: Subject) -> Iterator[Problem]:
    event = _event(subject)
    columns = [column for column in subject.predictors("") if column.blank.any()]
    if not columns:
        return
    strengths = {column: _separation(column.blank.astype(int), event, ordered=True)[1] for column in columns}
    telling = sorted((column for column in columns if strengths[column] > 4), key=lambda column: -strengths[column])
    auc, z = _separation(np.sum([column.blank for column in columns], axis=0), event, ordered=True)
    if telling or z > 4:
        message = (
            f"Blanks depend on the outcome: their number alone has an AUC of {auc:.2f}"
            + (", most of all in {columns}" if telling else "")
            + '. The default handling, "unknown", keeps a model from using this; the other modes do not.'
        )
        yield problem("informative-blanks", "serious", telling, message)
