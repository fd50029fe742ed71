"""The cohorts that the benchmarks run on."""

import os
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from cardio_core.cohort.cohort import Cohort
from cardio_core.cohort.opening import open_cohort, open_public
from cardio_core.fit_cache import FitCache
from cardio_core.recipe import Recipe
from cardio_core.records import Array
from cardio_core.validation.plan import checked_dataset

FILES = {"gusto-west": ("GustoW.sav", "DAY30"), "whas500": ("whas500.csv", "fstat"), "gusto": ("gusto.csv", "day30")}
SHAPES = {"wide": (500, 150), "long": (10_000, 20)}
USUAL = ("fujian", "uci", "gusto-west", "whas500", "wide", "long")
PLANTED = 8


def data_file(name: str) -> Path:
    return Path(os.environ["CARDIO_DATA"]) / name


def simulate(rows: int, columns: int, seed: int, strength: float = 1.0, blanks: float = 0.05) -> pd.DataFrame:
    """Columns correlated in pairs, a third of them yes/no. The first eight matter, with a bend and a product."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, columns), dtype=np.float32)
    X[:, 1::2] = 0.4 * X[:, : 2 * (columns // 2) : 2] + 0.92 * X[:, 1::2]
    signal = X[:, :6] @ [0.8, -0.6, 0.6, 0.5, 0.4, -0.4] + 0.35 * (X[:, 6] ** 2 - 1) + 0.5 * X[:, 7] * (X[:, 0] > 0)
    event = rng.logistic(size=rows) < strength * signal - 2.4
    X[:, 2::3] = X[:, 2::3] > 0.3
    X[rng.random(X.shape, dtype=np.float32) < blanks] = np.nan
    return pd.DataFrame(X.astype(float).round(2)).add_prefix("v").assign(died=event.astype(int))


@cache
def load(name: str) -> Cohort:
    if name in SHAPES:
        return open_cohort(simulate(*SHAPES[name], seed=1), "died")
    return open_cohort(data_file(FILES[name][0]), FILES[name][1]) if name in FILES else open_public(name)


def filled(name: str, blanks: str = "unknown") -> tuple[Array, Array]:
    """The predictors without blanks, as a selector sees them."""
    recipe = Recipe(preprocessing={"blanks": blanks})
    data = checked_dataset(load(name), recipe)
    return FitCache(data.X, data.y, data.patients, data.inputs.predictors, data.target.kind, recipe).for_selection()[:2]
