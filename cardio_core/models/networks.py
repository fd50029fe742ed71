"""The multilayer perceptron and the one-dimensional convolutional network, trained with JAX."""

from functools import partial
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from scipy.special import log_softmax

from cardio_core.errors import InputError
from cardio_core.models.base import Classifier
from cardio_core.predictors.network import LayerKind, Network, forward
from cardio_core.records import Array
from cardio_core.splits import stratified_split

# Each new shape is compiled again, so columns are padded and every batch is full.
_WIDTH_STEP = 16
_MOST_BATCHES_IN_EPOCH = 100
_ADAM = optax.scale_by_adam()


@partial(jax.jit, static_argnames="kinds")
def _step(kinds: tuple[str, ...], layers: Any, state: Any, rate: float, X: Any, truth: Any) -> tuple[Any, Any]:
    """`truth` holds each row's weight in the column of its class."""

    def loss(layers: Any) -> Any:
        scores = forward(jnp, kinds, layers[0], layers[1], X)
        scores = jnp.pad(scores, ((0, 0), (truth.shape[1] - scores.shape[1], 0)))
        return optax.softmax_cross_entropy(scores, truth).mean()

    directions, state = _ADAM.update(jax.grad(loss)(layers), state)
    return jax.tree.map(lambda value, direction: value - rate * direction, layers, directions), state


class Perceptron(Classifier):
    """Hidden layers of 12, 50, 50 and 50 rectified units, trained by Adam.

    Parameters
    ----------
    patience
        Stop after this many epochs without a better loss on a held-out 15%. With 0, all epochs run on all rows.
    """

    def __init__(
        self,
        *,
        epochs: int = 300,
        batch_size: int = 100,
        learning_rate: float = 0.003,
        patience: int = 5,
        random_state: int = 0,
    ) -> None:
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.patience = patience
        self.random_state = random_state

    def _architecture(self, width: int, classes: int) -> tuple[tuple[LayerKind, ...], list[tuple[int, int]]]:
        return ("relu", "relu", "relu", "relu", "linear"), list(
            pairwise((width, 12, 50, 50, 50, classes if classes > 2 else 1))
        )

    def _fit(self, X: Array, y: Array, weights: Array | None) -> Network:
        rng, width = np.random.default_rng(self.random_state), -(-X.shape[1] // _WIDTH_STEP) * _WIDTH_STEP
        X = np.pad(X, ((0, 0), (0, width - X.shape[1])))
        truth = (np.eye(y.max() + 1)[y] * (1 if weights is None else weights[:, None])).astype(np.float32)
        kinds, shapes = self._architecture(width, truth.shape[1])
        train, test = np.arange(len(y)), np.arange(0)
        if self.patience:
            train, test = stratified_split(y, train, min(0.15, 3000 / len(y)), self.random_state)
        layers = _start(shapes, truth.sum(axis=0), rng)
        state, best, lowest, stale = _ADAM.init(layers), None, np.inf, 0
        batches = min(-(-len(train) // self.batch_size), _MOST_BATCHES_IN_EPOCH)
        for epoch in range(1, self.epochs + 1):
            self.epochs_ = epoch
            for rows in np.resize(rng.permutation(train), (batches, self.batch_size)):
                layers, state = _step(kinds, layers, state, self.learning_rate, X[rows], truth[rows])
            if len(test) or self.epochs_ == self.epochs:
                arrays = jax.device_get(layers)
                if not all(np.isfinite(array).all() for array in jax.tree.leaves(arrays)):
                    break
                network = Network(width=width, kinds=kinds, weights=arrays[0], biases=arrays[1])
                loss = -(log_softmax(network.scores(X[test]), axis=1) * truth[test]).sum() if len(test) else 0.0
                best, lowest, stale = (network, loss, 0) if loss < lowest else (best, lowest, stale + 1)
                if stale == self.patience:
                    break
        if best is None:
            raise InputError("Its training diverged. Try a smaller learning rate, or scale the variables.")
        return best


class Convolutional(Perceptron):
    """Convolutions of 32, 32, 64, 64 and 64 filters along the columns, then 64 units.

    The paper gives only these sizes; the window of three and the pooling after each pair are our reading.
    """

    def _architecture(self, width: int, classes: int) -> tuple[tuple[LayerKind, ...], list[tuple[int, int]]]:
        pair: tuple[LayerKind, ...] = ("convolution", "pooled convolution")
        windows = [(3 * before, after) for before, after in pairwise((1, 32, 32, 64, 64, 64))]
        return (*pair, *pair, "convolution", "relu", "linear"), [*windows, (width // 4 * 64, 64), (64, classes)]


def _start(shapes: list[tuple[int, int]], counts: Array, rng: np.random.Generator) -> Any:
    """He's weights, with an output that starts near the classes' shares."""
    weights = [rng.normal(0, np.sqrt(2 / shape[0]), shape).astype(np.float32) for shape in shapes]
    biases = [np.zeros(shape[1], dtype=np.float32) for shape in shapes]
    weights[-1] *= 0.1
    biases[-1] += np.log(counts / counts[0])[-shapes[-1][1] :]
    return weights, biases
