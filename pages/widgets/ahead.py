"""The slowest first views, worked out while the user reads."""

import threading
from collections.abc import Callable
from contextlib import suppress

from cardio_core.errors import InputError
from cardio_core.risk.bedside import assess_patient, example_patients
from cardio_core.risk.model import RiskModel
from cardio_core.study.runs import StoredRun
from pages.widgets.model_choice import Chosen
from pages.widgets.patient.cohort import explained
from pages.widgets.results.odds import usual_odds
from pages.widgets.results.view import View
from pages.widgets.showing import remember


def _meanwhile(work: Callable[[], object], *key: str) -> None:
    def quietly() -> None:
        with suppress(InputError, OSError):  # its study may be deleted meanwhile
            work()

    remember(threading.Thread(target=quietly).start, *key)


def _rehearse(model: RiskModel) -> None:
    """A model sets up its trees on first use, so it meets a made-up patient."""
    assess_patient(model, next(iter(example_patients(model).values())))


def prepare_model(chosen: Chosen) -> None:
    _meanwhile(lambda: _rehearse(chosen.model), chosen.key, "ready")


def prepare_run(run: StoredRun) -> None:
    """For its best model, which is already fitted."""
    best = run.summary.assessment.best

    def work() -> None:
        _rehearse((chosen := Chosen.of(run, best)).model)
        usual_odds(View.of(run, best), run.summary)
        explained(chosen)

    _meanwhile(work, run.study.id, run.id, "ready")
