"""What every selector has."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from cardio_core.cohort.variable import Variable
from cardio_core.events import Point, ignore
from cardio_core.outcomes.ranks import concordance, mean_auc
from cardio_core.outcomes.survival import EVENT, is_timed, of_cause
from cardio_core.records import Array
from cardio_core.selection.rows import rows_to_search, search_classes
from cardio_core.splits import Split, stratified_folds


@dataclass(frozen=True)
class Search:
    """The rows that a selector works on: one filled, unscaled column for each clinical variable.

    Attributes
    ----------
    patients
        Rows with one number stay on one side of every inner split.
    nominal
        The columns whose numbers are unordered codes.
    keep
        The columns that are forced in.
    recorded
        In an available-case analysis, which cells were recorded and not filled.
    follow_up
        For a time to an event, the outcomes. `y` then only balances the folds.
    """

    X: Array
    y: Array
    patients: Array
    nominal: Array
    keep: tuple[int, ...] = ()
    names: tuple[str, ...] = ()
    recorded: Array | None = None
    seed: int = 0
    report: Callable[[Point], None] = field(default=ignore)
    follow_up: Array | None = None

    @property
    def outcomes(self) -> Array:
        return self.y if self.follow_up is None else self.follow_up

    @property
    def metric(self) -> str:
        return "AUC" if self.follow_up is None else "C-index"

    @cached_property
    def classes(self) -> int:
        return int(self.y.max()) + 1

    @property
    def columns(self) -> Array:
        return np.arange(self.X.shape[1])

    @cached_property
    def z_scores(self) -> Array:
        """Unordered codes are first replaced by their share of patients outside the largest class."""
        X, unusual = self.X.astype(float), self.y != np.bincount(self.y).argmax()
        for at in np.flatnonzero(self.nominal):
            codes = np.unique(X[:, at], return_inverse=True)[1]
            X[:, at] = (np.bincount(codes, unusual) / np.bincount(codes))[codes]
        return _standardised(X)

    @cached_property
    def _spelt_out(self) -> list[Array]:
        pairs = zip(self.X.T, self.nominal, strict=True)
        return [
            _standardised(x[:, None] == np.unique(x) if nominal else x[:, None]).astype(np.float32)
            for x, nominal in pairs
        ]

    def standardised(self, columns: Array) -> Array:
        """These variables as a model takes them, with a column for each unordered code."""
        return np.hstack([self._spelt_out[at] for at in columns])

    def owners(self, columns: Array) -> Array:
        """The variable behind each column of `standardised`."""
        return np.repeat(columns, [self._spelt_out[at].shape[1] for at in columns])

    def complete_rows(self, columns: Array) -> Array:
        """The rows recorded for these variables; all rows if that leaves a class under three."""
        rows = np.arange(len(self.y))
        complete = rows if self.recorded is None else rows[self.recorded[:, columns].all(axis=1)]
        return complete if np.bincount(self.y[complete], minlength=self.classes).min() >= 3 else rows

    def folds(self, count: int) -> list[Split]:
        """Inner folds that can be fitted and scored: every class in training, and at least two in the rest."""
        folds = stratified_folds(self.y, self.patients, count, self.seed)
        return [
            (train, test)
            for train, test in folds
            if len(np.unique(self.y[train])) == self.classes and len(np.unique(self.y[test])) > 1
        ]


class Selector(SelectorMixin, BaseEstimator):
    """Keeps every variable; subclasses choose.

    Attributes
    ----------
    support_
        Which variables were chosen.
    order_, scores_
        The variables from best to worst, and each one's score, for selectors that rank.
    verdicts_
        A word for each variable, for selectors that give one.
    """

    def __init__(self, *, random_state: int = 0) -> None:
        self.random_state = random_state

    def fit(
        self,
        X: Array,
        y: Array,
        *,
        groups: Array | None = None,
        variables: Sequence[Variable] = (),
        keep: Sequence[int] = (),
        recorded: Array | None = None,
        report: Callable[[Point], None] = ignore,
    ) -> Self:
        """Choose among the columns.

        Parameters
        ----------
        X, y
            One column without blanks for each variable, and the outcomes.
        groups
            Rows with one number stay on one side of every inner split.
        variables
            What each column is, if that is known.
        keep, recorded
            The columns that are forced in; and, for available cases, which cells were not filled.
        report
            Called with each point of the curves.

        Returns
        -------
        self
        """
        if is_timed(y):
            X = validate_data(self, X, dtype=np.float32)
        else:
            X, y = validate_data(self, X, y, dtype=np.float32, ensure_min_samples=2)
        self._nominal = np.array([one.kind == "nominal" for one in variables] or [False] * X.shape[1])
        self._names = tuple([one.name for one in variables] or getattr(self, "feature_names_in_", ()))
        self._keep = tuple(keep)
        self.order_: Array = np.empty(0, dtype=int)
        self.scores_: Array = np.empty(0)
        self.verdicts_: list[str] = []
        self.support_ = self._mask(self._select(self._search(X, y, groups, recorded, report)))
        return self

    def choose_again(self, X: Array, y: Array, recorded: Array | None = None) -> Array:
        """Choose as many variables from other rows, without searching for the size again.

        Calibration uses this: its held-out rows must have had no say in the choice, or noise looks like signal.
        """
        return self._mask(self._again(self._search(X, y, None, recorded, ignore), int(self.support_.sum())))

    def _search(
        self, X: Array, y: Array, patients: Array | None, recorded: Array | None, report: Callable[[Point], None]
    ) -> Search:
        timed = of_cause(y, EVENT) if is_timed(y) else None
        rows = rows_to_search(y, self.random_state)
        patients = np.arange(len(y)) if patients is None else patients
        recorded = None if recorded is None else recorded[rows]
        return Search(
            X[rows],
            search_classes(y)[rows],
            patients[rows],
            self._nominal,
            self._keep,
            self._names,
            recorded,
            self.random_state,
            report,
            None if timed is None else timed[rows],
        )

    def _mask(self, chosen: Array) -> Array:
        return np.isin(np.arange(self.n_features_in_), [*chosen, *self._keep])

    def _select(self, search: Search) -> Array:
        return search.columns

    def _again(self, search: Search, count: int) -> Array:
        return self._select(search)

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return self.support_


def forced_first(order: Array, keep: Sequence[int]) -> Array:
    return np.array([*keep, *order[~np.isin(order, keep)]], dtype=int)


def abreast(paths: Sequence[Iterator[Any]], length: int, n_jobs: int | None) -> Iterator[list[Any]]:
    """The next item of every path, `length` times. With several jobs, each path runs ahead on a thread of its own."""
    if effective_n_jobs(n_jobs or 1) == 1:
        yield from ([next(path) for path in paths] for _ in range(length))
        return
    with ExitStack() as stack:
        threads = [(stack.enter_context(ThreadPoolExecutor(1)), path) for path in paths]
        for row in [[thread.submit(next, path) for thread, path in threads] for _ in range(length)]:
            yield [item.result() for item in row]


def discrimination(outcomes: Array, risks: Array) -> float:
    """The score that guides a search: the AUC, or Harrell's C."""
    if not is_timed(outcomes):
        return mean_auc(outcomes, risks)
    return float(np.nan_to_num(concordance(outcomes, risks[:, 1], influence=False)[0], nan=0.5))


def mean_point(stage: str, x: float, variables: int, scores: Sequence[float], metric: str = "AUC") -> Point:
    error = np.std(scores, ddof=1) / np.sqrt(len(scores)) if len(scores) > 1 else 0.0
    return Point(stage=stage, x=x, variables=variables, score=np.mean(scores), error=error, metric=metric)


def _standardised(X: Array) -> Array:
    spread = X.std(axis=0, ddof=1, dtype=float)
    return np.asarray((X - X.mean(axis=0, dtype=float)) / np.where(spread > 1e-12, spread, np.inf))
