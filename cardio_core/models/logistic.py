"""Ridge logistic regression."""

import warnings

import numpy as np
from scipy.linalg import LinAlgWarning
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from cardio_core.models.base import Classifier
from cardio_core.models.scorers.linear import Linear
from cardio_core.records import Array

_NEWTON_UP_TO = 300
_PENALTIES = (0.1, 1e5)

# A penalty that is still moving needs no exact fit. Set once, since catch_warnings is not safe across threads.
for _category in (ConvergenceWarning, LinAlgWarning):
    warnings.filterwarnings("ignore", category=_category, module=r"sklearn\.(linear_model|utils|svm)")


class RidgeLogistic(Classifier):
    """Logistic regression with a squared penalty on its weights.

    Parameters
    ----------
    penalty
        1 / C in scikit-learn's terms. With 0 it is set by MacKay's evidence approximation, which takes a few
        fits where cross-validation would take dozens.
    """

    def __init__(self, *, penalty: float = 0.0, random_state: int = 0) -> None:
        self.penalty = penalty
        self.random_state = random_state

    def _fit(self, X: Array, y: Array, weights: Array | None) -> Linear:
        return fit_ridge(X, y, weights, self.penalty)


def fit_ridge(X: Array, y: Array, weights: Array | None, penalty: float) -> Linear:
    small = X.shape[1] * y.max() <= _NEWTON_UP_TO
    X = X.astype(float) if X.size < 5e6 else X
    model = LogisticRegression(solver="newton-cholesky" if small else "lbfgs", warm_start=True, max_iter=300)
    learnt = penalty or float(X.shape[1])
    for _ in range(1 if penalty else 8):
        model.set_params(C=1 / learnt).fit(X, y, sample_weight=weights)
        previous, learnt = learnt, penalty or _evidence_penalty(model, X, weights, learnt)
        if abs(np.log(learnt / previous)) < 0.15:
            break
    return Linear(weights=model.coef_.T, intercepts=model.intercept_)


def _evidence_penalty(model: LogisticRegression, X: Array, weights: Array | None, penalty: float) -> float:
    """The number of weights that the data determine, over their sum of squares."""
    every = len(X) // 20_000 + 1
    X, weights = X[::every], np.full(len(X), float(every))[::every] * (1 if weights is None else weights[::every])
    risks = model.predict_proba(X)[:, -len(model.coef_) :]
    determined = 0.0
    for curvature in (risks * (1 - risks) * weights[:, None]).T:
        scaled = (X - curvature @ X / curvature.sum()) * np.sqrt(curvature)[:, None]
        sizes = np.linalg.eigvalsh(scaled.T @ scaled if len(X) > X.shape[1] else scaled @ scaled.T)
        determined += (sizes / (sizes + penalty)).sum()
    return float(np.clip(determined / max((model.coef_**2).sum(), 1e-12), *_PENALTIES))
