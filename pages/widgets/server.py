"""What lives as long as the server: the queue of jobs, and the thread that loads libraries and clears up."""

import atexit
import sys
import threading
import time
from contextlib import suppress
from functools import cache

import streamlit as st

from cardio_core.errors import InputError
from cardio_core.study.access import expire_visitors, expiry_hours, sweep_stores
from cardio_core.study.jobs import Jobs
from cardio_core.study.links import sweep_links
from cardio_core.warm_up import load_pages

jobs = Jobs()
atexit.register(jobs.close)
_loaded, _starting = threading.Event(), threading.Lock()


def start() -> None:
    with _starting:
        _background()


def wait_until_loaded() -> None:
    """Two threads that import one library at once can see it half made."""
    start()
    if not _loaded.is_set():
        with st.spinner("Starting up…"):
            _loaded.wait()


def forget() -> None:
    """Drop every patient from memory, as after a deletion."""
    st.cache_resource.clear()
    if forget_studies := getattr(sys.modules.get("cardio_core.study.runs"), "forget_studies", None):
        forget_studies()


@cache
def _background() -> None:
    threading.Thread(target=_load_then_expire, daemon=True).start()


def _load_then_expire() -> None:
    try:
        load_pages()
    finally:
        _loaded.set()
    while True:
        with suppress(OSError, InputError):
            sweep_links()
            sweep_stores()
            if expire_visitors(jobs.cancel):
                forget()
        time.sleep(min(300, 3600 * expiry_hours() / 4))
