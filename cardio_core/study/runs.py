"""A run in a study's folder: what was asked, how far it has come, and its result."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout
from pydantic import TypeAdapter, ValidationError

from cardio_core.cohort.inputs import Labels
from cardio_core.events import Event, Listener
from cardio_core.files import write_atomically
from cardio_core.migrations import run_from_format_1
from cardio_core.predictors import Predictor
from cardio_core.recipe import COMPACT
from cardio_core.records import Record
from cardio_core.reporting.analysed import Analysed, Views
from cardio_core.risk.model import RiskModel
from cardio_core.risk.model_file import pack_model
from cardio_core.scores.mapping import ScoreColumn
from cardio_core.statistics.markers import MarkerTests
from cardio_core.statistics.predictions import Predictions
from cardio_core.study.study import Request, State, Study, file_name, forget_cohorts
from cardio_core.validation.analysis import Analysis
from cardio_core.validation.leakage import check_leakage
from cardio_core.validation.results import LeakageCheck, RunSummary
from cardio_core.validation.run import Run, run_recipe
from cardio_core.validation.side_analyses import SideAnalysis, SideResult

# "run", "leakage", or what `model_task` or `StoredRun.side_task` gives.
Task = str
# Variables' names, each with its label and unit.
_Labels = tuple[tuple[str, str, str], ...]
_EVENT = TypeAdapter[Event](Event, config={"defer_build": True})


_SIDE = TypeAdapter[SideAnalysis](SideAnalysis, config={"defer_build": True})


class _KeptSide(Record):
    instability: dict[str, float]
    tests: MarkerTests | None


def model_task(name: str) -> Task:
    return f"model-{file_name(name)}"


class StoredRun:
    """A task is finished once its result file exists; that file is written last."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.id, self.study = folder, folder.name, Study(folder.parent.parent)

    @property
    def request(self) -> Request:
        return _request(self.folder)

    def finished(self, task: Task = "run") -> bool:
        return any((self.folder / f"{task}{suffix}").exists() for suffix in (".json", ".zip"))

    def being_worked_on(self, task: Task = "run") -> bool:
        """By any process: the system frees the lock of one that dies."""
        if not self.folder.exists():  # locking would bring a deleted study's folder back
            return False
        try:
            with FileLock(self.folder / f".{task}.lock", blocking=False):
                return False
        except Timeout:
            return True
        except OSError:
            return False

    def finished_fits(self) -> int:
        return sum(path.read_bytes().count(b"\n") for path in self.folder.glob("*.jsonl"))

    def events(self, task: Task = "run") -> list[Event]:
        with suppress(FileNotFoundError):
            return [
                event for line in (self.folder / f"{task}.events").read_bytes().splitlines() if (event := _event(line))
            ]
        return []

    @property
    def labels(self) -> _Labels:
        """The labels and units that were given to its variables after it ran."""
        if self.study.state.steps == self.request.steps:
            return ()
        then, now = self.study.cohort(self.request.steps).state, self.study.cohort().state.variables
        # The unit of follow-up is more than a word: it sets the times.
        timing = then.outcome.columns if then.outcome else ()
        named = (
            (name, now[name].label, one.unit if name in timing else now[name].unit)
            for name, one in then.variables.items()
            if name in now
        )
        return tuple(one for one in named if one[1:] != (then.variables[one[0]].label, then.variables[one[0]].unit))

    @property
    def key(self) -> str:
        """It changes with whatever changes how the run reads."""
        return f"{self.study.id} {self.id} {file_name(repr(self.labels))}"

    @property
    def summary(self) -> RunSummary:
        return self.run().summary if self.labels else _summary(self.folder)

    def run(self) -> Run:
        return _labelled(self.folder, labels) if (labels := self.labels) else _run(self.folder)

    def predictions(self) -> Predictions:
        """Without its cohort."""
        summary, table = _summary(self.folder), pd.read_parquet(self.folder / "predictions.parquet")
        return Predictions.from_stored(table, summary.target, summary.instability)

    def model(self, name: str) -> RiskModel:
        """A model whose task has finished."""
        return _model(self.folder / f"{model_task(name)}.zip", self.labels)

    @property
    def analysis(self) -> Analysis:
        return self.study.state.analyses.get(self.id, Analysis()).but(score_columns=self.score_columns())

    def choose(self, **choices: Any) -> None:
        """Change the saved analysis. The scores' inputs are the study's, since they describe its columns."""

        def changed(state: State) -> State:
            shared = choices.pop("score_columns", state.score_columns)
            own = state.analyses.get(self.id, Analysis()).but(**choices)
            return state.but(analyses=state.analyses | {self.id: own}, score_columns=shared)

        self.study.change(changed)

    def side_task(self, request: SideAnalysis) -> Task:
        """The task that fits a side analysis, whose request is put where the worker finds it."""
        task = f"side-{file_name(request.model_dump_json())}"
        if not (path := self.folder / f"{task}.request").exists():
            write_atomically(path, request.model_dump_json())
        return task

    def side_result(self, task: Task) -> SideResult:
        kept = _KeptSide.model_validate_json((self.folder / f"{task}.json").read_bytes())
        table = pd.read_parquet(self.folder / f"{task}.parquet")
        return SideResult(Predictions.from_stored(table, self.summary.target, kept.instability), kept.tests)

    def score_columns(self) -> dict[str, ScoreColumn]:
        """The confirmed inputs of established scores that this run's cohort has."""
        variables = self.run().cohort.state.variables
        return {
            item: one for item, one in self.study.state.score_columns.items() if one.fits(variables.get(one.column))
        }

    def leakage(self) -> LeakageCheck | None:
        return (
            LeakageCheck.model_validate_json((self.folder / "leakage.json").read_bytes())
            if self.finished("leakage")
            else None
        )

    def execute(self, task: Task, workers: int | None = None, scheduler: str | None = None) -> None:
        """Do the work here and now, going on from any finished fits."""
        with FileLock(self.folder / f".{task}.lock"):
            if self.finished(task):
                return
            if task == "run":
                self._validate(workers, scheduler)
            elif task == "leakage":
                check = check_leakage(self.run(), self._recorder(task))
                write_atomically(self.folder / "leakage.json", check.model_dump_json())
            elif task.startswith("side-"):
                request = _SIDE.validate_json((self.folder / f"{task}.request").read_bytes())
                result = request.fit(_run(self.folder), self._recorder(task), workers)
                write_atomically(self.folder / f"{task}.parquet", result.predictions.stored().to_parquet())
                kept_side = _KeptSide(instability=result.predictions.instability, tests=result.tests)
                write_atomically(self.folder / f"{task}.json", kept_side.model_dump_json())
            else:
                name = next(name for name in (*self.summary.cells, COMPACT) if model_task(name) == task)
                path = self.folder / f"predictor-{file_name(name)}"
                kept = {name: Predictor.model_validate_json(path.read_bytes())} if path.exists() else {}
                self._keep_model(replace(_run(self.folder), predictors=kept), name, workers)
                path.unlink(missing_ok=True)

    def analysed(
        self, name: str, fitted: Callable[[str], RiskModel], side: Callable[[SideAnalysis], SideResult]
    ) -> Analysed:
        """With one of its models, and whatever about that was worked out ahead."""
        kept = partial(_views, self._views_path(name))
        return Analysed(self.run(), self.analysis.but(model=name), fitted, side, self.leakage(), kept)

    def _views_path(self, name: str) -> Path:
        return self.folder / f"views-{file_name(f'{self.key} {name}')}"

    def work_ahead(self, task: Task) -> None:
        """The slowest views of the model that a task made."""
        names = [self.summary.assessment.best] if task == "run" else self.summary.assessment.performance
        for name in (name for name in names if task in {"run", model_task(name)}):
            analysed = self.analysed(name, self.model, lambda asked: asked.fit(self.run()))
            write_atomically(self._views_path(name), analysed.views().model_dump_json())

    def _validate(self, workers: int | None, scheduler: str | None) -> None:
        cohort, recipe, listen = self.study.cohort(self.request.steps), self.request.recipe, self._recorder("run")
        run = run_recipe(cohort, recipe, listen, workers=workers, scheduler=scheduler, checkpoints=self.folder)
        write_atomically(self.folder / "predictions.parquet", run.predictions.stored().to_parquet())
        self._keep_model(run, run.best, workers)
        for name in run.predictors.keys() - {run.best}:
            write_atomically(self.folder / f"predictor-{file_name(name)}", run.predictors[name].model_dump_json())
        write_atomically(self.folder / "run.json", run.summary.model_dump_json())
        for path in (*self.folder.glob("*.jsonl"), self.folder / "run.events"):
            path.unlink(missing_ok=True)

    def _keep_model(self, run: Run, name: str, workers: int | None) -> None:
        model = run.model(name, workers)
        write_atomically(self.folder / f"{model_task(name)}.zip", pack_model(model, model.predictor))

    def _recorder(self, task: Task) -> Listener:
        path = self.folder / f"{task}.events"
        path.unlink(missing_ok=True)

        def record(event: Event) -> None:
            # Progress is only for show, so a full disk need not stop the work here.
            with suppress(OSError), path.open("ab") as file:
                file.write(event.model_dump_json().encode() + b"\n")

        return record


def _views(path: Path) -> Views | None:
    with suppress(FileNotFoundError, ValidationError):
        return Views.model_validate_json(path.read_bytes())
    return None


@lru_cache(maxsize=20_000)
def _event(line: bytes) -> Event | None:
    try:
        return _EVENT.validate_json(line)
    except ValidationError:  # still being written
        return None


@lru_cache(maxsize=64)
def _request(folder: Path) -> Request:
    return Request.model_validate_json((folder / "request.json").read_bytes())


@lru_cache(maxsize=32)
def _summary(folder: Path) -> RunSummary:
    fields = json.loads((folder / "run.json").read_bytes())
    return RunSummary.model_validate(run_from_format_1(fields) if fields["format"] == 1 else fields)


@lru_cache(maxsize=4)
def _run(folder: Path) -> Run:
    stored = StoredRun(folder)
    cohort = stored.study.cohort(_request(folder).steps)
    return Run(_summary(folder), replace(stored.predictions(), skipped=cohort.source.skipped), cohort)


@lru_cache(maxsize=2)
def _labelled(folder: Path, labels: _Labels) -> Run:
    return _run(folder).labelled(_by_name(labels))


def _by_name(labels: _Labels) -> Labels:
    return {name: {"label": label, "unit": unit} for name, label, unit in labels}


@lru_cache(maxsize=8)
def _model(path: Path, labels: _Labels) -> RiskModel:
    model = RiskModel.load(path.read_bytes())
    return model.but(inputs=model.inputs.labelled(_by_name(labels)), target=model.target.labelled(_by_name(labels)))


def forget_studies() -> None:
    """Drop what is held in memory, as after a deletion."""
    forget_cohorts()
    for cached in (_event, _request, _summary, _run, _labelled, _model):
        cached.cache_clear()
