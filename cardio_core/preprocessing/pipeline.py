"""The fitted steps from encoded variables to risks."""

from collections.abc import Iterator

import numpy as np

from cardio_core.models.calibration import Calibration
from cardio_core.models.scorers import Scorer
from cardio_core.preprocessing.blanks import MOST_DRAWS, Filler
from cardio_core.preprocessing.design import Design
from cardio_core.records import Array, Record

_NUMBERS_AT_ONCE = 3_000_000


def drawn_columns(
    filler: Filler, design: Design, X: Array, most_draws: int = MOST_DRAWS
) -> Iterator[tuple[Array, Array]]:
    """What a scorer sees, a batch of patients at a time, with each patient's number of draws."""
    batch = np.cumsum(filler.draw_counts(X, most_draws)) * len(design.owners) // _NUMBERS_AT_ONCE
    for part in np.split(X, np.flatnonzero(np.diff(batch)) + 1):
        filled, counts = filler.expand(part, most_draws)
        # Blanks are flagged only where they are not drawn, so there each patient is one row.
        yield design.transform(filled, np.isnan(part)), counts


class Pipeline(Record):
    filler: Filler
    design: Design
    scorer: Scorer
    calibration: Calibration

    def risks(self, X: Array, most_draws: int = MOST_DRAWS) -> Array:
        """One row for each patient and one column for each class."""
        batches = drawn_columns(self.filler, self.design, X.astype(np.float32), most_draws)
        return np.concatenate(
            [self.calibration.risks(self.scorer.scores(columns), counts) for columns, counts in batches]
        )
