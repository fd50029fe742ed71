"""Machines unlike this one: without JAX or OpenMP, with other versions, or with a folder that refuses."""

import ast
import multiprocessing
import os
import subprocess
import sys
import tomllib
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from types import SimpleNamespace

import pytest

from cardio_core import InputError, bootstrap, processes, run_recipe
from cardio_core.errors import reason_for
from cardio_core.files import write_atomically
from cardio_core.fit_cache import FitCache
from cardio_core.processes import start_processes
from cardio_core.risk.building import library_versions
from tests.making import mixed_cohort, mixed_table, quick


def test_without_jax_the_perceptron_runs_and_the_convolutional_network_says_why_not(monkeypatch):
    monkeypatch.setattr("cardio_core.catalogue.find_spec", lambda _: None)
    run = run_recipe(mixed_cohort(), quick(models=("mlp", "cnn")))
    assert run.best == "mlp"
    assert "not made for Intel Macs" in run.summary.failures["cnn"]


def test_without_openmp_the_compact_model_runs_and_the_trees_name_the_cause(tmp_path):
    broken = (
        'class XGBoostError(ValueError): ...\nraise XGBoostError("XGBoost Library (libxgboost.dylib) could '
        'not be loaded.")'
    )
    (tmp_path / "xgboost.py").write_text(broken, encoding="utf-8")
    mixed_table().to_csv(tmp_path / "a.csv", index=False)
    script = "from cardio_core import cli, warm_up; warm_up.load_pages(); warm_up.load_fitting(); cli.main()"
    command = [sys.executable, "-c", script, "run", "a.csv", "--outcome", "result", "--out", "out"]
    environment = os.environ | {"PYTHONPATH": str(bootstrap.ROOT)}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, encoding="utf-8", check=True)
    assert "brew install libomp" in done.stdout
    assert (tmp_path / "out" / "calculator.html").exists()


def test_a_run_says_which_libraries_have_changed_since(run):
    assert not run.summary.upgrades(library_versions())
    assert "(now 9.0)" in run.summary.upgrades(library_versions() | {"xgboost": "9.0"})


def test_a_file_is_written_like_any_other_and_a_refusal_is_tried_once(tmp_path, monkeypatch):
    write_atomically(tmp_path / "ours", "text")
    (tmp_path / "usual").touch()
    assert (tmp_path / "ours").stat().st_mode == (tmp_path / "usual").stat().st_mode
    tries = []

    def refuse(path, *_, **__):
        tries.append(path)
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(Path, "open", refuse)
    with pytest.raises(InputError, match="Permission denied"):
        write_atomically(tmp_path / "ours", "other")
    assert len(tries) == 1


def test_the_one_command_installs_once_and_again_after_a_failure(tmp_path, monkeypatch):
    calls, codes = [], iter([0, 1, 0, 0, 7, 7])
    monkeypatch.setenv("CARDIO_ENV", str(tmp_path))
    monkeypatch.setattr(subprocess, "call", lambda command, **_: calls.append(command[2]) or next(codes))
    assert [bootstrap.run_installed(["-m", "cardio_core"]) for _ in range(3)] == [2, 7, 7]
    assert calls == ["venv", "pip", "venv", "pip", "cardio_core", "cardio_core"]


def test_an_old_python_gets_as_far_as_being_told_which_one_is_needed(monkeypatch, capsys):
    for name in ("app.py", "tests/__main__.py", "cardio_core/__init__.py", "cardio_core/bootstrap.py"):
        ast.parse((bootstrap.ROOT / name).read_bytes(), feature_version=(3, 8))
    project = tomllib.loads((bootstrap.ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    monkeypatch.setattr(bootstrap, "sys", SimpleNamespace(version_info=(3, 11, 7), stderr=sys.stderr))
    assert bootstrap.run_installed([]) == 2
    assert f"needs Python {project['requires-python'].removeprefix('>=')} or newer" in capsys.readouterr().err


class ChangesWhilePickled:
    def __reduce__(self):
        raise RuntimeError("dictionary changed size during iteration")

    def __call__(self):
        return os.getpid()


def test_another_process_gives_the_same_numbers_and_its_death_loses_nothing(monkeypatch):
    monkeypatch.setattr(processes, "_idle", idle := SimpleQueue())
    recipe, fitted_here, real = quick(selectors=("hybrid",), models=("compact", "blend")), [], FitCache.select
    monkeypatch.setattr(FitCache, "select", lambda *given: fitted_here.append(1) or real(*given))
    events = [[], [], []]
    alone, before = run_recipe(mixed_cohort(), recipe, events[0].append), set(multiprocessing.active_children())
    whole = len(fitted_here)
    start_processes(2)
    idle.put(idle.get(timeout=120))
    (process,) = set(multiprocessing.active_children()) - before
    shared = run_recipe(mixed_cohort(), recipe, events[1].append, workers=2)
    assert len(fitted_here) < 2 * whole
    with pytest.raises(ZeroDivisionError):
        processes.elsewhere(partial(divmod, 1, 0), 100)
    assert processes.elsewhere(ChangesWhilePickled(), 100) == os.getpid()
    assert [processes.elsewhere(os.getpid, cells) for cells in (100, 10**7)] == [process.pid, os.getpid()]
    process.kill()
    after = run_recipe(mixed_cohort(), recipe, events[2].append, workers=2)
    assert alone.predictions.table().equals(shared.predictions.table())
    assert alone.predictions.table().equals(after.predictions.table())
    assert len(set(map(len, events))) == 1


def select_until_it_fails(tell):
    try:
        while True:
            tell("a point")
    except Exception as error:
        return reason_for(error)


def test_a_process_whose_run_was_cancelled_ends_without_a_word(monkeypatch, capfd):
    monkeypatch.setattr(processes, "_idle", idle := SimpleQueue())
    before = set(multiprocessing.active_children())
    start_processes(2)
    (process,) = set(multiprocessing.active_children()) - before
    with idle.get(timeout=120) as pipe:
        pipe.send(select_until_it_fails)
        assert pipe.recv() == ("event", "a point")
    process.join(60)
    assert (process.exitcode, capfd.readouterr().err) == (0, "")
