"""Timing, and running a peer in an environment of its own."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

_PACKAGES = {
    "pycaret": ["pycaret==3.3.2", "six", "setuptools<80"],
    "autogluon": ["autogluon.tabular[lightgbm,catboost]", "xgboost-cpu"],
    "ebm": ["interpret-core", "pandas<3"],
    "fasterrisk": ["fasterrisk", "numpy<2", "pandas<3"],
    "survival": ["scikit-survival", "hazardous"],
    "selectors": ["boruta", "mrmr-selection", "imbalanced-learn"],
}


def timed(work: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[float, Any]:
    started = time.perf_counter()
    result = work(*arguments, **options)
    return time.perf_counter() - started, result


def ratio(theirs: float, ours: float) -> dict[str, str]:
    return {"Peer (s)": f"{theirs:.3g}", "Ours (s)": f"{ours:.3g}", "Times faster": f"{theirs / ours:.1f}"}


def run_peer(peer: str, task: str, **arrays: Any) -> Any:
    """The environment is made on first use, under `CARDIO_PEERS`. Most peers have no build for our Python."""
    home = Path(os.environ.get("CARDIO_PEERS", ".peers")).resolve() / peer
    python = home / ("Scripts" if os.name == "nt" else "bin") / "python"
    if not home.exists():
        subprocess.run([sys.executable if peer == "selectors" else "python3.11", "-m", "venv", home], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *_PACKAGES[peer]], check=True)
    with tempfile.TemporaryDirectory() as folder:
        np.savez(Path(folder) / "given.npz", **arrays)
        done = subprocess.run(
            [python, "-I", Path(__file__).with_name("peers.py"), task], cwd=folder, capture_output=True, check=False
        )
        if done.returncode:
            raise RuntimeError(f"{peer} failed:\n{done.stderr.decode()[-2000:]}")
        return json.loads((Path(folder) / "answer.json").read_bytes())
