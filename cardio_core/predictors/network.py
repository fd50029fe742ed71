"""A neural network as plain arrays. Predicting needs only NumPy."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal

import numpy as np
from pydantic import Field

from cardio_core.predictors.base import BaseFunction, in_batches, per_class
from cardio_core.records import Array, Floats

LayerKind = Literal["relu", "tanh", "linear", "convolution", "pooled convolution"]


def forward(xp: Any, kinds: Sequence[str], weights: Sequence[Any], biases: Sequence[Any], values: Any) -> Any:
    """`xp` is NumPy, or JAX's copy of it while training. A convolution has a window of three."""
    for kind, weight, bias in zip(kinds, weights, biases, strict=True):
        rows = len(values)
        if kind.endswith("convolution"):
            padded = xp.pad(values.reshape(rows, values.shape[1], -1), ((0, 0), (1, 1), (0, 0)))
            windows = xp.concatenate([padded[:, :-2], padded[:, 1:-1], padded[:, 2:]], axis=2)
            values = (windows.reshape(-1, len(weight)) @ weight + bias).reshape(rows, -1, len(bias))
        else:
            values = values.reshape(rows, -1) @ weight + bias
        if kind == "pooled convolution":
            values = xp.maximum(values[:, ::2], values[:, 1::2])
        if kind != "linear":
            values = xp.tanh(values) if kind == "tanh" else xp.maximum(values, 0)
    return values


class Network(BaseFunction):
    """The columns are padded with zeros to `width`."""

    kind: Literal["network"] = "network"
    width: int = Field(gt=0, le=100_000)
    kinds: tuple[LayerKind, ...]
    weights: tuple[Floats, ...]
    biases: tuple[Floats, ...]

    @cached_property
    def _layers(self) -> tuple[list[Array], list[Array]]:
        # Single precision is quicker for convolutions; elsewhere double keeps a row's risk the same in any batch.
        precision = np.float32 if "convolution" in self.kinds else np.float64
        return [one.astype(precision) for one in self.weights], [one.astype(precision) for one in self.biases]

    def scores(self, X: Array) -> Array:
        X = np.pad(X, ((0, 0), (0, self.width - X.shape[1])))
        numbers = self.width * (100 if "convolution" in self.kinds else 1) + 100
        return per_class(
            in_batches(lambda part: forward(np, self.kinds, *self._layers, part), X, numbers).astype(float)
        )
