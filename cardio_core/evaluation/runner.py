"""A recipe run on a cohort."""

import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from cardio_core.cohort.cohort import Cohort
from cardio_core.cohort.dataset import Dataset
from cardio_core.errors import InputError
from cardio_core.evaluation.cost import workers_that_fit
from cardio_core.evaluation.fold import Task, joined, run_task, shares_of_a_fold
from cardio_core.evaluation.metrics import assess
from cardio_core.evaluation.plan import Fold, checked_dataset, plan_folds
from cardio_core.evaluation.predictions import Predictions
from cardio_core.evaluation.results import FoldResult, FoldSummary
from cardio_core.evaluation.run import Run, RunSummary
from cardio_core.evaluation.spreading import spread, usable_cores
from cardio_core.events import Event, Listener, Progress, ignore
from cardio_core.files import write_atomically
from cardio_core.preprocessing.blanks import fit_filler
from cardio_core.recipe import REFERENCE, Recipe
from cardio_core.records import Array

_PANEL = 200


def run_recipe(
    cohort: Cohort,
    recipe: Recipe | None = None,
    listen: Listener = ignore,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    checkpoints: Path | None = None,
) -> Run:
    """Validate every candidate, and select variables on all patients.

    Parameters
    ----------
    listen
        Called with each progress event.
    workers, scheduler
        How many processors to use here, or the address of a Dask scheduler. Neither changes the result.
    checkpoints
        A folder that keeps each finished fold, from which the same run resumes.
    """
    started, recipe = time.perf_counter(), recipe or Recipe()
    data = checked_dataset(cohort, recipe)
    folds = plan_folds(cohort, data, recipe.validation, recipe.seed)
    tests = {0: np.arange(0)} | {fold.number: fold.test for fold in folds}
    results = run_folds(data, recipe, tests, listen, workers, scheduler, checkpoints)
    summaries = [results[number].summary for number in tests]
    failures = {name: reason for fold in reversed(summaries) for name, reason in fold.failures.items()}
    predictions = pool(data, recipe, folds, results, failures)
    asked = [name for name in predictions.risks if name != REFERENCE]
    if not asked:
        raise InputError(f"No model could be fitted. {failures[recipe.candidates()[0].name]}")
    summary = RunSummary(
        created=datetime.now(UTC),
        recipe=recipe,
        fingerprint=cohort.fingerprint,
        target=data.target,
        candidates=data.inputs.names,
        folds=summaries,
        fold_labels=[fold.label for fold in folds],
        failures=failures,
        instability=predictions.instability,
        assessment=assess(predictions, asked, recipe.seed),
        seconds=time.perf_counter() - started,
    )
    return Run(summary, replace(predictions, skipped=cohort.source.skipped), cohort)


def run_folds(
    data: Dataset,
    recipe: Recipe,
    tests: dict[int, Array],
    listen: Listener,
    workers: int | None = None,
    scheduler: str | None = None,
    checkpoints: Path | None = None,
) -> dict[int, FoldResult]:
    saved = (
        (FoldResult.model_validate_json(path.read_bytes()) for path in checkpoints.glob("*.json"))
        if checkpoints
        else ()
    )
    results = {result.summary.number: result for result in saved}
    for result in results.values():
        earlier: list[Event] = [*result.summary.points, *result.summary.selections]
        for event in earlier:
            listen(event)
    workers = min(workers or usable_cores(), workers_that_fit(data, recipe))
    # Each task prepares its rows again, so folds are divided only if they would leave processors idle.
    parts = shares_of_a_fold(recipe) if scheduler or len(tests) < 2 * workers else [recipe.candidates()]
    tasks = [Task(at, fold, tests[fold], part) for at, (fold, part) in enumerate(product(tests, parts))]
    shares = [float(task.fold in results) for task in tasks]

    def hear(event: Event) -> None:
        if isinstance(event, Progress):
            shares[event.task] = max(event.share, shares[event.task])
            event = event.but(share=sum(shares) / len(shares))
        listen(event)

    panel, ended = _panel(data), dict[int, list[FoldResult]]()
    work = [partial(run_task, data, recipe, task, panel) for task in tasks if task.fold not in results]
    for part in spread(work, hear, workers, scheduler):
        ended.setdefault(number := part.summary.number, []).append(part)
        if len(ended[number]) == len(parts):
            results[number] = joined(ended.pop(number), recipe)
            if checkpoints:
                write_atomically(checkpoints / f"{number}.json", results[number].model_dump_json())
    listen(Progress(share=1))
    return results


def _panel(data: Dataset) -> Array:
    """Made-up patients whom every fold's model scores, which shows how much the models disagree."""
    some = data.take(np.random.default_rng(0).permutation(len(data.y))[:3000])
    return fit_filler(some.X, some.y * 0, data.inputs.predictors, draws=True)[0].made_up(_PANEL)


def pool(
    data: Dataset, recipe: Recipe, folds: Sequence[Fold], results: dict[int, FoldResult], failures: dict[str, str]
) -> Predictions:
    """All folds' held-out risks as one table. A candidate that scored only one class joins the `failures`."""
    index = np.concatenate([fold.test for fold in folds])
    starts = np.cumsum([0, *(len(fold.test) for fold in folds)])
    rates = np.repeat([_rates(data, results[fold.number].summary) for fold in folds], np.diff(starts), axis=0)
    risks, raw, calls, instability, drift = {}, {}, {}, {}, {}
    for name in (candidate.name for candidate in recipe.candidates() if candidate.name not in failures):
        parts = [results[fold.number].held_out[name] for fold in folds]
        both = np.full((2, *rates.shape), np.nan)
        for fold, start, part in zip(folds, starts, parts, strict=False):
            if len(part.rows):
                both[:, start + np.searchsorted(fold.test, part.rows)] = part.risks, part.raw
        if len(np.unique(data.y[index[~np.isnan(both[0, :, 0])]])) < 2:
            failures[name] = "Too few held-out patients are complete for its variables."
            continue
        risks[name], raw[name] = both
        calls[name] = (raw[name] if recipe.decision == "most-likely" else risks[name] / rates).argmax(axis=1)
        instability[name] = _instability([part.panel for part in parts], len(index) / len(folds) / len(data.y))
        if len(parts) > 1 and len(parts[0].panel) and recipe.decision == "above-average":
            flagged = [
                (part.panel / rates[start]).argmax(axis=1) > 0 for part, start in zip(parts, starts, strict=False)
            ]
            drift[name] = float(np.mean(flagged, axis=1).var(ddof=1))
    numbers = np.repeat([fold.number for fold in folds], np.diff(starts))
    return Predictions(
        data.target,
        data.y[index],
        data.rows[index],
        data.patients[index],
        numbers,
        risks,
        calls,
        raw,
        instability,
        drift,
    )


def _rates(data: Dataset, fold: FoldSummary) -> Array:
    return np.array(data.target.rates) if data.target.anchored else np.array(fold.training) / sum(fold.training)


def _instability(panels: list[Array], held_out_share: float) -> float:
    """The share of the spread of a model's scores that is an accident of its training rows, by the jackknife."""
    if len(panels) < 2:
        return 0.0
    scores = np.log(np.maximum(panels, 1e-9))
    scores -= scores.mean(axis=2, keepdims=True)
    scores -= scores.mean(axis=1, keepdims=True)
    return float(min(scores.var(axis=0).mean() * (1 / held_out_share - 1) / max(scores.var(axis=1).mean(), 1e-12), 1))
