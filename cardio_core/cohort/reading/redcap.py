"""REDCap's repeating forms, which it exports as extra rows of the same patient."""

import numpy as np
import pandas as pd
import pyarrow as pa

from cardio_core.cohort.spelling import words_of
from cardio_core.records import Array


def one_row_each(columns: dict[str, pa.Array]) -> tuple[dict[str, pa.Array], Array] | None:
    """Each record's rows as one, with the first instance of each repeating form; and the row where each starts."""
    own = {words_of(name).removeprefix("redcap "): name for name in columns}
    if not {"repeat instrument", "repeat instance"} <= own.keys():
        return None
    form, instance = own["repeat instrument"], own["repeat instance"]
    table = pd.DataFrame({name: pd.Series(cells, dtype="str") for name, cells in columns.items()})
    keys = [next(iter(columns)), *filter(None, [own.get("event name")])]
    record = table.groupby(keys, sort=False).ngroup()
    number = pd.to_numeric(table[instance], errors="coerce").fillna(0)
    first = number == number.groupby([record, table[form]]).transform("min")
    table = table.drop(columns=[form, instance])
    joined = table.mask(table == "")[first].groupby(record[first]).first().fillna("")
    starts = np.unique(record, return_index=True)[1]
    return {name: pa.array(cells.tolist(), pa.string()) for name, cells in joined.items()}, starts
