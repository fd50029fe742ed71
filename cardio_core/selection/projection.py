"""Selection by projection from the full model."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.utils import ClassifierTags

from cardio_core.cohort.variable import Variable
from cardio_core.errors import InputError
from cardio_core.events import Point
from cardio_core.models.projection import Projection
from cardio_core.outcomes.survival import is_timed
from cardio_core.preprocessing.transformers import Encoder
from cardio_core.records import Array
from cardio_core.selection.base import Search, Selector

# The curve goes on this far past the choice, to show what was given up.
_SHOWN_BEYOND = 15


class ProjectionSelector(Selector):
    """Adds the variable that best reproduces the full model's risks, while one is worth asking for.

    Parameters
    ----------
    most
        The most variables to keep, unless more are forced in; 0 for no limit.
    """

    def __init__(self, *, most: int = 0, random_state: int = 0) -> None:
        self.most = most
        self.random_state = random_state

    def fit(
        self,
        X: Array,
        y: Array,
        *,
        variables: Sequence[Variable] = (),
        projection: tuple[Projection, Array] | None = None,
        **given: Any,
    ) -> Self:
        """As `Selector.fit`. A `projection` of these rows, with the variable of each of its columns, saves a fit."""
        self._variables, self._given = variables, projection
        super().fit(X, y, variables=variables, **given)
        self._given = None
        return self

    def _projection(self, search: Search) -> tuple[Projection, Array]:
        if not is_timed(search.outcomes) and search.classes > 2:
            raise InputError("Projection needs an outcome with one event, not several classes.")
        encoder = Encoder(self._variables).fit(search.X)
        owners, schema = (
            encoder.encoding_.owners,
            encoder.encoding_.features(self._variables) if self._variables else (),
        )
        keep = np.flatnonzero(np.isin(owners, search.keep))
        return Projection(encoder.transform(search.X), search.outcomes, schema=schema, keep=keep), owners

    def _select(self, search: Search) -> Array:
        projection, owners = self._given or self._projection(search)
        whole, points, order = max(projection.signal, 1e-12), list[Point](), list[int]()
        self.scores_, count = np.zeros(search.X.shape[1]), 0
        for variable, gain in projection.path(owners, search.keep):
            wanted = gain >= projection.price and len(order) < (self.most or np.inf)
            count += count == len(order) and (wanted or len(order) < max(len(search.keep), 1))
            order.append(variable)
            self.scores_[variable] = gain / whole
            kept = min(self.scores_.sum(), 1)
            points.append(
                Point(stage="projection", x=len(order), variables=len(order), score=kept, metric="Signal kept")
            )
            search.report(points[-1])
            if len(order) >= count + _SHOWN_BEYOND:
                break
        search.report(points[count - 1].but(chosen=True))
        self.order_ = np.array(order)
        return self.order_[:count]

    def _again(self, search: Search, count: int) -> Array:
        projection, owners = self._projection(search)
        return np.array(
            [variable for (variable, _), _ in zip(projection.path(owners, search.keep), range(count), strict=False)]
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags = ClassifierTags(multi_class=False)
        return tags
