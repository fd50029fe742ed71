"""No one patient's text leaves in a report, a pack or a model file."""

import io
import zipfile

import numpy as np

from cardio_core import analyse, open_cohort, run_recipe
from cardio_core.cohort import steps
from cardio_core.cohort.dictionary import apply_dictionary
from cardio_core.cohort.editing import edited
from cardio_core.reporting.manuscript import run_document
from cardio_core.reporting.pack import manuscript_pack
from tests.making import mixed_table, quick


def unpacked(content):
    if not content.startswith(b"PK"):
        return content
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return b"".join(unpacked(archive.read(name)) for name in archive.namelist())


def test_exports_name_no_cell_and_no_rare_free_text(monkeypatch):
    monkeypatch.setattr("cardio_core.reporting.pack._drawn", lambda *_: ({}, "Not drawn."))
    table = mixed_table(blanks=0).astype({"level": object}).assign(mrn=np.r_[[0] * 6, 6:240], remark="fine", dx="STEMI")
    table.loc[:5, "colour"] = "SECRET one patient, six rows"
    table.loc[9, "level"], table.loc[10, "marker"] = "SECRET phone", 7654.321
    table.loc[11, "remark"], table.loc[12, "remark"], table.loc[100:, "remark"] = "SECRET a", "SECRET b", "well"
    table.loc[13, "dx"], table.loc[14, "dx"], table.loc[15, "stage"] = "I21.4", "Takotsubo", "trivial"
    table.loc[16, "dx"] = "SECRET7"
    cohort = apply_dictionary(open_cohort(table, "result"), b"column,levels\ndx,STEMI; Takotsubo\n").cohort
    cohort = edited(
        cohort,
        steps.MergeLevels(column="remark", levels=("SECRET a", "well"), label="good"),
        steps.KeepEligible(column="remark", levels=("fine", "well", "SECRET b")),
    )
    run = run_recipe(cohort, quick())
    model = run.model()
    exported = unpacked(model.export()) + unpacked(manuscript_pack(run_document(analyse(run))))
    assert b"SECRET" not in exported
    assert b"7654" not in exported.replace(unpacked(model.export()), b"").split(b"<script>")[0]
    assert all(name in exported for name in (b"I21.4", b"Takotsubo", b"trivial", b"other (rare)"))
    assert cohort.analysed.all()
    assert (cohort.values("remark") == cohort.values("remark")[100]).sum() == 141


def test_a_control_character_breaks_nothing(monkeypatch):
    monkeypatch.setattr("cardio_core.reporting.pack._drawn", lambda *_: ({}, "Not drawn."))
    table = mixed_table().rename(columns={"marker": "lab\x07value"}).replace("red", "r\x01ed")
    run = run_recipe(open_cohort(table, "result"), quick())
    assert b"lab value" in unpacked(manuscript_pack(run_document(analyse(run))))
