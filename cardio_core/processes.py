"""Further processes that take folds off this one, whose threads would spend a third of their time waiting for Python.

A pool would make the first task wait for its imports. These are offered work only once they are ready.
"""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any

from cardio_core.threads import one_thread_each
from cardio_core.warm_up import load_fitting

_MOST = 3
# In a larger cohort compiled code takes the time, so threads do as well as processes, and copy nothing.
_MOST_CELLS_SENT = 2_000_000
_idle = SimpleQueue[Any]()


def usable_cores() -> int:
    """How many processors to use, within any container's limit."""
    from joblib import cpu_count  # it imports NumPy, which the first page does without

    return int(os.environ.get("CARDIO_WORKERS") or cpu_count())


def start_processes(workers: int | None = None) -> None:
    """Start processes that later runs use beside this one. Call it once, under `if __name__ == "__main__":`.

    Parameters
    ----------
    workers
        How many processors to use in all; by default every one.
    """
    context = multiprocessing.get_context("spawn")
    for _ in range(min((workers or usable_cores()) - 1, _MOST)):
        ours, theirs = context.Pipe()
        with theirs:
            context.Process(target=_serve, args=(theirs, os.getpid()), daemon=True).start()
        threading.Thread(target=_offer_when_ready, args=(ours,), daemon=True).start()


def _offer_when_ready(pipe: Any) -> None:
    with suppress(EOFError, OSError):
        pipe.recv()
        _idle.put(pipe)


class _Unheard(BaseException):
    """Ends a task whose listener has failed, past the handlers that would record it as a failed fit."""


def heard_by[Result](listen: Callable[[Any], None], task: Callable[[Any], Result]) -> Result:
    """The task's result. If the listener fails, the task stops with that error."""
    failures: list[Exception] = []

    def tell(event: object) -> None:
        try:
            listen(event)
        except Exception as error:
            failures.append(error)
            raise _Unheard from None

    with suppress(_Unheard):
        return task(tell)
    raise failures.pop()  # in a cycle with its frames, it would keep a broken pipe's buffer until Python complains


def wherever_is_free(task: Callable[[Any], Any], cells: int, listen: Callable[[Any], None]) -> Any:
    """The result of a task on so many `cells`, from an idle process if there is one. If that fails, it is done here."""
    if cells >= _MOST_CELLS_SENT:
        return task(listen)
    try:
        pipe = _idle.get_nowait()
    except Empty:
        return task(listen)
    heard = 0
    with suppress(EOFError, ConnectionError):
        answer = _ask(pipe, task)
        while answer[0] == "event":
            listen(answer[1])
            heard += 1
            answer = pipe.recv()
        _idle.put(pipe)
        if answer[0] == "result":
            return answer[1]
    again = iter(range(heard))
    return task(lambda event: listen(event) if next(again, None) is None else None)


def _ask(pipe: Any, task: Callable[[Any], Any]) -> Any:
    try:
        pipe.send(task)
    except RuntimeError:  # another thread filled a cached property while it was being pickled
        return ("failure", None)
    return pipe.recv()


def elsewhere[Result](work: Callable[[], Result], cells: int) -> Result:
    """The same for work that has nothing to report."""
    result: Result = wherever_is_free(partial(_silently, work), cells, lambda _: None)
    return result


def _silently[Result](work: Callable[[], Result], _: object) -> Result:
    return work()


def _serve(pipe: Any, parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    exit_with(parent)
    # Whatever goes wrong here happens again in the parent, which says so.
    with suppress(Exception):
        load_fitting()
        pipe.send(None)
        with one_thread_each():
            while True:
                task, answer = pipe.recv(), ("failure", None)
                with suppress(Exception):
                    answer = ("result", heard_by(lambda event: pipe.send(("event", event)), task))
                pipe.send(answer)


def exit_with(parent: int) -> None:
    """End this process when that one ends, however it does."""
    import psutil

    def watch() -> None:
        with suppress(psutil.Error):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
