"""The multilayer perceptron, and the early stopping that it shares with the convolutional network."""

from collections.abc import Iterator
from itertools import count, islice

import numpy as np
from scipy.special import log_softmax
from sklearn.neural_network import MLPClassifier

from cardio_core.errors import InputError
from cardio_core.models.base import Classifier
from cardio_core.predictors.network import Network
from cardio_core.records import Array
from cardio_core.splits import stratified_split

_MOST_BATCHES_IN_EPOCH = 100


class Perceptron(Classifier):
    """Hidden layers of 12, 50, 50 and 50 rectified units, trained by Adam.

    Parameters
    ----------
    patience
        Stop after this many epochs without a better loss on a held-out 15%. With 0, all epochs run on all rows.
        scikit-learn's own early stopping goes by accuracy, which says little where events are rare.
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

    def _train(
        self, X: Array, y: Array, weights: Array, epochs: Iterator[Array], rng: np.random.Generator
    ) -> Iterator[Network]:
        """The network after each of the `epochs`, which has a row of patients for each batch."""
        model = MLPClassifier(
            (12, 50, 50, 50),
            batch_size=self.batch_size,
            learning_rate_init=self.learning_rate,
            shuffle=False,
            random_state=self.random_state,
        )
        for rows in map(np.ravel, epochs):
            model.partial_fit(X[rows], y[rows], sample_weight=weights[rows], classes=np.arange(y.max() + 1))
            kinds = (*["relu"] * 4, "linear")
            yield Network(width=X.shape[1], kinds=kinds, weights=model.coefs_, biases=model.intercepts_)

    def _fit(self, X: Array, y: Array, weights: Array | None) -> Network:
        rng, weights = np.random.default_rng(self.random_state), np.ones(len(y)) if weights is None else weights
        train, test = np.arange(len(y)), np.arange(0)
        if self.patience:
            train, test = stratified_split(y, train, min(0.15, 3000 / len(y)), self.random_state)
        shape = min(-(-len(train) // self.batch_size), _MOST_BATCHES_IN_EPOCH), self.batch_size
        epochs = (np.resize(rng.permutation(train), shape) for _ in count())
        best, lowest, stale = None, np.inf, 0
        networks = islice(self._train(X, y, weights, epochs, rng), self.epochs)
        try:
            for self.epochs_, network in enumerate(networks, 1):
                loss = -np.inf
                if len(test):
                    loss = -weights[test] @ log_softmax(network.scores(X[test]), axis=1)[np.arange(len(test)), y[test]]
                best, lowest, stale = (network, loss, 0) if loss <= lowest else (best, lowest, stale + 1)
                if stale and stale == self.patience:
                    break
        except ValueError as error:  # its weights are no longer finite
            if best is None or not self.patience:
                raise InputError(
                    "Its training diverged. Try a smaller learning rate, or scale the variables."
                ) from error
        assert best
        return best
