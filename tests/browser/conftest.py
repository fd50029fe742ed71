import pytest
from playwright.sync_api import expect

from benchmarks.driving import PATIENCE_SECONDS, chromium, chromium_path

expect.set_options(timeout=1000 * PATIENCE_SECONDS)


@pytest.fixture(scope="module")
def browser(need):
    need(chromium_path(), "chromium on the PATH")
    hosts = "--host-resolver-rules=MAP rebound.test 127.0.0.1, MAP cardio.example.org 127.0.0.1"
    # A test's pages do not live long enough to repay the optimising compilers.
    with chromium(hosts, "--js-flags=--no-opt,--no-maglev") as browser:
        yield browser


@pytest.fixture(autouse=True)
def _no_page_outlives_its_test(browser):
    """It would go on drawing, and calling a server that has gone."""
    yield
    for context in browser.contexts:
        context.close()
