"""What a recipe would seem to achieve if selection and sampling came before the split. No model is kept."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.base import clone

from cardio_core.cohort.dataset import Dataset
from cardio_core.errors import InputError
from cardio_core.events import Event, Listener, Progress, ignore
from cardio_core.fit_cache import Columns, FitCache, TrainingRows, once
from cardio_core.models.projection import Projection
from cardio_core.pipeline import RiskPipeline
from cardio_core.recipe import Recipe
from cardio_core.records import Array
from cardio_core.statistics.predictions import Predictions
from cardio_core.threads import one_thread_each
from cardio_core.validation.folds import CrossValidation
from cardio_core.validation.plan import Fold, plan_folds
from cardio_core.validation.results import Figures, LeakageCheck
from cardio_core.validation.run import Run


class _SplitLate(FitCache):
    """Prepares, selects and samples on all rows. Only then are a fold's patients held out, and some made-up ones."""

    def hold_out(self, test: Array) -> None:
        self._test = test
        self._fits = {}

    def projection_to_fit(self) -> tuple[Projection, Array]:
        X, y, groups = (np.delete(one, self._test, axis=0) for one in (self.X, self.y, self.groups))
        return once(self._fits, "projection", lambda: replace(self, X=X, y=y, groups=groups).projection)

    def origins(self, columns: Columns, sampler: str) -> Array:
        """For each row of a sample, the patient's row that it is; -1 if it was made up or is a further copy."""

        def keys(rows: TrainingRows) -> pd.MultiIndex:
            hashes = pd.util.hash_pandas_object(pd.DataFrame(rows.X).assign(y=self.kind.strata(rows.y)), index=False)
            return pd.MultiIndex.from_arrays([hashes, hashes.groupby(hashes).cumcount()])

        def match() -> Array:
            place = keys(self.sample(columns, "none")).get_indexer(keys(self.sample(columns, sampler)))
            return np.where(place < 0, -1, self.recipe.preprocessing.usable_rows(self.X, columns)[place])

        return once(self._steps, ("origins", columns, sampler), match)

    def training_rows(self, columns: Columns, sampler: str) -> TrainingRows:
        rows, origins = self.sample(columns, sampler), self.origins(columns, sampler)
        by_chance = np.random.default_rng(self._test[0]).random(len(origins)) < len(self._test) / len(self.y)
        kept = ~np.where(origins < 0, by_chance, np.isin(origins, self._test))
        weights = None if rows.weights is None else rows.weights[kept]
        return TrainingRows(rows.X[kept], rows.y[kept], weights, np.delete(self.kind.strata(self.y), self._test))


def require_folds(recipe: Recipe) -> None:
    if recipe.validation.scheme == "bootstrap":
        raise InputError("The leakage check needs folds or a split, not the bootstrap.")


def check_leakage(run: Run, listen: Listener = ignore) -> LeakageCheck:
    """Both ways on the run's own folds, and again with the outcomes shuffled."""
    data, recipe = run.data, run.summary.recipe
    require_folds(recipe)
    shuffled = replace(data, y=np.random.default_rng(recipe.seed).permutation(data.y))
    folds, other_folds = (plan_folds(run.cohort, one, recipe.validation, recipe.seed) for one in (data, shuffled))

    def hear(event: Event) -> None:
        if isinstance(event, Progress):
            listen(event.but(share=0.3 + 0.4 * event.share))

    leaky = leaky_figures(data, recipe, folds)
    validation = CrossValidation(shuffled, recipe, calibrate=False)
    return LeakageCheck(
        honest=_honest_figures(run.predictions, recipe),
        leaky=leaky,
        honest_shuffled=_honest_figures(validation.pool(other_folds, validation.run(other_folds, hear))[0], recipe),
        leaky_shuffled=leaky_figures(shuffled, recipe, other_folds),
    )


def _figures(held: Predictions | Dataset, y: Array, risks: Array) -> Figures:
    scored, kind = ~np.isnan(risks[:, 0]), held.target.kind
    right = risks[scored].argmax(axis=1) == kind.strata(y[scored])
    return Figures(
        auc=kind.auc(y[scored], risks[scored]),
        accuracy=np.average(right, weights=kind.censoring_weights(y[scored])) if scored.any() else np.nan,
    )


def _honest_figures(held: Predictions, recipe: Recipe) -> dict[str, Figures]:
    return {
        cell.labelled(held.target.kind).label: _figures(held, held.y, held.raw[cell.name])
        for cell in recipe.cells
        if cell.name in held.raw
    }


def leaky_figures(data: Dataset, recipe: Recipe, folds: Sequence[Fold]) -> dict[str, Figures]:
    """The figures of the held-out patients whom sampling left in."""
    risks: dict[str, list[Array]] = {cell.name: [] for cell in recipe.cells}
    with one_thread_each():
        cache = _SplitLate(data.X, data.y, data.patients, data.inputs.predictors, data.target.kind, recipe, recipe.tune)
        for fold in folds:
            cache.hold_out(fold.test)
            for cell in (cell for cell in recipe.cells if cell.name in risks):
                pipeline = clone(RiskPipeline.of(cell, recipe, data)).set_params(calibrate=False)
                try:
                    own = pipeline.fit(data.X, data.y, cache=cache).predict_proba(data.X[fold.test])
                except ValueError:
                    del risks[cell.name]  # it is shown without a figure
                    continue
                own[~np.isin(fold.test, cache.origins(pipeline.columns_, cell.sampler))] = np.nan
                risks[cell.name].append(own)
    y = np.concatenate([data.y[fold.test] for fold in folds])
    return {
        cell.labelled(data.target.kind).label: _figures(data, y, np.vstack(risks[cell.name]))
        for cell in recipe.cells
        if cell.name in risks
    }
