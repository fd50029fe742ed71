"""Decision trees, whichever library grew them, in XGBoost's documented JSON."""

import json
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from pydantic import AliasPath, BaseModel, Field

from cardio_core.predictors.base import BaseFunction, per_class
from cardio_core.records import Array, optional

# Added to each class's share of a vote, so that a unanimous one is not infinite odds.
DOUBT = 0.004
# For each node: its left and right child (-1 at a leaf), its column, its threshold, and a row of outputs.
Nodes = tuple[Sequence[int], Sequence[int], Sequence[int], Sequence[float], Array]


class TreeEnsemble(BaseFunction):
    """With `probabilities`, the trees give the classes' shares, as a forest's do; otherwise they give log odds.

    A U-shaped column is cut in two at its point in `turns`.
    """

    kind: Literal["xgboost"] = "xgboost"
    model: str
    probabilities: bool = False
    turns: dict[int, float] = optional({})

    @classmethod
    def of_booster(cls, booster: Any, probabilities: bool = False, turns: dict[int, float] | None = None) -> Self:
        model = booster.save_raw("json").decode()
        return cls(model=model, probabilities=probabilities, turns=turns or {})._with(booster)

    @classmethod
    def of_nodes(cls, trees: Iterable[Nodes], columns: int, start: Array, probabilities: bool = False) -> Self:
        """The sum of `start` and the trees' leaves. A value at or below a threshold goes left, as in scikit-learn."""
        written, outputs = list[dict[str, Any]](), list[int]()
        for number, (left, right, column, threshold, values) in enumerate(trees):
            values = values + start * (number == 0)
            order, layout = _layout(left, right, column, threshold, columns)
            for output in np.flatnonzero(values.any(axis=0)).tolist():
                leaves = values[order, output].tolist()
                conditions = np.where(np.array(layout["left_children"]) < 0, leaves, layout["split_conditions"])
                written.append(layout | {"id": len(written), "split_conditions": conditions.tolist()})
                outputs.append(output)
        sizes = {"num_parallel_tree": "1", "num_trees": str(len(written))}
        forest = {"gbtree_model_param": sizes, "iteration_indptr": [0, len(written)], "tree_info": outputs}
        shapes = {"base_score": "0", "num_class": "0", "num_feature": str(columns), "num_target": str(len(start))}
        learner = {
            "attributes": {},
            "gradient_booster": {"name": "gbtree", "model": forest | {"trees": written}},
            "learner_model_param": shapes,
            "objective": {"name": "reg:squarederror", "reg_loss_param": {}},
        }
        model = json.dumps({"learner": learner, "version": [3, 2, 0]}, separators=(",", ":"))
        return cls(model=model, probabilities=probabilities)._with(_loaded(model))

    def _with(self, booster: Any) -> Self:
        self.__dict__["_booster"] = booster
        return self

    @cached_property
    def _booster(self) -> Any:
        _Structure.model_validate_json(self.model).check()
        return _loaded(self.model)

    def scores(self, X: Array) -> Array:
        output = self._booster.inplace_predict(with_arms(X, self.turns), predict_type="margin").astype(float)
        if not self.probabilities:
            return per_class(output)
        shares = np.column_stack([1 - output, output]) if output.ndim == 1 else output
        return np.asarray(np.log(np.maximum(shares, 0) + DOUBT))


def with_arms(X: Array, turns: dict[int, float]) -> Array:
    """`X` with each U-shaped column's falling arm in its place, and the rising arms after the last column."""
    if not turns:
        return X
    columns, points = list(turns), np.array(list(turns.values()), dtype=X.dtype)
    arms = np.hstack([X, np.maximum(X[:, columns], points)])
    arms[:, columns] = np.minimum(X[:, columns], points)
    return arms


def _loaded(model: str) -> Any:
    import xgboost  # slow to import, and most predictors do without it

    return xgboost.Booster({"nthread": 1, "verbosity": 0}, model_file=bytearray(model.encode()))


def _layout(left: Any, right: Any, column: Any, threshold: Any, columns: int) -> tuple[list[int], dict[str, Any]]:
    """The nodes' new order and a tree without its leaves' values. XGBoost needs each right child next to its left."""
    order, parents, children = [0], [2**31 - 1], list[int]()
    for at, node in enumerate(order):
        children.append(len(order) if left[node] >= 0 else -1)
        if left[node] >= 0:
            if not (node < left[node] and node < right[node] and 0 <= column[node] < columns and at < len(left)):
                raise ValueError("a tree points outside itself")
            order += [left[node], right[node]]
            parents += [at, at]
    exact = np.asarray(threshold)[order]
    single = exact.astype(np.float32)
    # XGBoost goes left below a threshold, so it takes the next number up.
    above = np.where(single > exact, single, np.nextafter(single, np.float32(np.inf)))
    sizes = {"num_deleted": "0", "num_feature": str(columns), "num_nodes": str(len(order)), "size_leaf_vector": "1"}
    return order, {
        "tree_param": sizes,
        "parents": parents,
        "left_children": children,
        "right_children": [child + (child >= 0) for child in children],
        "split_indices": np.maximum(np.asarray(column)[order], 0).tolist(),
        "split_conditions": above.astype(float),
        **{key: [0] * len(order) for key in ("default_left", "split_type")},
        **{key: [0.0] * len(order) for key in ("base_weights", "loss_changes", "sum_hessian")},
        **{f"categories{key}": [] for key in ("", "_nodes", "_segments", "_sizes")},
    }


class _Tree(BaseModel, defer_build=True):
    left_children: list[int]
    right_children: list[int]
    split_indices: list[int]
    categories: list[int]


class _Structure(BaseModel, defer_build=True):
    """The parts of XGBoost's JSON that point to others. To read only these takes a third of the time."""

    sizes: dict[str, str] = Field(validation_alias=AliasPath("learner", "learner_model_param"))
    outputs: list[int] = Field(validation_alias=AliasPath("learner", "gradient_booster", "model", "tree_info"))
    trees: list[_Tree] = Field(validation_alias=AliasPath("learner", "gradient_booster", "model", "trees"))

    def check(self) -> None:
        """XGBoost's compiled walk trusts its file, so a tree that points outside itself must be caught here."""
        columns, classes, targets = (int(self.sizes[f"num_{name}"]) for name in ("feature", "class", "target"))
        sound = all(0 <= output < max(classes, targets) for output in self.outputs)
        for tree in self.trees:
            size = len(tree.left_children)
            nodes = zip(tree.left_children, tree.right_children, tree.split_indices, strict=True)
            sound &= not tree.categories and all(
                left == -1 or (at < left == right - 1 < size - 1 and 0 <= column < columns)
                for at, (left, right, column) in enumerate(nodes)
            )
        if not sound:
            raise ValueError("a tree points outside itself")
