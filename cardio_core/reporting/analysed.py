"""A run with the user's choices about it: the one source of what the pages, the command line and the report say."""

from __future__ import annotations  # so that a signature can be read without `Run`, which is slow to import

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from threading import Lock
from typing import TYPE_CHECKING, Any

from cardio_core.errors import InputError, not_found
from cardio_core.events import ignore
from cardio_core.parallel import spread
from cardio_core.processes import elsewhere
from cardio_core.recipe import POINTS
from cardio_core.records import Record
from cardio_core.reporting.take_away import TakeAway
from cardio_core.risk.effects import equal_steps
from cardio_core.risk.explanation import Explanation, explain_cohort
from cardio_core.risk.model import RiskModel
from cardio_core.scores import SCORES
from cardio_core.statistics.centres import Centres, by_centre
from cardio_core.statistics.changes import Changes, changes
from cardio_core.statistics.markers import MarkerTests
from cardio_core.statistics.metrics import Evidence
from cardio_core.statistics.odds import OddsRatios, odds_ratios
from cardio_core.validation.analysis import Analysis
from cardio_core.validation.results import LeakageCheck
from cardio_core.validation.side_analyses import AddedValue, CentresLeftOut, SideAnalysis, SideResult

if TYPE_CHECKING:
    from cardio_core.validation.run import Run

_MOST_USUAL_RATIOS = 25


@dataclass(frozen=True)
class Added:
    """What the `markers` add to the `base`. Both are in words."""

    markers: str
    base: str
    tests: MarkerTests
    changes: Changes


class Views(Record):
    """A model's slowest views. The `ratios` hold only for the choices that they were made with."""

    explanation: Explanation
    ratios: OddsRatios | None = None
    ratio_choices: str = ""


@dataclass(frozen=True, eq=False)
class Analysed:
    """`fitted` gives any of the run's models, `side` the result of further fits, and `kept` any views worked out ahead.

    A study stores all three.
    """

    run: Run
    analysis: Analysis
    fitted: Callable[[str], RiskModel]
    side: Callable[[SideAnalysis], SideResult]
    leakage: LeakageCheck | None = None
    kept: Callable[[], Views | None] = lambda: None
    _fitting_ratios: Lock = field(default_factory=Lock, init=False, repr=False)

    @property
    def name(self) -> str:
        return self.analysis.model or self.run.best

    @cached_property
    def evidence(self) -> Evidence:
        return self.run.evidence_at(self.analysis.days)

    @cached_property
    def model(self) -> RiskModel:
        return self.analysis.applied_to(self.fitted(self.name))

    @cached_property
    def take_away(self) -> TakeAway:
        return TakeAway(self.model, self.fitted, POINTS in self.run.predictions.risks)

    @property
    def limits(self) -> tuple[float, ...]:
        return self.analysis.limits(self.evidence.predictions.target.rates[self.analysis.event])

    @cached_property
    def explanation(self) -> Explanation:
        """The SHAP values of a sample of the run's own patients."""
        if views := self.kept():
            return views.explanation
        return self.explained(self.model)

    def explained(self, model: RiskModel) -> Explanation:
        """The SHAP values of some of the cohort's patients."""
        data = self.run.data
        return explain_cohort(model, model.predictor, data.X[:, list(map(data.inputs.names.index, model.inputs.names))])

    @property
    def ratio_variables(self) -> tuple[str, ...]:
        usual = self.run.summary.variables(self.name)[:_MOST_USUAL_RATIOS]
        return usual if self.analysis.ratios is None else self.analysis.ratios

    @property
    def ratios_are_selected(self) -> bool:
        """Whether any of those variables was picked for its tie with the outcome, in these same patients."""
        summary = self.run.summary
        picked = summary.cells[self.name].selector not in {"none", "list"}
        return picked and bool(set(self.ratio_variables) & set(summary.variables(self.name)))

    @property
    def ratios(self) -> OddsRatios:
        with self._fitting_ratios:
            return self._ratios

    @cached_property
    def _ratios(self) -> OddsRatios:
        if (views := self.kept()) and views.ratios and views.ratio_choices == self._ratio_choices:
            return views.ratios
        own, steps = self.analysis, equal_steps(self.model)
        cohort = self.run.patients
        work = partial(odds_ratios, cohort, self.ratio_variables, own.steps, own.references, own.event, 0, steps)
        return elsewhere(work, cohort.cells.size)

    @property
    def _ratio_choices(self) -> str:
        return self.analysis.model_dump_json(include={"ratios", "steps", "references", "event"})

    def _possible_ratios(self) -> OddsRatios | None:
        with suppress(InputError):  # whatever shows them then says why there are none
            return self.ratios
        return None

    def views(self) -> Views:
        return Views(explanation=self.explanation, ratios=self._possible_ratios(), ratio_choices=self._ratio_choices)

    def with_ratios_ahead[Written](self, write: Callable[[Analysed], Written], workers: int) -> Written:
        """What `write` makes of this, while a second worker fits the ratios that it will come to."""
        _ = self.model  # both need it
        tasks = [lambda _: self._possible_ratios(), lambda _: write(self)]
        return list[Any](spread(tasks, ignore, workers))[-1]

    @property
    def added_request(self) -> AddedValue | None:
        return AddedValue.of(self.analysis, self.name)

    @cached_property
    def added_value(self) -> Added | None:
        if (request := self.added_request) is None:
            return None
        result, variables = self.side(request), self.run.cohort.state.variables
        assert result.tests
        listed = [variables[name].label for name in request.variables if name not in request.markers]
        base = SCORES[request.score].label if request.score else in_series(listed) or "the model's other variables"
        held = result.predictions.at(self.analysis.days) if self.analysis.days else result.predictions
        markers = in_series([variables[name].label for name in request.markers])
        return Added(markers, base, result.tests, changes(held, self.limits))

    @property
    def centre(self) -> str | None:
        validation = self.run.summary.recipe.validation
        by_column = validation.scheme == "column" and self.run.summary.target.kind.has_event
        return self.analysis.centre or (validation.column if by_column else None)

    @property
    def centres_request(self) -> CentresLeftOut | None:
        """None if there is no centre, or if the run's own folds are its centres."""
        validation = self.run.summary.recipe.validation
        if self.centre is None or (validation.scheme, validation.column) == ("column", self.centre):
            return None
        return CentresLeftOut(model=self.name, column=self.centre)

    @cached_property
    def centres(self) -> Centres | None:
        if self.centre is None:
            return None
        held, name = self.run.predictions, self.name
        if request := self.centres_request:
            held = self.side(request).predictions
            (name,) = held.risks
        return by_centre(
            held.at(self.analysis.days) if self.analysis.days else held, name, self.run.cohort, self.centre
        )


def in_series(words: list[str]) -> str:
    """ "A, B and C", or "A, x; B; and C" if the words have commas of their own."""
    if len(words) > 2 and any(", " in re.sub(r"\(.*\)", "", one) for one in words):
        return f"{'; '.join(words[:-1])}; and {words[-1]}"
    return " and ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))


def analyse(
    run: Run, analysis: Analysis | None = None, leakage: LeakageCheck | None = None, workers: int | None = None
) -> Analysed:
    """A run with choices about it. Whatever those need is fitted when it is first read.

    Parameters
    ----------
    run, analysis
        The result of `run_recipe`, and the choices; by default the usual ones.
    leakage
        A leakage check to report.
    workers
        How many processors to use.

    Returns
    -------
    Analysed
        It has the chosen `model`, its `ratios`, and any `added_value` and `centres`.
    """
    analysis = analysis or Analysis()
    analysis.check(run.cohort)
    if analysis.model and analysis.model not in run.predictions.risks:
        raise not_found("fitted model", analysis.model, list(run.predictions.risks))
    fitted = cache(lambda name: run.model(name, workers))
    return Analysed(run, analysis, fitted, lambda request: request.fit(run, workers=workers), leakage)
