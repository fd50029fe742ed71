"""The audit's findings as lines, each with the options that answer or reverse it."""

from collections.abc import Iterator, Sequence

from cardio_core.cohort.audit import audit
from cardio_core.cohort.audit.questions import Question, by_kind
from cardio_core.cohort.cohort import Cohort
from cardio_core.errors import listing, quoted

_MOST_OF_A_KIND = 6


def options_for(question: Question, name: str = "") -> str:
    finding = question.finding
    if finding.code == "event":
        return " or ".join(f"--event {quoted(choice.key)}" for choice in question.choices)
    options = [f"--answer {quoted(f'{name or finding.name}={choice.key}')}" for choice in question.alternatives]
    if question.taken and any(choice.key in {"use", "real", "category"} for choice in question.alternatives):
        options.append(f"--keep {'COLUMN' if name else quoted(finding.columns[0])}")
    if finding.code == "follow-up" and question.choices:
        options.append(f"--follow-up {'COLUMN' if name else quoted(finding.columns[0])} --days N")
    return " or ".join(options)


def _line(question: Question) -> str:
    tag = "changed" if question.certain else question.finding.severity
    example = f"For example: {question.example}." if question.example else ""
    options = options_for(question)
    how = options and f"To {'reverse' if question.certain else 'answer'}: {options}"
    return " ".join(filter(None, (f"[{tag}]", question.finding.message, example, question.action, how)))


def _together(questions: Sequence[Question]) -> str:
    first = questions[0]
    names = listing([question.finding.columns[0] for question in questions], len(questions))
    options = options_for(first, f"COLUMN:{first.finding.topic}")
    return f"  The same goes for {names}." + (f" Use {options}" if options else "")


def finding_lines(cohort: Cohort, brief: bool = False) -> Iterator[str]:
    """What the reader and the audit changed, dropped or doubt. If `brief`, many of one kind share a line."""
    blanked = [note for note in cohort.source.notes if note.blanked]
    unshown = blanked[2:] if brief and len(blanked) > _MOST_OF_A_KIND else []
    yield from (f"[read] {note.text}" for note in cohort.source.notes if note not in unshown)
    if unshown:
        yield f"  Words for a blank are also in {listing([note.column for note in unshown], 20)}."
    for questions in by_kind(audit(cohort)):
        shown = 2 if brief and len(questions) > _MOST_OF_A_KIND else len(questions)
        yield from map(_line, questions[:shown])
        if questions[shown:]:
            yield _together(questions[shown:])
