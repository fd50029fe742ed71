"""Running a checkout with nothing but Python. It makes an environment on first use, and needs no other module.

An old Python must get as far as being told so, hence the plain syntax.
"""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
PYTHON = (3, 15)


def run_installed(arguments: "list[str]", extra: str = "") -> int:  # noqa: UP037
    """Run Python in `.venv-VERSION`, or in `CARDIO_ENV`, with the pinned requirements and perhaps an `extra`."""
    if sys.version_info < PYTHON:
        return _failed(f"Cardio Workbench needs Python {PYTHON[0]}.{PYTHON[1]} or newer.")
    # An environment stays tied to the Python that made it.
    own = ROOT / f".venv-{sys.version_info.major}.{sys.version_info.minor}"
    home = Path(os.environ.get("CARDIO_ENV") or own).resolve()
    python = str(home / ("Scripts/python.exe" if os.name == "nt" else "bin/python"))
    stamp = home / f"installed-{extra}"
    wanted = hashlib.sha256(b"".join((ROOT / name).read_bytes() for name in ("requirements.txt", "pyproject.toml")))
    wanted.update(os.fsencode(ROOT))
    try:
        if not stamp.exists() or stamp.read_bytes() != wanted.digest():
            print(f"Installing into {home}. This takes a few minutes, once.", file=sys.stderr)
            if not stamp.parent.joinpath("installed-").exists() and subprocess.call(
                [sys.executable, "-m", "venv", str(home)]
            ):
                return _failed("No environment could be made. On Debian or Ubuntu, install python3-venv.")
            install = [
                "-m",
                "pip",
                "install",
                "--quiet",
                "-r",
                "requirements.txt",
                "-e",
                f".[{extra}]" if extra else ".",
            ]
            if subprocess.call([python, *install], cwd=ROOT):
                return _failed("The libraries could not be installed. Check the connection, and try again.")
            for one in {stamp, home / "installed-"}:
                one.write_bytes(wanted.digest())
        return subprocess.call([python, *arguments])
    except KeyboardInterrupt:
        return 130


def _failed(sentence: str) -> int:
    print(sentence, file=sys.stderr)
    return 2
