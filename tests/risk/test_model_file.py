import io
import json
import re
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cardio_core import InputError, RiskModel, open_cohort, run_recipe
from cardio_core.models import MODELS
from cardio_core.risk.model_file import FORMAT
from tests.making import mixed_table, quick

STORED = Path(__file__).parents[1] / "stored"
ROWS = 263


@pytest.fixture(scope="module")
def content(run):
    return run.model("logistic").export()


def rewritten(content, member, change):
    buffer = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(buffer, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name).decode()) if name == member else old.read(name))
    return buffer.getvalue()


def lengths(value):
    if isinstance(value, str) and value.startswith("{"):
        value = json.loads(value)
    if isinstance(value, list):
        yield len(value)
    for part in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from lengths(part)


@pytest.mark.parametrize("name", [name for name in MODELS if "svm" not in name and name not in {"cnn", "cox"}])
def test_no_export_holds_patients(name):
    table = mixed_table(ROWS).assign(record=[f"MRN{7_700_000 + n}" for n in range(ROWS)])
    table["level"] = np.random.default_rng(0).normal(500, 50, ROWS).round(4)
    recipe = quick(models=(name,), samplers=("smote",), settings={"bayesian-network": {"units": 2}})
    with zipfile.ZipFile(io.BytesIO(run_recipe(open_cohort(table, "result"), recipe).model().export())) as archive:
        texts = [archive.read(member).decode() for member in archive.namelist()]
    numbers = np.array(re.findall(r"\b\d{3}\.\d{3,}", "".join(texts)), dtype=float).round(4)
    assert "MRN" not in "".join(texts)
    # Made-up check patients have the same precision, so one may match by chance.
    assert np.isin(table["level"][table["level"].round(2) != table["level"]], numbers).sum() <= 1
    assert ROWS not in {length for text in texts for length in lengths(text)}


def test_a_model_made_of_patients_is_not_exported(tmp_path):
    model = run_recipe(open_cohort(mixed_table(), "result"), quick(models=("svm",))).model()
    with pytest.raises(InputError, match="support vectors"):
        model.save(tmp_path / "model.cardio")
    assert not list(tmp_path.glob("*.cardio"))


@pytest.mark.parametrize(
    ("member", "change", "words"),
    [
        ("manifest.json", lambda text: text.replace(f": {FORMAT}", f": {FORMAT + 1}"), "newer"),
        ("manifest.json", lambda _: "{}", "not a Cardio"),
        ("model.json", lambda text: text.replace('"kind":"linear"', '"kind":"os.system"'), "damaged"),
        ("model.json", lambda text: re.sub(r'"slope":[\d.]+', '"slope":3.0', text), "does not give the risks"),
    ],
)
def test_a_changed_file_is_refused(content, member, change, words):
    with pytest.raises(InputError, match=words):
        RiskModel.load(rewritten(content, member, change))


def test_a_tree_that_points_outside_itself_is_refused(model):
    def change(text):
        return re.sub(r'(left_children\\":\[)1,', r"\g<1>99999999,", text)

    with pytest.raises(InputError, match="damaged"):
        RiskModel.load(rewritten(model.export(), "model.json", change))


@given(st.floats(0, 0.999))
def test_a_cut_file_is_refused(content, share):
    with pytest.raises(InputError):
        RiskModel.load(content[: int(share * len(content))])


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_files_of_every_released_format_give_the_same_risks(version):
    expected = json.loads((STORED / f"models-{version}" / "risks.json").read_bytes())
    for name, risk in expected["risks"].items():
        model = RiskModel.load(STORED / f"models-{version}" / name)
        assert model.predict(expected["patient"])[0] == pytest.approx(risk, abs=1e-6)


def test_a_model_of_the_first_release_states_the_settings_that_were_its_defaults():
    settings = {
        name: RiskModel.load(STORED / "models-1" / f"{name}.cardio").recipe.settings[name]
        for name in ("blend", "gradient-boosting")
    }
    assert settings["blend"] == {"splines": 1, "forest": 1, "xgboost": 1}
    assert settings["gradient-boosting"]["splits"] == "exact"
