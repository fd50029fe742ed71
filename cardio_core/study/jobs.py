"""The server's queue of long work, and its worker processes."""

import json
import os
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from cardio_core.processes import usable_cores

_CORES_FOR_A_JOB = 4
_KEPT_UP_TO_BYTES = 1e9


@dataclass(eq=False)
class _Job:
    folder: Path
    task: str
    memory: float
    urgent: bool
    worker: subprocess.Popen[str] | None = None


def _start_worker() -> subprocess.Popen[str]:
    # The same copy of the package as the server's, wherever that came from; -P keeps the current folder out.
    paths = os.pathsep.join(filter(None, (str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH"))))
    command = [sys.executable, "-P", "-m", "cardio_core.study.worker", str(os.getpid())]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, encoding="ascii", env=os.environ | {"PYTHONPATH": paths})


def _stop(worker: subprocess.Popen[str]) -> None:
    worker.kill()
    worker.wait()


def _why_it_stopped(worker: subprocess.Popen[str]) -> str:
    """A process that the system kills has a negative code, and that is most often for memory."""
    code = worker.wait()
    return (
        "Its worker was stopped, perhaps for lack of memory." if code < 0 else f"Its worker stopped with code {code}."
    )


class Jobs:
    """Jobs start in order, as cores and memory allow. `problems` says why a job ended unfinished."""

    def __init__(self, cores: int | None = None) -> None:
        self._cores = cores
        self._lock = threading.RLock()
        self._jobs: list[_Job] = []
        self._spare: subprocess.Popen[str] | None = None
        self.problems: dict[tuple[Path, str], str] = {}

    def warm(self) -> None:
        """Have a worker ready, with its imports done."""
        with self._lock:
            if not self._jobs and (self._spare is None or self._spare.poll() is not None):
                self._spare = _start_worker()

    def submit(self, folder: Path, task: str = "run", memory: float = 0, urgent: bool = False) -> None:
        """An `urgent` job is a short one that a page waits for. It goes first, and one may run beside the rest."""
        with self._lock:
            if self.place(folder, task) is None:
                self.problems.pop((folder, task), None)
                self._jobs.append(_Job(folder, task, memory, urgent))
                self._jobs.sort(key=lambda job: not job.urgent)
                self._start_next()

    def place(self, folder: Path, task: str = "run") -> int | None:
        """0 while it runs, its place while it waits, and None otherwise."""
        with self._lock:
            waiting = [job for job in self._jobs if job.worker is None]
            job = next((job for job in self._jobs if (job.folder, job.task) == (folder, task)), None)
            return None if job is None else 0 if job.worker else waiting.index(job) + 1

    def cancel(self, within: Path) -> None:
        """Stop every job in a run's, a study's or a store's folder."""
        with self._lock:
            for job in [job for job in self._jobs if job.folder.is_relative_to(within)]:
                self._jobs.remove(job)
                self.problems[job.folder, job.task] = "It was cancelled."
                if job.worker:
                    _stop(job.worker)
            self._start_next()

    def close(self) -> None:
        with self._lock:
            workers, self._jobs, self._spare = [self._spare, *(job.worker for job in self._jobs)], [], None
            for worker in filter(None, workers):
                _stop(worker)

    def _start_next(self) -> None:
        cores = self._cores or usable_cores()
        for job in [job for job in self._jobs if job.worker is None]:
            running = [other for other in self._jobs if other.worker]
            crowded = sum(other.memory for other in (job, *running)) > psutil.virtual_memory().available
            if running and (len(running) >= max(cores // _CORES_FOR_A_JOB, 1) + job.urgent or crowded):
                return
            job.worker = self._spare if self._spare and self._spare.poll() is None else _start_worker()
            self._spare = None
            threading.Thread(target=self._follow, args=(job, max(cores // (len(running) + 1), 1)), daemon=True).start()

    def _follow(self, job: _Job, workers: int) -> None:
        worker, answer = job.worker, ""
        assert worker
        assert worker.stdin
        assert worker.stdout
        with suppress(OSError):
            print(
                json.dumps({"folder": str(job.folder), "task": job.task, "workers": workers}),
                file=worker.stdin,
                flush=True,
            )
            answer = worker.stdout.readline()
        with self._lock:
            if job not in self._jobs:
                return
            self._jobs.remove(job)
            if problem := json.loads(answer) if answer else _why_it_stopped(worker):
                self.problems[job.folder, job.task] = problem
            if answer and self._spare is None and job.memory < _KEPT_UP_TO_BYTES:
                self._spare = worker
            else:
                _stop(worker)
            self._start_next()
