"""A model's slowest views, which the worker keeps beside its run so that no page waits for them."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from cardio_core.errors import InputError
from cardio_core.files import write_atomically
from cardio_core.records import Record
from cardio_core.reporting.analysed import Analysed
from cardio_core.risk.explanation import Explanation
from cardio_core.statistics.odds import OddsRatios
from cardio_core.study.study import file_name


class _Views(Record):
    explanation: Explanation
    ratios: OddsRatios | None = None
    ratio_choices: str = ""


def _path(folder: Path, key: str, analysed: Analysed) -> Path:
    return folder / f"views-{file_name(f'{key} {analysed.name}')}"


def _ratio_choices(analysed: Analysed) -> str:
    return analysed.analysis.model_dump_json(include={"ratios", "steps", "references", "event"})


def keep(folder: Path, key: str, analysed: Analysed) -> None:
    views = _Views(explanation=analysed.explanation)
    with suppress(InputError):  # the page then says why there are none
        views = views.but(ratios=analysed.ratios, ratio_choices=_ratio_choices(analysed))
    write_atomically(_path(folder, key, analysed), views.model_dump_json())


def kept(folder: Path, key: str, analysed: Analysed) -> dict[str, Any]:
    """Those of its properties that were kept for the same labels and choices."""
    with suppress(FileNotFoundError, ValidationError):
        views = _Views.model_validate_json(_path(folder, key, analysed).read_bytes())
        same = views.ratio_choices == _ratio_choices(analysed)
        return {"explanation": views.explanation} | ({"ratios": views.ratios} if same else {})
    return {}
