"""Time and memory as cohorts grow, and the time of each remaining feature."""

import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from benchmarks.cohorts import data_file, load, simulate
from benchmarks.driving import ROOT
from benchmarks.measuring import timed
from benchmarks.papers import eight_classes
from benchmarks.selection import Rows
from cardio_core import Recipe, load_recipe, open_cohort, open_example, run_recipe
from cardio_core.cohort.audit import audit
from cardio_core.cohort.cohort import Cohort
from cardio_core.models import MODELS
from cardio_core.processes import usable_cores
from cardio_core.reporting.analysed import analyse
from cardio_core.reporting.html import report_html
from cardio_core.reporting.manuscript import run_document
from cardio_core.reporting.pack import manuscript_pack
from cardio_core.risk.bedside import assess_patient, example_patients
from cardio_core.risk.patient import read_patient
from cardio_core.validation.cost import estimate_cost
from cardio_core.validation.plan import checked_dataset, plan_folds


def registry() -> Rows:
    """`cardio run` with the default recipe on simulated registries of 100 columns, report included."""
    for rows in (100_000, 400_000):
        with tempfile.TemporaryDirectory() as folder:
            simulate(rows, 100, seed=2).to_parquet(file := Path(folder) / "registry.parquet")
            command = [sys.executable, "-m", "cardio_core", "run", file, "--outcome", "died", "--out", folder]
            started, peak, process = (
                time.perf_counter(),
                0,
                psutil.Popen(command, cwd=ROOT, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL),
            )
            while process.poll() is None:
                with suppress(psutil.Error):
                    peak = max(peak, sum(one.memory_info().rss for one in (process, *process.children())))
                time.sleep(0.02)
            yield {
                "Rows": f"{rows:,}",
                "Seconds": f"{time.perf_counter() - started:.0f}",
                "Peak memory (GB)": f"{peak / 1e9:.2f}",
                "Exit code": process.returncode,
            }


def reading() -> Rows:
    """Reading and auditing GUSTO, and ten times as many rows drawn from its columns."""
    table = pd.read_csv(data_file("gusto.csv"))
    larger = pd.DataFrame(
        {
            name: table[name].sample(10 * len(table), replace=True, random_state=at).to_numpy()
            for at, name in enumerate(table)
        }
    )
    for one in (table, larger):
        content = one.to_csv(index=False).encode()
        yield {
            "Rows": f"{len(one):,}",
            "Seconds": f"{timed(lambda content=content: audit(open_cohort(content, 'day30')))[0]:.1f}",
        }


def bedside() -> Rows:
    """One patient's risk, interval and explanation for every model, on UCI's 40 best variables."""
    recipe = Recipe(
        selectors=("mrmr",), models=tuple(MODELS), validation={"scheme": "split"}, settings={"mrmr": {"count": 40}}
    )
    run = run_recipe(load("uci"), recipe)
    for name in filter(run.predictions.risks.__contains__, MODELS):
        fitting, model = timed(run.model, name)
        for patient in example_patients(model).values():
            seconds, _ = timed(
                lambda model=model, patient=patient: (
                    assess_patient(model, read_patient(model, patient)),
                    model.explain(patient),
                )
            )
        yield {"Model": name, "Finishing the model (s)": f"{fitting:.1f}", "One patient (s)": f"{seconds:.2f}"}


def reports(cohort: str) -> Rows:
    """The library's default run, and its exports."""
    running, run = timed(run_recipe, load(cohort))
    analysed = analyse(run)
    fitting, _ = timed(lambda: analysed.model)
    writing, document = timed(run_document, analysed)
    seconds = {"Run": running, "Model": fitting, "HTML report": writing + timed(report_html, document)[0]}
    yield {
        f"{name} (s)": f"{value:.1f}"
        for name, value in (seconds | {"Manuscript pack": writing + timed(manuscript_pack, document)[0]}).items()
    }


def second_core() -> Rows:
    """The whole of `cardio run` on UCI, with one worker and with two; the median of three.

    The last column is what the machine's second core gives two separate runs, which no sharing of one run can beat.
    """

    def seconds(workers: int) -> float:
        with tempfile.TemporaryDirectory() as out:
            given = ("run", data_file("MI.data"), "--outcome", "LET_IS", "--out", out, "--workers", workers)
            command = [sys.executable, "-m", "cardio_core", *map(str, given)]
            return timed(subprocess.run, command, capture_output=True, check=True)[0]

    with ThreadPoolExecutor(2) as pool:
        one, two, both = np.median([(seconds(1), seconds(2), max(pool.map(seconds, (1, 1)))) for _ in range(3)], axis=0)
    gains = {"Times faster": f"{one / two:.2f}", "At most": f"{2 * one / both:.2f}"}
    yield {"One (s)": f"{one:.1f}", "Two (s)": f"{two:.1f}"} | gains


def columns() -> Rows:
    """The default recipe on 200 patients, to a finished model, and the time that it promised."""
    for width in (20, 500, 2000, 4999):
        reading, cohort = timed(open_cohort, simulate(200, width, seed=2), "died")
        promised, seconds = _promised_and_taken(cohort, Recipe())
        yield {
            "Columns": f"{width:,}",
            "Audit (s)": f"{reading:.1f}",
            "Run (s)": f"{seconds:.1f}",
            "Promised (s)": f"{promised:.1f}",
        }


def estimates() -> Rows:
    """The time that the Recipe page promises, against the time to a finished model."""
    bootstrap = Recipe(models=("compact",), validation={"scheme": "bootstrap"})
    for title, cohort, recipe in (
        *((name, load(name), Recipe()) for name in ("uci", "fujian", "gusto", "long")),
        ("The example with follow-up", open_example(follow_up=True), Recipe()),
        ("whas500, bootstrap", load("whas500"), bootstrap),
        ("whas500, the third paper", load("whas500"), load_recipe("filters-paper")),
        ("fujian, the first paper", load("fujian"), load_recipe("hybrid-paper")),
        ("uci, the second paper", eight_classes(False), load_recipe("multiclass-paper")),
    ):
        promised, seconds = _promised_and_taken(cohort, recipe)
        yield {"Run": title, "Promised (s)": f"{promised:.1f}", "Taken (s)": f"{seconds:.1f}"}


def _promised_and_taken(cohort: Cohort, recipe: Recipe) -> tuple[float, float]:
    data = checked_dataset(cohort, recipe)
    folds = len(plan_folds(cohort, data, recipe.validation, recipe.seed))
    seconds, _ = timed(lambda: run_recipe(cohort, recipe).model())
    return estimate_cost(data, recipe, folds, usable_cores()).seconds, seconds
