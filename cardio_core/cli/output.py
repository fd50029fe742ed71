"""What commands write besides their standard output."""

import json
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cardio_core.files import storing, write_atomically
from cardio_core.records import Record


def say(*lines: str) -> None:
    for line in filter(None, lines):
        print(line.strip(), file=sys.stderr)


def write_files(folder: Path, files: Mapping[str, bytes | str]) -> None:
    with storing():
        folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        write_atomically(folder / name, content)


def plain_json(record: Record) -> Any:
    """Strict JSON has no NaN, so a figure that could not be computed is null."""
    return json.loads(record.model_dump_json(), parse_constant=lambda _: None)
