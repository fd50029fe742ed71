"""What every step has."""

from enum import IntEnum
from typing import ClassVar, Literal

from cardio_core.cohort.draft import Draft
from cardio_core.records import Record, optional

Severity = Literal["serious", "check", "note"]


class Phase(IntEnum):
    """Where a step belongs in the list, whenever it was made. So a filter sees every correction and code."""

    WORDS = 0
    CELLS = 1
    VARIABLES = 2
    OUTCOME = 3
    ELIGIBILITY = 4
    DUPLICATES = 5
    LAST_RECORD = 6
    SPARSE_COLUMNS = 7
    SPARSE_ROWS = 8
    POOLING = 9


class Finding(Record):
    """Something that the audit noticed, in plain words with its evidence. The message quotes no patient's cell.

    `value` is the code or word in doubt, if it is about one. `outcome` is the only outcome for which it holds, if any.
    """

    code: str
    severity: Severity
    columns: tuple[str, ...]
    message: str
    value: str = optional("")
    outcome: str = optional("")

    @property
    def topic(self) -> str:
        return self.value or self.code

    @property
    def name(self) -> str:
        """What `--answer` calls it."""
        return ":".join((*self.columns[:1], self.topic))


class BaseStep(Record):
    """One recorded change to a cohort.

    A step with a `finding` is the `answer` to it. An `automatic` step is the audit's own, and is worked out again
    after every edit. Format 1 stored automatic remedies without an answer; those stay until they are undone, and then
    remain on the list, no longer `active`.
    """

    phase: ClassVar[Phase] = Phase.VARIABLES

    finding: Finding | None = None
    automatic: bool = False
    active: bool = True
    answer: str = optional("")

    @property
    def provisional(self) -> bool:
        return self.automatic and bool(self.answer)

    def apply(self, draft: Draft) -> None:
        raise NotImplementedError

    @property
    def only_describes(self) -> bool:
        """Whether it changes no patient and no value."""
        return False

    @property
    def conditions(self) -> list[tuple[str, tuple[str, ...]]]:
        """The categories that it tests, each with the levels that count."""
        return []

    def describe(self) -> str:
        raise NotImplementedError
