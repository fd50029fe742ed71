"""A recipe run on a cohort."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

import numpy as np

from cardio_core.cohort.cohort import Cohort
from cardio_core.cohort.dataset import Dataset
from cardio_core.cohort.inputs import Labels
from cardio_core.cohort.steps import EditVariables
from cardio_core.errors import InputError, not_found, reason_for
from cardio_core.events import Fit, Listener, ignore
from cardio_core.fit_cache import FitCache
from cardio_core.models import MODELS
from cardio_core.pipeline import RiskPipeline
from cardio_core.predictors import Predictor
from cardio_core.recipe import COMPACT, Recipe
from cardio_core.risk.building import build_model, library_versions
from cardio_core.risk.model import RiskModel
from cardio_core.statistics.metrics import Evidence, assess
from cardio_core.statistics.optimism import corrected
from cardio_core.statistics.predictions import Predictions
from cardio_core.threads import one_thread_each
from cardio_core.validation.folds import Cells, CrossValidation
from cardio_core.validation.plan import Fold, check_limit, checked_dataset, plan_folds
from cardio_core.validation.recommendation import contenders
from cardio_core.validation.results import FoldSummary, RunSummary


@dataclass(frozen=True, eq=False)
class Run:
    """Held-out `predictions`, their `summary`, and the `predictors` that were fitted to all patients."""

    summary: RunSummary
    predictions: Predictions
    cohort: Cohort
    predictors: Mapping[str, Predictor] = field(default_factory=dict)

    @property
    def best(self) -> str:
        """The compact model, unless another beats it by more than chance; without it, that with the highest AUC."""
        return self.summary.assessment.best

    @cached_property
    def data(self) -> Dataset:
        target = self.summary.target
        if not target.dropped_the_censored:
            return checked_dataset(self.cohort, self.summary.recipe)
        data = checked_dataset(
            self.cohort, self.summary.recipe.but(models=("logistic",), samplers=("none",), selectors=("none",))
        )
        return replace(data, y=data.strata, target=target).take(data.target.kind.censoring_weights(data.y) > 0)

    @cached_property
    def evidence(self) -> Evidence:
        labels = {name: self.summary.cells[name].label for name in self.predictions.risks}
        design = self.cohort.in_labels(self.summary.recipe.validation.describe())
        return Evidence(
            self.predictions, self.summary.assessment, labels, self.cohort, design, False, bool(self.summary.optimism)
        )

    @cached_property
    def patients(self) -> Cohort:
        """The cohort without any patient whom the recipe left out."""
        left_out = self.cohort.analysed & ~np.isin(np.arange(len(self.cohort.cells)), self.data.rows)
        why = "rows censored early" if self.summary.target.dropped_the_censored else "rows with a missing predictor"
        return self.cohort.without(f"Dropped {why}", left_out) if left_out.any() else self.cohort

    def labelled(self, labels: Labels) -> Run:
        """The same run, with other labels or units for some variables."""
        target = self.summary.target.labelled(labels)
        run = Run(
            self.summary.but(target=target),
            replace(self.predictions, target=target),
            self.cohort.then(EditVariables(changes=labels, automatic=True)),
            self.predictors,
        )
        run.__dict__["data"] = replace(self.data, inputs=self.data.inputs.labelled(labels), target=target)
        return run

    def evidence_at(self, days: float | None) -> Evidence:
        """The evidence at another of the times at which held-out risks were kept."""
        if days is None or days == self.summary.target.horizon:
            return self.evidence
        held = self.predictions.at(days)
        assessment = assess(held, [self.best], self.summary.recipe.seed)
        return replace(self.evidence, predictions=held, assessment=assessment)

    def model(self, name: str | None = None, workers: int | None = None) -> RiskModel:
        """A candidate fitted to all patients, with its model card.

        Parameters
        ----------
        name
            The candidate; by default the best. "compact" is validated now, on the same folds, if the run lacks it.
        workers
            How many processors to use.

        Returns
        -------
        RiskModel
        """
        name, summary = name or self.best, self.summary
        if name == COMPACT and name not in summary.cells:
            own = run_recipe(self.cohort, summary.recipe.but(models=[COMPACT]), workers=workers)
            return own.model(name, workers)
        if name not in self.predictions.risks:
            raise not_found("fitted model", name, list(self.predictions.risks))
        kept = name in self.predictors
        predictor, fit = (self.predictors[name], summary.final.fits[name]) if kept else self._final_fit(name)
        cell = summary.cells[name]
        return build_model(predictor, fit, cell, summary.recipe, self.data, self.evidence, workers)

    def _final_fit(self, name: str) -> tuple[Predictor, Fit]:
        """A fit that was put off, on the variables that the run chose."""
        data, recipe, cell = self.data, self.summary.recipe, self.summary.cells[name]
        try:
            with one_thread_each():
                cache = FitCache(data.X, data.y, data.patients, data.inputs.predictors, data.target.kind, recipe)
                if cell.selector != "none" and not MODELS[cell.model].projected:
                    selected = self.summary.final.selected(cell.selection)
                    again = selected.chosen_again or cache.select(cell).chosen_again
                    cache.selections[cell.selection] = selected.but(chosen_again=again)
                pipeline = RiskPipeline.of(cell, recipe, data).fit(data.X, data.y, data.patients, cache=cache)
        except Exception as error:
            raise InputError(f"{cell.label} could not be fitted to all patients. {reason_for(error)}") from error
        return pipeline.predictor_, pipeline.fit_


def run_recipe(
    cohort: Cohort,
    recipe: Recipe | None = None,
    listen: Listener = ignore,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    checkpoints: Path | None = None,
) -> Run:
    """Validate every candidate of a recipe, and fit it to all patients.

    Parameters
    ----------
    cohort, recipe
        The patients, from `open_cohort`, and the analysis; by default `Recipe()`.
    listen
        Called with each progress event.
    workers, scheduler
        How many processors to use here, or the address of a Dask scheduler. Neither changes the result.
    checkpoints
        A folder that keeps each finished fit. Only a run of the same recipe on the same patients resumes from them.

    Returns
    -------
    Run
    """
    started, recipe = time.perf_counter(), recipe or Recipe()
    data = checked_dataset(cohort, recipe)
    recipe = recipe.suited_to(data.target.kind)
    check_limit(recipe)
    folds = plan_folds(cohort, data, recipe.validation, recipe.seed)
    validation = CrossValidation(data, recipe)
    cells = validation.run([None, *folds], listen, workers, scheduler, checkpoints)
    predictions, failures = validation.pool(folds, cells)
    if not (asked := contenders(predictions, cells, data, recipe)):
        raise InputError(f"No model could be fitted. {failures[recipe.cells[0].name]}")
    summary = RunSummary(
        created=datetime.now(UTC),
        versions=library_versions(),
        recipe=recipe,
        fingerprint=cohort.fingerprint,
        target=data.target,
        candidates=data.inputs.names,
        final=_summary(None, cells, validation),
        folds=[_summary(fold, cells, validation) for fold in folds],
        fold_labels=[fold.label for fold in folds],
        failures=failures,
        directions=data.inputs.directions,
        disputed=cells[None, recipe.cells[0].name].disputed,
        optimism={
            name: corrected(final.gaps, [cells[fold.number, name].gaps for fold in folds])
            for name in predictions.risks
            if (final := cells[None, name]).gaps
        },
        instability=predictions.instability,
        assessment=assess(predictions, asked, recipe.seed),
        seconds=time.perf_counter() - started,
    )
    predictors = {cell.candidate: cell.predictor for cell in cells.values() if cell.predictor}
    return Run(summary, replace(predictions, skipped=cohort.source.skipped), cohort, predictors)


def _summary(fold: Fold | None, cells: Cells, validation: CrossValidation) -> FoldSummary:
    own = [cells[fold.number if fold else None, candidate.name] for candidate in validation.recipe.candidates()]
    # A resumed run may have made one selection twice.
    first = {cell.selected.selection: cell for cell in own if cell.selected}
    strata = validation.data.strata
    held_out = np.bincount(strata[fold.test if fold else slice(0)], minlength=strata.max() + 1)
    return FoldSummary(
        training=np.bincount(strata[fold.training(len(strata))] if fold else strata, minlength=len(held_out)).tolist(),
        held_out=held_out.tolist(),
        fits={cell.candidate: cell.fit for cell in own if cell.fit},
        selections=[cell.selected for cell in first.values()],
        points=[point for cell in first.values() for point in cell.points],
    )
