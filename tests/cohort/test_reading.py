import io
import zipfile

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cardio_core import InputError, open_cohort
from cardio_core.cohort.reading import ReadOptions, read_table, table
from cardio_core.errors import AmbiguousFileError

CLEAN = "age,sex,Troponin [ng/L],died\n61,male,0.25,no\n72,female,1.5,yes\n55,male,,no\n80,female,12.75,yes\n"


def frame(content, **options):
    return read_table(content.encode() if isinstance(content, str) else content, ReadOptions(**options)).frame


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace(",", "|"),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r"),
        "Registry export\n\n" + CLEAN.replace("55,", ",,,\n55,") + "\n\n",
        CLEAN.replace("55,", "age,sex,Troponin [ng/L],died\n55,"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("72", "７２").replace("55,male", "55,male."),
        CLEAN.replace("61,", "-,,-,\n61,"),
        *(CLEAN.replace(",,", f",{blank},") for blank in ("NA", "n/a", "?", "NULL", "#N/A", ".")),
        CLEAN.replace("0.25", "<0.25").replace("80", ">80"),
    ],
)
def test_ways_of_saving_give_the_same_cells(saved):
    pd.testing.assert_frame_equal(frame(saved), frame(CLEAN))


def test_spellings_of_yes_are_one_level():
    cohort = open_cohort(b"x,smoker\n1,yes\n2,Yes\n3,Y\n4,no\n5, NO\n6,n\n")
    assert cohort.state.encoded("smoker").values.tolist() == [1, 1, 1, 0, 0, 0]


def test_a_cell_that_cannot_be_read_is_counted():
    read = read_table(("x,y\n" + "".join(f"{n}.5,1\n" for n in range(60)) + "haemolysed,0\n").encode())
    assert read.frame["x"].isna().sum() == 1
    assert [(note.column, note.count) for note in read.notes if note.lost] == [("x", 1)]


def test_an_ambiguous_decimal_mark_is_asked_about():
    content = "a;b\n1,250;1\n2,500;0\n3,125;1\n"
    with pytest.raises(AmbiguousFileError, match="decimal"):
        frame(content.replace(";", "\t"))
    assert frame(content, decimal="comma")["a"].tolist() == [1.25, 2.5, 3.125]
    assert frame(content, decimal="point")["a"].tolist() == [1250, 2500, 3125]


@pytest.mark.parametrize(
    ("content", "words"),
    [(b"", "empty"), (b"%PDF-1.7 ...", "PDF"), (b"a,b\n", "no rows"), (b"PK\x03\x04junk", "damaged|cannot|not")],
)
def test_what_is_no_table_is_refused_in_words(content, words):
    with pytest.raises(InputError, match=words):
        frame(content)


def test_limits_are_refused():
    with pytest.raises(InputError, match="5,000"):
        frame(",".join(f"c{n}" for n in range(5001)) + "\n" + ",".join("1" * 5001))
    with pytest.raises(InputError, match="1,000,000 rows"):
        frame("a,b\n" + "1,2\n" * 1_000_200)
    with pytest.raises(InputError, match="200 MB"):
        frame(bytes(table.MOST_BYTES + 1))


def test_a_workbook_that_unpacks_too_far_is_refused(monkeypatch):
    monkeypatch.setattr("cardio_core.cohort.reading.extent.MOST_UNPACKED_BYTES", 10**6)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", bytes(2 * 10**6))
    with pytest.raises(InputError, match="unpack"):
        frame(buffer.getvalue())


@pytest.mark.parametrize(
    ("name", "shape"),
    {
        "whas500.sas7bdat": (500, 19),
        "adsl.xpt": (254, 49),
        "electric.sav": (240, 13),
        "indo_rct_pep.dta": (602, 25),
        "messy_uc.xlsx": (30, 39),  # its pairs of pressures become two columns
        "BreastTissue.xls": (106, 11),
        "cleveland_semicolon.csv": (303, 15),
        "processed.va.data": (200, 14),
        "acute_inflammations_utf16.data": (120, 8),
        "redcap_covican.csv": (342, 32),
        "ami_patient_data.csv": (785, 18),
        "moonbook_acs.csv": (857, 17),
    }.items(),
)
def test_files_as_hospitals_saved_them(as_saved, name, shape):
    assert open_cohort(as_saved / name).cells.shape == shape


def test_several_sheets_of_patients_are_asked_about(as_saved):
    with pytest.raises(AmbiguousFileError) as asked:
        read_table(as_saved / "tb_trial.xlsx")
    assert len(asked.value.choices) == 3
    assert read_table(as_saved / "tb_trial.xlsx", ReadOptions(sheet="A participants")).frame.shape == (107, 11)


def test_labels_and_user_missing_codes_are_kept(as_saved):
    state = open_cohort(as_saved / "electric.sav").state
    assert np.isnan(state.encoded("DAYOFWK").values).sum() == 130
    assert "SUNDAY" in [level.label for level in state.variables["DAYOFWK"].levels]
    assert state.variables["AGE"].label == "AGE AT ENTRY"


@st.composite
def tables(draw, names):
    rows = draw(st.integers(3, 12))
    numbers = st.one_of(st.integers(-500, 500).map(float), st.integers(-9999, 9999).map(lambda n: n / 100))
    words = st.sampled_from(["anterior", "inferior, old", "größer", 'said "so"', "左主干", "a;b"])
    columns = {}
    for name in draw(st.lists(names, min_size=2, max_size=5, unique_by=str.casefold)):
        cells = draw(
            st.lists(draw(st.sampled_from([numbers, words])) if columns else numbers, min_size=rows, max_size=rows)
        )
        columns[name] = pd.Series(cells).mask(np.arange(rows) == (draw(st.integers(0, rows)) if columns else -1))
    return pd.DataFrame(columns)


ANY_NAME = st.sampled_from(["Age, years", "Troponin [ng/L]", "年龄", "a<b>", "x y", "BMI", "50% stenosis", "=cmd"])


@given(
    tables(ANY_NAME),
    st.sampled_from([(",", "."), (";", ","), ("\t", "."), ("|", ".")]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_any_table_survives_delimited_text(written, marks, encoding):
    content = written.to_csv(index=False, sep=marks[0], decimal=marks[1]).encode(encoding)
    pd.testing.assert_frame_equal(frame(content), written, check_dtype=False)


@given(
    tables(st.sampled_from(["age", "site", "lvef", "x1", "x2"])),
    st.sampled_from(["xlsx", "parquet", "sav", "dta", "xpt"]),
)
def test_any_table_survives_typed_formats(tmp_path, written, suffix):
    path = tmp_path / f"table.{suffix}"
    {
        "xlsx": lambda: written.to_excel(path, index=False),
        "parquet": lambda: written.to_parquet(path),
        "sav": lambda: pyreadstat.write_sav(written, path),
        "dta": lambda: pyreadstat.write_dta(written, path),
        "xpt": lambda: pyreadstat.write_xport(written, path),
    }[suffix]()
    pd.testing.assert_frame_equal(read_table(path).frame, written, check_dtype=False)
