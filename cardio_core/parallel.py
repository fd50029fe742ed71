"""Folds side by side: on this machine's threads, or on a Dask cluster."""

import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import joblib
from pydantic import TypeAdapter
from threadpoolctl import threadpool_limits

from cardio_core.errors import InputError
from cardio_core.processes import heard_by, wherever_is_free
from cardio_core.records import Record
from cardio_core.threads import one_thread_each

Listener = Callable[[Any], None]
type Work[Result] = Callable[[Listener], Result]


def spread[Result](
    tasks: Sequence[Work[Result]],
    listen: Listener,
    workers: int,
    scheduler: str | None = None,
    events: Any = None,
    cells: int | None = None,
) -> Iterator[Result]:
    """Each result, in order. `events` is the type of what tasks report, which a cluster sends as JSON.

    Tasks that can be pickled give the number of `cells` in their data, and may go to another process that is idle.
    """
    if cells and workers > 1 and not scheduler:
        tasks = [partial(wherever_is_free, task, cells) for task in tasks]
    lock = threading.Lock()

    def hear(event: object) -> None:
        with lock:
            listen(event)

    with _cluster(scheduler, hear, events) if scheduler else _threads(workers, hear) as (jobs, alone):
        yield from joblib.Parallel(jobs, return_as="generator", batch_size=1)(map(joblib.delayed(alone), tasks))


@contextmanager
def _threads(workers: int, listen: Listener) -> Iterator[tuple[int, Callable[[Work[Any]], Any]]]:
    def alone[Result](task: Work[Result]) -> Result:
        libraries.limit(limits=1, user_api="openmp")  # OpenMP's limit belongs to each thread
        return heard_by(listen, task)

    with one_thread_each() as libraries, joblib.parallel_config("threading"):
        yield workers, alone


def _on_cluster[Result](topic: str, task: Work[Result]) -> Result:
    threadpool_limits(1)
    return heard_by(partial(_relay, topic), task)


def _relay(topic: str, event: Record) -> None:
    from distributed import get_worker

    get_worker().log_event(topic, event.model_dump_json())


@contextmanager
def _cluster(address: str, listen: Listener, events: Any) -> Iterator[tuple[int, Callable[[Work[Any]], Any]]]:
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
        yield -1, partial(_on_cluster, topic)
