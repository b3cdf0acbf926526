"""A column of strings as one NumPy byte array with offsets, and back."""

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Positions = NDArray[np.int64]

# Spaces after the last string, so that code may look a few bytes ahead of any position.
_PADDING = " " * 16


def to_buffer(texts: pl.Series) -> tuple[Bytes, Positions]:
    """String `n` is `data[offsets[n]:offsets[n + 1]]`. The column must hold no nulls."""
    padded = pl.concat([texts, pl.Series(texts.name, [_PADDING])])
    _, offsets, data = padded.to_arrow(compat_level=pl.CompatLevel.oldest()).buffers()
    return np.frombuffer(data, np.uint8), np.frombuffer(offsets, np.int64)[: len(texts) + 1]


def to_arrow(data: Bytes, offsets: Positions) -> pa.Array:
    return pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, [None, pa.py_buffer(offsets), pa.py_buffer(data)])


def every_other(strings: pa.Array) -> pa.Array:
    """The first, the third and so on. `pa.array` is avoided because it imports pandas where that is installed."""
    mask = pa.Array.from_buffers(pa.bool_(), len(strings), [None, pa.py_buffer(b"\x55" * (len(strings) // 8 + 1))])
    return strings.filter(mask)


def words_at(data: Bytes, positions: Positions) -> NDArray[np.uint64]:
    """The eight bytes at each position, as one little-endian integer."""
    every_word: NDArray[np.uint64] = np.ndarray((len(data) - 7,), "<u8", data.data, strides=(1,))
    return every_word[positions]
