"""Whether a file repeats the training patients, told without keeping any of them."""

from typing import Self

import numpy as np
import pandas as pd
from pydantic import Field

from cardio_core.records import Array, Record

_BITS = 4096


def _hashes(X: Array, y: Array) -> Array:
    return pd.util.hash_pandas_object(
        pd.DataFrame(np.column_stack([X.astype(np.float32) + 0.0, y])), index=False
    ).to_numpy()


class Sketch(Record):
    """A bitmap in which some patients each set one bit, with a third to a half of all bits set.

    Strangers hit a set bit that often too, so it shows a share of a file and never one person. `twins` is the share
    of training patients who match another by chance.
    """

    bits: str = Field(pattern=f"^[0-9a-f]{{{_BITS // 4}}}$")
    stride: int = Field(ge=1)
    twins: float

    @classmethod
    def of(cls, X: Array, y: Array) -> Self:
        hashes, stride = _hashes(X, y), len(y) // 2800 + 1
        bits = np.zeros(_BITS, dtype=bool)
        bits[hashes[hashes // _BITS % stride == 0] % _BITS] = True
        spare = np.random.default_rng(hashes[:64]).permutation(np.flatnonzero(~bits))
        bits[spare[: max(_BITS // 3 - bits.sum(), 0)]] = True
        return cls(
            bits=np.packbits(bits).tobytes().hex(), stride=stride, twins=pd.Series(hashes).duplicated(keep=False).mean()
        )

    def repeated_share(self, X: Array, y: Array) -> float:
        """Roughly the share of these rows that were trained on, or 0 where chance could explain it."""
        bits, hashes = np.unpackbits(np.frombuffer(bytes.fromhex(self.bits), dtype=np.uint8)), _hashes(X, y)
        hashes = hashes[hashes // _BITS % self.stride == 0]
        by_chance = self.twins + (1 - self.twins) * bits.mean()
        if not len(hashes) or by_chance >= 1:
            return 0.0
        excess = bits[hashes % _BITS].mean() - by_chance
        effective = 1 / ((np.unique(hashes, return_counts=True)[1] / len(hashes)) ** 2).sum()
        return (
            float(excess / (1 - by_chance)) if excess > 3.5 * np.sqrt(by_chance * (1 - by_chance) / effective) else 0.0
        )
