"""What every scorer has."""

import numpy as np

from cardio_core.records import Array, Record


class BaseScorer(Record):
    def scores(self, X: Array) -> Array:
        """One column for each class, on the scale of log probabilities. `X` is C-ordered float32."""
        raise NotImplementedError

    @property
    def holds_patients(self) -> bool:
        return False


def per_class(scores: Array) -> Array:
    """Log odds of the second class become scores for both."""
    scores = scores.reshape(len(scores), -1)
    return np.hstack([np.zeros_like(scores), scores]) if scores.shape[1] == 1 else scores
