"""Everything fitted on one set of training rows. Whatever several candidates share is computed once."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from cardio_core.catalogue import Setting
from cardio_core.cohort.dataset import Dataset
from cardio_core.errors import InputError
from cardio_core.models import MODELS
from cardio_core.models.scorers import Committee, Scorer
from cardio_core.models.strategies import fit_scorer
from cardio_core.preprocessing.blanks import MOST_DRAWS, fit_filler
from cardio_core.preprocessing.design import Design, fit_design
from cardio_core.preprocessing.pipeline import drawn_columns
from cardio_core.recipe import REFERENCE, Candidate, Recipe
from cardio_core.records import Array
from cardio_core.sampling import SAMPLERS

Variables = tuple[int, ...]


@dataclass(frozen=True)
class Order:
    """One model to fit. A blend's `members` are orders too."""

    variables: Variables
    sampler: str
    strategy: str
    model: str
    settings: tuple[tuple[str, Setting], ...] = ()
    members: "tuple[Order, ...]" = ()

    def on(self, variables: Variables) -> "Order":
        return replace(self, variables=variables, members=tuple(member.on(variables) for member in self.members))


def orders_for(candidate: Candidate, recipe: Recipe, variables: Variables) -> list[Order]:
    """The settings to try for a candidate: one, unless the recipe tunes."""

    def orders(model: str, tune: bool) -> list[Order]:
        method = MODELS[model]
        given = {} if candidate.name == REFERENCE else recipe.settings.get(model, {})
        grid = {p.name: p.search for p in method.parameters if tune and p.search and p.name not in given}
        members = tuple(orders(member, False)[0] for member in method.members)
        settings = (method.settings(given | dict(zip(grid, values, strict=True))) for values in product(*grid.values()))
        # libsvm fits several classes in pairs anyway, so those two cells share one fit.
        strategy = "ordinary" if (model, candidate.strategy) == ("svm", "one-vs-one") else candidate.strategy
        return [Order(variables, candidate.sampler, strategy, model, tuple(s.items()), members) for s in settings]

    return orders(candidate.model, recipe.tune and candidate.name != REFERENCE)


@dataclass(frozen=True)
class Rows:
    columns: Array
    y: Array
    weights: Array | None


@dataclass(frozen=True)
class Fitted:
    """`gains` are shares by variable, for models made of trees. `classes` counts the rows it was fitted on."""

    scorer: Scorer
    seconds: float
    classes: tuple[int, ...]
    gains: Array | None = None


@dataclass(frozen=True)
class Scores:
    """Scores of each draw of the held-out `rows` that could be scored."""

    values: Array
    counts: Array
    rows: Array


class Bench:
    """Given another bench's `design`, it fits models that take the same columns."""

    def __init__(
        self, data: Dataset, recipe: Recipe, design: Design | None = None, fill_by_outcome: bool = True
    ) -> None:
        self.data, self.recipe = data, recipe
        blanks, variables = recipe.preprocessing.blanks, data.inputs.predictors
        self.filler, outcome = fit_filler(data.X, data.y, variables, draws=blanks == "unknown")
        self._outcome = outcome if fill_by_outcome else None
        self.design = design or fit_design(data.X, variables, recipe.preprocessing)
        self._views: dict[str, tuple[Array, Array, Array | None]] = {}
        self._samples: dict[tuple[Variables, str], Rows] = {}
        self._fitted: dict[Order, Fitted | Exception] = {}

    @property
    def everything(self) -> Variables:
        return tuple(range(self.data.X.shape[1]))

    @cached_property
    def _columns(self) -> Array:
        filled = self.filler.fill_once(self.data.X, np.random.default_rng([self.recipe.seed, 1]), self._outcome)
        return self.design.transform(filled, np.isnan(self.data.X))

    def for_selection(self, sampler: str = "") -> tuple[Array, Array, Array | None]:
        """Capped, unscaled variables, their classes and, in an available-case analysis, which cells were recorded.

        A search scores these rows, so their draws ignore the outcome.
        """
        if sampler not in self._views:
            blank, y = np.isnan(self.data.X), self.data.y
            filled = self.filler.fill_once(self.data.X, np.random.default_rng([self.recipe.seed, 2]))
            if sampler:
                sample = self._resample(self.design.transform(filled, blank), y, self.design.categorical, sampler)
                self._views[sampler] = self.design.variables(sample.columns), sample.y, None
            else:
                for at, term in enumerate(self.design.terms):
                    filled[:, at] = term.capped(filled[:, at])
                self._views[sampler] = (
                    filled,
                    y,
                    ~blank if self.recipe.preprocessing.blanks == "available-cases" else None,
                )
        return self._views[sampler]

    def _resample(self, columns: Array, y: Array, categorical: Array, name: str) -> Rows:
        sampler = SAMPLERS[name].build(self.recipe.seed, **self.recipe.settings.get(name, {}))
        columns, y = sampler.fit_resample(columns, y, categorical)
        return Rows(columns, y, sampler.sample_weight_)

    def _usable(self, X: Array, variables: Variables) -> Array:
        """The rows that a model on these variables takes."""
        if self.recipe.preprocessing.blanks != "available-cases":
            return np.arange(len(X))
        return np.flatnonzero(~np.isnan(X[:, variables]).any(axis=1))

    def sample(self, variables: Variables, sampler: str) -> Rows:
        if (variables, sampler) not in self._samples:
            own = np.isin(self.design.owners, variables)
            rows = self._usable(self.data.X, variables)
            if len(np.unique(self.data.y[rows])) < len(self.data.target.classes):
                raise InputError("No patient of some class is complete for these variables.")
            if self.recipe.sample_first and len(rows) == len(self.data.y) and not own.all():
                whole = self.sample(self.everything, sampler)
                sample = replace(whole, columns=whole.columns[:, own])
            else:
                whole_table = own.all() and len(rows) == len(self.data.y)
                columns = self._columns if whole_table else self._columns[np.ix_(rows, own)]
                sample = self._resample(columns, self.data.y[rows], self.design.categorical[own], sampler)
            self._samples[variables, sampler] = sample
        return self._samples[variables, sampler]

    def fitted(self, order: Order) -> Fitted:
        """Fit a model, or raise what stopped it before."""
        if order not in self._fitted:
            try:
                self._fitted[order] = self._fit(order)
            except Exception as error:
                self._fitted[order] = error
        if isinstance(result := self._fitted[order], Exception):
            raise result
        return result

    def _fit(self, order: Order) -> Fitted:
        if order.members:
            members = [self.fitted(member) for member in order.members]
            scorer = Committee(rule="mean", members=tuple(member.scorer for member in members))
            return Fitted(scorer, sum(member.seconds for member in members), members[0].classes)
        sample = self.sample(order.variables, order.sampler)
        model = MODELS[order.model].build(self.recipe.seed, **dict(order.settings))
        started = time.perf_counter()
        fitted = fit_scorer(model, order.strategy, sample.columns, sample.y, sample.weights)
        seconds = time.perf_counter() - started
        gains = getattr(model, "feature_importances_", None)
        if gains is not None:
            gains = np.bincount(self.design.subset(order.variables).owners, gains)
        return Fitted(fitted, seconds, tuple(np.bincount(sample.y).tolist()), gains)

    def score(self, orders: Iterable[Order], X: Array, most_draws: int = MOST_DRAWS) -> dict[Order, Scores]:
        """Score held-out rows with models that are already fitted. Draws are made once for each set of variables."""
        by_variables: dict[Variables, dict[Order, list[Array]]] = {}
        for order in orders:
            by_variables.setdefault(order.variables, {}).update({one: [] for one in (*order.members, order)})
        scores = {}
        for variables, parts in by_variables.items():
            rows, counts = self._usable(X, variables), []
            steps = self.filler.subset(variables), self.design.subset(variables)
            for columns, batch_counts in drawn_columns(*steps, X[:, variables][rows], most_draws) if len(rows) else ():
                counts.append(batch_counts)
                for order in sorted(parts, key=lambda order: bool(order.members)):
                    members = [parts[member][-1] for member in order.members]
                    parts[order].append(
                        np.mean(members, axis=0) if members else self.fitted(order).scorer.scores(columns)
                    )
            none = np.empty((0, len(self.data.target.classes)))
            for order, batches in parts.items():
                scores[order] = Scores(np.concatenate([none, *batches]), np.concatenate([rows[:0], *counts]), rows)
        return scores
