"""What fitting reports as it goes. Folds count from 1, and a fold of None is the fit on all patients."""

from collections.abc import Callable
from typing import Annotated, Literal

from pydantic import Field

from cardio_core.catalogue import Setting
from cardio_core.records import Record


class Progress(Record):
    """The `share` of the work that is done."""

    event: Literal["progress"] = "progress"
    share: float


class Point(Record):
    """One point of a selector's search. Its score guides the search, and is not performance.

    A point is reported again, as `chosen`, once its stage has ended.
    """

    stage: Literal["threshold", "elimination", "count", "round", "projection"]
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
    """A finished selection. The `ranking` runs from best to worst; `chosen_again` is for each split of calibration."""

    event: Literal["selected"] = "selected"
    fold: int | None = None
    selection: str
    chosen: tuple[str, ...]
    chosen_again: tuple[tuple[str, ...], ...] = ()
    ranking: dict[str, float] = {}  # noqa: RUF012
    verdicts: dict[str, str] = {}  # noqa: RUF012
    seconds: float


class Fit(Record):
    """How one model was fitted. `classes` counts its rows after sampling, and `gains` are shares by variable."""

    variables: tuple[str, ...]
    settings: dict[str, Setting]
    classes: tuple[int, ...]
    seconds: float
    gains: dict[str, float]


class FoldAuc(Record):
    """One candidate's held-out AUC in one fold."""

    event: Literal["scored"] = "scored"
    fold: int
    candidate: str
    auc: float


Event = Annotated[Progress | SearchPoint | Selected | FoldAuc, Field(discriminator="event")]
Listener = Callable[[Event], None]


def ignore(_: object) -> None:
    """The listener of a caller who does not watch."""
