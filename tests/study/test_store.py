import errno
import json
import os
import shutil
import stat
from pathlib import Path

import pandas as pd
import pytest

from cardio_core import InputError, run_recipe
from cardio_core.cohort.steps import KeepEligible
from cardio_core.files import StorageError
from cardio_core.study import access
from cardio_core.study.runs import StoredRun, forget_studies, model_task
from cardio_core.study.store import FORMAT, Store
from cardio_core.study.study import Study
from tests.making import mixed_cohort, quick

STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture
def store():
    return access.owner_store()


@pytest.fixture
def study(store):
    return Study.create(store, mixed_cohort(), b"the file", recipe=quick())


def test_a_study_reopens_as_it_was(study):
    study.change_cohort(lambda cohort: cohort.then(KeepEligible(column="marker", low=9)))
    StoredRun(study.new_run()).execute("run")
    forget_studies()
    again = Study(study.folder)
    expected = run_recipe(mixed_cohort().then(KeepEligible(column="marker", low=9)), quick())
    pd.testing.assert_frame_equal(
        StoredRun(again.run_folder(again.state.run)).run().predictions.table(), expected.predictions.table()
    )
    pd.testing.assert_frame_equal(again.cohort().cells, mixed_cohort().cells)


def test_naming_copying_and_deleting(store, study, home):
    store.touch(study.id, "../ My <study>")
    copy = store.duplicate(study.id)
    assert [card.name for card in store.cards()] == ["../ My <study> (copy)", "../ My <study>"]
    run = StoredRun(study.new_run())
    store.delete(study.id)
    assert not run.being_worked_on()
    with pytest.raises(InputError, match="deleted"):
        study.update(run=None)
    assert Study(store.path(copy)).cohort().fingerprint == mixed_cohort().fingerprint
    store.delete(copy)
    assert not [path for path in home.rglob("*") if path.is_file()]


@pytest.mark.skipif(os.name == "nt", reason="Windows keeps a profile's folders private by other means.")
def test_the_store_is_the_owners_alone(study, home):
    assert stat.S_IMODE(home.stat().st_mode) == 0o700


def test_a_step_seen_in_a_stale_tab_is_not_undone(study):
    seen = study.cohort()
    study.change_cohort(lambda cohort: cohort.then(KeepEligible(column="marker", low=9)))
    with pytest.raises(InputError, match="another tab"):
        study.change_seen(seen, lambda cohort: cohort.with_steps([]))


@pytest.mark.parametrize("room", range(11))
def test_a_disk_that_fills_at_any_write_loses_nothing(store, monkeypatch, room):
    writes, sync = iter(range(room)), os.fsync

    def fill(handle):
        if next(writes, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")
        sync(handle)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fill)
        with pytest.raises(StorageError, match="No space left"):
            StoredRun(Study.create(store, mixed_cohort(), b"", recipe=quick()).new_run()).execute("run")
    for study in (Study(store.path(card.id)) for card in store.cards()):
        run = StoredRun(study.run_folder(study.state.run) if study.state.run else study.new_run())
        run.execute("run")
        assert run.model("logistic").performance.patients == 240
    assert not list(store.folder.rglob(".writing-*"))


def test_a_newer_study_is_refused_in_words(study):
    (study.folder / "state.json").write_text(json.dumps({"format": FORMAT + 1}), encoding="utf-8")
    with pytest.raises(InputError, match="newer"):
        study.cohort()


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_studies_of_every_released_format_open_whole(version, tmp_path):
    shutil.copytree(STORED / f"study-{version}", tmp_path / "store")
    store, expected = Store(tmp_path / "store"), json.loads((tmp_path / "store/expected.json").read_bytes())
    study = Study(store.path(store.cards()[0].id))
    stored = StoredRun(study.run_folder(study.state.run))
    assert [step.describe() for step in study.cohort().steps] == expected["steps"]
    assert study.cohort().fingerprint == stored.summary.fingerprint
    assert stored.run().predictions.table()["logistic"].sum() == pytest.approx(expected["total"])
    assert stored.model("logistic").predict(expected["patient"])[0] == pytest.approx(expected["risk"])
    stored.execute(model_task("reference"))
    assert stored.model("reference").performance.patients == expected["patients"]


@pytest.mark.parametrize(
    ("address", "hosts", "headers", "shared"),
    [
        ("127.0.0.1", ["localhost", "::1"], {"Host": "localhost:8501"}, False),
        ("::1", [], {"Host": "[::1]:8501"}, False),
        ("0.0.0.0", [], {"Host": "localhost:8501"}, True),
        (None, [], {}, True),
        ("127.0.0.1", ["cardio.example.org"], {"Host": "localhost"}, True),
        ("127.0.0.1", [], {"Host": "cardio.example.org"}, True),
        ("127.0.0.1", [], {"Host": "localhost", "X-Forwarded-For": "192.0.2.1"}, True),
    ],
)
def test_a_server_that_others_can_reach_is_shared(address, hosts, headers, shared):
    assert access.is_shared(address, hosts, headers) is shared


def test_a_header_names_a_user_only_if_the_host_said_so(monkeypatch):
    assert access.signed_in_store({"X-User": "a"}) is None
    monkeypatch.setenv("CARDIO_USER_HEADER", "x-user")
    assert access.signed_in_store({"X-User": "a"}).folder != access.signed_in_store({"X-User": "../b"}).folder


def test_an_upload_that_a_crash_cut_off_is_swept_away(study):
    store = access.owner_store()
    for name in (".new-abandoned", ".new-going"):
        shutil.copytree(study.folder, store.folder / name)
        os.utime(store.folder / name, (0, 0) if "abandoned" in name else None)
    access.sweep_stores()
    assert {path.name for path in store.folder.iterdir()} == {".new-going", study.id}


def test_only_idle_visitors_expire(study):
    idle, active = (Study.create(access.visitor_store(access.new_token()), mixed_cohort()) for _ in range(2))
    stopped = []
    os.utime(idle.folder.parent, (0, 0))
    access.expire_visitors(stopped.append)
    assert [one.folder.exists() for one in (idle, active, study)] == [False, True, True]
    assert stopped == [idle.folder.parent]
