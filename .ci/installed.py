"""The main job with an installed copy, away from the checkout: the command line, then the dashboard and its worker."""

import os
import subprocess
import sys
import tempfile
import time
import tomllib
from pathlib import Path

from streamlit.testing.v1 import AppTest

from cardio_core import RiskModel
from cardio_core.cli.launch import app_script
from cardio_core.cohort.simulated import simulate_patients

cardio, app = Path(sys.executable).with_name("cardio"), app_script()
assert "site-packages" in app.parts, app
assert tomllib.loads((app.parent / ".streamlit/config.toml").read_text("utf-8"))["server"]["address"] == "127.0.0.1"

# Stored models must outlive the libraries that fitted them, and these are the newest.
for stored in Path(__file__).parents[1].glob("tests/stored/*/*.cardio"):
    RiskModel.load(stored)

os.chdir(tempfile.mkdtemp(dir="."))
os.environ["CARDIO_HOME"] = str(Path("home").resolve())
simulate_patients(400).to_csv("cohort.csv", index=False)
run = [
    "run",
    "cohort.csv",
    "--outcome",
    "death_30d",
    "--sampler",
    "smote-tomek",
    "--model",
    "mlp",
    "--model",
    "blend",
    "--out",
    ".",
]
subprocess.run([cardio, *run], check=True)
risks = subprocess.run([cardio, "predict", "model.cardio", "cohort.csv"], check=True, capture_output=True).stdout
assert len(risks.splitlines()) == 401

sys.path.insert(0, str(app.parent))  # as `streamlit run` does
page = AppTest.from_file(app, default_timeout=120).run()
page.button[0].click().run()
page.switch_page("pages/patient.py")
deadline = time.monotonic() + 180
while not (examples := [button for button in page.run().button if button.label == "High risk"]):
    assert not page.error, page.error[0].value
    assert time.monotonic() < deadline
    time.sleep(1)
print("The worked example gives a risk of", examples[0].click().run().metric[0].value)
