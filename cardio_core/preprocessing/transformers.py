"""The imputer and the encoder, as scikit-learn transformers. What they learn is a record that a model file can hold."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from cardio_core.cohort.variable import Variable
from cardio_core.outcomes import OutcomeKind, kind_with
from cardio_core.preprocessing import Preprocessing
from cardio_core.preprocessing.copula import MOST_JOINT, Copula, fixed_draws
from cardio_core.preprocessing.encoding import Encoding, Term
from cardio_core.preprocessing.marginals import Marginal
from cardio_core.records import Array

_MOST_ROWS_LEARNT_FROM = 50_000


class _Transformer(TransformerMixin, BaseEstimator):
    variables: Sequence[Variable] | None

    def _checked(self, X: Array, reset: bool) -> Array:
        if not reset:
            check_is_fitted(self)
        return np.asarray(validate_data(self, X, dtype=np.float32, ensure_all_finite="allow-nan", reset=reset))

    def _variables(self) -> Sequence[Variable]:
        names = (f"x{at}" for at in range(self.n_features_in_))
        return self.variables or [Variable(name=name, label=name, kind="continuous") for name in names]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


class Imputer(_Transformer):
    """Fills blanks with draws from a Gaussian copula, given a patient's other values.

    As in multiple imputation, `fit_transform` also conditions on the outcome, and `transform` never does.

    Parameters
    ----------
    variables
        What each column is; by default a measurement. A category holds the numbers of its levels.
    draws
        If false, a blank takes the median or the most common level.
    kind
        The kind of outcome; by default, classes.

    Attributes
    ----------
    copula_
        The distribution that was learnt.
    """

    def __init__(
        self,
        variables: Sequence[Variable] | None = None,
        *,
        draws: bool = True,
        kind: OutcomeKind | None = None,
        random_state: int = 0,
    ) -> None:
        self.variables = variables
        self.draws = draws
        self.kind = kind
        self.random_state = random_state

    def fit(self, X: Array, y: Array | None = None) -> Self:
        X = self._checked(X, reset=True)
        if self.kind is None:
            y = np.unique(np.zeros(len(X)) if y is None else np.asarray(y), return_inverse=True)[1]
        assert y is not None
        self._kind = self.kind or kind_with(y.max() + 1)
        some = np.random.default_rng(0).permutation(len(X))[:_MOST_ROWS_LEARNT_FROM]
        X, strata = X[some], self._kind.strata(y)[some]
        # An unknown value is drawn as the population has it, not as a sample that is rich in events does.
        weights = self._kind.case_weights(y)[some] if self._kind.population_rates else None
        marginals = [_marginal(variable, X[:, at], strata, weights) for at, variable in enumerate(self._variables())]
        self.copula_ = Copula(marginals=marginals)
        if self.draws:
            self._fit_correlations(self.copula_.scores(X), self._kind.imputation_terms(y)[some], weights)
        return self

    def _fit_correlations(self, scores: Array, terms: Array, weights: Array | None) -> None:
        """Given the outcome first, so that blanks which are more common among the dead do not bias the effects."""
        known, size = ~np.isnan(scores), terms.shape[1]
        scores[~known] = 0
        squares = np.array([(terms * term[:, None]).T @ known for term in terms.T]).T + 2 * np.eye(size)
        self._effects = np.linalg.solve(squares, (scores.T @ terms)[..., None])[..., 0].T
        roots = np.ones((len(terms), 1)) if weights is None else np.sqrt(weights)[:, None]
        spread, width = (terms * roots).T @ (terms * roots) / (roots**2).sum(), scores.shape[1]
        explained = (self._effects * (spread @ self._effects)).sum(axis=0)
        joint = np.sort(np.argsort(-explained, kind="stable")[:MOST_JOINT])
        effects, known = self._effects[:, joint], known[:, joint] * roots
        residuals = (scores[:, joint] - terms @ effects) * known
        # Few shared rows, or many variables, make a correlation mostly noise.
        within = residuals.T @ residuals / (known.T @ known + len(joint) / 2 + 1)
        between = effects.T @ spread @ effects
        np.fill_diagonal(within, np.maximum(1 - np.diag(between), 0.05))
        sizes, axes = np.linalg.eigh(within)
        self._within = (axes * np.maximum(sizes, 0.05)) @ axes.T
        self.copula_ = self.copula_.but(
            covariance=self._within + between,
            draws=fixed_draws(width),
            joint=joint.tolist() if width > MOST_JOINT else (),
        )

    def transform(self, X: Array) -> Array:
        X = self._checked(X, reset=False)
        return self.copula_.fill_once(X, np.random.default_rng([self.random_state, 2]))

    def fit_transform(self, X: Array, y: Array | None = None) -> Array:
        self.fit(X, y)
        if y is None:
            return self.transform(X)
        return self.transform_given(X, y if self.kind else np.unique(np.asarray(y), return_inverse=True)[1])

    def transform_given(self, X: Array, y: Array, rng: np.random.Generator | None = None) -> Array:
        """One completion given the outcomes. It is only for rows that will be fitted."""
        given = (self._kind.imputation_terms(y), self._effects, np.linalg.inv(self._within)) if self.draws else None
        rng = rng or np.random.default_rng([self.random_state, 1])
        return self.copula_.fill_once(self._checked(X, reset=False), rng, given)


def _marginal(variable: Variable, values: Array, strata: Array, weights: Array | None) -> Marginal:
    known = ~np.isnan(values)
    weights = None if weights is None else weights[known]
    if not variable.categorical:
        return Marginal.of_measurement(values[known], weights)
    size, codes = len(variable.levels), values[known].astype(int)
    order = np.arange(size)
    if variable.kind == "nominal":
        # A copula needs an order; by risk is the one that keeps the variable's effect.
        event = strata[known] != np.bincount(strata).argmax()
        events = np.bincount(codes, event, size) + 10 * event.sum() / max(len(event), 1)
        order = np.argsort(events / (np.bincount(codes, None, size) + 10), kind="stable")
    return Marginal.of_category(values[known], order, weights)


class Encoder(_Transformer):
    """Caps and scales measurements, and gives each level of a nominal variable a column. Blanks stay blank.

    Parameters
    ----------
    variables
        What each column is; by default a measurement.
    preprocessing
        How to cap and scale.

    Attributes
    ----------
    encoding_
        The limits and scales that were learnt.
    """

    def __init__(self, variables: Sequence[Variable] | None = None, preprocessing: Preprocessing | None = None) -> None:
        self.variables = variables
        self.preprocessing = preprocessing

    def fit(self, X: Array, y: object = None) -> Self:
        X = self._checked(X, reset=True)
        X, choices = X[:: len(X) // _MOST_ROWS_LEARNT_FROM + 1], self.preprocessing or Preprocessing()
        self.encoding_ = Encoding(terms=[Term.fit(one, X[:, at], choices) for at, one in enumerate(self._variables())])
        return self

    def transform(self, X: Array) -> Array:
        X = self._checked(X, reset=False)
        return self.encoding_.transform(X, np.isnan(X))
