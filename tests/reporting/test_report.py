import io
import re
import shutil
import zipfile
from dataclasses import replace

import docx
import openpyxl
import pandas as pd
import pytest
from plotly.graph_objects import Figure

from cardio_core import Analysis, analyse, open_cohort, run_recipe
from cardio_core.reporting.document import exhibits_of
from cardio_core.reporting.html import report_html
from cardio_core.reporting.images import draw
from cardio_core.reporting.manuscript import run_document
from cardio_core.reporting.methods import methods
from cardio_core.reporting.pack import manuscript, manuscript_pack, tables_workbook
from cardio_core.reporting.spreadsheets import csv_text, workbook
from cardio_core.reporting.tripod import checklist
from cardio_core.scores.mapping import suggest_for
from tests.making import mixed_cohort, mixed_table, quick

HOSTILE = "=1+1 <img src=x onerror=alert(1)></script>"


@pytest.fixture(scope="module")
def document(run):
    return run_document(analyse(run, Analysis(model="logistic", score_columns=suggest_for(run.cohort))))


@pytest.fixture(scope="module")
def hostile():
    table = mixed_table().rename(columns={"marker": HOSTILE}).replace({"severe": "<b>severe</b>"})
    table["name"] = [f"Patient Zq{n}" for n in range(len(table))]
    run = run_recipe(open_cohort(table, "result"), quick(selectors=("hybrid",)))
    return run_document(analyse(run))


def test_the_paper_is_short_and_the_rest_is_in_the_supplement(document):
    assert [one.title for one in document.paper if not one.minor] == ["Abstract", "Methods", "Results"]
    numbers = [number for number in document.numbered().values() if number.split()[1].isdigit()]
    assert sorted(numbers) == [*(f"Figure {n}" for n in (1, 2, 3, 4)), *(f"Table {n}" for n in (1, 2, 3))]
    titles = " ".join(exhibit.title for exhibit in exhibits_of(document.supplement))
    assert all(wanted in titles for wanted in ("subgroups", "Odds", "equation", "Established", "Risk groups"))
    assert [one.title for one in exhibits_of(document.cover_note)] == ["Checks of the data", "TRIPOD+AI checklist"]


def test_every_figure_is_valid_plotly(document):
    figures = [exhibit.figure for exhibit in document.numbered() if exhibit.figure is not None]
    assert len(figures) > 7
    for figure in figures:
        assert len(Figure(figure.to_dict()).data) == len(figure.data)


def test_the_methods_are_those_that_ran():
    run = run_recipe(
        mixed_cohort(), quick(selectors=("mrmr",), samplers=("adasyn",), seed=7, settings={"mrmr": {"count": 3}})
    )
    text = " ".join(methods(analyse(run)).values())
    assert all(words in text for words in ("mRMR", "set number: 3", "ADASYN", "2-fold", "seed 7", "240 patients"))
    assert not any(words in text for words in ("ybrid", "forest", "jax", "compact"))


def test_users_text_stays_text_and_patients_stay_out(hostile):
    page = report_html(hostile)
    assert "<img src=x" not in page
    assert "<b>severe" not in page
    assert "&lt;img src=x" in page
    assert "Zq1" not in page
    assert not re.search(r"<(script|link|img)[^>]+(src|href)=", page.partition("<script>")[0])
    cells = [
        cell for sheet in openpyxl.load_workbook(io.BytesIO(tables_workbook(hostile))) for row in sheet for cell in row
    ]
    assert any(str(cell.value).startswith("=1+1") for cell in cells)
    assert all(cell.data_type != "f" for cell in cells)


def test_no_cell_of_a_download_is_a_formula():
    table = pd.DataFrame({"=head": ["=1+1", "{=2+2}", "-3"], "n": [-1.5, 2, 3]})
    assert csv_text(table) == "'=head,n\n'=1+1,-1.5\n{=2+2},2.0\n-3,3.0\n"
    sheet = openpyxl.load_workbook(io.BytesIO(workbook({"T": ("=title", table)})))["T"]
    assert {cell.data_type for row in sheet for cell in row} == {"s", "n"}


def test_numbers_in_a_workbook_are_numbers_with_their_format():
    table = pd.DataFrame([["12", "1,250", "7.5%", "+0.020", "007", "<0.001"]])
    cells = openpyxl.load_workbook(io.BytesIO(workbook({"T": ("", table)})))["T"][4]
    assert [cell.value for cell in cells] == ["12", 1250, 0.075, 0.02, "007", "<0.001"]
    assert [cell.number_format for cell in cells[1:4]] == ["#,##0", "0.0%", "+0.000;-0.000"]


def test_the_pack_holds_every_table_and_figure(document, need):
    need(shutil.which("chromium"), "Chromium")
    short = replace(document, supplement=document.supplement[:1])
    with zipfile.ZipFile(io.BytesIO(manuscript_pack(short))) as archive:
        assert {
            "tables/Table 1.csv",
            "figures/Figure 1.svg",
            "tables.xlsx",
            "supplement.docx",
            "cover-note.docx",
        } <= set(archive.namelist())
        assert int.from_bytes(archive.read("figures/Figure 1.png")[16:20]) == 2000
        word = docx.Document(io.BytesIO(archive.read("manuscript.docx")))
    assert (len(word.inline_shapes), len(word.tables)) == (4, 3)


def test_a_figure_is_the_same_whatever_was_drawn_before_it(document, need):
    need(shutil.which("chromium"), "Chromium")
    figures = [exhibit.figure for exhibit in document.numbered() if exhibit.figure is not None][:4]
    forwards, backwards = draw(figures, ("png",)), draw(figures[::-1], ("png",))
    assert forwards == backwards[::-1]
    assert len({one["png"] for one in forwards}) == 4


def test_without_a_browser_word_says_why_figures_are_absent(document, monkeypatch, tmp_path):
    monkeypatch.setenv("BROWSER_PATH", str(tmp_path / "absent"))
    word = docx.Document(io.BytesIO(manuscript(document)))
    assert not word.inline_shapes
    assert any("figures are absent" in paragraph.text for paragraph in word.paragraphs)


def test_the_checklist_has_all_52_rows():
    table = checklist(["Methods"], development=True).table.set_index("Item")
    assert len(table) == 52
    assert table.loc["24", "Section here"] == "Does not apply"
    assert table.loc["23a", "Still to write"] == "All"
