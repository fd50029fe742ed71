"""Questions about a run that need further fits: what markers add, and whether a model holds in each centre."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cardio_core.cohort.cohort import Cohort
from cardio_core.cohort.dataset import FEWEST_EVENTS, Dataset
from cardio_core.cohort.inputs import Inputs
from cardio_core.cohort.variable import Variable
from cardio_core.errors import InputError, listing
from cardio_core.events import Event, Listener, Progress, ignore
from cardio_core.recipe import COMPACT, Recipe, Validation
from cardio_core.records import Record
from cardio_core.scores import SCORES
from cardio_core.scores.comparison import score_values
from cardio_core.scores.mapping import ScoreColumn
from cardio_core.statistics.changes import WITHOUT, paired
from cardio_core.statistics.markers import MarkerTests, marker_tests
from cardio_core.statistics.predictions import Predictions
from cardio_core.statistics.regression import log_odds
from cardio_core.threads import one_thread_each
from cardio_core.validation.analysis import Analysis
from cardio_core.validation.folds import Cells, CrossValidation
from cardio_core.validation.plan import Fold, checked_dataset, plan_folds
from cardio_core.validation.run import Run


@dataclass(frozen=True, eq=False)
class SideResult:
    predictions: Predictions
    tests: MarkerTests | None = None


def _validated(
    data: Dataset, recipe: Recipe, folds: list[Fold], final: bool, listen: Listener, workers: int | None
) -> tuple[Predictions, Cells]:
    validation = CrossValidation(data, recipe, with_reference=False)
    cells = validation.run([None, *folds] if final else folds, listen, workers)
    held, failures = validation.pool(folds, cells)
    if failures:
        raise InputError(f"{recipe.cells[0].label} could not be fitted. {failures[recipe.cells[0].name]}")
    return held, cells


class CentresLeftOut(Record):
    """A run's `model`, built again without each value of a `column` in turn."""

    model: str
    column: str

    def fit(self, run: Run, listen: Listener = ignore, workers: int | None = None) -> SideResult:
        recipe = run.summary.recipe.only(run.summary.cells[self.model])
        recipe = recipe.but(validation=Validation(scheme="column", column=self.column))
        data = checked_dataset(run.cohort, recipe)
        if not data.target.kind.has_event:
            raise InputError("Centres are compared for an outcome with one event, not several classes.")
        data = data.take(~np.isnan(run.cohort.state.encoded(self.column).values[data.rows]))
        folds = plan_folds(run.cohort, data, recipe.validation, recipe.seed)
        return SideResult(_validated(data, recipe, folds, False, listen, workers)[0])


class AddedValue(Record):
    """A base without and with some `markers`, in the patients who have them, on one set of folds.

    The base is an established `score`, a list of `variables`, or else whatever the run's `model` selects.
    """

    model: str
    markers: tuple[str, ...]
    score: str | None = None
    variables: tuple[str, ...] = ()
    score_columns: dict[str, ScoreColumn] = {}  # noqa: RUF012

    @classmethod
    def of(cls, analysis: Analysis, model: str) -> Self | None:
        if not analysis.markers:
            return None
        return cls(
            model=model,
            markers=list(dict.fromkeys(analysis.markers)),
            score=analysis.base_score,
            variables=analysis.base_variables,
            score_columns=analysis.score_columns if analysis.base_score else {},
        )

    def dataset(self, cohort: Cohort, recipe: Recipe) -> Dataset:
        """The base's columns, and last the markers'."""
        named = (*self.markers, *self.variables)
        data = checked_dataset(cohort, recipe.but(force_out=[name for name in recipe.force_out if name not in named]))
        if not data.target.kind.has_event:
            raise InputError("Added value needs an outcome with one event, not several classes.")
        if absent := [cohort.state.variable(name).label for name in named if name not in data.inputs.names]:
            raise InputError(f"{listing(absent)} is not a predictor that varies in this cohort. Make it one first.")
        offered = () if self.score else self.variables or recipe.listed_variables or data.inputs.names
        base = [
            name
            for name in dict.fromkeys(offered)
            if not Inputs.of(data.inputs, [name]).variables.keys() & self.markers
        ]
        if not (base or self.score):
            raise InputError("The base has no variable but the markers.")
        data = data.narrowed(tuple(map(data.inputs.names.index, (*base, *self.markers))))
        data = self._after_the_score(data, cohort) if self.score else data
        data = data.take(np.flatnonzero(~np.isnan(data.X[:, len(base) :]).any(axis=1)))
        if (
            np.bincount(data.strata, minlength=2).min() < FEWEST_EVENTS
            or not np.ptp(data.X[:, -len(self.markers) :], 0).all()
        ):
            raise InputError("Too few patients, with the event and without, have values of the markers and the base.")
        return data

    def _after_the_score(self, data: Dataset, cohort: Cohort) -> Dataset:
        score = SCORES[str(self.score)]
        ranks, risks = score_values(score, cohort, self.score_columns)
        values = log_odds(risks) if score.ranks_by_risk and risks is not None else ranks
        variable = Variable(name=f"\0{self.score}", label=score.label, kind="continuous")
        inputs = data.inputs.but(
            names=(variable.name, *data.inputs.names), variables=data.inputs.variables | {variable.name: variable}
        )
        return replace(data, X=np.column_stack([values[data.rows], data.X]).astype(np.float32), inputs=inputs)

    def fit(self, run: Run, listen: Listener = ignore, workers: int | None = None) -> SideResult:
        recipe = run.summary.recipe.only(run.summary.cells[self.model])
        if self.score:  # trees would coarsen the score, and any marker would then seem to improve on it
            recipe = recipe.but(models=[COMPACT], samplers=["none"])
        data = self.dataset(run.cohort, recipe)
        base = data.inputs.names[: -len(self.markers)]
        if self.score or self.variables or recipe.listed_variables:
            recipe = recipe.but(selectors=["list"], settings=recipe.settings | {"list": {"variables": base}})
        without = recipe.but(force_in=[name for name in recipe.force_in if name in base], force_out=())
        added = without.but(force_in=(*without.force_in, *self.markers))
        if recipe.most_variables:
            added = added.with_value(("settings", "projection", "most"), recipe.most_variables + len(self.markers))
        folds, name = plan_folds(run.cohort, data, recipe.validation, recipe.seed), recipe.cells[0].name

        def half(start: float) -> Listener:
            def hear(event: Event) -> None:
                if isinstance(event, Progress):
                    listen(event.but(share=start + event.share / 2))

            return hear

        before, cells = _validated(data.narrowed(tuple(range(len(base)))), without, folds, True, half(0), workers)
        held = paired(before, name, _validated(data, added, folds, False, half(0.5), workers)[0], name)
        final = cells[None, name].fit
        assert final
        # A patient who was never held out, as under one split, gets the final fit's score.
        predictor, columns = cells[None, name].predictor, list(map(data.inputs.names.index, final.variables))
        assert predictor
        scores, scored = log_odds(predictor.risks(data.X[:, columns])[:, 1]), held.scored(WITHOUT)
        scores[np.searchsorted(data.rows, held.rows[scored])] = log_odds(held.risks[WITHOUT][scored, 1])
        tested = data.narrowed((*columns, *range(len(base), data.X.shape[1])))
        with one_thread_each():
            return SideResult(held, marker_tests(tested, self.markers, recipe.preprocessing, scores))


SideAnalysis = AddedValue | CentresLeftOut
