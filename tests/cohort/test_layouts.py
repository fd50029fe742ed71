"""Headers, summary rows, units in cells, dates and encodings."""

import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

from cardio_core import InputError, open_cohort
from cardio_core.cohort.dates import as_days
from cardio_core.cohort.derivations import Derivation
from cardio_core.cohort.reading import ReadOptions, read_table
from cardio_core.cohort.steps import Derive
from cardio_core.errors import AmbiguousFileError

BODY = [[50 + at, 180 - 2 * at, at % 2] for at in range(30)]


def text(rows, separator=","):
    return "".join(separator.join("" if cell is None else str(cell) for cell in row) + "\n" for row in rows).encode()


def workbook(rows, merged=(), hidden=(), at=(1, 1)):
    book = openpyxl.Workbook()
    for row, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            if cell is not None:
                book.active.cell(row + at[0], column + at[1], cell)
    for cells in merged:
        book.active.merge_cells(cells)
    for row in hidden:
        book.active.row_dimensions[row].hidden = True
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def column(name, cells):
    return read_table(text([["n", name], *([at % 7, cell] for at, cell in enumerate(cells))], "\t"))


@pytest.mark.parametrize(
    ("content", "names"),
    [
        (
            text(
                [
                    ["", "Admission", "", "At discharge", "", ""],
                    ["Age", "SBP", "HR", "SBP", "HR", "Death"],
                    *(row * 2 for row in BODY),
                ]
            ),
            ["Age", "Admission SBP", "Admission HR", "At discharge SBP", "At discharge HR", "Death"],
        ),
        (
            workbook(
                [
                    ["Age", "Day 3", None, None, None, "Death"],
                    [None, "a", "b", "c", "d", None],
                    *(row * 2 for row in BODY),
                ],
                ["B1:E1"],
            ),
            ["Age", "Day 3 a", "Day 3 b", "Day 3 c", "Day 3 d", "Death"],
        ),
        (
            workbook(
                [[None, "Later", None, None, None, None], list("abcdef"), *(row * 2 for row in BODY)],
                ["D3:E3"],
                at=(3, 3),
            ),
            ["a", "Later b", "Later c", "d", "e", "f"],
        ),
        (workbook([["Registry"], list("abc"), *BODY], ["A1:C1"]), list("abc")),
        (
            text([["Registry", "exported today", "", "", "", ""], list("abcdef"), *(row * 2 for row in BODY)]),
            list("abcdef"),
        ),
        (
            text([['"a"', '"b"', '"c"'], *([f'"{at}"', *row] for at, row in enumerate(BODY, 1))], " "),
            ["column 1", *"abc"],
        ),
    ],
    ids=["groups", "merged", "offset", "merged title", "title", "R"],
)
def test_headers(content, names):
    frame = read_table(content).frame
    assert (list(frame), len(frame)) == (names, 30)


@pytest.mark.parametrize(
    ("last", "patients"),
    [
        ([[None, None, None, 15]], 30),
        ([[None, 1935, 4530, 15]], 30),
        ([[None, 64.5, 151, 0.5]], 30),
        ([["Mean", 64.5, 151, 0.5], ["SD", 8.8, 17.6, 0.51], ["Max", 79, 180, 1]], 30),
        ([["Summe", 1935, 4530, 15], ["Exported by the ward", None, None, None]], 30),
        ([["Min", 50, 122, 0], ["Max", 79, 180, 1]], 30),
        ([[None, "64.5 ± 8.8", "151 ± 18", "15 (50%)"]], 30),
        ([["P29 Total", None, None, 1]], 30),
        ([["Max", 61, 133, 1]], 31),
        ([["Total occlusion", 61, 133, 1]], 31),
        ([[None, 97, None, None]], 31),
    ],
)
@pytest.mark.parametrize("save", [text, workbook])
def test_only_patients_are_rows(save, last, patients):
    rows = [["who", "age", "sbp", "died"], *([f"P{at}", *row] for at, row in enumerate(BODY)), *last]
    assert len(read_table(save(rows)).frame) == patients


def test_a_row_of_units_gives_the_units():
    table = read_table(text([["age", "sbp", "died"], ["years", "(mmHg)", "0/1"], *BODY]))
    assert (len(table.frame), table.units) == (30, {"age": "years", "sbp": "mmHg"})


def test_hidden_rows_are_mentioned():
    assert "3 hidden rows" in read_table(workbook([list("abc"), *BODY], hidden=[4, 5, 9])).notes[0].message


def test_a_stray_cell_far_away_is_named():
    book = openpyxl.load_workbook(io.BytesIO(workbook([list("abc"), *BODY])))
    book.active["ZZ900000"] = "x"
    book.save(buffer := io.BytesIO())
    with pytest.raises(InputError, match="column ZZ and row 900,000"):
        read_table(buffer.getvalue())


def test_a_damaged_workbook_is_refused_in_words():
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("xl/workbook.xml", "<")
        archive.writestr("xl/_rels/workbook.xml.rels", "<")
    with pytest.raises(InputError, match="damaged"):
        read_table(buffer.getvalue())


@pytest.mark.parametrize(
    ("name", "cell", "value"),
    [
        ("weight (kg)", "220 lb", 99.79),
        ("weight", "220 lb", 99.79),
        ("onset_hours", "90 min", 1.5),
        ("lvef", "35-40", 37.5),
        ("lvef", "35%", 35),
        ("age", "90+", 90),
        ("q", "220 lb", np.nan),
        ("q (kg)", "3 min", np.nan),
    ],
)
def test_a_cell_in_its_own_unit_or_a_range(name, cell, value):
    table = column(name, [cell, *range(50, 70)])
    assert table.frame[name].tolist() == pytest.approx([value, *range(50, 70)], abs=0.01, nan_ok=True)
    assert cell == "35%" or [note.count for note in table.notes] == [1]
    assert table.units.get(name) not in {"lb", "min"}


@pytest.mark.parametrize("cells", [["1st", "2nd", "3rd"], ["-", "1+", "2+"], ["-", "++", "+++"]])
def test_grades_stay_as_they_are_written(cells):
    assert column("q", cells * 9).frame["q"].tolist() == cells * 9


def test_a_laboratorys_flag_is_no_part_of_the_number():
    assert column("k", ["6.1 H", "2.9 L", "5.9*", "4.2"]).frame["k"].tolist() == [6.1, 2.9, 5.9, 4.2]
    assert np.isnan(column("urine (mL)", ["2 L", *range(900, 920)]).frame["urine (mL)"][0])


def test_a_header_far_wider_than_its_rows_is_refused():
    with pytest.raises(InputError, match="names 500 columns"):
        read_table(text([[f"c{at}" for at in range(500)], *BODY]))


def test_a_pair_of_pressures_is_two_columns():
    frame = column("BP (mmHg)", ["120/80", "", "164 / 95", "90/60", "135/85", "150/90"]).frame
    assert frame.iloc[:3, 1:].to_dict("list") == {
        "BP systolic": pytest.approx([120, np.nan, 164], nan_ok=True),
        "BP diastolic": pytest.approx([80, np.nan, 95], nan_ok=True),
    }
    assert "before/after" in column("before/after", ["84/82", "70/71", "90/85"]).frame


def test_thousands_with_a_point_are_asked_about():
    cells = ["1.201", "970", "428", "12.500"]
    with pytest.raises(AmbiguousFileError, match="thousands"):
        column("q", cells)
    assert column("q", [*cells, "0.5"]).frame["q"][0] == 1.201


def test_bands_are_in_order():
    variable = open_cohort(pd.DataFrame({"q": ["80+", "50-59", "<50", "60-79", "100-120"] * 9})).state.variables["q"]
    assert (variable.kind, [one.value for one in variable.levels]) == (
        "ordinal",
        ["<50", "50-59", "60-79", "80+", "100-120"],
    )


def test_a_long_id_keeps_every_digit():
    ids = [str(350_102_198_001_010_010 + at) for at in range(20)]
    assert column("q", ids).frame["q"].tolist() == ids


def test_redcaps_repeating_forms_become_one_row():
    header = ["record_id", "redcap_repeat_instrument", "redcap_repeat_instance", "age", "crea", "ef"]
    rows = ["1,,,61,,", "1,labs,2,,99,", "1,labs,1,,80,", "1,echo,1,,,55", "2,,,72,,", "3,,,55,,", "3,labs,1,,70,"]
    table = read_table(text([header, *([row] for row in rows)]))
    assert table.frame.fillna(0).to_numpy().tolist() == [[1, 61, 80, 55], [2, 72, 0, 0], [3, 55, 70, 0]]


@pytest.mark.parametrize(
    "cells",
    [
        ["2021-01-02", "2021-03-05", "25/03/2021", "2021-12-01"],
        ["2021年1月2日", "2021年3月5日", "2021年3月25日", "2021年12月1日"],
        ["02.01.2021", "05.03.2021", "25.03.2021", "01.12.2021"],
        ["1/2/21", "3/5/21", "3/25/21", "12/1/21"],
        ["02JAN2021:00:00:00", "05MAR2021:00:00:00", "25MAR2021:00:00:00", "01DEC2021:00:00:00"],
        ["02jan2021", "5 March 2021", "Mar 25, 2021", "01-Dec-2021"],
    ],
)
def test_dates_are_the_same_days_however_written(cells):
    state = open_cohort(pd.DataFrame({"seen": cells})).state
    assert as_days(state.variables["seen"], state.table).tolist() == [18629, 18691, 18711, 18962]


def test_a_cell_that_is_no_date_is_not_passed_over():
    state = open_cohort(pd.DataFrame({"seen": [f"2021-01-{day}" for day in range(10, 33)]})).state
    with pytest.raises(InputError, match="2021-01-32"):
        as_days(state.variables["seen"], state.table)


def test_a_date_in_a_custom_stata_format(tmp_path):
    pyreadstat.write_dta(
        pd.DataFrame({"seen": [21405.0, 21112.0, 21324.0]}),
        tmp_path / "a.dta",
        variable_format={"seen": "%tdMon_dd,_CCYY"},
    )
    assert read_table(tmp_path / "a.dta").frame["seen"][0] == "2018-08-09"


@pytest.mark.parametrize("suffix", ["dta", "parquet"])
def test_32_bit_floats_are_what_was_typed(tmp_path, suffix):
    frame, path = pd.DataFrame({"q": np.arange(1, 30, dtype="float32") / np.float32(10)}), tmp_path / f"a.{suffix}"
    frame.to_stata(path, write_index=False) if suffix == "dta" else frame.to_parquet(path)
    cohort = open_cohort(path).then(
        Derive(derivation=Derivation(name="c", formula="cut-off", measurements=("q",), number=1.3))
    )
    assert cohort.values("q").tolist() == [at / 10 for at in range(1, 30)]
    assert cohort.values("c").sum() == 17


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("creat (µmol/L)", "cp1252"),
        ("ciśnienie", "cp1250"),
        ("年龄", "gb18030"),
        ("возраст", "cp1251"),
        ("Größe", "cp1252"),
    ],
)
def test_an_encoding_is_right_or_asked_about_with_its_header(name, encoding):
    content = text([[name, "sbp", "died"], *BODY]).decode().encode(encoding)
    try:
        table = read_table(content)
    except AmbiguousFileError as asked:
        (answer,) = (value for value, shown in asked.choices.items() if name in shown)
        table = read_table(content, ReadOptions(encoding=answer))
    assert table.frame.columns[0] == name


def test_an_encoding_may_be_named_as_python_names_it():
    content = text([["größe", "b", "c"], *BODY]).decode().encode("utf-8-sig")
    assert [read_table(content, ReadOptions(encoding=name)).frame.columns[0] for name in ("utf-8-sig", "utf8")] == [
        "größe"
    ] * 2
    with pytest.raises(InputError, match="no encoding"):
        read_table(content, ReadOptions(encoding="klingon"))
