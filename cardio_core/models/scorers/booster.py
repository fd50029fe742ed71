"""XGBoost's trees, in its own format."""

from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from cardio_core.models.scorers.base import DOUBT, BaseScorer, per_class
from cardio_core.records import Array


class Booster(BaseScorer):
    """With `probabilities`, the trees give the classes' shares, as a forest's do; otherwise they give log odds."""

    kind: Literal["xgboost"] = "xgboost"
    model: str
    probabilities: bool = False

    @classmethod
    def of(cls, booster: Any, probabilities: bool = False) -> Self:
        scorer = cls(model=booster.save_raw("json").decode(), probabilities=probabilities)
        scorer.__dict__["_booster"] = booster
        return scorer

    @cached_property
    def _booster(self) -> Any:
        import xgboost

        return xgboost.Booster({"nthread": 1, "verbosity": 0}, model_file=bytearray(self.model.encode()))

    def scores(self, X: Array) -> Array:
        output = self._booster.inplace_predict(X, predict_type="margin").astype(float)
        if not self.probabilities:
            return per_class(output)
        shares = np.column_stack([1 - output, output]) if output.ndim == 1 else output
        return np.asarray(np.log(np.maximum(shares, 0) + DOUBT))
