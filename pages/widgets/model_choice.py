"""Which model the Patient and Validate pages use."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import streamlit as st

from cardio_core.errors import InputError
from cardio_core.files import storing, write_atomically
from cardio_core.risk.model import RiskModel
from cardio_core.study.access import find_calculator
from cardio_core.study.runs import StoredRun
from pages.widgets import visit, working
from pages.widgets.controls import act, attempt
from pages.widgets.frame import go_first
from pages.widgets.showing import remember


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
    if upload is not None:
        RiskModel.load(upload.getvalue())
        with storing():
            visit.opened_model().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_atomically(visit.opened_model(), upload.getvalue())


def need_model(heading: Any) -> Chosen:
    """Ends the page if there is no model yet."""
    launched = visit.launched_model()
    if visit.calculator_only():
        path = find_calculator(st.query_params["calculator"]) if "calculator" in st.query_params else launched
        if path is None:
            raise InputError("This calculator is no longer shared.")
        return _from_file(path)
    opened, study = visit.opened_model(), working.current_study()
    with heading:
        if opened.exists():
            act("Close the model file", opened.unlink)
        with st.popover("Open a model file", icon=":material/folder_open:"):
            st.file_uploader(
                "A colleague's .cardio file",
                key="model file",
                on_change=lambda: attempt(_keep, st.session_state["model file"]),
            )
    if opened.exists():
        return _from_file(opened)
    if launched and not st.session_state.get("chose_study"):
        return _from_file(launched)
    if study is None:
        go_first("Open a colleague's model file above, or run the worked example first.", "Start")
    run = working.need_result(study)
    return Chosen.of(run, working.picked_model(run))
