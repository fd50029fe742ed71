"""What a recipe would seem to achieve if selection and sampling came before the split. No model is kept."""

from dataclasses import replace

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from cardio_core.cohort.cohort import Cohort
from cardio_core.cohort.dataset import Dataset
from cardio_core.evaluation.bench import Bench, Order, Rows, orders_for
from cardio_core.evaluation.plan import checked_dataset, plan_folds
from cardio_core.evaluation.results import Figures, LeakageCheck
from cardio_core.evaluation.runner import pool, run_folds
from cardio_core.evaluation.selecting import chosen_by, select
from cardio_core.events import Event, Listener, Progress, ignore
from cardio_core.models import MODELS
from cardio_core.models.calibration import Calibration
from cardio_core.models.strategies import fit_scorer
from cardio_core.ranks import mean_auc
from cardio_core.recipe import Recipe
from cardio_core.records import Array
from cardio_core.splits import stratified_folds, stratified_split


def check_leakage(cohort: Cohort, recipe: Recipe, listen: Listener = ignore) -> LeakageCheck:
    data, parts = checked_dataset(cohort, recipe), {}
    shuffled = replace(data, y=np.random.default_rng(recipe.seed).permutation(data.y))
    for done, (suffix, version) in enumerate((("", data), ("_shuffled", shuffled))):

        def hear(event: Event, done: int = done) -> None:
            if isinstance(event, Progress):
                listen(event.but(share=(done + 0.7 * event.share) / 2))

        parts[f"honest{suffix}"] = _honest(cohort, version, recipe, hear)
        with threadpool_limits(1):
            parts[f"leaky{suffix}"] = leaky_figures(version, recipe)
    return LeakageCheck(**parts)


def _figures(y: Array, raw: Array, risks: Array) -> Figures:
    return Figures(auc=mean_auc(y, risks), accuracy=(raw.argmax(axis=1) == y).mean())


def _honest(cohort: Cohort, data: Dataset, recipe: Recipe, listen: Listener) -> dict[str, Figures]:
    folds = plan_folds(cohort, data, recipe.validation, recipe.seed)
    results = run_folds(data, recipe, {fold.number: fold.test for fold in folds}, listen)
    failures = {name: reason for result in results.values() for name, reason in result.summary.failures.items()}
    held, figures = pool(data, recipe, folds, results, failures), {}
    for cell in recipe.candidates()[:-1]:
        if cell.name in held.risks:
            rows = held.scored(cell.name)
            figures[cell.label] = _figures(held.y[rows], held.raw[cell.name][rows], held.risks[cell.name][rows])
    return figures


def leaky_figures(data: Dataset, recipe: Recipe) -> dict[str, Figures]:
    """Select and sample on all rows, split the result, and score the real patients on the held-out side."""
    bench, figures = Bench(data, recipe, fill_by_outcome=False), {}
    chosen = {"none": bench.everything}
    scores: dict[Order, tuple[Array, Array]] = {}

    def held_out(order: Order) -> tuple[Array, Array]:
        if order.members:
            parts = [held_out(member) for member in order.members]
            return parts[0][0], np.mean([values for _, values in parts], axis=0)
        if order not in scores:
            real = bench.sample(order.variables, "none").columns
            scores[order] = _split_late(bench.sample(order.variables, order.sampler), real, order, recipe)
        return scores[order]

    for cell in recipe.candidates()[:-1]:
        try:
            if cell.selection not in chosen:
                chosen[cell.selection] = chosen_by(select(bench, cell.selection, 1)[0].support_)
            y, values = held_out(orders_for(cell, recipe.but(tune=False), chosen[cell.selection])[0])
        except ValueError:
            continue  # it is shown without a figure
        risks = Calibration.identity(values.shape[1]).risks(values, np.ones(len(y), dtype=int))
        figures[cell.label] = _figures(y, risks, risks)
    return figures


def _split_late(rows: Rows, real: Array, order: Order, recipe: Recipe) -> tuple[Array, Array]:
    def hashed(columns: Array) -> Array:
        return pd.util.hash_pandas_object(pd.DataFrame(columns), index=False).to_numpy()

    is_real, each, validation = np.isin(hashed(rows.columns), hashed(real)), np.arange(len(rows.y)), recipe.validation
    if validation.scheme in {"split", "time"}:
        splits = [stratified_split(rows.y, each, validation.test_share, recipe.seed)]
    else:
        splits = stratified_folds(rows.y, each, validation.folds, recipe.seed)
    truths, scores = [], []
    for train, test in splits:
        model, weights = MODELS[order.model].build(recipe.seed, **dict(order.settings)), rows.weights
        scorer = fit_scorer(
            model, order.strategy, rows.columns[train], rows.y[train], None if weights is None else weights[train]
        )
        truths.append(rows.y[test[is_real[test]]])
        scores.append(scorer.scores(np.ascontiguousarray(rows.columns[test[is_real[test]]])))
    return np.concatenate(truths), np.concatenate(scores)
