"""The process that does long work: `python -m cardio_core.study.worker SERVER_PID`.

It reads one job a line, and answers each with a line that holds what went wrong, if anything did.
"""

import json
import os
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from cardio_core.processes import exit_with, start_processes


def main() -> None:
    exit_with(int(sys.argv[1]))
    # The pages come first when the processors are busy.
    psutil.Process().nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", psutil.Process().nice() + 5))
    answers, sys.stdout = sys.stdout, sys.stderr
    from cardio_core.errors import reason_for
    from cardio_core.study.runs import StoredRun, forget_studies
    from cardio_core.threads import one_thread_each
    from cardio_core.warm_up import load_fitting, rehearse

    load_fitting()
    rehearse()
    # On Windows, a new process hangs while the standard input that it inherited is being read.
    jobs = os.fdopen(os.dup(0), encoding="ascii")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    start_processes()
    for line in jobs:
        job, problem = json.loads(line), ""
        run = StoredRun(Path(job["folder"]))
        try:
            run.execute(job["task"], job["workers"], os.environ.get("CARDIO_SCHEDULER"))
        except Exception as error:
            problem = reason_for(error)
        print(json.dumps(problem), file=answers, flush=True)
        with suppress(Exception), one_thread_each():  # a page that lacks a view works it out, and says what is wrong
            run.work_ahead(job["task"])
        forget_studies()


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        main()
