"""`python tests` installs what the tests need, and runs them. Further arguments go to pytest."""

import os
import sys
from pathlib import Path

sys.path[0] = str(Path(__file__).resolve().parents[1])

from cardio_core.bootstrap import ROOT, run_installed

if data := os.environ.get("CARDIO_DATA"):
    os.environ["CARDIO_DATA"] = str(Path(data).resolve())
os.chdir(ROOT)
sys.exit(run_installed(["-m", "pytest", "-n", "2", *sys.argv[1:]], "test"))
