"""A recipe's selectors, applied to one set of training rows."""

import time

import numpy as np

from cardio_core.evaluation.bench import Bench, Variables
from cardio_core.events import Listener, SearchPoint, Selected, ignore
from cardio_core.selection import SELECTORS
from cardio_core.selection.base import Selector


def select(bench: Bench, name: str, fold: int, listen: Listener = ignore) -> tuple[Selector, Selected]:
    """`name` is a selector's, followed by "+" and a sampler's if that comes first."""
    data, recipe, (method, _, sampler) = bench.data, bench.recipe, name.partition("+")
    names, (X, y, recorded) = data.inputs.names, bench.for_selection(sampler)
    started = time.perf_counter()
    selector = SELECTORS[method].build(recipe.seed, **recipe.settings.get(method, {}))
    selector.fit(
        X,
        y,
        patients=None if sampler else data.patients,
        nominal=np.array([variable.kind == "nominal" for variable in data.inputs.predictors]),
        keep=[names.index(forced) for forced in recipe.force_in],
        names=names,
        recorded=recorded,
        report=(lambda point: listen(SearchPoint(selection=name, point=point))) if fold == 0 else ignore,
    )
    selected = Selected(
        fold=fold,
        selection=name,
        chosen=tuple(names[at] for at in chosen_by(selector.support_)),
        ranking={names[at]: float(selector.scores_[at]) for at in selector.order_} if fold == 0 else {},
        verdicts=dict(zip(names, selector.verdicts_, strict=False)) if fold == 0 else {},
        seconds=time.perf_counter() - started,
    )
    listen(selected)
    return selector, selected


def chosen_by(support: np.ndarray) -> Variables:
    return tuple(np.flatnonzero(support).tolist())
