"""What is kept of one fold, and of a leakage check."""

from cardio_core.catalogue import Setting
from cardio_core.events import SearchPoint, Selected
from cardio_core.models.calibration import Calibration
from cardio_core.records import Floats, Integers, Record


class Fit(Record):
    """How one candidate was fitted. `classes` counts its rows after sampling."""

    variables: tuple[str, ...]
    settings: dict[str, Setting]
    calibration: Calibration
    classes: tuple[int, ...]
    seconds: float
    gains: dict[str, float]


class FoldSummary(Record):
    """`training` and `held_out` count each class. Fold 0 is all patients.

    An experiment's fold 0 has no `fits`. It has `rechosen`, what each selection chose in each calibration split, from
    which a cell is fitted when it is first used.
    """

    number: int
    training: tuple[int, ...]
    held_out: tuple[int, ...]
    fits: dict[str, Fit]
    failures: dict[str, str]
    selections: tuple[Selected, ...]
    points: tuple[SearchPoint, ...]
    rechosen: dict[str, tuple[tuple[int, ...], ...]] = {}  # noqa: RUF012

    def chosen(self, selection: str) -> tuple[str, ...]:
        return next(one.chosen for one in self.selections if one.selection == selection)


class HeldOut(Record):
    """One candidate's risks before (`raw`) and after calibration, and its risks for the panel of made-up patients."""

    rows: Integers
    risks: Floats
    raw: Floats
    panel: Floats


class FoldResult(Record):
    summary: FoldSummary
    held_out: dict[str, HeldOut]


class Figures(Record):
    auc: float
    accuracy: float


class LeakageCheck(Record):
    """Each part maps a candidate's label to its figures."""

    honest: dict[str, Figures]
    leaky: dict[str, Figures]
    honest_shuffled: dict[str, Figures]
    leaky_shuffled: dict[str, Figures]
