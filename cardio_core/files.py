"""The user's folder, and writing that leaves either the old file or the whole new one."""

import os
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from platformdirs import user_data_path

from cardio_core.errors import InputError


class StorageError(InputError):
    """The disk refused. What was saved before is untouched."""


@contextmanager
def storing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StorageError(
            f"That could not be saved: {error.strerror or 'the disk refused'}. Earlier work is untouched."
        ) from error


def write_atomically(path: Path, content: bytes | str) -> None:
    with storing():
        # Not mkstemp: its files are private, and on Windows it tries for hours in a folder that refuses them.
        draft = path.with_name(f".writing-{secrets.token_hex(8)}")
        try:
            with draft.open("xb") as file:
                file.write(content.encode() if isinstance(content, str) else content)
                file.flush()
                os.fsync(file.fileno())
            move(draft, path)
        finally:
            draft.unlink(missing_ok=True)


def move(source: Path, target: Path) -> None:
    """Windows refuses while another thread has the target open, which lasts a moment."""
    for patience in range(20, -1, -1):
        try:
            source.replace(target)
            return
        except PermissionError:
            if not patience:
                raise
            time.sleep(0.05)


def data_home() -> Path:
    """Where the user's studies and downloads are kept."""
    return _prepared(os.environ.get("CARDIO_HOME") or user_data_path("cardio-workbench", appauthor=False))


@cache
def _prepared(folder: str | Path) -> Path:
    """Readable by its owner alone. Windows honours that only for a new folder."""
    with storing():
        Path(folder).mkdir(mode=0o700, parents=True, exist_ok=True)
        Path(folder).chmod(0o700)
    return Path(folder).resolve()
