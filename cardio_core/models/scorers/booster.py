"""XGBoost's trees, in its own format."""

from functools import cached_property
from typing import Any, Literal, Self

from cardio_core.models.scorers.base import BaseScorer, per_class
from cardio_core.records import Array


class Booster(BaseScorer):
    kind: Literal["xgboost"] = "xgboost"
    model: str

    @classmethod
    def of(cls, booster: Any) -> Self:
        scorer = cls(model=booster.save_raw("json").decode())
        scorer.__dict__["_booster"] = booster
        return scorer

    @cached_property
    def _booster(self) -> Any:
        import xgboost

        return xgboost.Booster({"nthread": 1}, model_file=bytearray(self.model.encode()))

    def scores(self, X: Array) -> Array:
        return per_class(self._booster.inplace_predict(X, predict_type="margin").astype(float))
