"""What a user waits for, in a real browser and on the command line."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.cohorts import load
from benchmarks.driving import MODEL_TABS, ROOT, STREAMLIT, chromium, go, open_page, press, serving, settle
from benchmarks.measuring import timed
from benchmarks.selection import Rows
from cardio_core.cohort.simulated import simulate_patients
from cardio_core.scores.mapping import suggest_for
from cardio_core.study.store import Store
from cardio_core.study.study import Study, timing_of

_SAFE = ("--server.address=127.0.0.1", "--browser.gatherUsageStats=false")
_READING_TIME = 6_000  # milliseconds on a page before the first click
# From the click or key to the end of the script that it started, as the browser sees them. A quick script can end
# before the page says that it runs, and then the page's last change counts.
_STOPWATCH = """() => {
    const app = document.querySelector("[data-test-script-state]");
    const idle = () => app.dataset.testScriptState === "notRunning";
    let from, ended, changed;
    const start = () => { from = performance.now(); ended = changed = undefined; };
    for (const kind of ["pointerdown", "keydown"]) addEventListener(kind, start, true);
    new MutationObserver(() => { if (idle()) ended ??= performance.now(); })
        .observe(app, {attributeFilter: ["data-test-script-state"]});
    new MutationObserver(() => { changed = performance.now(); }).observe(app, {childList: true, subtree: true});
    window.lap = () => ((ended ?? (idle() && performance.now() > changed + 2000 ? changed : NaN)) - from) / 1000;
}"""


_ENTER_AN_AGE = """addEventListener("DOMContentLoaded", () => {
    document.querySelector("[name=age]").value = 80;
    document.body.dispatchEvent(new Event("input", {bubbles: true}));
    if (document.querySelector("output").textContent.includes("%")) window.shown = Date.now();
})"""


_BARE_TABS = """
import streamlit as st
for name, tab in zip("AB", st.tabs(["A", "B"], on_change="rerun")):
    for at, column in enumerate(tab.columns(2) if tab.open else ()):
        column.plotly_chart({"data": [{"y": [0, 1, 2]}]}, key=f"{name}{at}")
"""


def _lap(page: Any, action: Callable[[], object], pause: int = 500) -> float:
    action()
    seconds = page.wait_for_function("lap()").json_value()
    page.wait_for_timeout(pause)
    return float(seconds)


def first_page() -> Rows:
    """From launch to the first page's text, against an empty Streamlit app; medians of five."""
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        (empty := Path(folder) / "empty.py").write_text(
            "import streamlit as st\nst.write('See it work')\n", encoding="utf-8"
        )

        def launch(*arguments: object, **options: Any) -> float:
            started = time.perf_counter()
            with serving(Path(folder) / "home", *arguments, **options) as server:
                (page := open_page(browser, server.url)).get_by_text("See it work").wait_for()
                seconds = time.perf_counter() - started
                page.close()
                return seconds

        theirs, ours = np.median([(launch(empty, *_SAFE, command=STREAMLIT), launch()) for _ in range(5)], axis=0)
    yield {"Empty app (s)": f"{theirs:.2f}", "Ours (s)": f"{ours:.2f}", "Ratio": f"{ours / theirs:.2f}"}


def example() -> Rows:
    """From the first click on the worked example to an explained risk."""
    for pause in (0, _READING_TIME):
        with tempfile.TemporaryDirectory() as folder, chromium() as browser, serving(Path(folder) / "home") as server:
            (page := open_page(browser, server.url)).get_by_text("See it work").wait_for()
            page.wait_for_timeout(pause)
            started = time.perf_counter()
            press(page, "worked example")
            page.get_by_role("button", name="Compare the models").wait_for()
            page.get_by_role("link", name="Patient", exact=True).click()
            press(page, "High risk")
            page.locator(".js-plotly-plot").get_by_text("This patient").wait_for()
            yield {"Seconds on the Start page first": pause // 1000, "Seconds": f"{time.perf_counter() - started:.1f}"}


def clicks(cohort: str) -> Rows:
    """Seconds from Run to the first point, then for each click on the finished study, on first and second visits."""
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        home, loaded = Path(folder) / "home", load(cohort)
        Study.create(Store(home / "studies"), loaded, confirmed=timing_of(loaded), score_columns=suggest_for(loaded))
        with serving(home) as server:
            (page := open_page(browser, f"{server.url}/recipe")).get_by_text("models to compare").wait_for()
            page.wait_for_timeout(_READING_TIME)
            started = time.perf_counter()
            page.get_by_role("button", name="Run").last.click()
            page.wait_for_function("document.querySelector('.js-plotly-plot .point')")
            first_point = time.perf_counter() - started
            page.get_by_role("button", name="Compare the models").wait_for(timeout=3_600_000)
            settle(page)
            page.evaluate(_STOPWATCH)
            first, again = _tour(page, "High risk"), _tour(page, "Low risk")
            page.close()
        bare = _bare_click(browser, Path(folder))
    slowest = sorted(first, key=lambda name: -first[name])[:3]
    yield {
        "First point": f"{first_point:.2f}",
        "First visit, median": f"{np.median(list(first.values())):.2f}",
        "First visit, slowest": ", ".join(f"{name} {first[name]:.2f}" for name in slowest),
        "Again, median": f"{np.median(list(again.values())):.2f}",
        "Again, slowest": f"{max(again, key=again.__getitem__)} {max(again.values()):.2f}",
        "Another patient": f"{again['a patient']:.2f}",
        "Bare app": f"{bare:.2f}",
    }


def _bare_click(browser: Any, folder: Path) -> float:
    """The median seconds for a change of tab in an app that only shows two plots of three points."""
    (script := folder / "bare.py").write_text(_BARE_TABS, encoding="utf-8")
    with serving(folder / "home", script, *_SAFE, "--runner.postScriptGC=false", command=STREAMLIT) as server:
        (page := open_page(browser, server.url)).locator(".js-plotly-plot .point").first.wait_for()
        page.evaluate(_STOPWATCH)
        return float(np.median([_lap(page, page.get_by_role("tab", name=name).click) for name in "BA" * 8]))


def _tour(page: Any, patient: str) -> dict[str, float]:
    stops = [
        ("link", "Models"),
        *(("tab", name) for name in (*MODEL_TABS[1:], MODEL_TABS[0])),
        ("link", "Patient"),
        ("button", patient),
    ]
    stops += [("tab", name) for name in ("What drives the model", "Each variable's curve", "One patient")]
    stops += [("link", "Report"), ("link", "Data")]
    stops += [
        *(("tab", name) for name in ("Checks", "Variables", "Explore", "Rows")),
        ("link", "Recipe"),
        ("link", "Selection"),
    ]
    return {
        "a patient" if name == patient else name: _lap(page, page.get_by_role(role, name=name, exact=True).first.click)
        for role, name in stops
    }


def twenty_phones() -> Rows:
    """Seconds until each of twenty phones, opening a shared link at once while GUSTO runs, shows a patient's risk."""
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        home, cohort = Path(folder) / "home", load("gusto")
        with serving(home, CARDIO_SHARED="1") as server:
            owner = open_page(browser, server.url)
            press(owner, "worked example")
            owner.get_by_role("button", name="Compare the models").wait_for()
            go(owner, "Report")
            press(owner, "Share as a calculator")
            link = owner.locator("pre code").inner_text()
            phones = [open_page(browser, "about:blank", is_mobile=True) for _ in range(20)]
            study = Study.create(Store(next(home.glob("visitors/*"))), cohort, confirmed=timing_of(cohort))
            study.update(recipe=study.state.recipe.with_value(("validation", "scheme"), "repeated"))
            owner.goto(f"{server.url}/recipe?study={study.id}")
            owner.get_by_role("button", name="Run").last.click()
            owner.get_by_text("Running").wait_for()
            together, alone = _waits(phones, link), _waits([open_page(browser, "about:blank", is_mobile=True)], link)
            served = "(({requestStart, responseEnd}) => responseEnd - requestStart)(performance.getEntries()[0])"
            yield {
                "Serving, slowest": f"{max(phone.evaluate(served) for phone in phones) / 1000:.2f}",
                "One phone alone": f"{alone[0]:.2f}",
                "Twenty on these cores, slowest": f"{max(together):.2f}",
                "Run still going": not any(study.folder.glob("runs/*/run.json")),
            }


def _waits(phones: list[Any], link: str) -> list[float]:
    moment = 1000 * time.time() + 3000
    for phone in phones:
        phone.add_init_script(_ENTER_AN_AGE)
        phone.evaluate("([link, at]) => { setTimeout(() => location = link, at - Date.now()); }", [link, moment])
    time.sleep(6)
    return [(phone.wait_for_function("window.shown").json_value() - moment) / 1000 for phone in phones]


def command_line() -> Rows:
    """Whole commands, start-up included, on simulated files."""
    with tempfile.TemporaryDirectory() as folder:

        def cardio(*arguments: object) -> str:
            command = [sys.executable, "-m", "cardio_core", *map(str, arguments)]
            return f"{timed(subprocess.run, command, cwd=ROOT, capture_output=True, check=True)[0]:.1f}"

        for rows in (1_000, 40_000):
            file, out, outcome = Path(folder) / "cohort.csv", Path(folder), ("--outcome", "death_30d")
            simulate_patients(rows, seed=11).to_csv(file, index=False)
            yield {
                "Rows": f"{rows:,}",
                "help": cardio("--help"),
                "inspect": cardio("inspect", file, *outcome),
                "run": cardio("run", file, *outcome, "--out", out),
                "predict": cardio("predict", out / "model.cardio", file),
                "validate": cardio("validate", out / "model.cardio", file, "--out", out / "validated"),
            }
