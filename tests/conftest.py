import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from cardio_core import Recipe, open_example, run_recipe

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# Tests run side by side already. Those of sharing out work ask for their own workers.
os.environ["CARDIO_WORKERS"] = "1"
if os.environ.get("CARDIO_DATA"):
    os.environ["CARDIO_DATA"] = str(Path(os.environ["CARDIO_DATA"]).resolve())


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("CARDIO_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="session")
def need():
    """What is absent skips a test, except in CI."""

    def need(present, what):
        if not present:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"This test needs {what}.")
        return present

    return need


@pytest.fixture(scope="session")
def cohorts(need):
    folder = os.environ.get("CARDIO_DATA")
    need(folder and Path(folder).is_dir(), "CARDIO_DATA to name the folder of public cohorts")
    return Path(folder)


@pytest.fixture(scope="session")
def as_saved(cohorts):
    return cohorts.parent / "as-saved"


@pytest.fixture(scope="session")
def example():
    return open_example(700)


@pytest.fixture(scope="session")
def run(example):
    return run_recipe(example, Recipe(models=("logistic", "blend"), validation={"folds": 3}))


@pytest.fixture(scope="session")
def model(example):
    """A blend that asks for every variable."""
    return run_recipe(example, Recipe(selectors=("none",), models=("blend",), validation={"folds": 2})).model()


@pytest.fixture(autouse=True, scope="session")
def _commands_start_no_processes():
    """They would outlive their test or fixture, and take later tests' folds away from their patches."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("cardio_core.processes.start_processes", lambda _: None)
        yield
