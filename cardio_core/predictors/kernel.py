"""A support vector machine."""

from functools import cached_property
from typing import Literal

import numpy as np

from cardio_core.predictors.base import BaseFunction, coupled, in_batches
from cardio_core.records import Array, Floats


class Kernel(BaseFunction):
    """`weights` has a row for each support vector, and a column for each pair of classes, in favour of the second."""

    kind: Literal["kernel"] = "kernel"
    function: Literal["rbf", "sigmoid"]
    gamma: float
    vectors: Floats
    weights: Floats
    intercepts: Floats

    @cached_property
    def _single_precision(self) -> tuple[Array, Array]:
        return self.vectors.T.astype(np.float32), self.weights.astype(np.float32)

    def scores(self, X: Array) -> Array:
        return coupled(in_batches(self._margins, X, len(self.vectors)).T)

    def _margins(self, X: Array) -> Array:
        vectors, weights = self._single_precision
        products = (X * np.float32(self.gamma)) @ vectors
        if self.function == "sigmoid":
            return np.asarray(np.tanh(products, out=products) @ weights + self.intercepts)
        products *= 2
        products -= self.gamma * (X**2).sum(axis=1, keepdims=True)
        products -= self.gamma * (vectors**2).sum(axis=0)
        return np.asarray(np.exp(products, out=products) @ weights + self.intercepts)

    @property
    def holds_patients(self) -> bool:
        return True
