"""Folds side by side: on this machine's threads, or on a Dask cluster."""

import os
import threading
import uuid
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

import joblib
from pydantic import TypeAdapter
from threadpoolctl import threadpool_limits

from cardio_core.errors import InputError
from cardio_core.records import Record

Result = TypeVar("Result")
Listener = Callable[[Any], None]
Work = Callable[[Listener], Result]


def usable_cores() -> int:
    return int(os.environ.get("CARDIO_WORKERS") or joblib.cpu_count())


def spread(
    tasks: Sequence[Work[Result]], listen: Listener, workers: int, scheduler: str | None = None, events: Any = None
) -> Iterator[Result]:
    """Each result, in order. `events` is the type of what tasks report, which a cluster sends as JSON."""
    lock = threading.Lock()

    def hear(event: object) -> None:
        with lock:
            listen(event)

    with _cluster(scheduler, hear, events) if scheduler else _threads(workers, hear) as (jobs, listener):
        parallel = joblib.Parallel(jobs, return_as="generator", batch_size=1)
        yield from parallel(joblib.delayed(_alone)(task, listener, bool(scheduler)) for task in tasks)


def _alone(task: Work[Result], listener: Listener, remote: bool) -> Result:
    if remote:
        threadpool_limits(1)
    else:
        threadpool_limits(1, user_api="openmp")  # OpenMP's limit belongs to each thread
    return task(listener)


@contextmanager
def one_thread_each() -> Iterator[None]:
    """One thread for each fit gives the same sums, and so the same numbers, at any number of workers.

    A penalty that is still moving needs no exact fit. Those warnings are hidden here, around all the threads, since
    a filter cannot be set safely within one.
    """
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module=r"sklearn\.(linear_model|utils\.optimize|svm)")
        yield


@contextmanager
def _threads(workers: int, listen: Listener) -> Iterator[tuple[int, Listener]]:
    with one_thread_each(), joblib.parallel_config("threading"):
        yield workers, listen


def _relay(topic: str, event: Record) -> None:
    from distributed import get_worker

    get_worker().log_event(topic, event.model_dump_json())


@contextmanager
def _cluster(address: str, listen: Listener, events: Any) -> Iterator[tuple[int, Listener]]:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError('A Dask scheduler needs the "dask" extra: pip install ".[dask]".') from error
    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}.") from error
    topic, parser = f"cardio-{uuid.uuid4().hex}", TypeAdapter[Any](events)
    with client, joblib.parallel_config("dask"):
        client.subscribe_topic(topic, lambda message: listen(parser.validate_json(message[1])))
        yield -1, partial(_relay, topic)
