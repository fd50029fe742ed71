"""What every step has."""

from typing import Literal

from cardio_core.cohort.draft import Draft
from cardio_core.records import Record

Severity = Literal["serious", "check", "note"]


class Finding(Record):
    """Something that the audit noticed, in plain words with its evidence."""

    code: str
    severity: Severity
    columns: tuple[str, ...]
    message: str


class BaseStep(Record):
    """One recorded change to a cohort.

    `finding` is the audit finding that the step remedies. An `automatic` remedy that the user undoes stays on
    the list, no longer `active`, so that it is not applied again.
    """

    finding: Finding | None = None
    automatic: bool = False
    active: bool = True

    def apply(self, draft: Draft) -> None:
        raise NotImplementedError

    def describe(self) -> str:
        raise NotImplementedError
