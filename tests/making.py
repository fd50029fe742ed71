"""Small cohorts and recipes for tests."""

import numpy as np
import pandas as pd

from cardio_core import Outcome, Recipe, open_cohort
from cardio_core.cli import main
from cardio_core.cohort.audit import audit
from cardio_core.cohort.dataset import target_of
from cardio_core.statistics.predictions import Predictions, Sample


def mixed_table(rows=240, classes=2, seed=0, blanks=0.08):
    """`marker` and `stage` matter; the rest is noise."""
    rng = np.random.default_rng(seed)
    y = rng.choice(classes, rows, p=[0.7, 0.3] if classes == 2 else [0.5, *[0.5 / (classes - 1)] * (classes - 1)])
    table = pd.DataFrame(
        {
            "marker": (10 + 1.4 * y + rng.normal(size=rows)).round(2),
            "stage": np.array(["mild", "moderate", "severe"])[np.clip(y + rng.integers(-1, 3, rows), 0, 2)],
            "colour": rng.choice(["red", "green", "blue", "grey"], rows),
            "flag": rng.choice(["yes", "no"], rows),
            "noise": rng.lognormal(size=rows).round(3),
            "level": rng.normal(50, 5, rows).round(1),
        }
    )
    return table.mask(rng.random(table.shape) < blanks).assign(
        result=y if classes == 2 else np.array(list("ABCDEFGH"))[y]
    )


def mixed_cohort(**options):
    return open_cohort(mixed_table(**options), "result")


def timed_table(rows=300, seed=0, earliest_censoring=20):
    """`marker` hastens the event, status 1; status 2 competes with it."""
    table, rng = mixed_table(rows, seed=seed).drop(columns="result"), np.random.default_rng([seed, 1])
    hazard = np.exp(table["marker"].fillna(10.4) - 10.4) / 250
    times = np.array(
        [rng.uniform(earliest_censoring, 500, rows), rng.exponential(1 / hazard), rng.exponential(900, rows)]
    )
    return table.assign(status=times.argmin(axis=0), days=times.min(axis=0).round())


TIMED = Outcome(column="status", events=["1"], competing=["2"], follow_up="days", days=100)


def timed_cohort(**options):
    return open_cohort(timed_table(**options), TIMED)


def predictors(cohort):
    return {variable.name for variable in cohort.state.predictors}


def questions(cohort):
    return {question.finding.name: question for question in audit(cohort)}


def quick(**fields):
    return Recipe(**{"selectors": ("none",), "models": ("logistic",), "validation": {"folds": 2}} | fields)


def sample(event, risk):
    return Sample(np.array(event) == 1, np.array(risk, dtype=float), np.ones(len(event)), np.arange(len(event)))


def predictions(y, risks, repeats=1):
    target, rows = target_of(mixed_cohort(classes=int(y.max()) + 1)), np.tile(np.arange(len(y)), repeats)
    risks = {name: one[rows] for name, one in risks.items()}
    return Predictions(
        target,
        y[rows],
        rows,
        rows,
        np.ones_like(rows),
        risks,
        {name: one.argmax(axis=1) for name, one in risks.items()},
    )


def cardio(capsys, *arguments):
    """The command's exit code, output and errors."""
    try:
        main([str(argument) for argument in arguments])
    except SystemExit as exit:
        return exit.code or 0, *capsys.readouterr()
    raise AssertionError("the command did not exit")
