"""A logistic model written out in full."""

from dataclasses import dataclass

import numpy as np

from cardio_core.outcomes.calibration import Calibration
from cardio_core.predictors.additive import Additive
from cardio_core.risk.model import RiskModel


@dataclass(frozen=True)
class Term:
    """`weight` times a value: a measurement in its own unit, after capping and any logarithm; or 1 if a level holds."""

    name: str
    text: str
    weight: float


def equation(model: RiskModel) -> list[Term] | None:
    """The calibrated log odds for a patient with no blanks, as terms to add; the first is the intercept."""
    function, encoding, calibration = model.predictor.function, model.predictor.encoding, model.predictor.calibration
    if not isinstance(function, Additive) or function.curves or function.pairs or not model.target.kind.has_event:
        return None
    assert isinstance(calibration, Calibration)
    weights, intercept = function.weights[:, 0], function.intercepts[0]
    for step in filter(None, (calibration, model.predictor.update)):
        weights, intercept = step.slope * weights, step.slope * intercept + np.diff(step.intercepts)[0]
    terms = []
    for at, (variable, shape) in enumerate(zip(model.inputs.predictors, encoding.terms, strict=True)):
        own = weights[encoding.owners == at]
        if variable.categorical:
            codes = np.arange(len(variable.levels))
            effects = (
                own[codes] / shape.scale
                if shape.levels
                else own[0] * (shape.capped(codes) - shape.centre) / shape.scale
            )
            intercept += effects[0]
            levels = zip(variable.levels[1:], effects[1:] - effects[0], strict=True)
            terms += [
                Term(variable.name, f"1 if {variable.label} is {level.label}", effect) for level, effect in levels
            ]
        else:
            text = variable.title + (f", kept within {shape.low:g} to {shape.high:g}" if np.isfinite(shape.low) else "")
            terms.append(
                Term(
                    variable.name,
                    text if shape.log_shift is None else f"ln({shape.log_shift:g} + {text})",
                    own[0] / shape.scale,
                )
            )
            intercept -= own[0] * shape.centre / shape.scale
        if shape.flags_blank:
            terms.append(Term(variable.name, f"1 if {variable.label} is blank and filled with its median", own[-1]))
    return [Term("", "Intercept", intercept), *terms]
