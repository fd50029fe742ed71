"""`RiskPipeline`: impute, encode, select, sample, fit and calibrate, as one scikit-learn estimator."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d, validate_data

from cardio_core.catalogue import Setting
from cardio_core.cohort.dataset import Dataset
from cardio_core.cohort.encoding import encode, is_numeric
from cardio_core.cohort.inference import infer_variable
from cardio_core.cohort.variable import Variable
from cardio_core.errors import InputError, not_found
from cardio_core.fit_cache import Columns, FitCache, Specification, specifications
from cardio_core.models import MODELS
from cardio_core.models.blend import stacking_weights
from cardio_core.outcomes import OutcomeKind, kind_with
from cardio_core.outcomes.calibration import levelled, mean_over_draws
from cardio_core.outcomes.survival import is_timed
from cardio_core.predictors import Memo, Predictor
from cardio_core.predictors.additive import Additive
from cardio_core.preprocessing import Preprocessing
from cardio_core.preprocessing.copula import MOST_DRAWS
from cardio_core.recipe import Candidate, Recipe
from cardio_core.records import Array

_CALIBRATION_DRAWS = 16


class RiskPipeline(ClassifierMixin, BaseEstimator):
    """Every step from patients with blanks to calibrated risks. Whatever learns, learns in `fit`.

    To calibrate, it repeats every step on parts of the rows, and scores the unsampled rest.

    Parameters
    ----------
    model, selector, sampler, strategy
        Names from `cardio list`.
    settings
        For a method's name, the settings that differ from its defaults.
    preprocessing
        A `Preprocessing`, or a dict of its fields.
    force_in
        The variables that selection must keep.
    sample_first
        Sample before selecting.
    tune
        Try the model's small grid of settings, and keep that with the least log loss in calibration.
    calibrate
        If false, risks are the model's own.
    variables, kind
        What the columns of an encoded `X` are, and the kind of outcome. By default both are inferred: a column of
        numbers is a measurement, and one of words a category.

    Attributes
    ----------
    predictor_
        What prediction needs, as plain data. It takes the `columns_` that were selected.
    fit_
        The variables and settings that were used, and what the fit cost.
    """

    def __init__(
        self,
        model: str = "blend",
        selector: str = "none",
        sampler: str = "none",
        strategy: str = "ordinary",
        *,
        settings: Mapping[str, Mapping[str, Setting]] | None = None,
        preprocessing: Preprocessing | Mapping[str, Any] | None = None,
        force_in: Sequence[str] = (),
        sample_first: bool = False,
        tune: bool = False,
        calibrate: bool = True,
        variables: Sequence[Variable] | None = None,
        kind: OutcomeKind | None = None,
        random_state: int = 0,
    ) -> None:
        self.model = model
        self.selector = selector
        self.sampler = sampler
        self.strategy = strategy
        self.settings = settings
        self.preprocessing = preprocessing
        self.force_in = force_in
        self.sample_first = sample_first
        self.tune = tune
        self.calibrate = calibrate
        self.variables = variables
        self.kind = kind
        self.random_state = random_state

    @classmethod
    def of(cls, candidate: Candidate, recipe: Recipe, data: Dataset) -> Self:
        """One candidate of a recipe, for a dataset's columns. The reference always has its defaults."""
        recipe = recipe.only(candidate)
        return cls(
            candidate.model,
            candidate.selector,
            candidate.sampler,
            candidate.strategy,
            settings=recipe.settings,
            preprocessing=recipe.preprocessing,
            force_in=recipe.force_in,
            sample_first=recipe.sample_first,
            tune=recipe.tune,
            variables=data.inputs.predictors,
            kind=data.target.kind,
            random_state=recipe.seed,
        )

    @property
    def recipe(self) -> Recipe:
        """The parameters as a checked recipe with one candidate."""
        return Recipe.checked(
            models=[self.model],
            selectors=[self.selector],
            samplers=[self.sampler],
            strategies=[self.strategy],
            settings=self.settings or {},
            preprocessing=self.preprocessing or {},
            force_in=self.force_in,
            sample_first=self.sample_first,
            tune=self.tune,
            seed=self.random_state,
        )

    def fit(self, X: Any, y: Any, groups: Array | None = None, *, cache: FitCache | None = None) -> Self:
        """Fit every step.

        Parameters
        ----------
        X, y
            The patients, as a data frame or an array with NaN for blanks, and their outcomes.
        groups
            The patient that each row belongs to, if some have several.
        cache
            A `FitCache` of these same rows, through which pipelines share their work.

        Returns
        -------
        self
        """
        recipe, X = self.recipe, self._encoded(X, reset=True)
        if self.kind is None and is_timed(y):
            raise InputError("A time to an event needs its horizon: give kind=TimeToEvent(horizon=DAYS).")
        if self.kind is None:
            y = column_or_1d(y, warn=True)
            check_classification_targets(y)
            self.classes_, y = np.unique(y, return_inverse=True)
            if len(self.classes_) < 2:
                raise InputError("A model cannot be fitted to one class.")
        else:
            self.classes_ = np.arange(self.kind.count)
        check_consistent_length(X, y, groups)
        names = [variable.name for variable in self.variables_]
        if strange := [name for name in self.force_in if name not in names]:
            raise not_found("variable", strange[0], names)
        self.kind_, self.preprocessing_ = self.kind or kind_with(len(self.classes_)), recipe.preprocessing
        (candidate,) = recipe.cells
        candidate.check(self.kind_, y)
        tried = specifications(candidate, recipe)
        projected = MODELS[self.model].projected
        repeats = (self.calibrate and not projected) or len(tried) > 1
        groups = np.arange(len(X)) if groups is None else np.asarray(groups)
        cache = cache or FitCache(X, y, groups, self.variables_, self.kind_, recipe, repeats)

        self.columns_, again = _chosen(cache, candidate, repeats)
        if projected:
            return self._fit_projected(cache, tried[0])
        if repeats and tried[0].members and not any(dict(tried[0].settings).values()):
            tried = [self._weighted(cache, again, tried[0])]
        trials = {one: self.kind_.calibrate(*self._held_out(cache, again, one)) for one in tried if repeats}
        best = min(trials, key=lambda one: trials[one][1], default=tried[0])
        self._uncalibrated = cache.predictor(self.columns_, best)
        self.predictor_ = self._uncalibrated.but(calibration=trials[best][0]) if self.calibrate else self._uncalibrated
        if self.calibrate and self.sampler != "none":
            self.predictor_ = self._levelled(cache, again, best)
        self.fit_ = cache.fit(self.columns_, best)[1]
        return self

    def _levelled(self, cache: FitCache, chosen: list[Columns], fitted: Specification) -> Predictor:
        """After sampling, scores shift with the number of rows. So keep the mean risk of the calibrated fits."""
        calibration, patients = self.predictor_.calibration, cache.stand_ins
        risks = [
            part.predictor(columns, fitted).but(calibration=calibration).risks(patients[:, columns])
            for (part, _, _), columns in zip(cache.calibration_splits, chosen, strict=True)
        ]
        scores = np.concatenate([one for one, _ in self.predictor_.scores(patients[:, self.columns_])])
        return self.predictor_.but(calibration=levelled(calibration, scores, np.mean(risks, axis=(0, 1))))

    def _fit_projected(self, cache: FitCache, specification: Specification) -> Self:
        """It has the full model's shrinkage, so only its level is calibrated. A card drops unused variables."""
        function, fit = cache.fit(self.columns_, specification)
        assert isinstance(function, Additive)
        owners = cache.encoding.subset(self.columns_).owners
        used = np.arange(len(self.columns_))
        if function.point:
            on_card = np.isin(used, owners[[curve.column for curve in function.curves]])
            used = np.flatnonzero(on_card | np.isin(fit.variables, self.force_in)) if on_card.any() else used
        self.columns_ = tuple(self.columns_[at] for at in used)
        self.fit_ = fit.but(variables=[fit.variables[at] for at in used])
        kind, y = self.kind_.for_one_score(cache.y)
        self._uncalibrated = self.predictor_ = Predictor(
            copula=cache.imputer.copula_.subset(self.columns_),
            encoding=cache.encoding.subset(self.columns_),
            function=function.of_columns(np.flatnonzero(np.isin(owners, used))),
            calibration=kind.uncalibrated(y),
        )
        if self.calibrate:
            rows = self.preprocessing_.usable_rows(cache.X, self.columns_)
            if len(np.unique(kind.strata(y[rows]))) < 2:
                raise InputError("Too few patients are left to calibrate its risks.")
            batches = self.predictor_.scores(cache.X[rows[:, None], self.columns_], _CALIBRATION_DRAWS)
            scores, counts = map(np.concatenate, zip(*batches, strict=True))
            self.predictor_ = self.predictor_.but(calibration=kind.fit_level(scores, counts, y[rows]))
        return self

    def _weighted(self, cache: FitCache, chosen: list[Columns], blend: Specification) -> Specification:
        held = [self._held_out(cache, chosen, member) for member in blend.members]
        weights = stacking_weights(
            [mean_over_draws(scores, counts) for scores, counts, _ in held], held[0][2], self.kind_
        )
        return replace(blend, settings=tuple(zip(dict(blend.settings), weights, strict=True)))

    def _held_out(self, cache: FitCache, chosen: list[Columns], tried: Specification) -> tuple[Array, Array, Array]:
        """The scores of rows that calibration's splits left out, each row's number of draws, and its outcome."""
        batches, scored = list[tuple[Array, Array]](), [np.empty(0, dtype=int)]
        for (part, test, memo), columns in zip(cache.calibration_splits, chosen, strict=True):
            predictor, X = part.predictor(columns, tried), cache.X[test[:, None], columns]
            if len(rows := self.preprocessing_.usable_rows(X)):
                batches += predictor.scores(X[rows], _CALIBRATION_DRAWS, memo)
                scored.append(test[rows])
        y = cache.y[np.concatenate(scored)]
        if len(np.unique(self.kind_.strata(y))) < 2:
            raise InputError("Too few patients are left to calibrate its risks.")
        scores, counts = map(np.concatenate, zip(*batches, strict=True))
        if not np.isfinite(scores).all():
            raise InputError("Its training diverged. Try a smaller learning rate, or scale the variables.")
        return scores, counts, y

    def predict_proba(self, X: Any, *, calibrated: bool = True, memo: Memo | None = None) -> Array:
        """Each patient's risks.

        Parameters
        ----------
        X
            Patients with the columns of `fit`. A level that `fit` did not see is unknown.
        calibrated
            If false, the risks are the model's own.
        memo
            A dict through which pipelines that score these same rows share their work.

        Returns
        -------
        ndarray
            A column for each class. If the preprocessing needs every value, a patient with blanks gets NaN.
        """
        check_is_fitted(self)
        X = self._encoded(X, reset=False)[:, self.columns_]
        predictor = self.predictor_ if calibrated else self._uncalibrated
        risks = np.full((len(X), self.kind_.count), np.nan)
        if len(rows := self.preprocessing_.usable_rows(X)):
            risks[rows] = predictor.risks(X[rows], MOST_DRAWS, memo)
        return risks

    def predict_curves(self, X: Any, days: Sequence[float], *, memo: Memo | None = None) -> Array:
        """For a time to an event, each patient's risk over time.

        Parameters
        ----------
        X, memo
            As for `predict_proba`.
        days
            The times at which to give it.

        Returns
        -------
        ndarray
            A row for each patient and a column for each time.
        """
        X = self._encoded(X, reset=False)[:, self.columns_]
        risks = np.full((len(X), len(days)), np.nan)
        if len(days) and len(rows := self.preprocessing_.usable_rows(X)):
            risks[rows] = self.predictor_.curves(X[rows], days, memo)[..., 0]
        return risks

    def predict(self, X: Any) -> Array:
        """Each patient's most likely class."""
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def _encoded(self, X: Any, reset: bool) -> Array:
        if self.variables is not None or not isinstance(X, pd.DataFrame):
            X = validate_data(self, X, dtype=np.float32, ensure_all_finite="allow-nan", reset=reset)
            if reset:
                self.variables_ = self.variables or [_variable(column) for _, column in pd.DataFrame(X).items()]
            return np.asarray(X)
        validate_data(self, X, skip_check_array=True, reset=reset)
        table = pd.DataFrame({str(name): one.astype(float if is_numeric(one) else "str") for name, one in X.items()})
        if reset:
            self.variables_ = [_variable(column) for _, column in table.items()]
        return np.column_stack([encode(variable, table).values for variable in self.variables_]).astype(np.float32)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _chosen(cache: FitCache, candidate: Candidate, repeats: bool) -> tuple[Columns, list[Columns]]:
    """The candidate's columns on all rows, and in each of calibration's splits."""
    if candidate.selector == "none":
        return cache.everything, [cache.everything] * len(cache.calibration_splits if repeats else ())
    selected = cache.select(candidate)
    first, *again = (tuple(map(cache.names.index, names)) for names in (selected.chosen, *selected.chosen_again))
    return first, again


def _variable(column: pd.Series) -> Variable:
    name = str(column.name)
    if is_numeric(column) and set(column.dropna().unique()) != {0, 1}:
        return Variable(name=name, label=name, kind="continuous")
    variable = infer_variable(column.astype(float) if is_numeric(column) else column)
    if not variable.usable:
        raise InputError(f'"{name}" holds {variable.kind} values, which no model uses. Leave it out.')
    return variable
