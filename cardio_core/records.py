"""The base of everything that is stored: immutable, validated on loading, and plain JSON."""

from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, PlainValidator

type Array = NDArray[Any]


def _array_of(dtype: type) -> PlainValidator:
    def validate(value: Any) -> Array:
        try:
            array: Array = np.asarray(value, dtype=dtype)
        except (TypeError, OverflowError) as error:
            raise ValueError("not an array of numbers") from error
        if not np.isfinite(array).all():
            raise ValueError("holds a number that is not finite")
        return array

    return PlainValidator(validate)


Floats = Annotated[Array, _array_of(np.float64), PlainSerializer(np.ndarray.tolist, when_used="json")]
Integers = Annotated[Array, _array_of(np.int64), PlainSerializer(np.ndarray.tolist, when_used="json")]
Numbers = Annotated[
    Array, PlainValidator(lambda value: np.asarray(value, float)), PlainSerializer(np.ndarray.tolist, when_used="json")
]


def optional(empty: Any) -> Any:
    """A field that is written only when it is set, so that records stored without it keep their fingerprint."""
    return Field(default=empty, exclude_if=lambda value: value == empty)


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, ser_json_inf_nan="constants")

    def but(self, **changes: Any) -> Self:
        """A validated copy with some fields changed."""
        return type(self)(**{name: getattr(self, name) for name in type(self).model_fields} | changes)

    def __deepcopy__(self, memo: object = None) -> Self:
        """A record never changes, so scikit-learn's `clone` need not copy it."""
        return self
