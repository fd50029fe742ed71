"""Which rows belong to one patient."""

import numpy as np
import pandas as pd

from cardio_core.cohort.draft import Draft
from cardio_core.records import Array


def _first_with_same(keys: Array) -> Array:
    """For each row, the first row with its key. A blank key matches nothing."""
    codes, _ = pd.factorize(keys)
    _, first, position = np.unique(codes, return_index=True, return_inverse=True)
    return np.where(codes < 0, np.arange(len(codes)), first[position])


def original_rows(state: Draft) -> Array:
    """For each row, the row that it is a copy of, under its own ID or another; most rows are their own original."""
    rows = np.arange(len(state.table))
    ids = [variable.name for variable in state.identifiers]
    if len(ids) == state.table.shape[1]:
        return rows
    first = _first_with_same(pd.util.hash_pandas_object(state.table.drop(columns=ids), index=False).to_numpy())
    if (first == rows).all():
        return rows
    # Two patients can agree on a few yes/no answers by chance, but not on several exact measurements.
    chance = np.full(len(rows), float(len(rows)) ** 2)
    for variable in state.variables.values():
        if variable.kind == "continuous" and variable.name not in ids:
            values = pd.Series(state.encoded(variable.name).values)
            chance *= values.map(values.value_counts(normalize=True)).fillna(1).to_numpy()
    same_id = [(values := state.encoded(name).values) == values[first] for name in ids]
    return np.where((chance < 1) | np.any(same_id, axis=0), first, rows)


def patient_numbers(state: Draft) -> Array:
    """One number for all the rows that share an identifier or are copies of each other."""
    rows = np.arange(len(state.table))
    links = [original_rows(state), *(_first_with_same(state.encoded(v.name).values) for v in state.identifiers)]
    links = [link for link in links if (link != rows).any()]
    if len(links) < 2:
        return links[0] if links else rows
    from scipy.sparse import coo_array, csgraph

    ends = (np.tile(rows, len(links)), np.concatenate(links))
    graph = coo_array((np.ones(len(ends[0])), ends), shape=(len(rows), len(rows)))
    return np.asarray(csgraph.connected_components(graph, directed=False)[1])
