"""Imports that take seconds, done before the user waits for them."""

from importlib import import_module

_FITTING = (
    "cardio_core.validation.run",
    "cardio_core.selection.hybrid",
    "cardio_core.selection.projection",
    "cardio_core.models.points",
    "cardio_core.sampling.samplers",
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


def load_fitting() -> None:
    for module in _FITTING:
        import_module(module)


def rehearse() -> None:
    """A tiny fit, since libraries set themselves up on first use."""
    from cardio_core import Recipe, open_example, run_recipe

    run_recipe(open_example(150), Recipe(selectors=("none",), models=("logistic",), validation={"scheme": "split"}))


def load_pages() -> None:
    for module in (
        *_PAGES,
        "cardio_core.reporting.manuscript",
        "scipy.stats",
        "sklearn.model_selection",
        "xgboost",
    ):
        import_module(module)
