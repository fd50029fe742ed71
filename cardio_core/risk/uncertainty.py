"""Where the true figures may lie, beside a model's own.

Refitting a model shows its variance but not its bias, which in a shrunk model or a tree is often the larger. So every
model takes its intervals from the posterior of one cautious regression on its own variables.
"""

from collections.abc import Callable
from typing import Self

import numpy as np
from scipy.special import ndtri

from cardio_core.outcomes.calibration import Calibration, Hazards
from cardio_core.predictors import DecisionFunction, Memo, Predictor
from cardio_core.records import Array, Record, optional


class Draw(Record):
    """One way in which the true risk may depend on a predictor's columns. Its fields replace the predictor's."""

    function: DecisionFunction
    calibration: Calibration | Hazards
    update: Calibration | None = optional(None)


class Uncertainty(Record):
    """An interval reaches `multiplier` standard deviations around the mean of the `draws`, and on to the model.

    In model files of formats 1 and 2 the draws are `refits` of the model, which hold the truth less often than 95%.
    """

    draws: tuple[Draw, ...]
    multiplier: float = ndtri(0.975)
    refits: bool = optional(False)

    @property
    def name(self) -> str:
        return "range of refitted models" if self.refits else "95% interval"

    @property
    def method(self) -> str:
        if self.refits:
            return "Ranges around the model's risks and ratios are from refits, and do not allow for shrinkage."
        return (
            "Intervals around the model's risks and ratios are from the posterior of a lightly penalised spline "
            "regression on the same variables, extended where needed to the model's own value."
        )

    def at(self, days: float) -> Self:
        return self.but(draws=[draw.but(calibration=draw.calibration.but(horizon=days)) for draw in self.draws])

    def updated(self, draw_update: Callable[[], Calibration]) -> Self:
        """After a recalibration on other patients, which is uncertain too."""
        return self.but(draws=[draw.but(update=draw_update().after(draw.update)) for draw in self.draws])

    def limits(self, predictor: Predictor, X: Array, figures: Callable[[Array], Array]) -> Array:
        """The lower and upper limits of some `figures`, which are made from the risks of `X`."""
        memo = Memo()
        own = figures(predictor.risks(X, memo=memo))
        drawn = np.array([figures(predictor.but(**dict(draw)).risks(X, memo=memo)) for draw in self.draws])
        centre = own if self.refits else drawn.mean(axis=0)
        reach = self.multiplier * drawn.std(axis=0)
        return np.array([np.minimum(centre - reach, own), np.maximum(centre + reach, own)])
