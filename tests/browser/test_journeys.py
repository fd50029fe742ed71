import re
from urllib.parse import urlparse

import psutil
from playwright.sync_api import expect

from benchmarks.driving import (
    ROOT,
    STREAMLIT,
    choose,
    download,
    enter,
    go,
    open_page,
    press,
    see,
    serving,
    settle,
    until,
)
from cardio_core import RiskModel
from cardio_core.cohort.simulated import simulate_patients
from cardio_core.risk.bedside import percent
from cardio_core.study.access import owner_store
from cardio_core.study.runs import StoredRun
from cardio_core.study.study import Study
from tests.making import mixed_cohort, quick

HOSTILE = "![x](http://rebound.test/a.png) <b>$killip$</b> :red[z] :blue end"
POINTS = (
    "[...document.querySelectorAll('.js-plotly-plot')].map(plot => "
    "plot.data?.[1]?.x.length ?? 0).reduce((a, b) => a + b, 0)"
)

SLOW_PAGE = """
import os, pathlib, time
import streamlit as st
from cardio_core.study.runs import StoredRun
from pages.widgets.progress import follow, jobs

run = StoredRun(pathlib.Path(os.environ["RUN"]))
if problem := jobs.problems.get((run.folder, "run")):
    st.write(problem)
else:
    jobs.submit(run.folder)
    follow(run)
    time.sleep(5)
    st.stop()
"""


def risk_shown(page):
    return page.get_by_test_id("stMetricValue")


def test_from_a_file_to_a_colleagues_bedside(browser, home, tmp_path):
    table = (
        simulate_patients(3000, seed=2)
        .rename(columns={"killip": HOSTILE})
        .assign(name=[f"Zebulon Quist{n}" for n in range(3000)])
    )
    table.to_csv(tmp_path / "ward.csv", index=False, sep=";", decimal=",")
    with serving(home, CARDIO_WORKERS="2") as server:
        page, hosts = open_page(browser, "about:blank"), set()
        page.context.on("request", lambda request: hosts.add(urlparse(request.url).hostname))
        page.goto(server.url)
        press(page, "Upload a cohort")
        page.locator("input[type=file]").set_input_files(tmp_path / "ward.csv")
        choose(page, "Outcome", "death_30d")
        press(page, "Choose a recipe")
        page.get_by_text("predictors are known at admission").click()
        page.get_by_text("Expert settings").click()
        choose(page, "Ranking model", "The paper's")
        enter(page, "Folds", 2)
        settle(page)
        page.get_by_role("button", name=re.compile(r"Run$")).click()

        first = page.wait_for_function(POINTS).json_value()
        page.wait_for_function(f"{POINTS} > {first}")
        page.reload()
        see(page, re.compile("Running|Finishing"))
        press(page, "Compare the models")
        see(page, "In patients it had not seen")
        choose(page, "Model to use", "Blend")
        press(page, "Score a patient")
        expect(page.locator("label", has_text="<b>$killip$</b>")).to_be_visible()
        assert page.locator("label", has_text="$killip$").inner_text().replace("\u2060", "") == HOSTILE
        enter(page, "age", 83.217)
        risk = risk_shown(page).inner_text()
        expect(page.locator(".js-plotly-plot").get_by_text(risk).last).to_be_visible()

        printed = page.context.new_page()
        printed.goto(download(page, "Printable summary", tmp_path / "patient.html").as_uri())
        assert len(re.findall(rb"/Type /Page\b", printed.pdf(format="A4"))) == 1
        page.bring_to_front()
        go(page, "Report")
        printed.goto(download(page, "HTML report", tmp_path / "report.html").as_uri())
        expect(printed.locator(".js-plotly-plot")).to_have_count(printed.locator("[data-figure]").count())
        page.bring_to_front()
        download(page, "Model file", tmp_path / "model.cardio")

    assert hosts <= {"127.0.0.1", None}
    assert not re.search(r"Zebulon|83\.217|Traceback|Error", server.log.read_text(encoding="utf-8"))
    assert not any(b"83.217" in path.read_bytes() for path in home.rglob("*.json"))
    assert risk == percent(RiskModel.load(tmp_path / "model.cardio").predict({"age": 83.217})[0])
    with serving(tmp_path / "colleague") as other:
        page = open_page(browser, f"{other.url}/patient")  # a deep link, on a cold server
        press(page, "Open a model file")
        page.locator("input[type=file]").set_input_files(tmp_path / "model.cardio")
        expect(page.get_by_role("button", name="Close the model file")).to_be_visible()
        page.keyboard.press("Escape")
        enter(page, "age", 83.217)
        expect(risk_shown(page)).to_have_text(risk)


def test_a_run_is_cancelled_interrupted_and_resumed(browser, home):
    study = Study.create(
        owner_store(), mixed_cohort(), recipe=quick(selectors=("hybrid",), models=("blend",), validation={"folds": 16})
    )
    run = StoredRun(study.new_run())
    with serving(home, ROOT / "app.py", command=STREAMLIT) as server:
        page = open_page(browser, f"{server.url}/models")
        press(page, "Resume")
        press(page, "Cancel")
        see(page, "It was cancelled")
        press(page, "Resume")
        until(lambda: run.finished_fits() >= 3)
    with serving(home) as server:
        page = open_page(browser, f"{server.url}/models")
        see(page, re.compile(r"It was interrupted\. [1-9]\d* finished"))
        press(page, "Resume")
        see(page, "In patients it had not seen")


def test_cancel_works_while_the_page_is_still_being_drawn(browser, home, tmp_path):
    folder = Study.create(owner_store(), mixed_cohort(), recipe=quick(validation={"folds": 30})).new_run()
    (script := tmp_path / "slow.py").write_text(SLOW_PAGE, encoding="utf-8")
    with serving(home, script, command=STREAMLIT, RUN=str(folder)) as server:
        press(page := open_page(browser, server.url), "Cancel")
        see(page, "It was cancelled")


def test_streamlit_run_keeps_the_safe_settings(browser, home):
    with serving(home, ROOT / "app.py", command=STREAMLIT) as server:
        sockets = psutil.Process(server.process.pid).net_connections()
        assert {one.laddr.ip for one in sockets if one.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
        see(open_page(browser, server.url), "See it work")
        stranger = open_page(browser, "about:blank")
        with stranger.expect_event("console", lambda message: "WebSocket" in message.text and "403" in message.text):
            stranger.goto(f"http://rebound.test:{server.port}")
        assert not stranger.get_by_text("See it work").count()


def test_the_command_starts_straight_into_a_model(browser, home, model, tmp_path):
    model.save(tmp_path / "model.cardio")
    with serving(home, tmp_path / "model.cardio") as server:
        page = open_page(browser, server.url)
        enter(page, "Age", 71)
        expect(risk_shown(page)).to_have_text(percent(model.predict({"age": 71.0})[0]))
