"""The AUC, without the checks that make scikit-learn's take longer than a small fit."""

import numpy as np

from cardio_core.records import Array


def placements(event: Array, score: Array) -> tuple[Array, Array]:
    """For each event the share of others below it, and for each other the share of events above it. Ties count half."""

    def below(values: Array, among: Array) -> Array:
        among = np.sort(among)
        return np.asarray(
            (np.searchsorted(among, values, "left") + np.searchsorted(among, values, "right")) / (2 * len(among))
        )

    return below(score[event], score[~event]), 1 - below(score[~event], score[event])


def auc(event: Array, score: Array) -> float:
    return float(placements(event, score)[0].mean()) if 0 < event.sum() < len(event) else np.nan


def judged_classes(y: Array, risks: Array) -> Array:
    """The event; or, of several classes, each that is present."""
    return np.array([1]) if risks.shape[1] == 2 else np.unique(y)


def mean_auc(y: Array, risks: Array) -> float:
    """The mean AUC of the judged classes, each against the rest."""
    return float(np.mean([auc(y == one, risks[:, one]) for one in judged_classes(y, risks)]))
