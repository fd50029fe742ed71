"""What commands write besides their standard output."""

import sys
from collections.abc import Mapping
from pathlib import Path

from cardio_core.files import storing, write_atomically


def say(*lines: str) -> None:
    for line in filter(None, lines):
        print(line.strip(), file=sys.stderr)


def write_files(folder: Path, files: Mapping[str, bytes | str]) -> None:
    with storing():
        folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        write_atomically(folder / name, content)
