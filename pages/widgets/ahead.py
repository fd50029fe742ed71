"""The slowest first views, worked out while the user reads."""

import threading
from collections.abc import Callable
from contextlib import suppress

from cardio_core.errors import InputError
from cardio_core.risk.bedside import assess_patient, example_patients
from cardio_core.risk.model import RiskModel
from cardio_core.risk.patient import read_patient
from cardio_core.study.runs import StoredRun, model_task
from pages.widgets import working
from pages.widgets.model_choice import Chosen
from pages.widgets.patient.cohort import explained
from pages.widgets.results.odds import ratios_of
from pages.widgets.results.runs import view_of
from pages.widgets.showing import remember


def _meanwhile(work: Callable[[], object], *key: str) -> None:
    def quietly() -> None:
        with suppress(InputError, OSError):  # its study may be deleted meanwhile
            work()

    remember(threading.Thread(target=quietly).start, *key)


def _rehearse(model: RiskModel) -> None:
    """A model sets up its trees on first use, so it meets a made-up patient."""
    assess_patient(model, read_patient(model, next(iter(example_patients(model).values()))))


def prepare_model(chosen: Chosen) -> None:
    _meanwhile(lambda: _rehearse(chosen.model), chosen.key, "ready")


def prepare_run(run: StoredRun) -> None:
    """For the model in use, if it has been made."""
    name = working.picked_model(run)

    def work() -> None:
        prepare_model(chosen := Chosen.of(run, name))
        explained(chosen)
        analysed = working.analysed(run, name)
        ratios_of(analysed, view_of(run, analysed))

    if run.finished(model_task(name)):
        _meanwhile(work, run.study.id, run.id, name, "ready")
