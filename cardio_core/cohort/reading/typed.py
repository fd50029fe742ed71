"""Formats whose columns have types: SPSS, Stata, SAS, Parquet, and data frames."""

import io
import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa

from cardio_core.cohort.reading.cells import ASSUMED_POINT
from cardio_core.cohort.reading.columns import parse_text
from cardio_core.cohort.reading.table import ReadNote, ReadOptions, Table, check_size, unique_names
from cardio_core.cohort.spelling import as_text, tidy_spaces
from cardio_core.errors import InputError


def read_frame(frame: pd.DataFrame, options: ReadOptions | None = None) -> Table:
    """Numbers stay as they are; everything else is read as the cells of a text file would be."""
    check_size(*frame.shape)
    frame = frame.set_axis(unique_names([str(name) for name in frame.columns]), axis=1).reset_index(drop=True)
    text = {name: _as_cells(column) for name, column in frame.items() if not _is_numeric(column)}
    table = parse_text(text.items(), options or ReadOptions(), ASSUMED_POINT)
    columns = {name: table.frame.get(name) if name in text else _floats(frame[name], table) for name in frame.columns}
    # A column of pressures has become two, which come last.
    kept = {name: column for name, column in columns.items() if column is not None}
    table.frame = pd.DataFrame(kept | dict(table.frame.items()), index=frame.index)
    return table


def _is_numeric(column: pd.Series) -> bool:
    """A whole number too long for a float is an identifier."""
    return column.dtype.kind == "f" or (column.dtype.kind in "iu" and not (column.abs() >= 2**53).any())


def _as_cells(column: pd.Series) -> pa.Array:
    codes, distinct = pd.factorize(column)
    return pa.array(["", *(as_text(value).strip() for value in distinct)], pa.string()).take(codes + 1)


def _floats(column: pd.Series, table: Table) -> pd.Series:
    values = column.to_numpy(dtype=float, na_value=np.nan, copy=True)
    if column.dtype.kind == "f" and column.dtype.itemsize < 8:
        # In 32 bits, 1.2 is 1.2000000477, which is above a cut-off of 1.2. Its shortest spelling is what was typed.
        distinct, position = np.unique(values.astype(f"f{column.dtype.itemsize}"), return_inverse=True)
        values = distinct.astype(str).astype(float)[position]
    if count := int(np.isinf(values).sum()):
        values[np.isinf(values)] = np.nan
        table.notes.append(ReadNote(column=column.name, count=count, message=f"{count:,} infinite cell(s) left blank."))
    return pd.Series(values)


def read_parquet(content: bytes, options: ReadOptions) -> Table:
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(io.BytesIO(content))
        check_size(file.metadata.num_rows, file.metadata.num_columns)
        frame = file.read().to_pandas()
    except (pa.ArrowException, OSError) as error:
        raise InputError("The Parquet file is damaged. Export it again.") from error
    return read_frame(frame.reset_index(drop=not any(frame.index.names)), options)


def _date_formats(formats: Iterable[str | None]) -> dict[str, list[str]]:
    """The library knows only the plainest formats of dates; Stata's and SAS's can be spelt in many ways."""
    patterns = {
        "extra_datetime_formats": r"%-?t[cC].*|(?:DATETIME|DATEAMPM|[BE]8601D[TZ])[\d.]*",
        "extra_date_formats": r"%-?t?d.*|(?:DATE|(?:DDMMYY|MMDDYY|YYMMDD)[BCDNPS]?|[BE]8601DA|MONYY|WORDDAT[EX])[\d.]*",
    }
    used = set(filter(None, formats))
    return {option: [one for one in used if re.fullmatch(pattern, one)] for option, pattern in patterns.items()}


def read_statistical(content: bytes, options: ReadOptions, suffix: str) -> Table:
    import pyreadstat

    read = getattr(pyreadstat, f"read_{suffix}")
    settings = {"encoding": options.encoding} | ({"user_missing": True} if suffix == "sav" else {})
    try:
        _, about = read(io.BytesIO(content), metadataonly=True, **settings)
        check_size(about.number_rows or 0, about.number_columns)
        frame, about = read(io.BytesIO(content), **settings, **_date_formats(about.original_variable_types.values()))
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise InputError(f"The file is damaged, or its text is in another encoding ({error}).") from error
    if suffix == "xport":
        # IBM floating point has no exact zero in some writers: it arrives as 5.4e-79.
        frame = frame.apply(lambda column: column.mask(column.abs() < 1e-70, 0) if column.dtype.kind == "f" else column)
    single = [name for name, kind in about.readstat_variable_types.items() if kind == "float"]
    frame = frame.astype({name: "float32" for name in single if frame[name].dtype.kind == "f"})
    table = read_frame(frame, options)
    for written, name in zip(frame.columns, unique_names(list(frame.columns)), strict=True):
        table.labels[name] = tidy_spaces(about.column_names_to_labels.get(written) or "")
        labels = about.variable_value_labels.get(written, {})
        table.value_labels[name] = {as_text(value): tidy_spaces(str(label)) for value, label in labels.items()}
        ranges = about.missing_ranges.get(written, [])
        table.missing_codes[name] = tuple(
            as_text(value)
            for value in (frame[written].dropna().unique() if ranges else [])
            if any(span["lo"] <= value <= span["hi"] for span in ranges)
        )
    return table
