"""Support vector machines."""

from contextlib import suppress
from itertools import combinations
from typing import Any

import numpy as np
from sklearn.svm import SVC, NuSVC

from cardio_core.errors import InputError
from cardio_core.models.base import Classifier
from cardio_core.predictors.kernel import Kernel
from cardio_core.records import Array

# Up to this many rows, one matrix product gives the whole kernel sooner than libsvm gives the pairs that it needs.
# With few columns those pairs are cheap.
_PRECOMPUTED_UP_TO, _PRECOMPUTED_IF_NARROW, _NARROW = 5_000, 1_000, 100


class Svm(Classifier):
    """A radial kernel. Several classes are fitted in pairs, as libsvm does.

    Parameters
    ----------
    gamma
        The kernel's sharpness, as a multiple of scikit-learn's "scale".
    """

    def __init__(self, *, cost: float = 1.0, gamma: float = 1.0, random_state: int = 0) -> None:
        self.cost = cost
        self.gamma = gamma
        self.random_state = random_state

    def _fit(self, X: Array, y: Array, weights: Array | None) -> Kernel:
        return _fit_machine(SVC(C=self.cost, kernel="rbf"), self.gamma, X, y, weights)


class NuSvm(Classifier):
    """A hyperbolic tangent kernel.

    Parameters
    ----------
    nu
        Lowered to 95% of twice the rarer class's share where it is above that, since no solution exists there.
        Raised to that where it leaves no margin.
    """

    def __init__(self, *, nu: float = 0.5, gamma: float = 0.2, random_state: int = 0) -> None:
        self.nu = nu
        self.gamma = gamma
        self.random_state = random_state

    def _fit(self, X: Array, y: Array, weights: Array | None) -> Kernel:
        sizes = np.bincount(y, weights)
        most = 0.95 * 2 * sizes.min() / (sizes.min() + sizes.max())
        for nu in dict.fromkeys((min(self.nu, most), most)):
            self.nu_ = nu
            with suppress(ValueError):  # where classes overlap, a small nu leaves no margin
                return _fit_machine(NuSVC(nu=self.nu_, kernel="sigmoid"), self.gamma, X, y, weights)
        raise InputError("No feasible nu leaves a margin between these classes. Try the other support vector machine.")


def _fit_machine(machine: Any, sharpness: float, X: Array, y: Array, weights: Array | None) -> Kernel:
    function, gamma = machine.kernel, sharpness / (X.shape[1] * float(X.var()) or 1)
    machine.set_params(gamma=gamma, cache_size=500, max_iter=200 * len(X) + 100_000)
    if len(X) <= (_PRECOMPUTED_IF_NARROW if X.shape[1] < _NARROW else _PRECOMPUTED_UP_TO):
        from sklearn.metrics.pairwise import pairwise_kernels

        gram = pairwise_kernels(X.astype(float), metric=function, filter_params=True, gamma=gamma, coef0=0)
        machine.set_params(kernel="precomputed").fit(gram, y, sample_weight=weights)
    else:
        machine.fit(X, y, sample_weight=weights)
    owner, pairs = y[machine.support_], list(combinations(range(y.max() + 1), 2))
    dual = machine.dual_coef_
    by_pair = np.column_stack(
        [dual[second - 1] * (owner == first) + dual[first] * (owner == second) for first, second in pairs]
    )
    sign = 1 if len(pairs) == 1 else -1  # libsvm favours a pair's first class, and scikit-learn turns only a lone pair
    return Kernel(
        function=function,
        gamma=gamma,
        vectors=X[machine.support_],
        weights=sign * by_pair,
        intercepts=sign * machine.intercept_,
    )
