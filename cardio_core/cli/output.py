"""What commands print, and the folder that they write."""

import json
import secrets
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from cardio_core.errors import InputError
from cardio_core.files import StorageError, move, storing

# The summary comes last, so a folder that has one is whole.
_FILES = {
    "run": (
        "predictions.csv",
        "report.html",
        "model.cardio",
        "calculator.html",
        "nomogram.svg",
        "points.html",
        "recipe.toml",
        "steps.json",
        "analysis.json",
        "leakage.json",
        "manuscript.zip",
        "summary.json",
    ),
    "validation": ("predictions.csv", "report.html", "updated.cardio", "summary.json"),
}
_KEY_IN_SUMMARY = {"run": "best", "validation": "repeated_share"}


def say(*lines: str) -> None:
    """Remarks go to standard error. Work goes on even if nobody can read them."""
    with suppress(OSError):
        for line in filter(None, lines if sys.stderr else ()):
            print(line.strip(), file=sys.stderr)


def emit(*lines: object) -> None:
    """Results go to standard output."""
    if sys.stdout is None:
        raise InputError("The result could not be printed: standard output is closed.")
    try:
        print(*lines, sep="\n", flush=True)
    except OSError as error:
        sys.stdout = None  # or Python would try again as it exits
        raise InputError(f"The result could not be printed: {error.strerror}.") from error


def plain_json(record: BaseModel) -> Any:
    """Strict JSON has no NaN, so a figure that could not be computed is null."""
    return json.loads(record.model_dump_json(), parse_constant=lambda _: None)


class ResultsFolder:
    """The folder of one run or one validation. It is checked at once, and changes whole or not at all."""

    def __init__(self, path: Path, kind: str, inputs: Sequence[Path] = ()) -> None:
        self.path = path
        self._names = _FILES[kind]
        self._holds = self._earlier_kind()
        if self._holds not in {None, kind}:
            raise InputError(
                f'"{path}" holds a {self._holds}, whose files a {kind} would replace. Choose another --out.'
            )
        for target in (path / name for name in self._names):
            if target.is_dir() or target.resolve() in [one.resolve() for one in inputs]:
                what = "a folder" if target.is_dir() else "an input"
                raise InputError(f'"{target}" is {what}, and cannot be replaced. Choose another --out.')
        with self._scratch():
            pass

    def _earlier_kind(self) -> str | None:
        with suppress(OSError, ValueError, TypeError):
            summary = json.loads((self.path / "summary.json").read_bytes())
            return next((kind for kind, key in _KEY_IN_SUMMARY.items() if key in summary), None)
        return None

    @contextmanager
    def _scratch(self) -> Iterator[Path]:
        scratch = self.path / f".writing-{secrets.token_hex(4)}"
        try:
            scratch.mkdir(parents=True)
        except OSError as error:
            raise StorageError(f'Nothing can be written in "{self.path}": {error.strerror}.') from error
        try:
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)

    def write(self, files: Mapping[str, bytes | str]) -> None:
        """Replace the earlier result's files, also those that this one lacks. Other files are left alone."""
        with self._scratch() as scratch, storing():
            for name, content in files.items():
                (scratch / name).write_bytes(content.encode() if isinstance(content, str) else content)
            old = [name for name in self._names if (self._holds or name in files) and (self.path / name).exists()]
            moves = [(self.path / name, scratch / f"old-{name}") for name in reversed(old)]
            moves += [(scratch / name, self.path / name) for name in self._names if name in files]
            done = []
            try:
                for source, target in moves:
                    move(source, target)
                    done.append((source, target))
            except BaseException:
                for source, target in reversed(done):
                    move(target, source)
                raise
