"""What one column means."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal, Self, get_args

from pydantic import model_validator

from cardio_core.records import Record, optional

Kind = Literal["continuous", "binary", "ordinal", "nominal", "date", "text"]
Role = Literal["predictor", "outcome", "id", "centre", "excluded"]
Moment = Literal["admission", "day 1", "day 2", "day 3", "discharge", "follow-up"]
Direction = Literal["raises", "lowers", "u-shaped", "free"]
DIRECTIONS: tuple[Direction, ...] = get_args(Direction)
KINDS: tuple[Kind, ...] = get_args(Kind)
ROLES: tuple[Role, ...] = get_args(Role)
MOMENTS: tuple[Moment, ...] = get_args(Moment)
MOST_LEVELS = 100
NOT_APPLICABLE = "not applicable"


class Level(Record):
    """One category: `value` as the file writes it, and any other values that were merged into it."""

    value: str
    label: str
    merged: tuple[str, ...] = ()

    @property
    def values(self) -> tuple[str, ...]:
        return (self.value, *self.merged)


class UnitFix(Record):
    """Values from `low` to `high` were written in another unit, and are multiplied by `factor`."""

    low: float
    high: float
    factor: float


class Variable(Record):
    """A column's meaning. It travels with a model, so that new patients are read as the training rows were.

    Attributes
    ----------
    missing_codes
        Values that stand for "not recorded".
    real_values
        Values that look like such codes, and were declared real.
    word_values
        The number that a word among the numbers stands for, as "ND" may for 0.
    prefilled
        Columns and values; a row that holds all of them was filled in by default, and counts as blank.
    blank_means
        The level that an empty cell stands for, as in a flag that is "Y" or nothing.
    not_applicable, stand_in
        A measurement's code for "does not apply", and the constant that a model sees in its place.
    low, high
        The plausible range. Values outside it count as blank.
    direction
        Which way a higher value, or a later level, may move the risk. If None, nobody has said.
    """

    name: str
    label: str
    kind: Kind
    role: Role = "predictor"
    unit: str = ""
    levels: tuple[Level, ...] = ()
    missing_codes: tuple[str, ...] = ()
    real_values: tuple[str, ...] = optional(())
    word_values: dict[str, float] = optional({})
    prefilled: dict[str, float] = {}  # noqa: RUF012
    blank_means: str | None = None
    not_applicable: float | None = None
    stand_in: float = 0.0
    unit_fixes: tuple[UnitFix, ...] = ()
    low: float | None = None
    high: float | None = None
    known_at: Moment = "admission"
    direction: Direction | None = optional(None)

    @model_validator(mode="after")
    def _range_is_ordered(self) -> Self:
        if self.low is not None and self.high is not None and self.low > self.high:
            raise ValueError(f'The plausible range of "{self.label}" starts above its end.')
        return self

    @property
    def categorical(self) -> bool:
        return self.kind in {"binary", "ordinal", "nominal"}

    @property
    def usable(self) -> bool:
        """Whether a model can take it. Dates and free text are only shown."""
        return self.kind not in {"date", "text"}

    @property
    def title(self) -> str:
        return f"{self.label} ({self.unit})" if self.unit and self.unit not in self.label else self.label

    @property
    def hint(self) -> str:
        """What a form adds to its name."""
        return "" if self.not_applicable is None else f", or {self.not_applicable:g} if not applicable"

    def describe(self, value: float) -> str:
        """An encoded value in clinical terms."""
        if self.categorical:
            return self.levels[int(value)].label
        return f"{value:.6g}" + (self.unit if self.unit[:1] in {"", "%", "/"} else f" {self.unit}")


def distinct_labels(variables: Sequence[Variable]) -> dict[str, str]:
    """Each variable's label, with its name where two share a label."""
    uses = Counter(variable.label for variable in variables)
    return {one.name: one.label if uses[one.label] == 1 else f"{one.label} ({one.name})" for one in variables}
