"""A real server and a real browser, for the browser tests and the benchmarks."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, Page, sync_playwright

CARDIO = (sys.executable, "-m", "cardio_core", "--no-browser", "--port")
STREAMLIT = (sys.executable, "-m", "streamlit", "run", "--server.headless=true", "--server.port")
ROOT = Path(__file__).parents[1]
# A run's worker gives way to everything else on a busy machine.
PATIENCE_SECONDS = 180
MODEL_TABS = (
    "Which is best?",
    "Are its risks right?",
    "Is it useful?",
    "Markers and GRACE",
    "Does it hold everywhere?",
    "What raises the risk?",
    "Other runs and leakage",
)


@dataclass(frozen=True)
class Server:
    process: subprocess.Popen[bytes]
    port: int
    log: Path

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"


@contextmanager
def serving(home: Path, *arguments: object, command: Sequence[str] = CARDIO, **settings: str) -> Iterator[Server]:
    """Started from a folder that is not the checkout."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    home.mkdir(parents=True, exist_ok=True)
    log, environment = (
        home.with_suffix(f".{port}.log"),
        os.environ | {"CARDIO_HOME": str(home), "PYTHONPATH": str(ROOT)} | settings,
    )
    with log.open("wb") as output:
        process = subprocess.Popen(
            [*command, str(port), *map(str, arguments)], cwd=home.parent, env=environment, stdout=output, stderr=output
        )
    try:
        while not listens(port):
            if process.poll() is not None:
                raise RuntimeError(log.read_text(encoding="utf-8"))
            time.sleep(0.02)
        yield Server(process, port, log)
    finally:
        process.kill()
        process.wait()


def listens(port: int) -> bool:
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


def chromium_path() -> str | None:
    """The build without a window, if it is there, since it opens each visitor's page for less."""
    return shutil.which("chromium-headless-shell") or shutil.which("chromium")


@contextmanager
def chromium(*arguments: str) -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium_path(), args=arguments)


def open_page(browser: Browser, url: str, **options: Any) -> Page:
    """A new visitor, with no cookies."""
    page = browser.new_context(**{"viewport": {"width": 1366, "height": 900}} | options).new_page()
    page.set_default_timeout(1000 * PATIENCE_SECONDS)
    page.goto(url)
    return page


def settle(page: Page) -> None:
    """Until the script has ended, and the browser has fetched the code of each element, which it does lazily."""
    page.wait_for_timeout(300)
    page.locator("[data-test-script-state=notRunning]:not(:has([data-testid=stSkeleton]))").wait_for()


def see(page: Page, text: str | re.Pattern[str]) -> None:
    """Wait for text outside any tooltip. It may stand twice for a moment, while one page gives way to the next."""
    outside = page.locator(":not([data-testid=stTooltipContent] *)")
    page.get_by_text(text).and_(outside).filter(visible=True).first.wait_for()


def until(holds: Callable[[], object]) -> None:
    """Wait for something that the page does not show, such as what the server has stored."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not holds():
        if time.monotonic() > deadline:
            raise TimeoutError("It never came to hold.")
        time.sleep(0.05)


def press(page: Page, name: str) -> None:
    page.get_by_role("button", name=name).first.click()


def go(page: Page, title: str) -> None:
    page.get_by_role("link", name=title, exact=True).first.click()
    page.get_by_role("heading", name=title, exact=True).wait_for()
    settle(page)


def choose(page: Page, label: str, option: str) -> None:
    page.get_by_role("combobox", name=label).first.click()
    page.keyboard.type(option)
    page.get_by_role("option", name=option).first.click()
    settle(page)


def enter(page: Page, label: str, value: object) -> None:
    page.get_by_role("textbox", name=label).or_(page.get_by_role("spinbutton", name=label)).first.fill(str(value))
    page.keyboard.press("Enter")


def download(page: Page, name: str, path: Path) -> Path:
    with page.expect_download() as started:
        press(page, name)
    started.value.save_as(path)
    return path
