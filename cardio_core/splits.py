"""Training and held-out rows. A patient's rows are never on both sides."""

import numpy as np

from cardio_core.records import Array

Split = tuple[Array, Array]


def _patient_classes(y: Array, patients: Array) -> tuple[Array, Array]:
    """Each row's patient, numbered from 0 in order of appearance, and each patient's rarest class."""
    _, first, number = np.unique(patients, return_index=True, return_inverse=True)
    number = np.argsort(np.argsort(first))[number]
    classes = np.empty(len(first), dtype=int)
    for one in np.argsort(-np.bincount(y), kind="stable"):
        classes[number[y == one]] = one
    return number, classes


def stratified_folds(y: Array, patients: Array, count: int, seed: int) -> list[Split]:
    """With one row for each patient, these are the folds of `StratifiedKFold(count, shuffle=True)`."""
    from sklearn.model_selection import StratifiedKFold  # slow to import, and the pages plan folds without it

    number, classes = _patient_classes(y, patients)
    sizes = np.bincount(classes)
    folds = np.empty(len(classes), dtype=int)
    if sizes[sizes > 0].min() >= count:
        for fold, (_, test) in enumerate(
            StratifiedKFold(count, shuffle=True, random_state=seed).split(classes, classes)
        ):
            folds[test] = fold
    else:
        # A class smaller than the number of folds is dealt out like cards.
        shuffled = np.random.default_rng(seed).permutation(len(classes))
        folds[shuffled[np.argsort(classes[shuffled], kind="stable")]] = np.arange(len(classes)) % count
    return [(np.flatnonzero(folds[number] != one), np.flatnonzero(folds[number] == one)) for one in np.unique(folds)]


def stratified_split(y: Array, patients: Array, test_share: float, seed: int) -> Split:
    """No class is ever on one side only."""
    number, classes = _patient_classes(y, patients)
    rng, held_out = np.random.default_rng(seed), np.zeros(len(classes), dtype=bool)
    for one in np.unique(classes):
        members = rng.permutation(np.flatnonzero(classes == one))
        count = round(test_share * len(members))
        held_out[members[: min(max(count, 1), len(members) - 1)]] = True
    return np.flatnonzero(~held_out[number]), np.flatnonzero(held_out[number])
