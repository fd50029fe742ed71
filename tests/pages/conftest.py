import shutil
import sys
from pathlib import Path

import pytest
from streamlit.testing.v1 import AppTest

from cardio_core import Recipe, open_example
from cardio_core.scores.mapping import suggest_for
from cardio_core.study.runs import StoredRun
from cardio_core.study.store import Store
from cardio_core.study.study import Study, timing_of
from pages.widgets import server
from tests.making import mixed_cohort, quick


class Visitor:
    """An `AppTest` that fails on any error which was not expected."""

    def __init__(self):
        self.app = AppTest.from_file(Path(__file__).parents[2] / "app.py", default_timeout=120).run()

    def go(self, page, **state):
        for key, value in state.items():
            self.app.session_state[key.replace("_", " ")] = value
        self.state = state
        self.app.switch_page(f"pages/{page}.py")
        return self.run()

    def run(self, error=None):
        for key, value in self.state.items():  # AppTest does not send a tab's state back
            self.app.session_state[key.replace("_", " ")] = value
        self.app.run()
        assert not self.app.exception
        shown = " ".join(one.value for one in self.app.error)
        assert error in shown if error else not shown, shown
        return self

    def find(self, kind, label):
        return next(one for one in getattr(self.app, kind) if label in one.label)

    def set(self, kind, label, value, error=None):
        self.find(kind, label).set_value(value)
        return self.run(error)

    def press(self, label, error=None):
        self.find("button", label).click()
        return self.run(error)

    def upload(self, label, name, content, error=None):
        self.find("file_uploader", label).upload(name, content)
        return self.run(error)

    @property
    def text(self):
        kinds = ("title", "markdown", "caption", "info", "warning", "success")
        return " ".join(one.value for kind in kinds for one in getattr(self.app, kind))

    @property
    def figures(self):
        return sum("staticPlot" not in one.proto.config for one in self.app.get("plotly_chart"))


@pytest.fixture
def visit(monkeypatch):
    """Work is done on the spot here; the browser tests use the real worker."""
    # AppTest leaves app.py as __main__, which a later test's spawned processes would run.
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    monkeypatch.setattr(server.jobs, "warm", lambda: None)
    monkeypatch.setattr(server.jobs, "submit", lambda folder, task="run", **_: StoredRun(folder).execute(task))
    return Visitor


@pytest.fixture(scope="session")
def finished_stores(tmp_path_factory, example):
    recipes = {
        "binary": (
            example,
            Recipe(models=("logistic", "blend"), samplers=("smote",), validation={"folds": 2}),
            suggest_for(example),
        ),
        "timed": (
            (timed := open_example(600, follow_up=True)),
            Recipe(models=("cox", "blend"), validation={"folds": 2}),
            suggest_for(timed),
        ),
        "classes": (mixed_cohort(classes=3), quick(selectors=("mrmr", "variance"), models=("logistic", "svm")), {}),
    }
    stores = {name: Store(tmp_path_factory.mktemp(name)) for name in recipes}
    for name, (cohort, recipe, score_columns) in recipes.items():
        study = Study.create(
            stores[name], cohort, recipe=recipe, score_columns=score_columns, confirmed=timing_of(cohort)
        )
        StoredRun(study.new_run()).execute("run")
    return stores


@pytest.fixture
def finished(finished_stores, home):
    def install(kind="binary"):
        server.forget()  # the copies share their ids, which real studies never do
        shutil.copytree(finished_stores[kind].folder, home / "studies")
        return Study(next((home / "studies").iterdir()))

    return install
