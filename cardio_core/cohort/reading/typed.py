"""Formats whose columns have types: SPSS, Stata, SAS, Parquet, and data frames."""

import io

import numpy as np
import pandas as pd
import pyarrow as pa

from cardio_core.cohort.reading.cells import ASSUMED_POINT
from cardio_core.cohort.reading.layout import parse_text
from cardio_core.cohort.reading.table import ReadNote, ReadOptions, Table, check_size, unique_names
from cardio_core.cohort.spelling import as_text
from cardio_core.errors import InputError


def read_frame(frame: pd.DataFrame, options: ReadOptions | None = None) -> Table:
    """Numbers stay as they are; everything else is read as the cells of a text file would be."""
    check_size(*frame.shape)
    frame = frame.set_axis(unique_names([str(name) for name in frame.columns]), axis=1).reset_index(drop=True)
    text = {name: _as_cells(column) for name, column in frame.items() if column.dtype.kind not in "fiu"}
    table = parse_text(iter(text.items()), options or ReadOptions(), ASSUMED_POINT)
    columns = {name: table.frame[name] if name in text else _floats(frame[name], table) for name in frame.columns}
    table.frame = pd.DataFrame(columns, index=frame.index)
    return table


def _as_cells(column: pd.Series) -> pa.Array:
    codes, distinct = pd.factorize(column)
    return pa.array(["", *(as_text(value).strip() for value in distinct)], pa.string()).take(codes + 1)


def _floats(column: pd.Series, table: Table) -> pd.Series:
    values = column.to_numpy(dtype=float, na_value=np.nan, copy=True)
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


def read_statistical(content: bytes, options: ReadOptions, suffix: str) -> Table:
    import pyreadstat

    read = getattr(pyreadstat, f"read_{suffix}")
    settings = {"encoding": options.encoding} | ({"user_missing": True} if suffix == "sav" else {})
    try:
        _, about = read(io.BytesIO(content), metadataonly=True, **settings)
        check_size(about.number_rows or 0, about.number_columns)
        frame, about = read(io.BytesIO(content), **settings)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise InputError(f"The file is damaged, or its text is in another encoding ({error}).") from error
    if suffix == "xport":
        # IBM floating point has no exact zero in some writers: it arrives as 5.4e-79.
        frame = frame.apply(lambda column: column.mask(column.abs() < 1e-70, 0) if column.dtype.kind == "f" else column)
    table = read_frame(frame, options)
    for written, name in zip(frame.columns, table.frame.columns, strict=True):
        table.labels[name] = (about.column_names_to_labels.get(written) or "").strip()
        labels = about.variable_value_labels.get(written, {})
        table.value_labels[name] = {as_text(value): str(label).strip() for value, label in labels.items()}
        ranges = about.missing_ranges.get(written, [])
        table.missing_codes[name] = tuple(
            as_text(value)
            for value in (frame[written].dropna().unique() if ranges else [])
            if any(span["lo"] <= value <= span["hi"] for span in ranges)
        )
    return table
