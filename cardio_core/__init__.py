"""Risk modelling in acute coronary syndrome. Names load on first use, since their libraries take seconds to import."""

from importlib import import_module
from typing import Any

_HOMES = {
    "Analysis": "validation.analysis",
    "ColumnMap": "risk.other_file",
    "InputError": "errors",
    "Outcome": "cohort.outcome",
    "Recipe": "recipe",
    "RiskModel": "risk.model",
    "RiskPipeline": "pipeline",
    "TimeToEvent": "outcomes.time_to_event",
    "analyse": "reporting.analysed",
    "calculator_html": "reporting.calculator",
    "follow_up": "outcomes.survival",
    "load_recipe": "recipe",
    "nomogram_svg": "reporting.nomogram",
    "open_cohort": "cohort.opening",
    "open_example": "cohort.opening",
    "points_html": "reporting.take_away",
    "read_table": "cohort.reading",
    "run_recipe": "validation.run",
    "start_processes": "processes",
    "validate_model": "risk.external",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(name)
    return getattr(import_module(f"cardio_core.{_HOMES[name]}"), name)
