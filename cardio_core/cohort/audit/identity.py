"""Columns that identify a patient, a record or a site, and rows that repeat."""

from collections.abc import Iterator

import numpy as np

from cardio_core.cohort.audit.subject import Column, Problem, Subject, problem
from cardio_core.cohort.steps import DropDuplicateRows, KeepLastRecord, leave_out

_ID = (
    r"ids?|mrn|u?subjid|subject|(?:case|pat|patient|pt|row|study|record|subj|visit|encounter)id|identifier|rownames?"
    r"|(?:case|patient|pat|pt|record|row|study|subject|hospital|nhs|chart|serial|admission) (?:no|nr|num|number|code)"
    r"|^(?:no|nr|row|index|idx|patient|record|case|participant|unnamed 0)$|编号|住院号|病案号|序号"
)
_PERSONAL = (
    r"(?:first|last|sur|fore|full|given|family|patient) ?name|^name$|initials|dob|birth(?! ?weight)|birth ?(?:date|day)"
    r"|address|street|city|zip|zipcode|post ?code|postal|phone"
    r"|telephone|e ?mail|ssn|passport|姓名|出生|电话|地址|身份证"
)
_SITE = (
    r"^(?:study )?(?:site|centre|center|hospital|clinic|region)(?: ?(?:id|code|no|number|name|gr \d))?$|access group"
    r"|^(?:regl|grpl|grps|esamp)$"  # as the widely shared GUSTO-I files call them
)


def personal_details(subject: Subject) -> Iterator[Problem]:
    others = [v for v in subject.cohort.state.variables.values() if v.role in {"predictor", "excluded"}]
    found = [
        column
        for column in subject.unanswered("personal", others)
        if column.recorded
        and len(column.distinct) > 2
        and (column.named(_PERSONAL) or _looks_personal(subject, column))
    ]
    if found:
        message = "{columns}: names, birth dates or addresses can identify a patient, and never go into a model."
        yield problem("personal", "serious", found, message, leave_out([c.name for c in found], "personal"), True)


def _looks_personal(subject: Subject, column: Column) -> bool:
    if column.variable.kind != "text":
        return False
    cells = subject.cohort.state.table[column.name].dropna().head(200).astype("str")
    return bool(cells.str.fullmatch(r"[A-Z][\pL'.-]+,?(?: [A-Z][\pL'.-]*){1,2}|\S+@\S+\.\S+").mean() > 0.8)


def identifiers(subject: Subject) -> Iterator[Problem]:
    state = subject.cohort.state
    text = [v for v in state.variables.values() if v.kind == "text" and v.role == "excluded"]
    for column in (*subject.suspects("identifier"), *subject.unanswered("identifier", text)):
        if column.recorded and (evidence := _identifier_evidence(subject, column)):
            message = f"{{columns}} identifies records: {evidence}. It would teach a model the order of the file."
            remedy = leave_out([column.name], "an identifier", role="id")
            yield problem("identifier", "serious", [column], message, remedy, True)


def _identifier_evidence(subject: Subject, column: Column) -> str:
    different = f"{len(column.distinct):,} different values in {column.recorded:,} rows"
    if (
        column.named(_ID)
        and not column.named(_SITE)
        and len(column.distinct) >= min(column.recorded / 5, 30)
        and (len(column.distinct) > 2)
    ):
        return f"its name says so, and it has {different}"
    if column.variable.kind == "text":
        cells = subject.cohort.state.table[column.name].dropna().head(200).astype("str")
        coded = cells.str.fullmatch(r"[A-Za-z#]*[-_ ]?\d[\w-]*").mean() > 0.95 and not column.named(
            "icd|diagnosis|code"
        )
        return f"it holds codes, with {different}" if coded and len(column.distinct) > column.recorded / 4 else ""
    if column.variable.kind != "continuous" or not column.whole or column.measured:
        return ""
    steps = np.diff(column.values[~column.blank])
    if column.recorded > 12 and (
        (steps == 1).mean() > 0.9 or (column.distinct[0] <= 1 and np.isin(steps, (0, 1)).all())
    ):
        return "it counts up through the file"
    # Measurements that are this crowded would often coincide; numbers that are handed out never do.
    low, high = column.quantile(0.25), column.quantile(0.75)
    middle = column.counts[(column.distinct >= low) & (column.distinct <= high)]
    expected = len(middle) ** 2 / (2 * (high - low + 1))
    crowded = expected >= 7 and (middle > 1).sum() <= 0.1 * expected
    long = column.distinct[0] >= 1e5 and column.distinct[-1] < 10 * column.distinct[0]
    serial = long and column.recorded >= 20 and len(column.distinct) >= 0.98 * column.recorded
    return f"it has {different}" if crowded or (serial and (column.distinct % 10 != 0).mean() > 0.5) else ""


def site_codes(subject: Subject) -> Iterator[Problem]:
    if found := [column for column in subject.suspects("site") if column.named(_SITE) and len(column.distinct) > 1]:
        message = (
            "{columns}: by name, where a patient was treated. A model that uses this fits no other site. "
            "It can still define subgroups and validation by site."
        )
        yield problem("site", "check", found, message, leave_out([c.name for c in found], "site codes"), True)


def repeated_rows(subject: Subject) -> Iterator[Problem]:
    cohort = subject.cohort
    if not any(isinstance(step, DropDuplicateRows) for step in cohort.steps):
        remedy = DropDuplicateRows()
        if count := int((remedy.left_out(cohort.state) & cohort.analysed).sum()):
            message = (
                f"{count:,} row(s) repeat another row exactly. Each stays in one fold with its original, so no model "
                "is tested on a patient it has seen, but they count twice until you drop them."
            )
            yield problem("duplicate-rows", "check", [], message, remedy)


def repeated_patients(subject: Subject) -> Iterator[Problem]:
    for column in subject.unanswered("repeated-id", subject.cohort.state.identifiers[:1]):
        if repeats := int(column.counts[column.counts > 1].sum()):
            message = (
                f"{repeats:,} rows share {(column.counts > 1).sum():,} value(s) of {{columns}}. All are kept, and rows "
                "with one ID stay in one fold. If they are visits of the same patient, you may keep only the last."
            )
            yield problem("repeated-id", "check", [column], message, KeepLastRecord())
