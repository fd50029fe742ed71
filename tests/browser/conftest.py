import shutil

import pytest
from playwright.sync_api import expect

from benchmarks.driving import PATIENCE_SECONDS, chromium

expect.set_options(timeout=1000 * PATIENCE_SECONDS)


@pytest.fixture(scope="module")
def browser(need):
    need(shutil.which("chromium"), "chromium on the PATH")
    with chromium("--host-resolver-rules=MAP rebound.test 127.0.0.1, MAP cardio.example.org 127.0.0.1") as browser:
        yield browser


@pytest.fixture(autouse=True)
def _no_page_outlives_its_test(browser):
    """It would go on drawing, and calling a server that has gone."""
    yield
    for context in browser.contexts:
        context.close()
