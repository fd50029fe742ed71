"""Starting the dashboard."""

import os
import sys
from importlib import import_module
from pathlib import Path

from cardio_core.cli.output import say
from cardio_core.errors import InputError
from cardio_core.study.access import LOOPBACK
from cardio_core.study.network import live_addresses, own_names


def app_script() -> Path:
    """A checkout's own app, which an editable install would otherwise shadow with a copy; else the wheel's."""
    package = Path(__file__).parents[1]
    return package / "dashboard" / "app.py" if (package / "dashboard").exists() else package.parent / "app.py"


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
    page = None
    if model:
        from cardio_core.reporting.calculator import calculator_html, refusal
        from cardio_core.risk.model import RiskModel

        loaded = RiskModel.load(model)
        page = calculator_html(loaded) if calculator and not refusal(loaded) else None
    wishes = {"CARDIO_MODEL": model and model.resolve(), "CARDIO_CALCULATOR": calculator, "CARDIO_SCHEDULER": scheduler}
    os.environ.update({name: str(value) for name, value in wishes.items() if value})
    names = [*hosts, *(own_names() if share else [])]
    settings: dict[str, object] = {"server.headless": not browser} | ({"server.port": port} if port else {})
    settings |= {"server.allowedHosts": [*LOOPBACK, *names]} if names else {}
    if share:
        settings |= {"server.address": "0.0.0.0", "browser.serverAddress": names[0]}
        live = ", ".join(live_addresses())
        say(
            f"Others reach this machine at {live}."
            if live
            else "This machine is on no network, so nobody else can reach it."
        )
    sys.argv = [str(app_script())]  # Streamlit takes its settings from beside this
    sys.path.insert(0, str(app_script().parent))
    import_module("pages.widgets.serving").serve(app_script(), settings, page)
