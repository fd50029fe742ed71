"""Where the user's studies and downloads are kept."""

import os
from functools import cache
from pathlib import Path

from platformdirs import user_data_path

from cardio_core.files import storing


def data_home() -> Path:
    return _prepared(os.environ.get("CARDIO_HOME") or user_data_path("cardio-workbench", appauthor=False))


@cache
def _prepared(folder: str | Path) -> Path:
    """Readable by its owner alone, even if it was there before."""
    with storing():
        Path(folder).mkdir(parents=True, exist_ok=True)
        Path(folder).chmod(0o700)
    return Path(folder).resolve()
