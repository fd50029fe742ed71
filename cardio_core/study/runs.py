"""A run in a study's folder: what was asked, how far it has come, and its result."""

import shutil
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Literal

import pandas as pd
from filelock import FileLock, Timeout
from pydantic import TypeAdapter, ValidationError

from cardio_core.evaluation.predictions import Predictions
from cardio_core.evaluation.results import LeakageCheck
from cardio_core.evaluation.run import Run, RunSummary
from cardio_core.events import Event, Listener
from cardio_core.files import StorageError, write_atomically
from cardio_core.risk.model import RiskModel
from cardio_core.risk.model_file import pack_model, read_model
from cardio_core.scores.mapping import Supply
from cardio_core.study.study import Request, Study, file_name, forget_cohorts

Task = Literal["run", "leakage"]
_EVENT = TypeAdapter[Event](Event, config={"defer_build": True})


class StoredRun:
    """A task is finished once its result file exists; that file is written last."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.id, self.study = folder, folder.name, Study(folder.parent.parent)

    @property
    def request(self) -> Request:
        return _request(self.folder)

    def finished(self, task: Task = "run") -> bool:
        return (self.folder / f"{task}.json").exists()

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

    def finished_folds(self) -> int:
        return len(list(self.folder.glob("folds/*.json")))

    def events(self, task: Task = "run") -> list[Event]:
        with suppress(FileNotFoundError):
            return [
                event for line in (self.folder / f"{task}.events").read_bytes().splitlines() if (event := _event(line))
            ]
        return []

    @property
    def summary(self) -> RunSummary:
        return _summary(self.folder)

    def run(self) -> Run:
        return _run(self.folder)

    def model(self, name: str) -> RiskModel:
        return _model(self.folder, name)

    def usable_supplies(self) -> dict[str, Supply]:
        """The confirmed inputs of established scores that this run's cohort has."""
        variables = self.run().cohort.state.variables
        return {item: one for item, one in self.study.state.supplies.items() if one.fits(variables.get(one.column))}

    def leakage(self) -> LeakageCheck | None:
        return (
            LeakageCheck.model_validate_json((self.folder / "leakage.json").read_bytes())
            if self.finished("leakage")
            else None
        )

    def execute(self, task: Task, workers: int | None = None, scheduler: str | None = None) -> None:
        """Do the work here and now, going on from any finished folds."""
        from cardio_core.evaluation.leakage import check_leakage
        from cardio_core.evaluation.runner import run_recipe

        with FileLock(self.folder / f".{task}.lock"):
            if self.finished(task):
                return
            cohort, recipe, listen = self.study.cohort(self.request.steps), self.request.recipe, self._recorder(task)
            if task == "leakage":
                write_atomically(self.folder / "leakage.json", check_leakage(cohort, recipe, listen).model_dump_json())
                return
            run = run_recipe(
                cohort, recipe, listen, workers=workers, scheduler=scheduler, checkpoints=self.folder / "folds"
            )
            write_atomically(self.folder / "predictions.parquet", run.predictions.stored().to_parquet())
            write_atomically(_model_path(self.folder, run.best), pack_model(run.model(workers=workers)))
            write_atomically(self.folder / "run.json", run.summary.model_dump_json())
            shutil.rmtree(self.folder / "folds", ignore_errors=True)
            (self.folder / "run.events").unlink(missing_ok=True)

    def _recorder(self, task: Task) -> Listener:
        path = self.folder / f"{task}.events"
        path.unlink(missing_ok=True)

        def record(event: Event) -> None:
            # Progress is only for show, so a full disk need not stop the work here.
            with suppress(OSError), path.open("ab") as file:
                file.write(event.model_dump_json().encode() + b"\n")

        return record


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
    return RunSummary.model_validate_json((folder / "run.json").read_bytes())


@lru_cache(maxsize=4)
def _run(folder: Path) -> Run:
    summary = _summary(folder)
    predictions = Predictions.from_stored(
        pd.read_parquet(folder / "predictions.parquet"), summary.target, summary.instability
    )
    cohort = StoredRun(folder).study.cohort(_request(folder).steps)
    return Run(summary, replace(predictions, skipped=cohort.source.skipped), cohort)


def _model_path(folder: Path, name: str) -> Path:
    return folder / f"model-{file_name(name)}.zip"


@lru_cache(maxsize=8)
def _model(folder: Path, name: str) -> RiskModel:
    if (path := _model_path(folder, name)).exists():
        return read_model(path.read_bytes())
    model = _run(folder).model(name)
    with suppress(StorageError):  # it can be fitted again
        write_atomically(path, pack_model(model))
    return model


def forget_studies() -> None:
    """Drop what is held in memory, as after a deletion."""
    forget_cohorts()
    for cached in (_event, _request, _summary, _run, _model):
        cached.cache_clear()
