"""Imports that take seconds, done before the user waits for them."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module

from threadpoolctl import threadpool_limits

_FITTING = (
    "cardio_core.validation.run",
    "cardio_core.selection.hybrid",
    "cardio_core.selection.projection",
    "cardio_core.models.points",
    "cardio_core.sampling.plain",
    "cardio_core.models.logistic",
    "cardio_core.models.boosting",
    "cardio_core.models.blend",
    "scipy.stats.qmc",
    "pyarrow.parquet",
)
_PAGES = (
    "cardio_core.cohort.opening",
    "cardio_core.study.runs",
    "cardio_core.reporting.exhibits.selection",
    "cardio_core.reporting.exhibits.experiment",
)


@contextmanager
def loading() -> Iterator[None]:
    """Around the imports of one of our own programs.

    What they make lasts as long as the program, so the collector need never look there. Their matrices are small,
    and a product that waits for a second thread on a busy machine takes several times as long.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
        threadpool_limits(1)


def import_all(*modules: str) -> None:
    for module in modules:
        with suppress(ImportError, OSError, ValueError):  # whatever needs a broken library then says so
            import_module(module)


@loading()
def load_fitting() -> None:
    import_all(*_FITTING)


def rehearse() -> None:
    """A tiny fit, since libraries set themselves up on first use."""
    from cardio_core import Recipe, open_example, run_recipe

    run_recipe(open_example(150), Recipe(selectors=("none",), models=("logistic",), validation={"scheme": "split"}))


@loading()
def load_pages() -> None:
    import_all(*_PAGES, "cardio_core.reporting.manuscript", "scipy.stats", "sklearn.model_selection", "xgboost")
