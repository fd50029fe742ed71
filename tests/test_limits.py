"""Input that is out of all proportion is refused in a sentence, and in little memory."""

import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.making import cardio, mixed_table

# The kernel's own count of this process's peak, which unlike ru_maxrss does not start from its parent's.
PEAK = """
import atexit, re
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]))
from cardio_core.cli import main
main()
"""
linux = pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc and writes to /dev/full.")


def model_bomb(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("manifest.json", '{"product": "cardio-workbench model", "format": 1}')
        archive.writestr("model.json", b'{"refit_scale": [' + b"0," * 10**8 + b"0]}")
    return "predict", path, path


def long_line(path):
    path.write_bytes(b"a,b\n1,2\n" + b"1," * 75_000_000)
    return "inspect", path


def wide_row(at):
    def write(path):
        path.write_bytes(b"a,b,c\n" + b"1,2,3\n" * at + b"1," * 4000 + b"1\n" + b"1,2,3\n" * 100_000)
        return "inspect", path

    return write


@linux
@pytest.mark.parametrize(
    ("write", "words"),
    [(model_bomb, "unpacks"), (long_line, "line of over"), (wide_row(5), "Row 7 "), (wide_row(500), "4,001 cells")],
)
def test_refusals_take_little_memory(tmp_path, write, words):
    done = subprocess.run([sys.executable, "-c", PEAK, *write(tmp_path / "file")], capture_output=True, text=True)
    assert (done.returncode, words in done.stderr) == (2, True)
    assert int(done.stdout) < 500_000


@pytest.mark.parametrize(
    "content", ["a = " + "[" * 5000 + "]" * 5000, "a = " + "{a = " * 5000, "[settings" + ".a" * 3000 + "]"], ids=len
)
def test_a_deeply_nested_recipe_gets_a_sentence(capsys, tmp_path, content):
    (tmp_path / "deep.toml").write_text(content, encoding="utf-8")
    code, _, said = cardio(
        capsys, "run", "a.csv", "--outcome", "y", "--recipe", tmp_path / "deep.toml", "--out", tmp_path
    )
    assert (code, said.count("\n"), "recipe" in said) == (2, 1, True)


@linux
@pytest.mark.parametrize("redirect", ["> /dev/full", ">&-"])
@pytest.mark.parametrize("command", ["list", "inspect cohort.csv"])
def test_a_closed_or_full_output_gets_a_sentence(tmp_path, command, redirect):
    mixed_table().to_csv(tmp_path / "cohort.csv")
    line = f"{Path(sys.executable).with_name('cardio')} {command} {redirect}"
    done = subprocess.run(line, shell=True, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "could not be printed" in done.stderr
