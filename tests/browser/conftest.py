import shutil

import pytest
from playwright.sync_api import expect

from benchmarks.driving import chromium

expect.set_options(timeout=90_000)


@pytest.fixture(scope="module")
def browser(need):
    need(shutil.which("chromium"), "chromium on the PATH")
    with chromium("--host-resolver-rules=MAP rebound.test 127.0.0.1, MAP cardio.example.org 127.0.0.1") as browser:
        yield browser
