"""Everything that is fitted on one set of training rows, so that pipelines on those rows compute it once."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import wraps
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from cardio_core.catalogue import Method, Setting
from cardio_core.cohort.variable import Variable
from cardio_core.errors import InputError, reason_for
from cardio_core.events import Fit, Point, Selected, ignore
from cardio_core.models import MODELS
from cardio_core.models.base import fit_by_cause, fit_by_strategy
from cardio_core.models.blend import blended
from cardio_core.models.projection import MOST_ROWS_PROJECTED, Projection
from cardio_core.outcomes import OutcomeKind
from cardio_core.predictors import DecisionFunction, Memo, Predictor
from cardio_core.preprocessing.encoding import Encoding, Schema
from cardio_core.preprocessing.transformers import Encoder, Imputer
from cardio_core.recipe import Candidate, Recipe
from cardio_core.records import Array
from cardio_core.sampling import SAMPLERS
from cardio_core.selection import SELECTORS
from cardio_core.selection.rows import rows_to_search
from cardio_core.splits import stratified_folds, stratified_split

Columns = tuple[int, ...]

_CALIBRATION_FOLDS = 3
# With this many rows in the smallest class, one split calibrates as well as three folds.
_ENOUGH_FOR_ONE_SPLIT = 1000
_MOST_CALIBRATION_ROWS = 30_000
_STAND_INS = 1000


@dataclass(frozen=True)
class Specification:
    """A model with its settings. A blend's `members` are specifications too."""

    model: str
    sampler: str = "none"
    strategy: str = "ordinary"
    settings: tuple[tuple[str, Setting], ...] = ()
    members: tuple[Specification, ...] = ()


def specifications(candidate: Candidate, recipe: Recipe) -> list[Specification]:
    """The settings to try for a candidate: one, unless the recipe tunes."""
    method, given = MODELS[candidate.model], recipe.settings.get(candidate.model, {})
    grid = {one.name: one.search for one in method.parameters if recipe.tune and one.search and one.name not in given}
    members = tuple(specifications(candidate.but(model=name), recipe.but(tune=False))[0] for name in method.members)
    plain = Specification(candidate.model, candidate.sampler, method.strategy_for(candidate.strategy), members=members)
    tried = (method.settings(given | dict(zip(grid, values, strict=True))) for values in product(*grid.values()))
    return [replace(plain, settings=tuple(settings.items())) for settings in tried]


def once[Result](done: dict[object, Any], key: object, compute: Callable[[], Result]) -> Result:
    """What `compute` returns, or the error that it raised before."""
    if key not in done:
        try:
            done[key] = compute()
        except Exception as error:
            done[key] = error
    if isinstance(done[key], Exception):
        raise done[key]
    return done[key]


def _step[Result](compute: Callable[[FitCache], Result]) -> Any:
    """A cached property that also remembers a failure."""
    return property(wraps(compute)(lambda cache: once(cache._steps, compute, lambda: compute(cache))))


class TrainingRows(NamedTuple):
    """What a model is fitted to: encoded columns after sampling, and the outcomes before it."""

    X: Array
    y: Array
    weights: Array | None
    unsampled: Array


class SearchRows(NamedTuple):
    """What a selector is given. In an available-case analysis, `recorded` says which cells were not filled."""

    X: Array
    y: Array
    recorded: Array | None = None
    groups: Array | None = None


@dataclass(eq=False)
class FitCache:
    """Training rows, with the steps that are fitted on them. Columns are named by their positions in `X`.

    Attributes
    ----------
    groups
        Rows with one number are one patient's.
    recipe
        It gives the seed, the preprocessing, and the settings of selectors and samplers.
    calibrates
        Whether selections are repeated in the splits that calibration needs.
    encoding
        If given, it is used instead of one learnt from these rows.
    """

    X: Array
    y: Array
    groups: Array
    variables: Sequence[Variable]
    kind: OutcomeKind
    recipe: Recipe
    calibrates: bool = True
    encoding: Encoding = None  # type: ignore[assignment]

    def __post_init__(self) -> None:
        choices = self.recipe.preprocessing
        self.imputer = Imputer(self.variables, draws=choices.draws, kind=self.kind, random_state=self.recipe.seed)
        self.imputer.fit(self.X, self.y)
        self.encoding = self.encoding or Encoder(self.variables, choices).fit(self.X).encoding_
        self.names = [variable.name for variable in self.variables]
        self.everything: Columns = tuple(range(len(self.names)))
        self.selections: dict[str, Selected] = {}
        self._steps: dict[object, Any] = {}
        self._fits: dict[object, Any] = {}

    def _outcomes_for(self, method: Method, y: Array) -> Array:
        return y if self.kind.name in method.outcomes else self.kind.classes(y, method.label)

    def part(self, rows: Array) -> FitCache:
        return FitCache(self.X[rows], self.y[rows], self.groups[rows], self.variables, self.kind, self.recipe)

    @_step
    def calibration_splits(self) -> list[tuple[FitCache, Array, Memo]]:
        """Parts of the rows to fit again, each with the rows that it leaves out."""
        strata, seed = self.kind.strata(self.y), self.recipe.seed + 1
        if np.bincount(strata).min() >= _ENOUGH_FOR_ONE_SPLIT:
            splits = [stratified_split(strata, self.groups, min(0.3, _MOST_CALIBRATION_ROWS / len(strata)), seed)]
        else:
            splits = stratified_folds(strata, self.groups, _CALIBRATION_FOLDS, seed)
        classes = len(np.unique(strata))
        return [(self.part(train), test, {}) for train, test in splits if len(np.unique(strata[train])) == classes]

    def select(self, candidate: Candidate, report: Callable[[Point], None] = ignore) -> Selected:
        """The candidate's variables. Calibration's rows must have no say, so its splits each choose as many again."""
        if candidate.selection not in self.selections:
            try:
                selected = once(self._steps, candidate.selection, lambda: self._select(candidate, report))
            except Exception as error:
                raise InputError(f"Selection failed. {reason_for(error)}") from error
            self.selections[candidate.selection] = selected
        return self.selections[candidate.selection]

    def _select(self, candidate: Candidate, report: Callable[[Point], None]) -> Selected:
        name, sampler = candidate.selector, candidate.sampler_before_selection

        def rows(cache: FitCache) -> SearchRows:
            own = cache.for_selection(sampler)
            return own._replace(y=self._outcomes_for(SELECTORS[name], own.y))

        X, y, recorded, groups = rows(self)
        started = time.perf_counter()
        selector = SELECTORS[name].build(self.recipe.seed, **self.recipe.settings.get(name, {}))
        keep = [self.names.index(one) for one in self.recipe.force_in]
        shared = {"projection": self.projection} if SELECTORS[name].projected and not sampler else {}
        selector.fit(
            X, y, groups=groups, variables=self.variables, keep=keep, recorded=recorded, report=report, **shared
        )
        seconds, names = time.perf_counter() - started, np.array(self.names)
        users = (cell for cell in self.recipe.cells if cell.selection == candidate.selection)
        again = self.calibrates and not all(MODELS[cell.model].projected for cell in (candidate, *users))
        splits = self.calibration_splits if again else ()
        return Selected(
            selection=candidate.selection,
            chosen=names[selector.support_].tolist(),
            chosen_again=[names[selector.choose_again(*rows(part)[:3])].tolist() for part, _, _ in splits],
            ranking={self.names[at]: float(selector.scores_[at]) for at in selector.order_},
            verdicts=dict(zip(self.names, selector.verdicts_, strict=False)),
            seconds=seconds,
        )

    def for_selection(self, sampler: str = "") -> SearchRows:
        """Capped, unscaled variables. A search scores these rows, so their draws ignore the outcome."""
        if sampler:
            encoded = self.encoding.transform(self.imputer.transform(self.X), np.isnan(self.X))
            sample = self._resample(encoded, self.y, self.everything, sampler)
            return SearchRows(self.encoding.variables(sample.X), sample.y)
        rows = rows_to_search(self.y, self.recipe.seed)
        filled = self.imputer.transform(self.X[rows])
        for at, term in enumerate(self.encoding.terms):
            filled[:, at] = term.capped(filled[:, at])
        recorded = ~np.isnan(self.X[rows]) if self.recipe.preprocessing.needs_every_value else None
        return SearchRows(filled, self.y[rows], recorded, self.groups[rows])

    @_step
    def _encoded(self) -> Array:
        return self.encoding.transform(self.imputer.transform_given(self.X, self.y), np.isnan(self.X))

    @_step
    def stand_ins(self) -> Array:
        """Made-up patients like these, whom no model has seen. Unless blanks are drawn, they have the real ones'."""
        choices = self.recipe.preprocessing
        imputer = self.imputer if choices.draws else Imputer(self.variables, kind=self.kind).fit(self.X, self.y)
        patients = imputer.copula_.made_up(_STAND_INS, self.recipe.seed)
        if not (choices.draws or choices.needs_every_value):
            patients[np.isnan(self.X[np.random.default_rng(0).integers(len(self.X), size=_STAND_INS)])] = np.nan
        return patients

    @_step
    def projection(self) -> tuple[Projection, Array]:
        """The full model of the variables that the recipe allows, and the variable behind each of its columns."""
        columns = tuple(sorted(set(map(self.names.index, self.recipe.listed_variables)))) or self.everything
        encoding, own = self.encoding.subset(columns), np.isin(self.encoding.owners, columns)
        # Few patients are complete for all variables, so an available-case analysis fills them unless they are listed.
        rows = self.recipe.preprocessing.usable_rows(self.X, columns if self.recipe.listed_variables else ())
        X = self._encoded if own.all() and len(rows) == len(self.y) else self._encoded[np.ix_(rows, own)]
        made_up = None
        if self.recipe.preprocessing.draws:
            filled = self.imputer.copula_.subset(columns).made_up(int(np.clip(len(rows), 1500, MOST_ROWS_PROJECTED)))
            made_up = encoding.transform(filled, np.isnan(filled))
        schema = encoding.features([self.variables[at] for at in columns])
        keep = np.flatnonzero([feature.variable.name in self.recipe.force_in for feature in schema])
        y, owners = self.kind.for_one_score(self.y[rows])[1], self.encoding.owners[own]
        return Projection(X, y, None, schema, keep, self.filled_cells(rows, owners, schema), made_up), owners

    def filled_cells(self, rows: Array, owners: Array, schema: Schema) -> Array:
        """Which cells of some encoded columns were imputed. A flag of a blank is itself recorded."""
        return np.asarray(np.isnan(self.X)[np.ix_(rows, owners)] & [not feature.is_flag for feature in schema])

    def projection_to_fit(self) -> tuple[Projection, Array]:
        """The projection, unless a subclass holds some rows out."""
        return self.projection

    @property
    def disputed(self) -> list[str]:
        """The variables whose direction the data argue against."""
        if not any(variable.direction for variable in self.variables):
            return []
        projection, owners = self.projection
        return [self.names[at] for at in owners[projection.full.disputed]]

    def _resample(self, X: Array, y: Array, columns: Columns, name: str) -> TrainingRows:
        sampler = SAMPLERS[name].build(self.recipe.seed, **self.recipe.settings.get(name, {}))
        y = self._outcomes_for(SAMPLERS[name], y)
        sampled, classes, weights = sampler.fit_weighted(X, y, self.encoding.subset(columns).categorical)
        return TrainingRows(sampled, classes, weights, unsampled=y)

    def sample(self, columns: Columns, sampler: str) -> TrainingRows:
        return once(self._steps, (columns, sampler), lambda: self._sample(columns, sampler))

    def _sample(self, columns: Columns, sampler: str) -> TrainingRows:
        own = np.isin(self.encoding.owners, columns)
        rows = self.recipe.preprocessing.usable_rows(self.X, columns)
        if len(np.unique(self.kind.strata(self.y[rows]))) < len(np.unique(self.kind.strata(self.y))):
            raise InputError("No patient of some class is complete for these variables.")
        if self.recipe.sample_first and len(rows) == len(self.y) and not own.all():
            whole = self.sample(self.everything, sampler)
            return whole._replace(X=whole.X[:, own])
        X = self._encoded if own.all() and len(rows) == len(self.y) else self._encoded[np.ix_(rows, own)]
        return self._resample(X, self.y[rows], columns, sampler)

    def training_rows(self, columns: Columns, sampler: str) -> TrainingRows:
        """The sample, unless a subclass holds some of it out."""
        return self.sample(columns, sampler)

    def fit(self, columns: Columns, specification: Specification) -> tuple[DecisionFunction, Fit]:
        return once(self._fits, (columns, specification), lambda: self._fit(columns, specification))

    def _fit(self, columns: Columns, specification: Specification) -> tuple[DecisionFunction, Fit]:
        if specification.members:
            functions, fits = zip(*(self.fit(columns, member) for member in specification.members), strict=True)
            weights = dict(specification.settings)
            whole = fits[0].but(settings=weights, gains={}, seconds=sum(fit.seconds for fit in fits))
            return blended(functions, list(weights.values())), whole
        rows, encoding = self.training_rows(columns, specification.sampler), self.encoding.subset(columns)
        settings, names = dict(specification.settings), [self.names[at] for at in columns]
        model = MODELS[specification.model].build(self.recipe.seed, **settings)
        schema = encoding.features([self.variables[at] for at in columns])
        started = time.perf_counter()
        y, unsampled = (self._outcomes_for(MODELS[specification.model], one) for one in (rows.y, rows.unsampled))
        if MODELS[specification.model].projected:
            projection, owners = self.projection_to_fit()
            started = time.perf_counter() - projection.seconds  # whichever step needed the full model first
            function: DecisionFunction = model.project(projection, np.flatnonzero(np.isin(owners, columns))).function_
        elif self.kind.causes:
            function = fit_by_cause(model, self.kind.causes, rows.X, y, rows.weights, schema, unsampled)
        else:
            function = fit_by_strategy(model, specification.strategy, rows.X, y, rows.weights, schema, unsampled)
        seconds = time.perf_counter() - started
        gains = (
            np.bincount(encoding.owners, model.feature_importances_) if hasattr(model, "feature_importances_") else ()
        )
        return function, Fit(
            variables=names,
            settings=settings,
            classes=np.bincount(self.kind.strata(rows.y)).tolist(),
            seconds=seconds,
            gains=dict(zip(names, gains, strict=False)),
        )

    def predictor(self, columns: Columns, specification: Specification) -> Predictor:
        """The fitted model with its imputation and encoding, not yet calibrated."""
        return Predictor(
            copula=once(self._steps, ("copula", columns), lambda: self.imputer.copula_.subset(columns)),
            encoding=self.encoding.subset(columns),
            function=self.fit(columns, specification)[0],
            calibration=once(self._steps, "calibration", lambda: self.kind.uncalibrated(self.y)),
        )
