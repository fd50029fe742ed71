"""One fold from start to finish."""

import numpy as np

from cardio_core.cohort.dataset import Dataset
from cardio_core.evaluation.bench import Scores
from cardio_core.evaluation.results import Fit, FoldResult, FoldSummary, HeldOut
from cardio_core.evaluation.training import Trained, Training
from cardio_core.events import Event, Listener, Scored, SearchPoint
from cardio_core.models.calibration import Calibration
from cardio_core.ranks import mean_auc
from cardio_core.recipe import Recipe
from cardio_core.records import Array


def run_fold(data: Dataset, recipe: Recipe, number: int, test: Array, panel: Array, listen: Listener) -> FoldResult:
    points = []

    def hear(event: Event) -> None:
        if isinstance(event, SearchPoint):
            points.append(event)
        listen(event)

    train = data.take(np.setdiff1d(np.arange(len(data.y)), test)) if len(test) else data
    training, held_out = Training(train, recipe, number, hear), {}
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
    )
    return FoldResult(summary=summary, held_out=held_out)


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
