"""Links, a study as one file, and what Streamlit is kept from doing."""

import io
import socket
import time
import traceback
import zipfile
from types import SimpleNamespace

import pytest
from streamlit.runtime.media_file_storage import MediaFileKind
from streamlit.runtime.memory_media_file_storage import MemoryMediaFileStorage
from streamlit.web import bootstrap
from streamlit.web.server import server_util

from cardio_core import InputError
from cardio_core.study import access, links, network
from cardio_core.study.archive import pack_study, unpack_study
from cardio_core.study.study import Study
from pages.widgets import mending
from tests.making import mixed_cohort


def test_a_link_lasts_as_chosen_whatever_becomes_of_an_idle_sharer(monkeypatch):
    store = access.visitor_store(access.new_token())
    link = links.publish(Study.create(store, mixed_cohort()).folder, "A model", b"model", None, hours=24)
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now + 12 * 3600)
    assert access.expire_visitors(lambda _: None) == 1
    links.sweep_links()
    assert links.links_within(store.folder) == [links.find_link(link.token)] == [link]
    assert links.links_within(access.owner_store().folder) == []
    monkeypatch.setattr(time, "time", lambda: now + 25 * 3600)
    assert links.find_link(link.token) is links.find_link("*") is None
    links.sweep_links()
    assert not link.folder.exists()


def test_a_link_of_the_first_release_still_opens():
    study, token = Study.create(access.owner_store(), mixed_cohort()), access.new_token()
    (study.folder / f".calculator-{token}").write_bytes(b"model")
    links.sweep_links()
    assert links.find_link(token).model.read_bytes() == b"model"


@pytest.mark.parametrize("damage", [{"cells.parquet": b"x"}, {"state.json": None}, {"card.json": b"[]"}, {"../x": b""}])
def test_a_damaged_study_file_adds_nothing_and_none_writes_elsewhere(damage, home):
    store, buffer = access.owner_store(), io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(pack_study(Study.create(store, mixed_cohort())))) as whole:
        members = {name: whole.read(name) for name in whole.namelist()} | damage
    assert "HOLDS-PATIENT-DATA.txt" in members
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in (item for item in members.items() if item[1] is not None):
            archive.writestr(name, content)
    if "../x" in damage:
        assert len(Study(store.path(unpack_study(store, buffer.getvalue()))).cohort().cells) == 240
    else:
        with pytest.raises(InputError):
            unpack_study(store, buffer.getvalue())
    assert len(list(store.folder.iterdir())) == 1 + ("../x" in damage)


def test_only_live_addresses_are_shown_and_the_room_s_first(monkeypatch):
    adapters = {
        "docker0": "172.17.0.1",
        "eth0": "10.0.0.5",
        "eth1": "169.254.3.3",
        "lo": "127.0.0.1",
        "wlan0": "192.168.1.9",
    }
    addresses = {name: [SimpleNamespace(family=socket.AF_INET, address=one)] for name, one in adapters.items()}
    monkeypatch.setattr(network.psutil, "net_if_addrs", lambda: addresses)
    monkeypatch.setattr(
        network.psutil, "net_if_stats", lambda: {name: SimpleNamespace(isup=name != "eth0") for name in adapters}
    )
    assert network.live_addresses() == ["192.168.1.9", "172.17.0.1"]


def test_a_foreign_origin_asks_no_outside_service(monkeypatch):
    asked = []
    monkeypatch.setattr("streamlit.net_util._make_blocking_http_get", lambda *arguments, **_: asked.append(arguments))
    monkeypatch.setattr("streamlit.net_util._internal_ip", "127.0.0.1")
    mending.mend()
    assert not server_util.is_url_from_allowed_origins("http://elsewhere.test")
    assert not asked


def test_the_terminal_advertises_nothing(monkeypatch, capsys):
    monkeypatch.setattr("streamlit.env_util.IS_LINUX_OR_BSD", False)
    mending.mend()
    bootstrap._maybe_print_skills_recommendation()
    assert not capsys.readouterr().out


def test_large_downloads_that_differ_in_one_byte_are_told_apart():
    mending.mend()
    storage, first = MemoryMediaFileStorage("/media"), bytes(4 * 2**20)
    files = first, first[:200_000] + b"1" + first[200_001:]
    assert (
        len({storage.load_and_get_id(one, "text/csv", MediaFileKind.DOWNLOADABLE, "risks.csv") for one in files}) == 2
    )


def test_a_failed_download_logs_no_value(caplog):
    with pytest.raises(RuntimeError) as raised:
        mending.deferred(lambda: str(float("Zebulon".upper())), "text/csv", "risks.csv")()
    assert "ValueError" in caplog.text
    assert "ZEBULON" not in caplog.text + "".join(traceback.format_exception(raised.value))
