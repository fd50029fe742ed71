"""Which model the Patient and Validate pages use."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import streamlit as st

from cardio_core.errors import InputError
from cardio_core.files import storing, write_atomically
from cardio_core.risk.model import RiskModel
from cardio_core.study.links import find_link
from cardio_core.study.runs import StoredRun
from pages.widgets import place, visit, working
from pages.widgets.controls import act, attempt
from pages.widgets.frame import go_first
from pages.widgets.showing import remember

_MOST_FILES_KEPT = 10


@dataclass(frozen=True)
class Chosen:
    """`key` identifies the model. `run` is there if its cohort is."""

    model: RiskModel
    key: str
    run: StoredRun | None = None

    @classmethod
    def of(cls, run: StoredRun, name: str) -> Self:
        return cls(working.model_of(run, name), f"{run.key} {name}", run)


def _from_file(path: Path) -> Chosen:
    key = f"{path} {path.stat().st_mtime_ns}"
    return Chosen(remember(lambda: RiskModel.load(path), key), str(hash(key)))


def _keep(upload: Any) -> None:
    if upload is None:
        return
    RiskModel.load(content := upload.getvalue())
    folder, digest = visit.opened_models(), hashlib.sha256(content).hexdigest()[:16]
    with storing():
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(exist_ok=True)
        for old in sorted(folder.iterdir(), key=lambda path: path.stat().st_mtime)[:-_MOST_FILES_KEPT]:
            old.unlink()
    write_atomically(folder / digest, content)
    place.move(file=digest)


def need_model(heading: Any) -> Chosen:
    """Ends the page if there is no model yet."""
    launched = visit.launched_model()
    if visit.calculator_only():
        link = find_link(st.query_params.get("calculator", ""))
        if (path := link.model if link else None if "calculator" in st.query_params else launched) is None:
            raise InputError("This calculator is no longer shared.")
        return _from_file(path)
    file, study = place.here().file, working.current_study()
    opened = visit.opened_models() / file if file.isalnum() and (visit.opened_models() / file).exists() else None
    with heading:
        if opened:
            act("Close the model file", lambda: place.move(file=""))
        with st.popover("Open a model file", icon=":material/folder_open:"):
            key = f"model file {file}"
            st.file_uploader(
                "A colleague's .cardio file", key=key, on_change=lambda: attempt(_keep, st.session_state[key])
            )
    if opened:
        return _from_file(opened)
    if launched and not place.here().study:
        return _from_file(launched)
    if study is None:
        go_first("Open a colleague's model file above, or run the worked example first.", "Start")
    run = working.need_result(study)
    return Chosen.of(run, working.picked_model(run))
