"""Each candidate's metrics with intervals, and the best candidate's figure corrected for having been picked.

Every metric is a function of sums over patients, so a bootstrap replicate is one sparse product. scikit-learn's
metrics would have to be called again for each of the 500.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from cardio_core.cohort.cohort import Cohort
from cardio_core.outcomes.ranks import judged_classes
from cardio_core.recipe import REFERENCE
from cardio_core.records import Array, Record
from cardio_core.statistics.intervals import (
    Estimate,
    auc_interval,
    log_scale_interval,
    mean_auc_influence,
    normal,
    variance_of,
    wilson_interval,
)
from cardio_core.statistics.predictions import Predictions

_REPLICATES = 500
_MOST_UNITS = 2_000
_MOST_STEPS = 400
_MOVE_WITH_THRESHOLD = {"sensitivity", "specificity", "accuracy", "weighted_recall"}


class Performance(Record):
    """`confusion` has a row for each true class. `majority` is the accuracy of always naming the largest."""

    patients: int
    events: int
    metrics: dict[str, Estimate]
    majority: float
    confusion: tuple[tuple[float, ...], ...]


class Assessment(Record):
    """Each candidate's performance, and the `best`, whose AUC is `corrected` for having been picked.

    If candidates scored different patients, the best is that on the `shared` number whom they all scored.
    """

    performance: dict[str, Performance]
    best: str
    corrected: Estimate | None
    shared: int | None = None


@dataclass(frozen=True, eq=False)
class Evidence:
    """Predictions for patients whom the models had not `seen`. `design` says in words how they were held out."""

    predictions: Predictions
    assessment: Assessment
    labels: dict[str, str]
    cohort: Cohort
    design: str
    seen: bool = False
    out_of_bag: bool = False

    def has_reference(self, name: str) -> bool:
        """Whether there is a reference to compare a model with, other than itself under another name."""
        risks = self.predictions.risks
        return REFERENCE in risks and not np.array_equal(risks[name], risks[REFERENCE], equal_nan=True)

    def values(self, column: str) -> Array:
        """A variable's encoded value for each prediction."""
        state = self.cohort.state
        return np.where(state.not_applicable(column), np.nan, state.encoded(column).values)[self.predictions.rows]


class _Resampling:
    """Row 0 of `counts` is the cohort itself. Many patients are resampled in random groups, to equal effect."""

    def __init__(self, patients: Array, seed: int) -> None:
        rng, number = np.random.default_rng(seed), np.unique(patients, return_inverse=True)[1]
        size = min(int(number.max()) + 1, _MOST_UNITS)
        self.units = rng.permutation(number.max() + 1)[number] % size
        self.counts = np.vstack([np.ones(size), rng.multinomial(size, np.full(size, 1 / size), _REPLICATES)])

    def sums(self, rows: Array, cells: Array, values: Array, size: int, left_out: bool = False) -> Array:
        """For each replicate, the sum of `values` in each cell; or that over the patients whom it left out."""
        table = csr_array((values, (cells, self.units[rows])), shape=(size, self.counts.shape[1]))
        return np.asarray(table @ ((self.counts == 0).astype(float) if left_out else self.counts).T).T


def account(predictions: Predictions) -> str:
    """How `assess` gets its intervals, for a paper."""
    target = predictions.target
    auc = "The AUC" if target.kind.has_event else "The AUC, which is the mean over classes of each against the rest,"
    ranking = "The time-dependent AUC and Harrell's and Uno's C have influence-function variances"
    sentences = [
        f"Figures at {target.horizon:g} days were weighted by the inverse of the Kaplan-Meier probability of remaining "
        "uncensored."
        if target.horizon
        else "",
        f"{ranking if target.horizon else f'{auc} has the variance of DeLong'}, and other measures the variance in "
        f"{_REPLICATES} bootstrap samples of patients' predictions, without refitting.",
        "Variances were multiplied by one plus the share of the spread in risks on which the folds' models disagreed."
        if predictions.cross_validated
        else "",
        "The 95% intervals are Wilson's, at the sample size that the variance implies, for proportions and for the "
        "AUC (with Student's t), and are symmetric on the log scale for losses.",
    ]
    return " ".join(filter(None, sentences))


def assess(predictions: Predictions, competing: Sequence[str], seed: int = 0) -> Assessment:
    resampling = _Resampling(predictions.patients, seed)
    with np.errstate(all="ignore"):
        performance = {name: _performance(predictions, name, resampling) for name in predictions.risks}
    scored, kind = np.array([predictions.scored(name) for name in competing]), predictions.target.kind
    shared: Array = np.logical_and.reduce(scored)
    aucs = [kind.auc(predictions.y[shared], predictions.ranks(name)[shared]) for name in competing]
    count = None if (scored == shared).all() else round(shared.sum() / predictions.repeats)
    if len(competing) == 1 or np.isnan(aucs).any():
        most = competing[int(scored.sum(axis=1).argmax())]
        return Assessment(performance=performance, best=most, corrected=None, shared=count)
    best = competing[int(np.argmax(aucs))]
    # Tsamardinos and others: pick on the patients drawn, and score on the rest.
    with np.errstate(all="ignore"):
        drawn, left_out = (
            np.array([_ranking_metrics(predictions, name, shared, resampling, out)[0][1:] for name in competing])
            for out in (False, True)
        )
    picked = np.take_along_axis(left_out, np.nan_to_num(drawn).argmax(axis=0)[None], axis=0)
    shift, apparent = max(max(aucs) - np.nanmean(picked), 0), performance[best].metrics["auc"]
    corrected = Estimate(value=apparent.value - shift, low=max(apparent.low - shift, 0), high=apparent.high - shift)
    return Assessment(performance=performance, best=best, corrected=corrected, shared=count)


def _performance(predictions: Predictions, name: str, resampling: _Resampling) -> Performance:
    rows = predictions.scored(name)
    y, risks, weights = predictions.seen[rows], predictions.risks[name][rows], predictions.weights(rows)
    classes, inflation = risks.shape[1], 1 + predictions.instability.get(name, 0)
    cells = y * classes + predictions.predicted[name][rows]

    def summed(cells: Array, values: Array, size: int) -> Array:
        # A rate that was given is not estimated, so each replicate is brought back to it.
        sums = resampling.sums(rows, cells, values, size).reshape(-1, classes, size // classes)
        return np.asarray(sums * _to_given_rate(predictions, rows, resampling)[..., None])

    confusion = summed(cells, weights, classes**2)
    total = confusion.sum(axis=(1, 2))
    squares = ((risks - np.eye(classes)[y]) ** 2).sum(axis=1) / (2 if classes == 2 else 1)
    losses = {"brier": squares, "log_loss": -np.log(np.maximum(risks[np.arange(len(y)), y], 1e-15))}
    ranks, precisions = predictions.ranks(name)[rows], _ranking_metrics(predictions, name, rows, resampling)[1]
    fewest = np.bincount(y)[np.unique(y)].min() / predictions.repeats

    def spread(replicates: Array) -> float:
        return float(np.nanvar(replicates[1:]) * inflation) if np.isfinite(replicates[1:]).any() else np.nan

    kind, outcomes, patients = predictions.target.kind, predictions.y[rows], predictions.patients[rows]
    value, influence = mean_auc_influence(outcomes, ranks, kind)
    metrics = {
        "auc": auc_interval(value, variance_of(influence, patients) * inflation, fewest),
        "pr_auc": wilson_interval(_average_precision(y, ranks, weights), spread(precisions), fewest),
    }
    for key, (value, influence) in kind.concordances(outcomes, ranks).items():
        metrics[key] = auc_interval(value, variance_of(influence, patients) * inflation, fewest)
    means = {key: summed(y, weights * loss, classes).sum(axis=(1, 2)) / total for key, loss in losses.items()}
    metrics |= {key: log_scale_interval(own[0], spread(own)) for key, own in means.items()}
    if kind.has_event:
        rates = confusion[:, 1].sum(axis=1) / total
        scaled = 1 - means["brier"] / (rates * (1 - rates))
        metrics["scaled_brier"] = normal(scaled[0], spread(np.where(np.isfinite(scaled), scaled, np.nan)))
    for key, values in from_confusion(confusion).items():
        # The finished model's threshold falls a little differently from the folds', as theirs do from each other.
        variance = spread(values) + predictions.drift.get(name, 0) * (key in _MOVE_WITH_THRESHOLD)
        metrics[key] = normal(values[0], variance) if key == "mcc" else wilson_interval(values[0], variance, fewest)
    counted = (
        np.bincount(cells, kind.censoring_weights(outcomes), classes**2).reshape(classes, -1) / predictions.repeats
    )
    sizes = np.bincount(y, minlength=classes) / predictions.repeats
    return Performance(
        patients=round(sizes.sum()),
        events=round(sizes[1] if classes == 2 else sizes.sum() - sizes.max()),
        metrics=metrics,
        majority=confusion[0].sum(axis=1).max() / total[0],
        confusion=counted.tolist(),
    )


def _to_given_rate(predictions: Predictions, rows: Array, resampling: _Resampling) -> Array:
    if not predictions.target.outcome.population_rate:
        return np.ones((1, len(predictions.target.classes)))
    sizes = resampling.sums(rows, predictions.seen[rows], np.ones(rows.sum()), 2)
    return np.asarray(sizes[0] / sizes)


def per_class(confusion: Array) -> tuple[Array, Array, Array]:
    """Precision, recall and F1. A class that is never named has a precision of 0."""
    right, true, named = np.diagonal(confusion, axis1=-2, axis2=-1), confusion.sum(axis=-1), confusion.sum(axis=-2)
    present = np.where(true > 0, 1, np.nan)
    return right / np.maximum(named, 1e-300) * present, right / (true * present), 2 * right / ((true + named) * present)


def from_confusion(confusion: Array) -> dict[str, Array]:
    """Metrics of a stack of confusion matrices."""
    total, true, named = confusion.sum(axis=(1, 2)), confusion.sum(axis=2), confusion.sum(axis=1)
    right, parts = (
        np.trace(confusion, axis1=1, axis2=2),
        dict(zip(("precision", "recall", "f1"), per_class(confusion), strict=True)),
    )
    scale = np.sqrt(np.maximum((total**2 - (named**2).sum(axis=1)) * (total**2 - (true**2).sum(axis=1)), 0))
    metrics = {
        "accuracy": right / total,
        "mcc": np.where(scale > 1e-6 * total**2, (right * total - (true * named).sum(axis=1)) / scale, 0),
    }
    for key, values in parts.items():
        metrics[f"macro_{key}"] = np.nansum(values, axis=1) / (true > 0).sum(axis=1)
        metrics[f"weighted_{key}"] = np.nansum(values * true, axis=1) / total
    metrics["balanced_accuracy"] = metrics["macro_recall"]
    if confusion.shape[1] == 2:
        metrics |= {"sensitivity": parts["recall"][:, 1], "specificity": parts["recall"][:, 0]}
        metrics |= {"precision": parts["precision"][:, 1], "npv": parts["precision"][:, 0], "f1": parts["f1"][:, 1]}
    return metrics


def _average_precision(y: Array, risks: Array, weights: Array) -> float:
    values = []
    for one in judged_classes(y, risks):
        step = np.unique(-risks[:, one], return_inverse=True)[1]
        events = np.bincount(step, weights * (y == one))
        values.append(
            events @ (np.cumsum(events) / np.maximum(np.cumsum(np.bincount(step, weights)), 1e-300)) / events.sum()
        )
    return float(np.mean(values))


def _ranking_metrics(
    predictions: Predictions, name: str, rows: Array, resampling: _Resampling, left_out: bool = False
) -> tuple[Array, Array]:
    """Each replicate's AUC and average precision, from counts between the events' risks."""
    y, risks, weights = predictions.seen[rows], predictions.ranks(name)[rows], predictions.weights(rows)
    results = []
    for one in judged_classes(y, risks):
        score = -risks[:, one]
        steps = np.unique(score[y == one])
        steps = steps[:: len(steps) // _MOST_STEPS + 1]
        # Odd cells hold exact ties with a step, and even cells what lies between two.
        cell, size = np.searchsorted(steps, score, "left") + np.searchsorted(steps, score, "right"), 2 * len(steps) + 1
        others, events = np.split(
            resampling.sums(rows, cell + size * (y == one), weights, 2 * size, left_out), 2, axis=1
        )
        caught, total = np.cumsum(events, axis=1), events.sum(axis=1)
        auc = (others * (caught - events / 2)).sum(axis=1) / (total * others.sum(axis=1))
        results.append((auc, np.nansum(events * caught / (caught + np.cumsum(others, axis=1)), axis=1) / total))
    means = np.nansum(results, axis=0) / np.isfinite(results).sum(axis=0)
    return means[0], means[1]
