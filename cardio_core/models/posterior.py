"""Draws from the posterior of a cautious full model: the true risks that the data allow."""

import numpy as np
from scipy.special import expit, logsumexp

from cardio_core.models.full import FullModel, sparing_events
from cardio_core.outcomes.cox import PartialLikelihood
from cardio_core.outcomes.likelihood import Binomial
from cardio_core.outcomes.survival import is_timed
from cardio_core.predictors.additive import Additive
from cardio_core.preprocessing.encoding import Schema
from cardio_core.records import Array

# Learnt priors shrink a large effect among small ones too far, so a slope's has twice their standard deviation.
_PRIOR_WIDENING = 4.0


def posterior_draws(
    X: Array,
    y: Array,
    schema: Schema,
    blank: Array,
    patients: Array,
    case_weights: Array,
    count: int,
    rng: np.random.Generator,
) -> tuple[Additive, list[Additive]]:
    """The posterior's mode and `count` draws from its normal approximation, with no direction held.

    `blank` marks the cells of `X` that were filled. Rows with the same `patients` number are one patient's.
    `case_weights` give the rows the population's event rate.
    """
    rows, shares = sparing_events(y)
    X, y, weights = X[rows], y[rows], 1 / shares
    full = FullModel(X, y, weights, [feature._replace(direction=None) for feature in schema])
    design, penalties = full.design(X), full.penalties / np.where(np.r_[full.basis.bends, True], 1, _PRIOR_WIDENING)
    likelihood = PartialLikelihood(y, weights) if is_timed(y) else Binomial(y, weights)
    mode, _ = likelihood.maximise(design, penalties, full.coefficients, tolerance=1e-3)
    scores = design @ mode
    likelihood.at(scores)
    residuals = likelihood.residuals()
    # A patient's repeated rows, and a row that stands for several, say less than the likelihood supposes.
    design_effect = (np.bincount(patients[rows], residuals) ** 2).sum() / (residuals**2 / weights).sum()
    # A filled cell says nothing of its variable's effect.
    recorded = design.copy()
    recorded[:, :-1] *= ~blank[np.ix_(rows, full.columns[full.basis.owners])]
    precision = likelihood.information(recorded) / max(design_effect, 1) + np.diag(penalties)
    shifts = np.linalg.solve(np.linalg.cholesky(precision).T, _even_normals(len(mode), count, rng))
    # Risk is convex in the score, so in the normal approximation every draw's noise would raise the mean risk.
    moves = design @ shifts
    if isinstance(likelihood, PartialLikelihood):  # the level of a hazard, and its noise, belong to the baseline
        expected = likelihood.expected()
        shifts[-1] -= logsumexp(moves, axis=0, b=expected[:, None] / expected.sum())
    else:
        shifts[-1] += _levelling(scores, moves, y, weights, case_weights[rows])
    return full.function(mode), [full.function(mode + shift) for shift in shifts.T]


def _levelling(scores: Array, moves: Array, y: Array, weights: Array, case_weights: Array) -> Array:
    """For each column of `moves` in the log odds, the intercept that leaves the mean risk where their mean puts it."""
    mean_moves = np.average(moves, axis=0, weights=weights * expit(scores) * expit(-scores))
    in_population = scores[:, None] + np.log(case_weights[y.argmax()] / case_weights[y.argmin()])
    weights = weights * case_weights
    wanted, intercepts = weights @ expit(in_population + mean_moves), np.zeros(moves.shape[1])
    for _ in range(5):
        risks = expit(in_population + moves + intercepts)
        intercepts -= np.clip((weights @ risks - wanted) / (weights @ (risks * (1 - risks)) + 1e-12), -2, 2)
    return intercepts


def _even_normals(size: int, count: int, rng: np.random.Generator) -> Array:
    """Normal draws in columns, with a mean of 0 and, if they outnumber their `size`, exactly the unit covariance."""
    draws, rank = rng.standard_normal((size, count)), min(size, count - 1)
    left, _, right = np.linalg.svd(draws - draws.mean(axis=1, keepdims=True), full_matrices=False)
    return np.asarray(left[:, :rank] @ right[:rank] * np.sqrt(size * count / rank))
