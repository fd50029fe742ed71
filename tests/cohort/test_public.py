import hashlib
import socket
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from cardio_core import InputError, open_cohort
from cardio_core.cohort.public import PUBLIC_COHORTS
from cardio_core.cohort.simulated import OUTCOME, simulate_patients, true_risk


@pytest.fixture
def served(tmp_path, monkeypatch):
    monkeypatch.delenv("CARDIO_DATA", raising=False)
    (tmp_path / "MI.data").write_bytes(b"1,2\n")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield PUBLIC_COHORTS["uci"].but(url=f"http://127.0.0.1:{server.server_port}/MI.data")
        server.shutdown()


def test_a_download_is_checked(served):
    with pytest.raises(InputError, match="not the published file"):
        served.fetch()
    with pytest.raises(InputError, match="could not be downloaded"):
        served.but(url=served.url + "x").fetch()
    assert served.but(sha256=hashlib.sha256(b"1,2\n").hexdigest()).fetch().read_bytes() == b"1,2\n"


@pytest.mark.parametrize("said", [b"", b"HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n1,2"])
def test_a_server_that_hangs_is_given_up_and_leaves_nothing(served, monkeypatch, home, said):
    monkeypatch.setattr("cardio_core.cohort.public._PATIENCE", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as server:
        held = []

        def hang():
            held.append(server.accept()[0])
            held[0].sendall(said)

        threading.Thread(target=hang, daemon=True).start()
        with pytest.raises(InputError, match="could not be downloaded"):
            served.but(url=f"http://127.0.0.1:{server.getsockname()[1]}/MI.data").fetch()
        held[0].close()
    assert not list(home.glob("downloads/*"))


@pytest.mark.parametrize("name", PUBLIC_COHORTS)
def test_an_upload_is_recognised(cohorts, name):
    content = (cohorts / PUBLIC_COHORTS[name].file).read_bytes()
    assert hashlib.sha256(content).hexdigest() == PUBLIC_COHORTS[name].sha256
    assert "Age (years)" in [variable.title for variable in open_cohort(content).state.predictors]


def test_simulated_deaths_follow_the_known_model():
    patients = simulate_patients(40_000, blanks=False)
    assert (patients[OUTCOME] == "yes").mean() == pytest.approx(true_risk(patients).mean(), abs=0.004)
    assert 0.06 < true_risk(patients).mean() < 0.08
