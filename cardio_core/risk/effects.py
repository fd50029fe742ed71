"""An additive predictor in clinical units. The equation, the nomogram, the card and the calculator all come from it."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from cardio_core.cohort.variable import Variable
from cardio_core.outcomes.calibration import Calibration, Hazards
from cardio_core.predictors import Ensemble, Predictor
from cardio_core.predictors.additive import Additive
from cardio_core.preprocessing.encoding import Term
from cardio_core.records import Array
from cardio_core.risk.model import RiskModel


@dataclass(frozen=True)
class Effect:
    """What one variable adds to the score.

    A category has a value for each of its `levels`. A measurement is first shaped by its `term`, to `v`. It then adds
    `slope * v`, and `weight * max(v - knot, 0) ** power` for each knot; with a power of 0, the weight from the knot up.
    `blank` is added for a blank, if blanks may predict.
    """

    variable: Variable
    term: Term
    levels: Array
    slope: float
    knots: Array
    weights: Array
    power: int
    blank: float

    def at(self, values: Array) -> Array:
        """The effect at a measurement's values, or a category's level numbers."""
        if self.variable.categorical:
            return np.asarray(self.levels[values.astype(int)])
        shaped = self.term.shaped(values.astype(float))
        beyond = shaped[:, None] - self.knots
        return np.asarray(self.slope * shaped + ((beyond >= 0) * np.abs(beyond) ** self.power) @ self.weights)

    @property
    def cut_offs(self) -> list[float]:
        """The round values, in the variable's own unit, that the knots of a step function lie a hair below."""
        shift = self.term.log_shift
        values = self.knots if shift is None else np.exp(self.knots) - shift
        slack = 4e-6 * (
            np.abs(values) + abs(self.term.centre) + self.term.scale if shift is None else 20 * (values + shift)
        )
        return [
            next(near for digits in range(-15, 16) if abs((near := round(value, digits)) - value) <= hair) + 0.0
            for value, hair in zip(values.tolist(), slack.tolist(), strict=True)
        ]

    @property
    def bands(self) -> tuple[list[str], Array]:
        """A category's levels or a step function's bands, in words, and the effect in each."""
        if self.variable.categorical:
            return [level.label for level in self.variable.levels], self.levels
        cuts = [f"{cut:,.10g}" for cut in self.cut_offs]
        between = (f"{low} to under {high}" for low, high in pairwise(cuts))
        words = [f"under {cuts[0]}", *between, f"{cuts[-1]} or more"] if cuts else ["any"]
        return words, np.r_[0, np.cumsum(self.weights)]


@dataclass(frozen=True)
class LinearPredictor:
    """The calibrated log odds of a class, or log relative hazard of a cause: the `intercept` and the `effects`.

    For a point score, `point` is what one point adds.
    """

    intercept: float
    effects: list[Effect]
    point: float


def linear_predictors(model: RiskModel) -> list[LinearPredictor]:
    """One for a yes/no outcome, and otherwise one for each class or cause. There are none if it is not additive."""
    function, calibration = model.predictor.function, model.predictor.calibration
    by_cause = isinstance(function, Ensemble) and function.rule == "causes"
    members = function.members if isinstance(function, Ensemble) and by_cause else (function,)
    additive = [one for one in members if isinstance(one, Additive) and not one.pairs]
    if len(additive) < len(members):
        return []
    if isinstance(calibration, Hazards):
        offsets = function.offsets if isinstance(function, Ensemble) else (0.0,)
        own = zip(additive, calibration.slopes.tolist(), offsets, strict=True)
        return [_linear_predictor(model, one, 0, slope, -slope * offset) for one, slope, offset in own]
    shifts = np.diff(calibration.intercepts) if model.target.kind.has_event else calibration.intercepts
    return [_linear_predictor(model, additive[0], at, calibration.slope, shift) for at, shift in enumerate(shifts)]


def one_score(model: RiskModel) -> LinearPredictor | None:
    """The additive score that alone gives the event's risk, if the model has one."""
    found = linear_predictors(model)
    return found[0] if len(found) == 1 else None


def risk_of(predictor: Predictor, scores: Array, days: float | None = None) -> Array:
    """The risk at each value of `one_score`."""
    calibration = predictor.calibration
    if isinstance(calibration, Calibration):
        risks = 1 / (1 + np.exp(-scores))
    else:
        hazard = np.interp(days or calibration.horizon, calibration.days, calibration.baselines[0])
        risks = -np.expm1(-hazard * np.exp(scores))
    return predictor.updated(np.column_stack([1 - risks, risks]))[:, 1]


def _linear_predictor(model: RiskModel, function: Additive, output: int, slope: float, shift: float) -> LinearPredictor:
    encoding, weights, effects = model.predictor.encoding, slope * function.weights[:, output], []
    intercept, curves = slope * function.intercepts[output] + shift, {one.column: one for one in function.curves}
    for at, (variable, term) in enumerate(zip(model.inputs.predictors, encoding.terms, strict=True)):
        columns, empty = np.flatnonzero(encoding.owners == at), np.empty(0)
        blank = weights[columns[-1]] if term.flags_blank else 0.0
        if variable.categorical:
            codes = np.arange(len(variable.levels), dtype=np.float32)[:, None]
            X = encoding.subset([at]).transform(codes, np.zeros(codes.shape, dtype=bool))
            own = function.of_columns(columns)
            levels = slope * (own.terms(X) @ own.weights[:, output])
            intercept += levels[0]
            effects.append(Effect(variable, term, levels - levels[0], 0.0, empty, empty, 0, blank))
            continue
        line, knots, bends, power = weights[columns[0]] / term.scale, empty, empty, 0
        if curve := curves.get(int(columns[0])):
            knots, power = np.array(curve.knots) * term.scale + term.centre, curve.power
            bends = curve.mixing @ weights[function.owners == curve.column][1:] / term.scale**power
        intercept -= line * term.centre
        effects.append(Effect(variable, term, empty, line, knots, bends, power, blank))
    return LinearPredictor(float(intercept), effects, slope * function.point)


def equal_steps(model: RiskModel) -> list[str]:
    """The graded variables whose levels the model holds to equal steps."""
    effects = (effect for score in linear_predictors(model)[:1] for effect in score.effects if not score.point)
    graded = (one for one in effects if one.variable.kind == "ordinal" and len(one.levels) > 2)
    return [one.variable.name for one in graded if one.levels.any() and np.ptp(np.diff(one.levels)) < 1e-5]
