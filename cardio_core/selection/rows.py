"""Which rows of a large cohort a search looks at."""

import numpy as np

from cardio_core.outcomes.survival import EVENT, is_timed
from cardio_core.records import Array
from cardio_core.selection import MOST_ROWS_SEARCHED


def search_classes(y: Array) -> Array:
    """Each row's class, numbered from 0. For a time to an event they only balance the folds."""
    if is_timed(y):
        event = y["status"] == EVENT
        y = event * (np.arange(len(y)) % 2 if event.mean() > 0.9 else 1)
    return np.unique(y, return_inverse=True)[1]


def rows_to_search(y: Array, seed: int) -> Array | slice:
    """All rows or, past the limit, a sample that spares rare classes."""
    classes = search_classes(y)
    counts = np.bincount(classes)
    most = 2 * MOST_ROWS_SEARCHED // max(len(counts), 2)  # each class costs as much again
    if len(y) <= most:
        return slice(None)
    fewest = np.minimum(most // (5 * len(counts)), counts)
    more = np.maximum(counts * most // len(y) - fewest, 0)
    sizes = fewest + np.minimum(more, more * (most - fewest.sum()) // more.sum())
    rng = np.random.default_rng(seed)
    return np.sort(np.concatenate([rng.permutation(np.flatnonzero(classes == at))[:n] for at, n in enumerate(sizes)]))
