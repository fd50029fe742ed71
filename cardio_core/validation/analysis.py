"""The user's choices about a finished run, which the pages, the command line and the report all draw."""

from pathlib import Path
from typing import Self

from pydantic import PositiveFloat, ValidationError, model_validator

from cardio_core.cohort.cohort import Cohort
from cardio_core.cohort.dataset import outcome_names
from cardio_core.errors import InputError, first_problem, not_found
from cardio_core.records import Record
from cardio_core.risk.model import RiskModel
from cardio_core.scores import SCORES
from cardio_core.scores.mapping import ScoreColumn
from cardio_core.statistics.subgroups import usual_subgroups
from cardio_core.statistics.usefulness import MOST_CUT_OFFS, group_limits


class Analysis(Record):
    """What to show of a run. Whatever is left out takes its usual value.

    Parameters
    ----------
    model, days, event
        The model; for a time to an event, the time at which it is judged; with several classes, the class's number.
    cut_offs
        The risks, from 0 to 1, that part the risk groups.
    subgroups
        The columns by which performance is broken down.
    ratios, steps, references
        The variables that get odds or hazard ratios, the amounts that those are per, and the levels they are against.
    markers
        The columns whose added value is tested.
    base_score, base_variables
        What they are added to, if not the model: an established score, or a list of variables.
    centre
        The column whose values are each left out in turn.
    score_columns
        The confirmed inputs of the established scores.
    """

    model: str | None = None
    days: PositiveFloat | None = None
    event: int = 1
    cut_offs: tuple[float, ...] = ()
    subgroups: tuple[str, ...] | None = None
    ratios: tuple[str, ...] | None = None
    steps: dict[str, PositiveFloat] = {}  # noqa: RUF012
    references: dict[str, str] = {}  # noqa: RUF012
    markers: tuple[str, ...] = ()
    base_score: str | None = None
    base_variables: tuple[str, ...] = ()
    centre: str | None = None
    score_columns: dict[str, ScoreColumn] = {}  # noqa: RUF012

    @model_validator(mode="after")
    def _choices_fit_together(self) -> Self:
        if len(set(self.cut_offs)) > MOST_CUT_OFFS or not all(0 < cut < 1 for cut in self.cut_offs):
            raise ValueError(f"Give up to {MOST_CUT_OFFS} cut-offs, each a risk between 0% and 100%.")
        if self.base_score is not None and self.base_score not in SCORES:
            raise not_found("score", self.base_score, list(SCORES))
        if self.base_score and self.base_variables:
            raise ValueError("The base is a score or a list of variables, not both.")
        return self

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            return cls.model_validate_json(path.read_text(encoding="utf-8-sig"))
        except ValidationError as error:
            raise InputError(f'"{path}" is not a saved analysis. {first_problem(error)}') from error
        except (OSError, UnicodeDecodeError) as error:
            raise InputError(f'"{path}" could not be read as a saved analysis.') from error

    def to_json(self) -> str:
        return self.model_dump_json(exclude_defaults=True, indent=1)

    def applied_to(self, model: RiskModel) -> RiskModel:
        """The model with these cut-offs, if they were set for its own horizon."""
        fits = self.cut_offs and self.days in {None, model.target.horizon}
        return model.but(cut_offs=sorted(set(self.cut_offs))) if fits else model

    def check(self, cohort: Cohort) -> None:
        """Refuse a column that the cohort lacks, or that cannot serve."""
        columns = (*(self.subgroups or ()), *(self.ratios or ()), *self.markers, *self.base_variables, self.centre)
        for name in filter(None, columns):
            cohort.state.variable(name)
        for name in filter(None, (*(self.subgroups or ()), self.centre)):
            if (role := cohort.state.variables[name].role) in {"id", "outcome"}:
                raise InputError(f'"{name}" has the role "{role}", so patients cannot be grouped by it.')
        if cohort.state.outcome and not 0 <= self.event < len(outcome_names(cohort)):
            raise InputError(f"The outcome has no class number {self.event}.")

    def limits(self, average: float) -> tuple[float, ...]:
        """The cut-offs or, without any, the usual ones for an average risk."""
        return tuple(sorted(set(self.cut_offs))) or group_limits(average)

    def subgroup_columns(self, cohort: Cohort) -> list[str]:
        usual = (name for name in usual_subgroups(cohort) if name != self.centre)
        return list(usual if self.subgroups is None else self.subgroups)
