"""One study: a file's cells, the steps and recipe chosen so far, and its runs."""

import hashlib
import json
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock
from pydantic import AliasChoices, Field, ValidationError, model_validator

from cardio_core.cohort.cohort import Cohort, Source
from cardio_core.cohort.editing import edited, undone
from cardio_core.cohort.reading import ReadOptions
from cardio_core.cohort.steps import STEP_LIST, Step
from cardio_core.errors import InputError
from cardio_core.files import move, storing, write_atomically
from cardio_core.recipe import Recipe
from cardio_core.records import Record
from cardio_core.scores.mapping import ScoreColumn
from cardio_core.study.store import FORMAT, Store
from cardio_core.validation.analysis import Analysis

_MOST_UNDONE = 20


class State(Record):
    """What the user has chosen.

    Attributes
    ----------
    confirmed
        The predictors, outcome and moment for which the user confirmed that all are known in time.
    run, analyses
        The run on show, and the choices about each run.
    run_numbers, run_names
        What each run is called. A deleted run's number is not used again.
    undone
        The steps that can be redone, the latest last.
    score_columns
        The confirmed inputs of the established scores.
    """

    format: int = FORMAT
    steps: tuple[Step, ...] = ()
    recipe: Recipe = Recipe()
    options: ReadOptions = ReadOptions()
    sheets: tuple[str, ...] = ()
    confirmed: tuple[str, ...] = ()
    run: str | None = None
    analyses: dict[str, Analysis] = {}  # noqa: RUF012
    run_numbers: dict[str, int] = {}  # noqa: RUF012
    run_names: dict[str, str] = {}  # noqa: RUF012
    undone: tuple[Step, ...] = ()
    score_columns: dict[str, ScoreColumn] = Field({}, validation_alias=AliasChoices("score_columns", "supplies"))

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, fields: dict[str, Any]) -> dict[str, Any]:
        picked = {run: {"model": name} for run, name in fields.get("models", {}).items()}
        return {"analyses": picked} | {key: value for key, value in fields.items() if key != "models"}


class Request(Record):
    """What a run was asked to do."""

    steps: tuple[Step, ...]
    recipe: Recipe
    fingerprint: str


def timing_of(cohort: Cohort) -> tuple[str, ...]:
    """What a confirmation covers. Dropping predictors needs no new one."""
    return (f"at {cohort.state.moment}", *(f"column {variable.name}" for variable in cohort.state.predictors))


class Study:
    """Every read is of the folder, so a second tab or a restarted server sees the same."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.id = folder, folder.name

    @classmethod
    def create(cls, store: Store, cohort: Cohort, original: bytes | None = None, name: str = "", **state: Any) -> Study:
        """The `original` file is kept so that it can be read again in another way."""
        with store.creating(name or cohort.source.name, len(cohort.cells)) as (study, draft):
            write_atomically(draft / "cells.parquet", cohort.cells.to_parquet(index=False))
            write_atomically(draft / "source.json", cohort.source.model_dump_json())
            write_atomically(draft / "state.json", State(steps=cohort.steps, **state).model_dump_json())
            if original is not None:
                write_atomically(draft / "original", original)
        return cls(store.path(study))

    @property
    def state(self) -> State:
        try:
            return _parsed((self.folder / "state.json").read_bytes())
        except FileNotFoundError as error:
            raise InputError("This study has been deleted.") from error

    @property
    def original(self) -> Path | None:
        return path if (path := self.folder / "original").exists() else None

    def cohort(self, steps: tuple[Step, ...] | None = None) -> Cohort:
        return _replayed(self.folder, STEP_LIST.dump_json(self.state.steps if steps is None else steps))

    def change(self, change: Callable[[State], State]) -> None:
        if not self.folder.exists():  # locking would bring it back
            raise InputError("This study has been deleted.")
        with storing(), FileLock(self.folder / ".lock"):
            write_atomically(self.folder / "state.json", change(self.state).but(format=FORMAT).model_dump_json())

    def update(self, **fields: Any) -> None:
        self.change(lambda state: state.but(**fields))

    def change_cohort(self, change: Callable[[Cohort], Cohort]) -> None:
        self.change(lambda state: state.but(steps=change(self.cohort(state.steps)).steps))

    def change_seen(self, seen: Cohort, change: Callable[[Cohort], Cohort], **fields: Any) -> None:
        """For a change that answers what the user saw. A second click finds it done; another tab's edit refuses it."""
        steps = change(seen).steps

        def changed(state: State) -> State:
            if state.steps not in (seen.steps, steps):
                raise InputError(
                    "The cohort was changed in another tab. Look again, and repeat that if you still want it."
                )
            return state.but(steps=steps, **fields) if state.steps == seen.steps else state

        self.change(changed)

    def undo(self, seen: Cohort, step: Step) -> None:
        stack = (*self.state.undone, step)[-_MOST_UNDONE:] if step in seen.own_steps else self.state.undone
        self.change_seen(seen, partial(undone, step=step), undone=stack)

    def redo(self, seen: Cohort, step: Step) -> None:
        self.change_seen(
            seen, lambda cohort: edited(cohort, step), undone=[one for one in self.state.undone if one != step]
        )

    def run_numbers(self) -> dict[str, int]:
        numbers = dict(self.state.run_numbers)
        for run in self.run_ids():
            numbers.setdefault(run, max(numbers.values(), default=0) + 1)
        return numbers

    def name_run(self, run: str, name: str) -> None:
        self.change(lambda state: state.but(run_names=state.run_names | {run: " ".join(name.split())}))

    def run_ids(self) -> list[str]:
        """Oldest first."""
        return sorted(path.parent.name for path in self.folder.glob("runs/[!.]*/request.json"))

    def run_folder(self, run: str) -> Path:
        return self.folder / "runs" / run

    def new_run(self) -> Path:
        state = self.state
        request = Request(steps=state.steps, recipe=state.recipe, fingerprint=self.cohort(state.steps).fingerprint)
        folder = self.run_folder(f"{time.time_ns():020d}")
        with storing():
            (folder / "folds").mkdir(parents=True)
        write_atomically(folder / "request.json", request.model_dump_json())
        choices = {folder.name: self._choices_to_carry(state)}
        self.change(lambda now: now.but(run=folder.name, analyses=now.analyses | choices))
        return folder

    def _choices_to_carry(self, state: State) -> Analysis:
        """Those about the run on show, if they hold for a new run too."""
        own, cohort = state.analyses.get(state.run or "", Analysis()), self.cohort(state.steps)
        with suppress(InputError, FileNotFoundError):
            own.check(cohort)
            last = Request.model_validate_json((self.run_folder(str(state.run)) / "request.json").read_bytes())
            if self.cohort(last.steps).state.outcome == cohort.state.outcome:
                return own.but(model=None, days=None, cut_offs=() if own.days else own.cut_offs)
        return Analysis()

    def delete_run(self, run: str) -> None:
        if run not in self.run_ids():
            return
        latest = next((other for other in reversed(self.run_ids()) if other != run), None)
        self.update(run=latest, run_numbers=self.run_numbers())
        with storing():
            move(self.run_folder(run), doomed := self.run_folder(f".{run}"))
        shutil.rmtree(doomed, ignore_errors=True)


def file_name(text: str) -> str:
    """A name that is safe in any folder, whatever the text."""
    return hashlib.sha256(text.encode()).hexdigest()[:16]


@lru_cache(maxsize=32)
def _parsed(content: bytes) -> State:
    try:
        if json.loads(content)["format"] > FORMAT:
            raise InputError("This study was saved by a newer Cardio Workbench. Upgrade this one to open it.")
        return State.model_validate(json.loads(content))
    except (ValidationError, json.JSONDecodeError, KeyError) as error:
        raise InputError(
            "This study's settings file is damaged. Delete the study and upload its data again."
        ) from error


@lru_cache(maxsize=4)
def _stored(folder: Path) -> Cohort:
    source = Source.model_validate_json((folder / "source.json").read_bytes())
    return Cohort.of(source, pd.read_parquet(folder / "cells.parquet"))


@lru_cache(maxsize=8)
def _replayed(folder: Path, steps: bytes) -> Cohort:
    return _stored(folder).with_steps(STEP_LIST.validate_json(steps))


def forget_cohorts() -> None:
    for cached in (_parsed, _stored, _replayed):
        cached.cache_clear()
