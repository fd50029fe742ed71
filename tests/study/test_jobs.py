import random
import re
import subprocess
import sys
import time
from functools import cache

import pandas as pd
import psutil
import pytest

from cardio_core import run_recipe
from cardio_core.study.access import owner_store
from cardio_core.study.jobs import Jobs
from cardio_core.study.runs import StoredRun
from cardio_core.study.study import Study
from tests.making import mixed_cohort, quick

LONG = quick(selectors=("hybrid",), models=("blend",), validation={"folds": 7})


@cache
def undisturbed():
    return run_recipe(mixed_cohort(), LONG).predictions.table()


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def workers(parent=None):
    children = psutil.Process(parent).children()
    return [
        one for one in children if one.status() != psutil.STATUS_ZOMBIE and "cardio_core.study.worker" in one.cmdline()
    ]


def new_run(recipe):
    return StoredRun(Study.create(owner_store(), mixed_cohort(), recipe=recipe).new_run())


@pytest.fixture
def jobs():
    before, jobs = workers(), Jobs(cores=2)
    jobs.workers = lambda: [one for one in workers() if one not in before]
    yield jobs
    jobs.close()


def test_a_worker_killed_at_random_moments_loses_no_fold(jobs):
    run, chance, kept = new_run(LONG), random.Random(0), 0
    for _ in range(2):
        jobs.submit(run.folder)
        wait_for(lambda kept=kept: run.finished_fits() > kept)
        time.sleep(chance.uniform(0, 0.2))
        jobs.workers()[0].kill()
        wait_for(lambda: jobs.place(run.folder) is None)
        assert re.match("Its worker (was )?stopped", jobs.problems[run.folder, "run"])
        assert not run.being_worked_on()
        kept = run.finished_fits()
    jobs.submit(run.folder)
    wait_for(run.finished)
    pd.testing.assert_frame_equal(run.run().predictions.table(), undisturbed(), check_exact=True)


def test_runs_queue_and_cancelling_ends_the_worker(jobs):
    first, second = new_run(LONG), new_run(quick())
    jobs.submit(first.folder)
    jobs.submit(second.folder)
    assert (jobs.place(first.folder), jobs.place(second.folder)) == (0, 1)
    wait_for(first.events)
    (worker,) = jobs.workers()
    jobs.cancel(first.folder)
    assert not worker.is_running()
    wait_for(second.finished)
    assert not first.finished()


def test_no_worker_outlives_a_killed_server():
    run = new_run(LONG.but(validation={"scheme": "leave-one-out"}))
    script = (
        "import sys, time, pathlib; from cardio_core.study.jobs import Jobs; "
        "Jobs().submit(pathlib.Path(sys.argv[1])); time.sleep(200)"
    )
    server = subprocess.Popen([sys.executable, "-c", script, run.folder])
    try:
        wait_for(run.finished_fits)
        (worker,) = workers(server.pid)
    finally:
        server.kill()
    wait_for(lambda: not run.being_worked_on())
    assert not run.finished()
    wait_for(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)
    server.wait()


def test_a_dask_cluster_that_loses_a_worker_gives_the_same_numbers():
    from distributed import Client, LocalCluster

    heard = []
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        doomed = [psutil.Process(next(iter(client.run(lambda: psutil.Process().pid).values())))]

        def listen(event):
            heard.append(event)
            if doomed and sum(one.event == "scored" for one in heard) > 4:
                doomed.pop().kill()

        remote = run_recipe(mixed_cohort(), LONG, listen, scheduler=cluster.scheduler_address)
    assert not doomed
    assert {"point", "progress", "selected"} <= {event.event for event in heard}
    pd.testing.assert_frame_equal(remote.predictions.table(), undisturbed(), check_exact=True)
