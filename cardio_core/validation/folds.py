"""Pipelines cloned, fitted and scored in each fold, and the table of their held-out risks."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError
from scipy.special import softmax
from sklearn.base import clone

from cardio_core.cohort.dataset import Dataset
from cardio_core.errors import InputError, reason_for
from cardio_core.events import Event, FoldAuc, Listener, Point, Progress, SearchPoint, Selected
from cardio_core.files import storing
from cardio_core.fit_cache import FitCache
from cardio_core.models import MODELS
from cardio_core.parallel import spread
from cardio_core.pipeline import RiskPipeline
from cardio_core.predictors import Memo
from cardio_core.preprocessing.transformers import Imputer
from cardio_core.processes import usable_cores
from cardio_core.recipe import Candidate, Recipe
from cardio_core.records import Array
from cardio_core.selection import SELECTORS
from cardio_core.statistics import optimism
from cardio_core.statistics.predictions import Predictions
from cardio_core.validation.cost import workers_that_fit
from cardio_core.validation.plan import Fold, refusals
from cardio_core.validation.results import Cell

_PANEL = 200
# In folds smaller than this, as in leave-one-out, a patient's own outcome sets the event rate of the rest.
_FEWEST_TO_POOL = 10
# For the progress bar, a selection counts as this many fits.
_SELECTION_WEIGHT = 2
Cells = dict[tuple[int | None, str], Cell]


@dataclass(frozen=True)
class CrossValidation:
    """A recipe's candidates on a dataset. A fold of None is the final fit, on all patients."""

    data: Dataset
    recipe: Recipe
    calibrate: bool = True
    with_reference: bool = True

    @property
    def candidates(self) -> list[Candidate]:
        return self.recipe.candidates() if self.with_reference else self.recipe.cells

    @property
    def _is_bootstrap(self) -> bool:
        return self.recipe.validation.scheme == "bootstrap"

    def run(
        self,
        folds: Sequence[Fold | None],
        listen: Listener,
        workers: int | None = None,
        scheduler: str | None = None,
        checkpoints: Path | None = None,
    ) -> Cells:
        """Each candidate in each fold, by the fold's number and the candidate's name."""
        cells, candidates = Cells(), self.candidates
        selections, ended = {one.selection for one in candidates if one.selector != "none"}, set[object]()
        total = len(folds) * (len(candidates) + _SELECTION_WEIGHT * len(selections))
        path = checkpoints and checkpoints / f"{self._key(folds)}.jsonl"

        def hear(event: Any, save: bool = True) -> None:
            if not isinstance(event, Cell):
                ended.update([(event.fold, event.selection)] if isinstance(event, Selected) else ())
                listen(event)
            elif cells.setdefault((event.fold, event.candidate), event) is event:
                if path and save:
                    with storing(), path.open("ab") as file:
                        file.write(b"\n" + event.model_dump_json().encode())
                if event.fold and np.isfinite(event.auc):
                    listen(FoldAuc(fold=event.fold, candidate=event.candidate, auc=event.auc))
            if not isinstance(event, SearchPoint):
                listen(Progress(share=(len(cells) + _SELECTION_WEIGHT * len(ended)) / total))

        if checkpoints:
            with storing():
                checkpoints.mkdir(exist_ok=True)
        for line in path.read_bytes().splitlines() if path and path.exists() else ():
            with suppress(ValidationError):  # cut off as it was written
                cell = Cell.model_validate_json(line)
                for event in (*cell.points, *filter(None, [cell.selected]), cell):
                    hear(event, save=False)
        workers = min(workers or usable_cores(), workers_that_fit(self.data, self.recipe))
        # Each task prepares its rows again, so folds are divided only if they would leave processors idle, and
        # so that the compact model is ready first.
        first = [one for one in candidates if MODELS[one.model].projected]
        rest = [one for one in candidates if one not in first]
        shares = [first, *(_by_selection(rest) if scheduler or len(folds) < 2 * workers else [rest])]
        fit, tasks = partial(self._fit_fold, self._panel(), refusals(self.data, self.recipe)), []
        for share in shares:
            for fold in folds:
                if left := [one for one in share if (fold.number if fold else None, one.name) not in cells]:
                    tasks.append(partial(fit, fold, left))
        for done in spread(tasks, hear, workers, scheduler, Event | Cell, self.data.X.size):
            cells |= {(cell.fold, cell.candidate): cell for cell in done}
        listen(Progress(share=1))
        return cells

    def _key(self, folds: Sequence[Fold | None]) -> str:
        """A digest of all that the results depend on, so that no other run's checkpoints are taken for these."""
        data = self.data
        digest = hashlib.sha256(
            "".join(one.model_dump_json() for one in (self.recipe, data.inputs, data.target)).encode()
        )
        for array in (data.X, data.y, data.patients, *(fold.test for fold in folds if fold)):
            digest.update(np.ascontiguousarray(array).tobytes())
        return digest.hexdigest()[:20]

    def _panel(self) -> Array:
        """Made-up patients whom every fold's model scores, which shows how much the models disagree."""
        some = self.data.X[np.random.default_rng(0).permutation(len(self.data.y))[:3000]]
        return Imputer(self.data.inputs.predictors).fit(some).copula_.made_up(_PANEL)

    def _fit_fold(
        self,
        panel: Array,
        refused: dict[str, str],
        fold: Fold | None,
        candidates: Sequence[Candidate],
        tell: Callable[[Any], None],
    ) -> list[Cell]:
        data, number, memo, cells = self.data, fold.number if fold else None, Memo(), []
        train = data.take(fold.training(len(data.y))) if fold else data
        repeats = self.calibrate or self.recipe.tune
        cache = FitCache(
            train.X, train.y, train.patients, data.inputs.predictors, data.target.kind, self.recipe, repeats
        )
        X = np.vstack([data.X[fold.test], panel]) if fold else panel
        for candidate in candidates:
            found: dict[str, Any] = {}
            try:
                if not fold and candidate == self.candidates[0]:
                    found["disputed"] = cache.disputed
                if candidate.name in refused:
                    raise InputError(refused[candidate.name])
                if candidate.selector != "none" and candidate.selection not in cache.selections:
                    found |= _select(cache, candidate, number, tell)
                # Few of an experiment's cells are ever used on a patient, so their final fits can wait.
                if fold or self._is_bootstrap or not self.recipe.is_experiment or MODELS[candidate.model].projected:
                    pipeline = clone(RiskPipeline.of(candidate, self.recipe, data)).set_params(calibrate=self.calibrate)
                    found["fit"] = pipeline.fit(train.X, train.y, train.patients, cache=cache).fit_
                    found |= (
                        self._held_out(pipeline, X, fold.test, memo) if fold else {"predictor": pipeline.predictor_}
                    )
                    found["gaps"] = self._gaps(pipeline, fold) if self._is_bootstrap else {}
            except Exception as error:
                found["failure"] = reason_for(error)
            cells.append(Cell(fold=number, candidate=candidate.name, **found))
            tell(cells[-1])
        return cells

    def _gaps(self, pipeline: RiskPipeline, fold: Fold | None) -> dict[str, float]:
        kind, y, risks = self.data.target.kind, self.data.y, pipeline.predict_proba(self.data.X)
        whole = optimism.figures(kind, y, risks)
        if fold is None:
            return whole
        own = optimism.figures(kind, y[rows := fold.training(len(y))], risks[rows])
        return optimism.gap(own, whole)

    def _held_out(self, pipeline: RiskPipeline, X: Array, test: Array, memo: Memo) -> dict[str, Any]:
        risks = pipeline.predict_proba(X, memo=memo)
        raw = pipeline.predict_proba(X, calibrated=False, memo=memo)
        rows = np.flatnonzero(~np.isnan(risks[: len(test), 0]))
        auc = self.data.target.kind.auc(self.data.y[test[rows]], risks[rows])
        others = pipeline.predict_curves(X, self._other_times, memo=memo)[rows]
        return {
            "rows": rows,
            "risks": risks[rows],
            "raw": raw[rows],
            "panel": risks[len(test) :],
            "auc": auc,
            "others": others,
        }

    @property
    def _other_times(self) -> list[float]:
        return sorted({*self.data.target.usual_times, *self.recipe.horizons} - {self.data.target.horizon})

    def pool(self, folds: Sequence[Fold], cells: Cells) -> tuple[Predictions, dict[str, str]]:
        """All folds' held-out risks as one table, and why the other candidates failed."""
        data, kind, sizes = self.data, self.data.target.kind, [len(fold.test) for fold in folds]
        index, starts = np.concatenate([fold.test for fold in folds]), np.cumsum([0, *sizes])
        rates = np.array([kind.rates(data.y[fold.training(len(data.y))]) for fold in folds])
        numbers = np.repeat([fold.number for fold in folds], sizes)
        held = Predictions(data.target, data.y[index], data.rows[index], data.patients[index], numbers, {}, {})
        failures = {}
        for name in (candidate.name for candidate in self.candidates):
            own = [cells[fold.number, name] for fold in folds]
            if reasons := [cell.failure for cell in (cells.get((None, name)), *own) if cell and cell.failure]:
                failures[name] = reasons[0]
                continue
            risks, raw = np.full((2, len(index), kind.count), np.nan)
            others = np.full((len(index), len(self._other_times)), np.nan)
            for start, cell in zip(starts, own, strict=False):
                if len(cell.rows):
                    others[start + cell.rows] = cell.others
                    risks[start + cell.rows], raw[start + cell.rows] = cell.risks, cell.raw
            scored = ~np.isnan(risks[:, 0])
            if np.isnan(kind.auc(held.y[scored], risks[scored])):
                failures[name] = "Too few held-out patients are complete for its variables."
                continue
            held.risks[name], held.raw[name] = risks, raw
            for days, risk in zip(self._other_times, others.T, strict=True):
                held.other_times.setdefault(days, {})[name] = risk
            above_average = self.recipe.decision == "above-average"
            held.predicted[name] = (risks / np.repeat(rates, sizes, axis=0) if above_average else raw).argmax(axis=1)
            panels = np.array([cell.panel for cell in own])
            # Resamples' models vary as much as those of halves do.
            share = 0.5 if self._is_bootstrap else len(index) / len(folds) / len(data.y)
            held.instability[name] = _instability(panels, share)
            if len(folds) > 1 and above_average:
                held.drift[name] = float(((panels / rates[:, None]).argmax(axis=2) > 0).mean(axis=1).var(ddof=1))
            if np.mean(sizes) < _FEWEST_TO_POOL:
                held.levelled[name] = _levelled(risks, panels, sizes)
        return held, failures


def _by_selection(candidates: Sequence[Candidate]) -> list[list[Candidate]]:
    """The candidates of each selection, which can be fitted apart; the slowest selector first."""
    shares: dict[str, list[Candidate]] = {}
    for candidate in candidates:
        shares.setdefault(candidate.selection, []).append(candidate)
    return sorted(shares.values(), key=lambda share: -SELECTORS[share[0].selector].cost)


def _select(cache: FitCache, candidate: Candidate, fold: int | None, tell: Callable[[Any], None]) -> dict[str, Any]:
    """A selection, whose curves and ranking are kept only if it is on all patients."""
    points: list[SearchPoint] = []

    def report(point: Point) -> None:
        if fold is None:
            points.append(SearchPoint(selection=candidate.selection, point=point))
            tell(points[-1])

    selected = cache.select(candidate, report)
    if fold:
        selected = selected.but(fold=fold, ranking={}, verdicts={}, chosen_again=())
    tell(selected)
    return {"selected": selected, "points": points}


def _log(risks: Array) -> Array:
    return np.asarray(np.log(np.maximum(risks, 1e-9)))


def _levelled(risks: Array, panels: Array, sizes: Sequence[int]) -> Array:
    """Risks with every fold's model moved to one level, at which it scores the made-up patients alike on average.

    The more events a fold holds, the fewer its model learnt from. Pooled as they are, flat
    models then rank every event last.
    """
    levels = _log(panels).mean(axis=1)
    return np.asarray(softmax(_log(risks) - np.repeat(levels - levels.mean(axis=0), sizes, axis=0), axis=1))


def _instability(panels: Array, held_out_share: float) -> float:
    """The share of the spread of a model's scores that is an accident of its training rows, by the jackknife."""
    if len(panels) < 2:
        return 0.0
    scores = _log(panels)
    scores -= scores.mean(axis=2, keepdims=True)
    scores -= scores.mean(axis=1, keepdims=True)
    return float(min(scores.var(axis=0).mean() * (1 / held_out_share - 1) / max(scores.var(axis=1).mean(), 1e-12), 1))
