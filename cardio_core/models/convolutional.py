"""The one-dimensional convolutional network, trained with JAX."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from cardio_core.models.perceptron import Perceptron
from cardio_core.predictors.network import Network, forward
from cardio_core.records import Array

# Each new shape is compiled again, so columns are padded and every batch is full.
_WIDTH_STEP = 16
_KINDS = (*("convolution", "pooled convolution") * 2, "convolution", "relu", "linear")
_ADAM = optax.scale_by_adam()


@jax.jit
def _step(layers: Any, state: Any, rate: float, X: Any, truth: Any) -> tuple[Any, Any]:
    """`truth` holds each row's weight in the column of its class."""

    def loss(layers: Any) -> Any:
        scores = forward(jnp, _KINDS, layers[0], layers[1], X)
        return optax.softmax_cross_entropy(scores, truth).mean()

    directions, state = _ADAM.update(jax.grad(loss)(layers), state)
    return jax.tree.map(lambda value, direction: value - rate * direction, layers, directions), state


class Convolutional(Perceptron):
    """Convolutions of 32, 32, 64, 64 and 64 filters along the columns, then 64 units.

    The paper gives only these sizes; the window of three and the pooling after each pair are our reading.
    """

    def _train(
        self, X: Array, y: Array, weights: Array, epochs: Iterator[Array], rng: np.random.Generator
    ) -> Iterator[Network]:
        width, truth = (
            -(-X.shape[1] // _WIDTH_STEP) * _WIDTH_STEP,
            (np.eye(y.max() + 1)[y] * weights[:, None]).astype(np.float32),
        )
        X = np.pad(X, ((0, 0), (0, width - X.shape[1])))
        windows = [(3 * before, after) for before, after in pairwise((1, 32, 32, 64, 64, 64))]
        shapes = [*windows, (width // 4 * 64, 64), (64, truth.shape[1])]
        layers = _start(shapes, truth.sum(axis=0), rng)
        state = _ADAM.init(layers)
        for batches in epochs:
            for rows in batches:
                layers, state = _step(layers, state, self.learning_rate, X[rows], truth[rows])
            arrays = jax.device_get(layers)
            yield Network(width=width, kinds=_KINDS, weights=arrays[0], biases=arrays[1])


def _start(shapes: list[tuple[int, int]], counts: Array, rng: np.random.Generator) -> Any:
    """He's weights, with an output that starts near the classes' shares."""
    weights = [rng.normal(0, np.sqrt(2 / shape[0]), shape).astype(np.float32) for shape in shapes]
    biases = [np.zeros(shape[1], dtype=np.float32) for shape in shapes]
    weights[-1] *= 0.1
    biases[-1] += np.log(counts / counts[0])
    return weights, biases
