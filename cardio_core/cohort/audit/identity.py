"""Columns that identify a patient or a centre, and rows that repeat."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from cardio_core.cohort.audit.questions import Choice, Question, ask, edit
from cardio_core.cohort.audit.subject import MANY_VALUES, Column, Subject
from cardio_core.cohort.spelling import words_of
from cardio_core.cohort.steps import DropDuplicateRows, KeepLastRecord
from cardio_core.cohort.variable import MOST_LEVELS
from cardio_core.errors import counted
from cardio_core.records import Array

ID_NAME = (
    r"p?ids?|mrn|(?:case|pat|patient|pt|row|study|record|u?subj|visit|encounter)id|identifier|rownames?|编号|住院号|病案号|序号"
    r"|(?:case|patient|pat|pt|record|row|study|subject|hospital|nhs|chart|serial|admission) (?:no|nr|num|number|code)"
    r"|^(?:patient|record|case|subject|participant)$|(?:fall|patienten) ?(?:nummer|nr)"
)
_ROW_NUMBER = r"^(?:no|nr|row|index|idx|unnamed 0)$"
_PERSONAL = (
    r"(?:first|last|sur|fore|full|given|family|patient) ?name|^name$|initials|dob|birth(?! ?weight)|birth(?:date|day)"
    r"|address|street|city|zip(?:code)?|post ?code|postal|(?:tele)?phone|e ?mail|ssn|passport"
    r"|姓名|出生|电话|地址|身份证"
)
_CENTRE = (
    r"^(?:study |pooled )?(?:site|centre|center|hospital|hosp|clinic|region|facility|klinik|zentrum|centro|医院)"
    r"(?: ?(?:id|identifier|code|no|number|name|gr \d))?$"
    r"|access group|^(?:regl|grpl|grps|esamp)$"  # as REDCap, and the widely shared GUSTO-I files, call them
)
_CATEGORY = r"dx|diag|diagnosis|icd|drg|code|region|hospital|centre|center"
_MOST_ROWS_OF_A_PATIENT = 20
_PAIRS_COMPARED = 200
_TRAITS_COMPARED = 300


def _unassigned(subject: Subject, topic: str) -> list[Column]:
    """Predictors and free text whose role nobody has set."""
    columns = subject.columns("predictor", "excluded")
    usable = (one for one in columns if one.variable.role == "predictor" or one.variable.kind == "text")
    return [one for one in usable if not subject.settled(one.name, "role", topic) and not _is_derived(subject, one)]


def _is_derived(subject: Subject, column: Column) -> bool:
    return any(one.name == column.name for one in subject.cohort.state.derivations)


def personal_details(subject: Subject) -> Iterator[Question]:
    """A name such as "street" counts only if the values fit it: many different words, or long whole numbers."""
    for column in _unassigned(subject, "personal"):
        fits = column.whole and column.quantile(0.5) >= 1000 if len(column.numbers) else True
        if column.variable.usable and fits and len(column.distinct) >= MANY_VALUES and column.named(_PERSONAL):
            message = f"{column.title} looks like a name, birth date or address, which could identify a patient. Is it?"
            choices = column.leave_out("personal", "Yes: leave it out"), column.use("No: use it")
            yield ask("personal", "serious", [column.name], message, *choices, assume="out")


def centres(subject: Subject) -> Iterator[Question]:
    """Columns that say where a patient was treated, and whole numbers that may be codes of something."""
    for column in _unassigned(subject, "site"):
        if len(column.distinct) < 2 or len(column.distinct) > column.recorded / 2:
            continue
        kind = {"kind": "nominal"} if len(column.distinct) <= MOST_LEVELS and column.variable.kind != "binary" else {}
        centre = edit(
            "centre",
            "A centre",
            f"Took {column.title} as the centre, and no predictor",
            column.name,
            role="centre",
            **kind,
        )
        category = (
            [edit("category", "A category", f"Read {column.title} as a category", column.name, **kind)] if kind else []
        )
        # Infarcts have sites too, and those are words.
        if column.named(_CENTRE) and (column.whole or not len(column.numbers)):
            message = (
                f"{column.title} seems to say where a patient was treated. A model that uses it fits no other "
                "hospital, but it can define subgroups and folds. Is it the centre?"
            )
            others = category or [column.use()] * column.variable.usable
            yield ask("site", "check", [column.name], message, centre, *others, assume="centre")
        elif _may_be_codes(column) and not subject.settled(column.name, "kind"):
            message = f"{column.title} holds {len(column.distinct)} whole numbers that look like codes. What are they?"
            amount = edit("amount", "An amount or grade", f"Kept {column.title} as an amount")
            yield ask("site", "check", [column.name], message, centre, *category, amount)


def _may_be_codes(column: Column) -> bool:
    """Whole numbers that are named like codes, or whose counts rise and fall without any shape."""
    if not column.whole or column.measured or column.variable.kind not in {"continuous", "ordinal"}:
        return False
    if column.named(_CATEGORY):
        return column.variable.unit == ""
    consecutive = column.numbers[0] == 1 and column.numbers[-1] <= 1.2 * len(column.numbers)
    scattered = column.numbers[0] > 100 and (column.numbers % 5 != 0).any() and len(column.numbers) < 30
    if not ((consecutive and len(column.numbers) >= 8) or scattered) or column.counts.mean() < 10:
        return False
    sizes = np.sqrt(column.counts)
    return bool(np.mean(np.diff(sizes) ** 2) >= sizes.var())


def identifiers(subject: Subject) -> Iterator[Question]:
    columns = [column for column in _unassigned(subject, "identifier") if len(column.distinct) > 2]
    evidence = {column: why for column in columns if (why := _serial_evidence(subject, column))}
    known = [*subject.columns("id"), *evidence]
    # Of two columns that group the rows alike, the ID is the one without coincidences, and the more evenly spread.
    for column in sorted((one for one in columns if one not in evidence and _could_be_id(one)), key=_likeness):
        if _repeats_patients(subject, column, known):
            evidence[column] = "rows that share its value agree on fixed traits, as one patient's visits do"
            known.append(column)
    for column, why in evidence.items():
        yield ask(
            "identifier",
            "serious",
            [column.name],
            f"{column.title} identifies patients: {why}. Rows with one ID stay in one fold.",
            column.leave_out("an identifier", "It is an ID", key="id", role="id"),
            column.use("It is no ID"),
            assume="id",
            certain=True,
        )


def _serial_evidence(subject: Subject, column: Column) -> str:
    different = f"{len(column.distinct):,} different values in {column.recorded:,} rows"
    fractional = len(column.numbers) and not column.whole
    named = column.named(_ROW_NUMBER) and len(column.distinct) > column.recorded / 2
    if not fractional and (named or (column.named(ID_NAME) and len(column.distinct) >= min(column.recorded / 5, 30))):
        return f"its name says so, and it has {different}"
    if column.variable.kind == "text":
        cells = subject.cohort.state.table[column.name].dropna().head(200).astype("str")
        coded = cells.str.fullmatch(r"[A-Za-z#]*[-_ ]?\d[\w-]*").mean() > 0.95
        return f"it holds codes, with {different}" if coded and len(column.distinct) == column.recorded else ""
    if not (column.many_valued and column.whole) or column.measured:
        return ""
    if (np.diff(column.values[~column.blank]) == 1).mean() > 0.9 and len(column.distinct) > column.recorded / 2:
        return "it counts up through the file"
    # Measurements that are this crowded would often coincide; numbers that are handed out never do.
    low, high = column.quantile(0.25), column.quantile(0.75)
    middle = column.counts[(column.distinct >= low) & (column.distinct <= high)]
    coincidences = len(middle) ** 2 / (2 * (high - low + 1))
    return f"it has {different}" if coincidences >= 12 and (middle > 1).sum() <= 0.1 * coincidences else ""


def _could_be_id(column: Column) -> bool:
    return len(column.distinct) >= 20 and (column.whole or not len(column.numbers)) and int(column.counts.max()) > 1


def _likeness(column: Column) -> tuple[int, float]:
    spread = (column.quantile(0.75) - column.quantile(0.25)) / np.ptp(column.numbers) if column.whole else 0.5
    return -len(column.distinct), abs(spread - 0.5)


def _repeat_pairs(column: Column) -> tuple[Array, Array]:
    """Rows that repeat a value of the column, each with the row before it that has the same."""
    order = np.argsort(column.values, kind="stable")
    same = np.flatnonzero(np.diff(column.values[order]) == 0)
    same = same[:: len(same) // _PAIRS_COMPARED + 1]
    return order[same], order[same + 1]


def _fixed_traits(subject: Subject, column: Column, first: Array, second: Array) -> int:
    """How many other columns agree within these pairs, without being a function of this one as an age band is."""
    state, count = subject.cohort.state, 0
    order = np.argsort(column.values, kind="stable")[: column.recorded]
    each = order[np.r_[0, np.cumsum(column.counts)[:-1]]]
    for trait in map(subject.column, list(state.variables)[:_TRAITS_COMPARED]):
        one, other = trait.values[first], trait.values[second]
        compared = int((~np.isnan(one + other)).sum())
        if trait is column or compared < len(first) / 2 or (one == other).sum() < 0.95 * compared:
            continue
        by_chance = ((trait.counts / trait.recorded) ** 2).sum()
        moves = np.sign(np.diff(trait.values[each][~trait.blank[each]]))
        turns = np.count_nonzero(np.diff(moves[moves != 0]))
        # A trait with many values, such as age, is as telling as two with few.
        count += (2 if by_chance < 0.1 else 1) * bool(by_chance <= 0.8 and by_chance**compared < 1e-3 and turns >= 5)
    return count


def _is_age(column: Column) -> bool:
    return column.whole and 15 <= column.quantile(0.5) <= 90 and column.distinct[0] >= 0 and column.distinct[-1] <= 110


def _repeats_patients(subject: Subject, column: Column, known: list[Column]) -> bool:
    first, second = _repeat_pairs(column)
    # A hospital's many rows agree on its own traits too, but never on age.
    if column.recorded > _MOST_ROWS_OF_A_PATIENT * len(column.distinct):
        many_valued = (one for one in subject.columns("predictor") if one.many_valued and one is not column)
        if not any(_is_age(one) and (one.values[first] == one.values[second]).mean() > 0.9 for one in many_valued):
            return False
    new = np.ones(len(first), dtype=bool)
    for other in known:
        new &= other.values[first] != other.values[second]
    if new.sum() < 10 or _fixed_traits(subject, column, first[new], second[new]) < 2:
        return False
    # Exact copies of a row agree in every column, which says nothing about this one.
    rows = [pd.util.hash_pandas_object(subject.cohort.state.table.iloc[at], index=False) for at in (first, second)]
    return bool(
        (rows[0].to_numpy() != rows[1].to_numpy()).mean() > 0.5 or (column.counts.min() > 1 and not column.measured)
    )


def repeated_rows(subject: Subject) -> Iterator[Question]:
    cohort, drop = subject.cohort, DropDuplicateRows()
    if subject.settled("", "duplicate-rows") or any(isinstance(step, DropDuplicateRows) for step in cohort.steps):
        return
    if count := int((drop.left_out(cohort.state) & cohort.analysed).sum()):
        message = (
            f"{counted(count, 'row repeats', 'rows repeat')} another exactly. Copies stay in one fold, but count "
            "twice. Are they the same patient?"
        )
        keep = edit("keep", "Keep them", "Kept the rows that repeat another")
        yield ask("duplicate-rows", "check", [], message, Choice("drop", "Drop the copies", drop), keep)


def repeated_patients(subject: Subject) -> Iterator[Question]:
    if name := subject.cohort.state.patient_id:
        column = subject.column(name)
        if (repeats := int(column.counts[column.counts > 1].sum())) and not subject.settled(column.name, "repeated-id"):
            shared = counted(int((column.counts > 1).sum()), "value")
            message = (
                f"{repeats:,} rows share {shared} of {column.title}, which leaves "
                f"{len(column.distinct):,} patients. Rows with one ID stay in one fold. Should each count once?"
            )
            last = Choice("last", "Keep the last row of each", KeepLastRecord(column=name))
            keep = edit("keep", "Keep every row", f"Kept every row of each {column.title}")
            yield ask("repeated-id", "check", [column.name], message, last, keep)


def is_named_as_id(name: str) -> bool:
    return bool(re.search(rf"(?<![a-z])(?:{ID_NAME}|{_ROW_NUMBER})(?![a-z])", words_of(name)))
