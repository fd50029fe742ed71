"""Where the user's studies and downloads are kept."""

import os
from pathlib import Path

from platformdirs import user_data_path


def data_home() -> Path:
    home = Path(os.environ.get("CARDIO_HOME") or user_data_path("cardio-workbench", appauthor=False))
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    return home.resolve()
