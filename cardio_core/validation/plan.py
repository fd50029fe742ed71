"""A recipe applied to a cohort: the rows to analyse and the folds to validate in."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cardio_core.cohort.cohort import Cohort
from cardio_core.cohort.dataset import FEWEST_EVENTS, Dataset, dataset_of
from cardio_core.cohort.dates import as_days
from cardio_core.cohort.spelling import words_of
from cardio_core.cohort.variable import Variable
from cardio_core.errors import InputError, counted, listing
from cardio_core.models import MODELS
from cardio_core.outcomes.survival import longest_supported
from cardio_core.recipe import Recipe, Validation
from cardio_core.records import Array
from cardio_core.selection import SELECTORS
from cardio_core.splits import stratified_folds, stratified_split
from cardio_core.statistics.centres import likely_centre

MOST_FOLDS = 5000
_TIMES_OUT_OF_BAG = 3


@dataclass(frozen=True)
class Fold:
    """`number` counts from 1 across repeats. A bootstrap resample has how often it has `drawn` each row."""

    number: int
    label: str
    test: Array
    drawn: Array | None = None

    def training(self, rows: int) -> Array:
        """The rows that it trains on, of so many."""
        return np.delete(np.arange(rows), self.test) if self.drawn is None else np.repeat(np.arange(rows), self.drawn)


def checked_dataset(cohort: Cohort, recipe: Recipe) -> Dataset:
    for name in (*recipe.force_in, *recipe.force_out, *recipe.preprocessing.limits):
        cohort.state.variable(name)
    if both := [name for name in recipe.listed_variables if name in recipe.force_out]:
        raise InputError(f"{listing(both)} is on the list of variables, and also among those never to include.")
    data = dataset_of(cohort, recipe.force_out, recipe.directions)
    if absent := [name for name in recipe.force_in if name not in data.inputs.names]:
        raise InputError(
            f"{listing(absent)} cannot be forced in: it is not a predictor of this cohort, or is constant."
        )
    if absent := [name for name in recipe.listed_variables if name not in data.inputs.names]:
        raise InputError(
            f"{listing(absent)} is on the list of variables, but is not a predictor that varies in this cohort."
        )
    if recipe.selectors == ("list",) and not recipe.listed_variables:
        raise InputError("The list of variables is empty. Name at least one.")
    if recipe.validation.scheme == "column" and recipe.validation.column in data.inputs.names:
        # A fold's own value of that column is never among its training rows.
        data = dataset_of(cohort, (*recipe.force_out, str(recipe.validation.column)), recipe.directions)
    if recipe.preprocessing.blanks == "complete-cases":
        data = data.take(np.isnan(data.X).sum(axis=1) == 0)
        if (fewest := np.bincount(data.strata, minlength=len(data.target.classes)).min()) < FEWEST_EVENTS:
            raise InputError(
                f"Only {len(data.y):,} patients have no blanks, with {fewest} in the smallest class. Leave out the "
                "variables with many blanks, or choose another handling of blanks."
            )
    for days in recipe.horizons:
        data.target.at(days)
    if len(refused := refusals(data, recipe)) == len(recipe.cells):
        raise InputError(refused[recipe.cells[0].name])
    return data


def check_limit(recipe: Recipe) -> None:
    """Refuse a limit on variables that the recommended model would not keep."""
    if not (most := recipe.most_variables):
        return
    if all(cell.selector != "projection" for cell in recipe.cells):
        raise InputError(
            f"The limit of {counted(most, 'variable')} is kept only by the compact model and the point score, when "
            "they choose their own. Clear it, or set how many the selector keeps."
        )
    if len(recipe.force_in) > most:
        raise InputError(f"{len(recipe.force_in)} variables are always included, which is over the limit of {most}.")


def idle_choices(data: Dataset, recipe: Recipe) -> list[str]:
    """Sentences about choices that will do less than they seem to."""
    sentences, offered = [], len(data.inputs.names)
    for selector in (SELECTORS[name] for name in dict.fromkeys(cell.selector for cell in recipe.cells)):
        own = selector.settings(recipe.settings.get(selector.name, {}))
        if own.get("cut", "count") == "count" and (count := int(str(own.get("count", 0)))) >= offered:
            sentences.append(f"{selector.label} is set to keep {count} variables, so it will keep all {offered}.")
    if recipe.samplers != ("none",) and any(MODELS[name].projected for name in recipe.models):
        sentences.append("The compact model and the point score are never sampled, and one may be recommended.")
    return sentences


def refusals(data: Dataset, recipe: Recipe) -> dict[str, str]:
    """The cells whose methods cannot take this outcome, and why."""
    refused = {}
    for cell in recipe.cells:
        try:
            cell.check(data.target.kind, data.y)
        except InputError as error:
            refused[cell.name] = str(error)
    return refused


def plan_folds(cohort: Cohort, data: Dataset, validation: Validation, seed: int) -> list[Fold]:
    labelled: list[tuple[str, Array]] = []
    strata = data.strata
    if validation.scheme in {"k-fold", "repeated"}:
        labelled = [
            ("", test)
            for repeat in range(validation.repeats if validation.scheme == "repeated" else 1)
            for _, test in stratified_folds(strata, data.patients, validation.folds, seed + repeat)
        ]
    elif validation.scheme == "split":
        labelled = [("", stratified_split(strata, data.patients, validation.test_share, seed)[1])]
    elif validation.scheme == "time":
        labelled = [("", _latest(cohort, data, str(validation.column), validation.test_share))]
    elif validation.scheme == "column":
        labelled = list(_by_column(cohort, data, str(validation.column)).items())
    elif validation.scheme == "leave-one-out":
        labelled = [("", test) for test in _groups(data.patients).values()]
    folds = [Fold(number, label or str(number), test) for number, (label, test) in enumerate(labelled, 1)]
    folds = folds or _resamples(data, validation.resamples, seed)
    for fold in folds:
        left = np.bincount(strata[fold.training(len(strata))], minlength=len(data.target.classes))
        if left.min() < 2:
            raise InputError(
                f"Without fold {fold.label}, only {left.min()} patient(s) of "
                f'the class "{data.target.classes[left.argmin()]}" '
                "are left to learn from. Use stratified folds, or merge that class with another."
            )
    held_out, horizon = data.y[np.concatenate([fold.test for fold in folds])], data.target.horizon
    if horizon and (longest := longest_supported(held_out)) < horizon:
        raise InputError(
            f"Too few held-out patients were followed for {horizon:g} days to judge risks then. "
            f"Hold out more, or choose a horizon of up to {longest // 1:g} days."
        )
    return folds


def _resamples(data: Dataset, count: int, seed: int) -> list[Fold]:
    """Patients drawn with replacement. Each is held out by equally many of the resamples that lack them."""
    rng, patients = np.random.default_rng(seed), np.unique(data.patients, return_inverse=True)[1]
    size = patients.max() + 1
    drawn = np.array(
        [np.bincount(rng.integers(size, size=size), minlength=size).astype(np.uint8) for _ in range(count)]
    )
    times = np.clip((drawn == 0).sum(axis=0).min(), 1, _TIMES_OUT_OF_BAG)
    held_out = np.zeros(drawn.shape, dtype=bool)
    for part in np.array_split(np.arange(size), size // 10_000 + 1):
        order = (rng.random((count, len(part))) + drawn[:, part]).argsort(axis=0)[:times]
        held_out[order, part] = drawn[order, part] == 0
    return [
        Fold(at + 1, str(at + 1), np.flatnonzero(held_out[at, patients]), drawn[at, patients]) for at in range(count)
    ]


def likely_split(cohort: Cohort, scheme: str) -> str | None:
    """A column to offer first for validation by site or by time."""
    if scheme not in {"column", "time"}:
        return None
    if scheme == "column" and (centre := likely_centre(cohort)):
        return centre

    def fitness(variable: Variable) -> tuple[object, ...]:
        values = as_days(variable, cohort.state.table) if variable.kind == "date" else cohort.values(variable.name)
        whole, is_year = not np.isnan(values).any(), bool(re.search(r"\b(year|yr|date)\b", words_of(variable.label)))
        if scheme == "column":
            return variable.kind == "nominal", whole, len(variable.levels)
        # Of several dates, the earliest is the admission's.
        return (
            variable.kind == "date",
            is_year or variable.kind == "date",
            whole,
            -np.nansum(values) * (variable.kind == "date"),
            variable.role == "id",
        )

    offered = (one for one in cohort.state.variables.values() if one.role != "outcome" and one.kind != "text")
    return max(offered, key=fitness).name


def _groups(labels: Array) -> dict[object, Array]:
    groups = pd.Series(labels).groupby(labels).indices
    if len(groups) > MOST_FOLDS:
        raise InputError(
            f"That would be {len(groups):,} folds, and the limit is {MOST_FOLDS:,}. Use 10 stratified folds."
        )
    return dict(groups)


def _by_column(cohort: Cohort, data: Dataset, column: str) -> dict[str, Array]:
    variable = cohort.state.variable(column)
    values = cohort.state.encoded(column).values[data.rows]
    if blank := int(np.isnan(values).sum()):
        raise InputError(
            f'"{column}" is blank for {blank:,} patients, so they belong to no fold. Fill it or filter them out.'
        )
    # A patient seen at two sites goes wholly with the first.
    values = pd.Series(values).groupby(data.patients).transform("first").to_numpy()
    groups = _groups(values)
    if len(groups) < 2:
        raise InputError(f'"{column}" has one value only, so it cannot split the patients.')
    names = {
        value: variable.levels[int(value)].value if variable.categorical else f"{value:g}"
        for value in np.unique(values)
    }
    return {names[value]: test for value, test in groups.items()}


def _latest(cohort: Cohort, data: Dataset, column: str, share: float) -> Array:
    days = as_days(cohort.state.variable(column), cohort.state.table)[data.rows]
    if blank := int(np.isnan(days).sum()):
        raise InputError(
            f'"{column}" is blank for {blank:,} patients, so they cannot be put in order. Filter them out.'
        )
    days = pd.Series(days).groupby(data.patients).transform("max").to_numpy()
    cut = np.quantile(days, 1 - share, method="higher")
    late = days >= cut if cut > days.min() else days > cut
    if len(np.unique(data.strata[late])) < 2:
        raise InputError(f'The latest patients by "{column}" do not include both outcomes. Hold out a larger share.')
    return np.flatnonzero(late)
