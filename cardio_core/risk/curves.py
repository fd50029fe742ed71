"""Each variable's curve: the risk across its range, for a patient who is typical in everything else."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import logit, ndtr

from cardio_core.cohort.variable import Variable
from cardio_core.preprocessing.marginals import GRID
from cardio_core.records import Array
from cardio_core.risk.bedside import intervals
from cardio_core.risk.model import RiskModel
from cardio_core.statistics.intervals import Estimate
from cardio_core.statistics.odds import contrasts_of

_BINS = 16


@dataclass(frozen=True)
class RiskCurve:
    """`limits` has the lower and upper ends of a 95% band. `shares` of the patients lie between the `edges`.

    A category has its level numbers for `values`, and a share for each. A skewed measurement suits a `log` axis.
    """

    variable: Variable
    values: Array
    risks: Array
    limits: Array | None
    edges: Array
    shares: Array
    log: bool


def risk_curves(model: RiskModel, names: list[str], event: int = 1) -> list[RiskCurve]:
    copula, places = model.predictor.copula, [model.inputs.names.index(name) for name in names]
    grids = [np.unique(copula.marginals[at].values) for at in places]
    X, owners = np.tile(copula.typical, (sum(map(len, grids)), 1)), np.repeat(places, list(map(len, grids)))
    X[np.arange(len(X)), owners] = np.concatenate(grids)
    risks, curves = model.predictor.risks(X)[:, event], []
    limits = intervals(model, X, event)
    for at, values in zip(places, grids, strict=True):
        marginal, own = copula.marginals[at], owners == at
        log = model.predictor.encoding.terms[at].log_shift is not None and values[0] > 0 and values[-1] > 20 * values[0]
        if marginal.shares is None:
            ends = values[0], values[-1]
            edges = np.geomspace(*ends, _BINS + 1) if log else np.linspace(*ends, _BINS + 1)
            shares = np.diff(np.r_[0, np.interp(edges[1:], marginal.values, ndtr(GRID))])
        else:
            edges, shares = values, marginal.shares[np.argsort(marginal.values)]
        band = None if limits is None else limits[:, own]
        curves.append(RiskCurve(model.inputs.predictors[at], values, risks[own], band, edges, shares, log))
    return curves


def model_ratios(model: RiskModel, values: Mapping[str, Array], event: int = 1) -> dict[str, dict[str, Estimate]]:
    """For each variable, the odds or hazard ratios that the model gives a typical patient.

    They are for contrasts among a cohort's `values`.
    """
    contrasts = [
        (name, words, pair)
        for name, own in values.items()
        for words, pair in contrasts_of(model.inputs.variables[name], own).items()
    ]
    X = np.tile(model.predictor.copula.typical, (2 * len(contrasts), 1))
    for rows, (name, _, pair) in zip(X.reshape(-1, 2, X.shape[1]), contrasts, strict=True):
        rows[:, model.inputs.names.index(name)] = pair

    def logs(by_class: Array) -> Array:
        risks = np.clip(by_class[:, event], 1e-12, 1 - 1e-12)
        scaled = np.log(-np.log1p(-risks)) if model.target.horizon else logit(risks)
        return np.asarray(scaled[::2] - scaled[1::2])

    own = logs(model.predictor.risks(X))
    ends = model.uncertainty.limits(model.predictor, X, logs) if model.uncertainty else np.full((2, len(own)), np.nan)
    limits = np.exp([own, *ends]).T
    ratios: dict[str, dict[str, Estimate]] = {name: {} for name in values}
    for (name, words, _), (value, low, high) in zip(contrasts, limits, strict=True):
        ratios[name][words] = Estimate(value=value, low=low, high=high)
    return ratios
