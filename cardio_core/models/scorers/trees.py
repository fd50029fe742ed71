"""Decision trees as plain arrays, which outlive the library that grew them."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from pydantic import model_validator

from cardio_core.models.scorers.base import BaseScorer, per_class
from cardio_core.records import Array, Floats, Integers


class Trees(BaseScorer):
    """The nodes of all trees end to end; `sizes` says how many each has, and children count from a tree's root.

    A patient's `values` at the leaves are added to `start`. With `probabilities`, the sum's logarithm is the score.
    """

    kind: Literal["trees"] = "trees"
    columns: int
    sizes: Integers
    left: Integers
    right: Integers
    column: Integers
    threshold: Floats
    values: Floats
    start: Floats
    probabilities: bool

    @model_validator(mode="after")
    def _every_path_ends_at_a_leaf(self) -> Self:
        """The compiled walk checks nothing, so a damaged file must be caught here."""
        total = len(self.left)
        flat = all(array.shape == (total,) for array in (self.left, self.right, self.column, self.threshold))
        sized = self.sizes.ndim == 1 and ((self.sizes > 0) & (self.sizes <= total)).all() and self.sizes.sum() == total
        if not (flat and sized and self.values.shape == (total, *self.start.shape)):
            raise ValueError("the trees' arrays differ in length")
        size = np.repeat(self.sizes, self.sizes)
        own = np.arange(total) - np.repeat(np.cumsum(self.sizes) - self.sizes, self.sizes)
        onward = (own < self.left) & (self.left < size) & (own < self.right) & (self.right < size)
        if not ((self.left == -1) | (onward & (self.column >= 0) & (self.column < self.columns))).all():
            raise ValueError("a tree points outside itself")
        return self

    @classmethod
    def of(cls, trees: Iterable[Any], values: Callable[[int, Any], Array], start: Array, probabilities: bool) -> Self:
        """From scikit-learn's `tree_` objects. Only leaves keep a value."""
        trees = list(trees)
        left = np.concatenate([tree.children_left for tree in trees])
        leaves = np.concatenate([values(at, tree) for at, tree in enumerate(trees)]) * (left == -1)[:, None]
        return cls(
            columns=trees[0].n_features,
            sizes=[tree.node_count for tree in trees],
            left=left,
            right=np.concatenate([tree.children_right for tree in trees]),
            column=np.concatenate([tree.feature for tree in trees]),
            threshold=np.concatenate([tree.threshold for tree in trees]).round(7),
            values=leaves.round(7),
            start=start,
            probabilities=probabilities,
        )

    @cached_property
    def _walkers(self) -> list[tuple[Any, Array]]:
        """scikit-learn's compiled walk, twenty times faster than NumPy's, rebuilt from our own arrays."""
        from sklearn.tree._tree import NODE_DTYPE, Tree

        nodes = np.zeros(len(self.left), dtype=NODE_DTYPE)
        nodes["left_child"], nodes["right_child"] = self.left, self.right
        nodes["feature"], nodes["threshold"] = self.column, self.threshold
        ends = np.cumsum(self.sizes)[:-1]
        walkers = []
        for part, values in zip(np.split(nodes, ends), np.split(self.values, ends), strict=True):
            tree = Tree(self.columns, np.ones(1, dtype=np.intp), 1)
            tree.__setstate__(
                {"max_depth": 0, "node_count": len(part), "nodes": part, "values": np.zeros((len(part), 1, 1))}
            )
            walkers.append((tree, values))
        return walkers

    def scores(self, X: Array) -> Array:
        if X.shape[1] != self.columns:
            raise ValueError("the trees were grown on other columns")
        total = np.tile(self.start, (len(X), 1))
        for tree, values in self._walkers:
            total += values.take(tree.apply(X), axis=0)
        return np.log(total) if self.probabilities else per_class(total)
