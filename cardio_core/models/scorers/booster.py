"""XGBoost's trees, in its own format."""

import json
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

        _check_structure(json.loads(self.model)["learner"])
        return xgboost.Booster({"nthread": 1, "verbosity": 0}, model_file=bytearray(self.model.encode()))

    def scores(self, X: Array) -> Array:
        output = self._booster.inplace_predict(X, predict_type="margin").astype(float)
        if not self.probabilities:
            return per_class(output)
        shares = np.column_stack([1 - output, output]) if output.ndim == 1 else output
        return np.asarray(np.log(np.maximum(shares, 0) + DOUBT))


def _check_structure(learner: dict[str, Any]) -> None:
    """XGBoost's compiled walk trusts its file, so a tree that points outside itself must be caught here."""
    sizes, forest = learner["learner_model_param"], learner["gradient_booster"]["model"]
    columns, outputs = int(sizes["num_feature"]), max(int(sizes["num_class"]), int(sizes["num_target"]))
    sound = all(0 <= output < outputs for output in forest["tree_info"])
    for tree in forest["trees"]:
        size, nodes = (
            len(tree["left_children"]),
            zip(tree["left_children"], tree["right_children"], tree["split_indices"], strict=True),
        )
        sound &= not tree["categories"] and all(
            left == -1 or (at < left < size and at < right < size and 0 <= column < columns)
            for at, (left, right, column) in enumerate(nodes)
        )
    if not sound:
        raise ValueError("a tree points outside itself")
