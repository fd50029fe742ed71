"""What long work reports as it goes. Fold 0 is the fit on all patients; the validation folds count from 1."""

from collections.abc import Callable
from typing import Annotated, Literal

from pydantic import Field

from cardio_core.records import Record


class Progress(Record):
    """The `share` of the work that is done, and the task that moved it."""

    event: Literal["progress"] = "progress"
    task: int = 0
    share: float


class Point(Record):
    """One point of a selector's search. Its score guides the search, and is not performance.

    A point is reported again, as `chosen`, once its stage has ended.
    """

    stage: Literal["threshold", "elimination", "count", "round"]
    x: float
    variables: int
    score: float
    error: float = 0.0
    metric: str = "AUC"
    chosen: bool = False


class SearchPoint(Record):
    """A point of the search on all patients."""

    event: Literal["point"] = "point"
    selection: str
    point: Point


class Selected(Record):
    """A finished selection: the `ranking` runs from best to worst."""

    event: Literal["selected"] = "selected"
    fold: int
    selection: str
    chosen: tuple[str, ...]
    ranking: dict[str, float] = {}  # noqa: RUF012
    verdicts: dict[str, str] = {}  # noqa: RUF012
    seconds: float


class Scored(Record):
    """One candidate's held-out AUC in one fold."""

    event: Literal["scored"] = "scored"
    fold: int
    candidate: str
    auc: float


Event = Annotated[Progress | SearchPoint | Selected | Scored, Field(discriminator="event")]
Listener = Callable[[Event], None]


def ignore(_: object) -> None:
    """The listener of a caller who does not watch."""
