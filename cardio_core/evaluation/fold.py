"""One fold from start to finish."""

from collections import ChainMap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cardio_core.cohort.dataset import Dataset
from cardio_core.evaluation.bench import Scores
from cardio_core.evaluation.results import Fit, FoldResult, FoldSummary, HeldOut
from cardio_core.evaluation.training import Trained, Training
from cardio_core.events import Event, Listener, Progress, Scored, SearchPoint
from cardio_core.models.calibration import Calibration
from cardio_core.ranks import mean_auc
from cardio_core.recipe import Candidate, Recipe
from cardio_core.records import Array
from cardio_core.selection import SELECTORS


@dataclass(frozen=True)
class Task:
    """Some of one fold's candidates. `test` is empty for fold 0, and `place` is the task's among those of its run."""

    place: int
    fold: int
    test: Array
    candidates: Sequence[Candidate]


def shares_of_a_fold(recipe: Recipe) -> list[list[Candidate]]:
    """The candidates of each selection, which can be fitted apart; the slowest selector first."""
    *cells, reference = recipe.candidates()
    shares: dict[str, list[Candidate]] = {}
    for cell in cells:
        shares.setdefault(cell.selection, []).append(cell)
    shares.get("none", shares[cells[-1].selection]).append(reference)
    return sorted(shares.values(), key=lambda share: -SELECTORS[share[0].selector].cost)


def run_task(data: Dataset, recipe: Recipe, task: Task, panel: Array, listen: Listener) -> FoldResult:
    number, test, points = task.fold, task.test, []

    def hear(event: Event) -> None:
        if isinstance(event, SearchPoint):
            points.append(event)
        listen(event.but(task=task.place) if isinstance(event, Progress) else event)

    train = data.take(np.setdiff1d(np.arange(len(data.y)), test)) if len(test) else data
    # Few of an experiment's cells are ever used on a patient.
    deferred = number == 0 and recipe.is_experiment
    training, held_out = Training(train, recipe, task.candidates, number, hear, choose_only=deferred), {}
    if len(test):
        scores = training.bench.score(
            (one.order for one in training.trained.values()), np.vstack([data.X[test], panel])
        )
        for name, trained in training.trained.items():
            held_out[name] = part = _held_out(scores[trained.order], trained.calibration, test)
            if len(np.unique(data.y[part.rows])) > 1:
                listen(Scored(fold=number, candidate=name, auc=mean_auc(data.y[part.rows], part.risks)))
    summary = FoldSummary(
        number=number,
        training=np.bincount(train.y).tolist(),
        held_out=np.bincount(data.y[test], minlength=len(data.target.classes)).tolist(),
        fits={name: _fit(trained, data) for name, trained in training.trained.items()},
        failures=training.failures,
        selections=training.selections,
        points=points,
        rechosen=training.rechosen if deferred else {},
    )
    listen(Progress(task=task.place, share=1))
    return FoldResult(summary=summary, held_out=held_out)


def joined(parts: Sequence[FoldResult], recipe: Recipe) -> FoldResult:
    """A fold from its tasks, the same in whatever order they ended."""
    summaries, order = [part.summary for part in parts], [cell.selection for cell in recipe.candidates()]

    def in_order(items: Iterable[Any]) -> list[Any]:
        return sorted(items, key=lambda item: order.index(item.selection))

    summary = summaries[0].but(
        fits=dict(ChainMap(*(one.fits for one in summaries))),
        failures=dict(ChainMap(*(one.failures for one in summaries))),
        rechosen=dict(ChainMap(*(one.rechosen for one in summaries))),
        selections=in_order(selected for one in summaries for selected in one.selections),
        points=in_order(point for one in summaries for point in one.points),
    )
    return FoldResult(summary=summary, held_out=dict(ChainMap(*(part.held_out for part in parts))))


def _held_out(scores: Scores, calibration: Calibration, test: Array) -> HeldOut:
    real = scores.rows < len(test)
    risks = calibration.risks(scores.values, scores.counts)
    raw = Calibration.identity(risks.shape[1]).risks(scores.values, scores.counts)
    return HeldOut(rows=test[scores.rows[real]], risks=risks[real], raw=raw[real], panel=risks[~real])


def _fit(trained: Trained, data: Dataset) -> Fit:
    names, fitted = [data.inputs.names[at] for at in trained.order.variables], trained.fitted
    return Fit(
        variables=names,
        settings=dict(trained.order.settings),
        calibration=trained.calibration,
        classes=fitted.classes,
        seconds=fitted.seconds,
        gains={} if fitted.gains is None else dict(zip(names, fitted.gains.tolist(), strict=True)),
    )
