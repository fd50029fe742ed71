"""Starting the dashboard."""

import os
import runpy
import socket
import sys
from pathlib import Path

import psutil

from cardio_core.errors import InputError
from cardio_core.study.access import LOOPBACK


def app_script() -> Path:
    """A checkout's own app, which an editable install would otherwise shadow with a copy; else the wheel's."""
    package = Path(__file__).parents[1]
    return package / "dashboard" / "app.py" if (package / "dashboard").exists() else package.parent / "app.py"


def _own_names() -> list[str]:
    addresses = [one.address for own in psutil.net_if_addrs().values() for one in own if one.family == socket.AF_INET]
    name = socket.gethostname().lower()
    return [*(address for address in addresses if not address.startswith("127.")), name, f"{name}.local"]


def launch(
    model: Path | None,
    port: int | None,
    browser: bool,
    share: bool,
    hosts: list[str],
    calculator: bool,
    scheduler: str | None,
) -> None:
    if calculator and not model:
        raise InputError("A calculator needs a model file: cardio model.cardio --calculator.")
    if model:
        from cardio_core.risk.model import RiskModel

        RiskModel.load(model)
    wishes = {"CARDIO_MODEL": model and model.resolve(), "CARDIO_CALCULATOR": calculator, "CARDIO_SCHEDULER": scheduler}
    os.environ.update({name: str(value) for name, value in wishes.items() if value})
    names = [*hosts, *(_own_names() if share else [])]
    settings = [f"--server.headless={not browser}", *([f"--server.port={port}"] if port else [])]
    settings += [f"--server.allowedHosts={name}" for name in (*LOOPBACK, *names) if names]
    if share:
        # Told no address to show, Streamlit would ask an outside service for this machine's.
        settings += ["--server.address=0.0.0.0", f"--browser.serverAddress={names[0]}"]
    sys.argv = ["streamlit", "run", str(app_script()), *settings]
    runpy.run_module("streamlit", run_name="__main__")
