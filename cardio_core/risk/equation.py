"""An additive model written out in full."""

from dataclasses import dataclass

import numpy as np

from cardio_core.outcomes.calibration import Calibration
from cardio_core.risk.effects import Effect, LinearPredictor, linear_predictors
from cardio_core.risk.model import RiskModel

_POWERS = {2: "²", 3: "³"}


@dataclass(frozen=True)
class Term:
    """`weight` times a value: a measurement in its own unit, after capping and any logarithm; or 1 if a level holds."""

    name: str
    text: str
    weight: float


def equations(model: RiskModel) -> list[list[Term]]:
    """Each linear predictor for a patient with no blanks, as terms to add; the first is the intercept.

    The log odds of a yes/no model include any recalibration.
    """
    update = model.predictor.update if isinstance(model.predictor.calibration, Calibration) else None
    slope, shifts = (update.slope, update.intercepts) if update else (1.0, np.zeros(len(model.target.classes) + 1))
    shifts = np.diff(shifts) if model.target.kind.has_event else shifts
    return [_terms(one, slope, shift) for one, shift in zip(linear_predictors(model), shifts, strict=False)]


def _terms(score: LinearPredictor, slope: float, shift: float) -> list[Term]:
    terms = [Term("", "Intercept", slope * score.intercept + shift)]
    for effect in score.effects:
        terms += [Term(effect.variable.name, text, slope * weight) for text, weight in _parts(effect)]
    return terms


def _parts(effect: Effect) -> list[tuple[str, float]]:
    variable, term = effect.variable, effect.term
    limits = f", kept within {term.low:g} to {term.high:g}" if np.isfinite(term.low) else ""
    value = variable.title + limits if term.log_shift is None else f"ln({term.log_shift:g} + {variable.title}{limits})"
    weights = effect.weights.tolist()
    if variable.categorical:
        texts, weights = (
            [f"1 if {variable.label} is {one.label}" for one in variable.levels[1:]],
            effect.levels[1:].tolist(),
        )
    elif effect.power:
        bends = (f"(v {'+' if at < 0 else '−'} {abs(at):.6g})₊{_POWERS[effect.power]}" for at in effect.knots)
        texts, weights = (
            [f"v = {value}", *(f"{bend}, for {variable.label}" for bend in bends)],
            [effect.slope, *weights],
        )
    elif weights:
        texts = [f"1 if {variable.title} is {cut:g} or more" for cut in effect.cut_offs]
    else:
        texts, weights = [value], [effect.slope]
    flag = [(f"1 if {variable.label} is blank and filled with its median", effect.blank)] if effect.blank else []
    return [*zip(texts, weights, strict=True), *flag]
