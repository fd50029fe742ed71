"""Folds side by side: on this machine's threads, or on a Dask cluster."""

import os
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import joblib
from pydantic import TypeAdapter
from threadpoolctl import threadpool_limits

from cardio_core.errors import InputError
from cardio_core.events import Event, Listener

Result = TypeVar("Result")
Task = Callable[[Listener], Result]


def usable_cores() -> int:
    return int(os.environ.get("CARDIO_WORKERS") or joblib.cpu_count())


def spread(
    tasks: Sequence[Task[Result]], listen: Listener, workers: int, scheduler: str | None = None
) -> Iterator[Result]:
    """Each result as it is ready. The fitting libraries release the interpreter, so threads suffice."""
    lock = threading.Lock()

    def hear(event: Event) -> None:
        with lock:
            listen(event)

    with _cluster(scheduler, hear) if scheduler else _threads(workers, hear) as (jobs, listener):
        parallel = joblib.Parallel(jobs, return_as="generator_unordered", batch_size=1)
        yield from parallel(joblib.delayed(_alone)(task, listener, bool(scheduler)) for task in tasks)


def _alone(task: Task[Result], listener: Listener, remote: bool) -> Result:
    if remote:
        threadpool_limits(1)
    else:
        threadpool_limits(1, user_api="openmp")  # OpenMP's limit belongs to each thread
    return task(listener)


@contextmanager
def _threads(workers: int, listen: Listener) -> Iterator[tuple[int, Listener]]:
    # One thread for each fit gives the same sums, and so the same numbers, at any number of workers.
    with threadpool_limits(1), joblib.parallel_config("threading"):
        yield workers, listen


@dataclass(frozen=True)
class _Relay:
    topic: str

    def __call__(self, event: Event) -> None:
        from distributed import get_worker

        get_worker().log_event(self.topic, event.model_dump_json())


@contextmanager
def _cluster(address: str, listen: Listener) -> Iterator[tuple[int, Listener]]:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError('A Dask scheduler needs the "dask" extra: pip install ".[dask]".') from error
    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}.") from error
    relay, events = _Relay(f"cardio-{uuid.uuid4().hex}"), TypeAdapter[Any](Event)
    with client, joblib.parallel_config("dask"):
        client.subscribe_topic(relay.topic, lambda message: listen(events.validate_json(message[1])))
        yield -1, relay
