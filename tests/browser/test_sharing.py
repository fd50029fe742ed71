"""A shared server: links, visitors, downloads, and the proxy that the manual describes."""

import re
import shutil
import socket
import subprocess
import time

import pytest
from playwright.sync_api import expect

from benchmarks.driving import ROOT, choose, go, listens, open_page, press, see, serving, settle, until
from cardio_core import RiskModel
from cardio_core.risk.bedside import percent
from cardio_core.study.access import owner_store
from cardio_core.study.study import Study
from tests.making import mixed_cohort, quick


def test_a_link_says_what_it_serves_and_outlives_its_run_until_it_is_withdrawn(browser, home):
    Study.create(owner_store(), mixed_cohort())
    with serving(home, "--host", "cardio.example.org") as server:
        presenter = open_page(browser, server.url)
        see(presenter, "This server is shared")
        settle(presenter)
        assert not presenter.get_by_role("heading", name="Your studies").count()
        (cookie,) = (one for one in presenter.context.cookies() if one["name"] == "cardio_visitor")
        assert cookie["expires"] > time.time() + 4 * 3600
        press(presenter, "worked example")
        presenter.get_by_role("button", name="Compare the models").wait_for()
        go(presenter, "Report")
        press(presenter, "Share as a calculator")
        link = presenter.locator("pre code").inner_text()
        press(presenter, "Show the QR code")
        assert presenter.get_by_alt_text("QR code").bounding_box()["width"] > 600
        presenter.keyboard.press("Escape")
        stranger = open_page(browser, presenter.url)
        see(stranger, "upload a cohort, first")
        phone, sockets = open_page(browser, link, viewport={"width": 390, "height": 800}, is_mobile=True), []
        phone.on("websocket", sockets.append)
        phone.locator("[name=age]").fill("80")
        (served,) = home.glob("calculators/*/model.cardio")
        expect(phone.locator("output")).to_have_text(percent(RiskModel.load(served).predict({"age": 80})[0]))
        go(presenter, "Models")
        choose(presenter, "Model to use", "Point score")
        go(presenter, "Report")
        see(presenter, "Compact model · Death")
        press(presenter, "Serve the model above")
        see(presenter, "Point score · Death")
        press(presenter, "This run")
        press(presenter, "Delete it for good")
        see(presenter, "Nothing has been run yet")
        phone.reload()
        see(phone, "Point score, developed on")
        press(presenter, "Stop sharing")
        expect(presenter.get_by_role("button", name="Stop sharing")).to_have_count(0)
        phone.reload()
        see(phone, "no longer shared")
        assert not sockets


def test_a_download_waits_for_a_slow_network_while_a_run_is_watched(browser, home):
    study = Study.create(
        owner_store(), mixed_cohort(), recipe=quick(selectors=("hybrid",), validation={"scheme": "leave-one-out"})
    )
    study.new_run()
    with serving(home) as server:
        watcher = open_page(browser, f"{server.url}/models")
        press(watcher, "Resume")
        see(watcher, "Running")
        page = open_page(browser, server.url)
        page.evaluate("() => { HTMLAnchorElement.prototype.click = function () { window.fetched = this.href; }; }")
        press(page, "More")
        press(page, "Save as one file")
        address = page.wait_for_function("window.fetched").json_value()
        for _ in range(3):
            watcher.reload()
            see(watcher, "Running")
        assert page.request.get(address).body().startswith(b"PK")


def test_a_calculator_server_gives_a_plain_page_and_a_code_for_it(browser, home, run, tmp_path):
    (model := run.model("logistic")).save(tmp_path / "model.cardio")
    with serving(home, tmp_path / "model.cardio", "--calculator") as server:
        page = open_page(browser, server.url)
        press(page, "Show the QR code")
        page.goto(page.locator("pre code").inner_text())
        expect(page.locator("output[name=risk]")).to_have_text(percent(model.predict({})[0]))


@pytest.fixture
def proxy(need, home, tmp_path):
    """The manual's nginx block, with only its port and files changed."""
    need(shutil.which("nginx") and shutil.which("openssl"), "nginx and openssl")
    block = re.search(r"```nginx\n(.*?)```", (ROOT / "docs/hosting.md").read_text(encoding="utf-8"), re.DOTALL)[1]
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    key = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=cardio.example.org -keyout cardio.key -out cardio.pem"
    subprocess.run(key.split(), cwd=tmp_path, check=True, capture_output=True)
    (tmp_path / "cardio.users").write_text("ann:{PLAIN}one\nbob:{PLAIN}two\n", encoding="ascii")
    with serving(home, "--host", "cardio.example.org", CARDIO_USER_HEADER="X-User") as server:
        block = re.sub("/etc/(ssl|nginx)", str(tmp_path), block).replace("443", f"127.0.0.1:{port}")
        folders = "".join(
            f"{one}_temp_path {tmp_path};" for one in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        )
        (tmp_path / "nginx.conf").write_text(
            f"daemon off; master_process off; pid nginx.pid; events {{}} http {{ access_log off; {folders} "
            f"{block.replace('8501', str(server.port))} }}",
            encoding="utf-8",
        )
        with subprocess.Popen(["nginx", "-p", tmp_path, "-e", "stderr", "-c", "nginx.conf"]) as nginx:
            until(lambda: listens(port))
            yield f"https://cardio.example.org:{port}"
            nginx.terminate()


def test_behind_the_manuals_proxy_each_user_has_their_own_studies(browser, proxy, tmp_path):
    def signed_in(name, password, **headers):
        credentials = {"username": name, "password": password}
        return open_page(
            browser, proxy, ignore_https_errors=True, http_credentials=credentials, extra_http_headers=headers
        )

    mixed_cohort().cells.to_csv(tmp_path / "anns.csv", index=False)
    ann = signed_in("ann", "one")
    press(ann, "Upload a cohort")
    ann.locator("input[type=file]").set_input_files(tmp_path / "anns.csv")
    see(ann, "anns.csv ·")
    see(signed_in("ann", "one"), "anns.csv")
    bob = signed_in("bob", "two", **{"X-User": "ann"})
    bob.goto(ann.url)
    see(bob, "A table with one row")
    assert not bob.get_by_text("anns.csv").count()
    see(signed_in("bob", "wrong"), "401 Authorization Required")
