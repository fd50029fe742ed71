"""The manual's examples, run in order."""

import inspect
import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

import cardio_core
from cardio_core.recipe import parse_recipe
from tests.making import cardio

ROOT = Path(__file__).parents[1]


def blocks(page, kinds):
    return re.findall(rf"```({kinds})\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.DOTALL)


def follow(page, capsys):
    for kind, code in blocks(page, "python|sh"):
        if kind == "python":
            exec(code, {})
            continue
        for line in code.splitlines():
            assert cardio(capsys, *shlex.split(line)[1:])[0] == 0, line


def test_the_command_line_and_library(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    follow("interfaces.md", capsys)
    assert "repeats patients" in capsys.readouterr().out


def test_the_tutorials_validation_gives_its_figures(capsys, tmp_path, monkeypatch, cohorts):
    monkeypatch.chdir(tmp_path)
    for name in ("gusto.csv", "whas500.csv"):
        shutil.copy(cohorts / name, tmp_path)
    follow("tutorial.md", capsys)
    assert {"nomogram.svg", "calculator.html"} <= {path.name for path in Path("whas").iterdir()}
    metrics = json.loads(Path("others/summary.json").read_bytes())["metrics"]
    row = re.search(r"summary\.json` (.*)", (ROOT / "docs/tutorial.md").read_text(encoding="utf-8"))[1]
    measured = [*metrics["auc"].values(), metrics["slope"]["value"], metrics["intercept"]["value"]]
    assert [float(number) for number in re.findall(r"\d\.\d+", row)] == pytest.approx(measured, abs=0.005)


def test_the_recipe_example():
    assert len(parse_recipe(blocks("formats.md", "toml")[0][1].encode()).candidates()) == 5


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))], ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_a_notebook_can_show_each_public_signature():
    shown = {
        name: str(inspect.signature(getattr(cardio_core, name))) for name in cardio_core.__all__ if name != "InputError"
    }
    assert "Run" in shown["analyse"]
