import io
import json
import re
import shlex
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from cardio_core.cli import main
from cardio_core.cohort.simulated import simulate_patients
from tests.making import cardio, mixed_table


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cli")
    mixed_table().assign(site=list("AB") * 120).to_csv(folder / "cohort.csv", index=False)
    options = [
        "--outcome",
        "result",
        "--event",
        "1",
        "--drop",
        "noise",
        "--model",
        "logistic",
        "--model",
        "xgboost",
        "--fold-column",
        "site",
    ]
    with pytest.raises(SystemExit, match="0"):
        main(["run", str(folder / "cohort.csv"), *options, "--set", "hybrid.count=3", "--out", str(folder / "out")])
    return folder


def test_list(capsys):
    listed = json.loads(cardio(capsys, "list", "--json")[1])
    assert list(listed) == ["selectors", "samplers", "models", "recipes"]
    assert {"none", "hybrid"} <= set(listed["selectors"])


def test_inspect(capsys, folder):
    found = json.loads(cardio(capsys, "inspect", folder / "cohort.csv", "--outcome", "result", "--json")[1])
    table, marker = pd.read_csv(folder / "cohort.csv"), found["variables"][0]
    assert found["rows"] == 240
    assert (marker["missing"], marker["median"], marker["role"]) == (
        table["marker"].isna().sum(),
        table["marker"].median(),
        "predictor",
    )
    assert found["variables"][6]["role"] == "outcome"
    assert "240 rows" in cardio(capsys, "inspect", folder / "cohort.csv")[1]


def test_run_writes_what_scripts_rely_on(folder):
    predictions, summary = (
        pd.read_csv(folder / "out/predictions.csv"),
        json.loads((folder / "out/summary.json").read_bytes()),
    )
    assert list(predictions) == ["row", "fold", "outcome", "logistic", "xgboost", "reference"]
    assert predictions["outcome"].tolist() == mixed_table()["result"].tolist()
    assert predictions["fold"].tolist() == [1, 2] * 120
    assert summary["models"]["xgboost"]["metrics"]["auc"]["value"] == pytest.approx(
        roc_auc_score(predictions["outcome"], predictions["xgboost"])
    )
    assert len(summary["selected"]) == 3
    assert "noise" not in summary["selected"]


def test_the_recipe_and_steps_rerun_to_the_same_numbers(capsys, folder, tmp_path):
    again = ["--recipe", folder / "out/recipe.toml", "--steps", folder / "out/steps.json", "--out", tmp_path]
    assert cardio(capsys, "run", folder / "cohort.csv", "--outcome", "result", *again)[0] == 0
    assert (tmp_path / "predictions.csv").read_bytes() == (folder / "out/predictions.csv").read_bytes()


def test_predict_and_validate_with_other_names(capsys, folder, tmp_path):
    model, table = folder / "out/model.cardio", mixed_table(seed=1)
    table.to_csv(tmp_path / "same.csv", index=False)
    other = table.assign(marker=table["marker"] * 10, result=table["result"].map({0: "A", 1: "D"})).rename(
        columns={"marker": "mrk"}
    )
    other.to_csv(tmp_path / "other.csv", index=False)
    code, _, errors = cardio(capsys, "predict", model, tmp_path / "other.csv")
    assert (code, '"marker"' in errors) == (2, True)
    mapped = ["--map", "marker=mrk", "--factor", "marker=0.1"]
    same, other = (
        pd.read_csv(io.StringIO(cardio(capsys, "predict", model, *rest)[1]))
        for rest in ([tmp_path / "same.csv"], [tmp_path / "other.csv", *mapped])
    )
    assert other["risk"].tolist() == pytest.approx(same["risk"].tolist(), abs=1e-6)
    levels = ["--level", "result:A=0", "--level", "result:D=1", "--update", "slope", "--out", tmp_path / "out"]
    assert cardio(capsys, "validate", model, tmp_path / "other.csv", *mapped, *levels)[0] == 0
    summary = json.loads((tmp_path / "out/summary.json").read_bytes())
    assert summary["metrics"]["auc"]["value"] == pytest.approx(roc_auc_score(table["result"], same["risk"]), abs=1e-3)
    assert (tmp_path / "out/updated.cardio").exists()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--outcome", "reslt"], 'Did you mean "result"'),
        (["--outcome", "result", "--event", "7"], "no value"),
        (["--outcome", "result", "--model", "magic"], "no model"),
        (["--outcome", "result", "--blanks", "zero"], "blanks"),
        (["--outcome", "result", "--drop", "nothing"], "no column"),
        (["--outcome", "marker"], "different values"),
        (["--outcome", "result", "--days", "30"], "follow-up column"),
    ],
)
def test_bad_input_exits_with_2_and_a_sentence(capsys, folder, tmp_path, options, words):
    code, output, errors = cardio(capsys, "run", folder / "cohort.csv", *options, "--out", tmp_path / "out")
    assert (code, output, errors.count("\n")) == (2, "", 1)
    assert words in errors


def test_help_and_the_first_page_import_no_data_library():
    script = (
        "import sys, cardio_core.cli, cardio_core.cli.launch, pages.widgets.studies; "
        "print({'pandas', 'sklearn', 'shap'} & set(sys.modules))"
    )
    assert (
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.strip()
        == "set()"
    )


def test_a_file_named_like_a_command_does_not_hide_it(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "list").touch()
    assert "hybrid" in cardio(capsys, "list")[1]


def test_established_scores_join_a_run_and_a_validation(capsys, tmp_path):
    table = simulate_patients(500).rename(columns={"heart_rate": "x: 1"})
    table.to_csv(file := tmp_path / "cohort.csv", index=False)
    run = ["run", file, "--outcome", "death_30d", "--selector", "none", "--model", "logistic", "--out", tmp_path]
    validate = ["validate", tmp_path / "model.cardio", file, "--out", tmp_path / "other"]
    known = table.dropna(subset=["x: 1", "systolic_bp"])
    for command in (run, validate):
        code, _, said = cardio(
            capsys, *command, "--scores", "--score-input", "heart rate=x: 1", "--score-input", "killip="
        )
        scores = json.loads((command[-1] / "summary.json").read_bytes())["scores"]
        assert (code, "systolic=systolic_bp:mmHg" in said) == (0, True)
        assert "Killip" in scores["GRACE"]["reason"]
        assert scores["Shock index"]["auc"]["value"] == pytest.approx(
            roc_auc_score(known["death_30d"] == "yes", known["x: 1"] / known["systolic_bp"])
        )
    for wish, words in (
        ("pulse=age", "not an input"),
        ("creatinine=creatinine", "mg/dL"),
        ("systolic=killip", "cannot"),
    ):
        code, _, said = cardio(capsys, *validate, "--score-input", wish)
        assert (code, words in said) == (2, True)


QUICK = ("--selector", "none", "--model", "logistic")


def test_a_run_says_what_it_did_and_each_option_that_it_names_works(capsys, tmp_path):
    table = mixed_table(blanks=0).rename(columns={"result": "survived"})
    table = table.assign(
        after=table["survived"] * -8 + np.random.default_rng(0).normal(size=240),
        level=table["level"].mask(table.index < 9, 999),
    )
    table.assign(**{"years smoked": [0, 0, *range(20, 48)] * 8}).to_csv(file := tmp_path / "a.csv", index=False)
    run = ["run", file, "--outcome", "survived", *QUICK, "--out", tmp_path / "out"]
    code, _, said = cardio(capsys, *run)
    assert (code, "--event" in said) == (2, True)
    said = cardio(capsys, *run, "--event", "0")[2]
    assert f'"survived" = "0" (no): {(table["survived"] == 0).sum()} of 240 patients' in said
    offered = [shlex.split(one) for one in re.findall(r'--(?:answer|keep) (?:"[^"]+"|\S+)', said)]
    assert {one[1] for one in offered} >= {"after:leak=use", "after", "level:999=real", "level", "years smoked:0=blank"}

    def state(*options):
        found = json.loads(
            cardio(capsys, "inspect", file, "--outcome", "survived", "--event", "0", *options, "--json")[1]
        )
        return {one["name"]: (one["role"], one["missing"]) for one in found["variables"]}

    states = {option[1]: state(*option) for option in offered}
    assert [state()[name] for name in ("after", "level", "years smoked")] == [
        ("excluded", 0),
        ("predictor", 9),
        ("predictor", 0),
    ]
    assert states["after"]["after"] == states["after:leak=use"]["after"] == ("predictor", 0)
    assert states["level"]["level"] == states["level:999=real"]["level"] == ("predictor", 0)
    assert states["years smoked:0=blank"]["years smoked"] == ("predictor", 16)
    assert cardio(capsys, *run, "--event", "0", "--answer", "after:leak=use", "--answer", "level:999=real")[0] == 0
    replayed = state("--steps", tmp_path / "out/steps.json")
    assert (replayed["after"], replayed["level"]) == (("predictor", 0), ("predictor", 0))


def test_a_folder_changes_whole_or_not_at_all(capsys, folder, tmp_path, monkeypatch):
    out = shutil.copytree(folder / "out", tmp_path / "out")
    (out / "leakage.json").write_text("{}", encoding="utf-8")
    (out / "mine.txt").write_text("notes", encoding="utf-8")
    run = ["run", folder / "cohort.csv", "--outcome", "result", *QUICK, "--out", out]

    def contents():
        return {path.name: path.read_bytes() for path in out.iterdir()}

    before = contents()
    code, _, said = cardio(capsys, "validate", out / "model.cardio", folder / "cohort.csv", "--out", out)
    assert (code, "holds a run" in said, contents()) == (2, True, before)

    def failing(source, target):
        if source.name == "steps.json" and target.parent == out:
            raise OSError(28, "No space left on device")
        source.replace(target)

    with monkeypatch.context() as patch:
        patch.setattr("cardio_core.cli.output.move", failing)
        assert (cardio(capsys, *run)[0], contents()) == (2, before)
    assert cardio(capsys, *run)[0] == 0
    assert contents().keys() == before.keys() - {"leakage.json"}
    assert [name for name, content in contents().items() if content == before[name] != b"{}"] == ["mine.txt"]


def test_a_folder_is_checked_before_fitting(capsys, folder, tmp_path):
    (tmp_path / "report.html").mkdir()
    for out in (tmp_path, folder / "cohort.csv" / "below"):
        code, _, said = cardio(capsys, "run", folder / "cohort.csv", "--outcome", "result", "--out", out)
        assert (code, said.count("\n")) == (2, 1)


def test_added_value_centres_and_optimism_reach_the_summary_and_are_saved(capsys, tmp_path):
    mixed_table(600).assign(hospital=np.arange(600) % 5).to_csv(file := tmp_path / "cohort.csv", index=False)
    usual = "run", file, "--outcome", "result", "--model", "compact", "--out"
    code, printed, _ = cardio(
        capsys, *usual, tmp_path / "a", "--added", "marker", "--centre", "hospital", "--bootstrap", 20
    )
    assert (code, "marker added information to the model's other variables" in printed) == (0, True)
    saved = "--analysis", tmp_path / "a/analysis.json", "--recipe", tmp_path / "a/recipe.toml"
    cardio(capsys, *usual, tmp_path / "b", *saved)
    cardio(capsys, "validate", tmp_path / "a/model.cardio", file, "--out", tmp_path / "c")
    first, again, validated = (json.loads((tmp_path / out / "summary.json").read_bytes()) for out in "abc")
    assert first["added_value"]["p"] < 0.001 < 0.05 < first["added_value"]["delta_auc"]
    assert (first["added_value"], first["centres"]) == (again["added_value"], again["centres"])
    assert first["optimism"]["compact"]["auc"]["corrected"] < first["optimism"]["compact"]["auc"]["apparent"]
    assert list(first["centres"]["each"]) == list(validated["centres"]["each"]) == list("01234")
    assert cardio(capsys, *usual, tmp_path / "d", "--cut-off", 5)[2].endswith("between 0% and 100%.\n")


def test_options_that_do_not_go_together_are_refused_before_any_fit(capsys, tmp_path):
    mixed_table().to_csv(file := tmp_path / "cohort.csv", index=False)
    options = "--outcome", "result", "--bootstrap", 20, "--leakage-check", "--out", tmp_path / "out"
    code, _, errors = cardio(capsys, "run", file, *options)
    assert (code, "needs folds" in errors, "Running" in errors) == (2, True, False)
