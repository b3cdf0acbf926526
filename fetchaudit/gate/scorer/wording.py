"""Weighs the wording of many texts at once, by hashed runs of characters. Training uses the same hashes."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

Positions = NDArray[np.int64]
Floats = NDArray[np.float64]

HASH_BITS = 19
# Two characters are a word in Chinese, and six reach across a space in English.
_RUN_LENGTHS = (2, 4, 6)
_GAP = "\0" * (max(_RUN_LENGTHS) - 1)
_MIXER, _SHIFT = np.uint32(0x9E3779B1), np.uint32(32 - HASH_BITS)
_PAIR_MIXER = np.uint32(0x85EBCA6B)
_ZERO, _NINE = np.uint32(ord("0")), np.uint32(ord("9"))
# A few words are less sure than their weights say.
_DAMPING_CHARS = 20


class Texts:
    """Text `n` lies from `starts[n]` to `ends[n]` in one array of characters."""

    def __init__(self, texts: Sequence[str]) -> None:
        spaced = [f" {text.lower()} " if text else "" for text in texts]
        lengths = np.fromiter(map(len, spaced), np.int64, len(spaced))
        self.ends: Positions = np.cumsum(lengths + len(_GAP)) - len(_GAP)
        self.starts: Positions = self.ends - lengths
        codes = np.frombuffer(_GAP.join([*spaced, _GAP]).encode("utf-32-le", "replace"), np.uint32)
        self._codes = _with_long_numbers_alike(codes)

    def hashes(self) -> Iterator[NDArray[np.uint32]]:
        """For each length, the hash of the run that starts at each position."""
        pairs = (self._codes[:-1] * _PAIR_MIXER + self._codes[1:]) * _MIXER
        pairs ^= pairs >> np.uint32(15)
        count = len(self._codes) - len(_GAP)
        runs = pairs[:count] * _MIXER
        for length in _RUN_LENGTHS:
            if length > _RUN_LENGTHS[0]:
                runs = (runs + pairs[length - 2 : length - 2 + count]) * _MIXER
            yield runs >> _SHIFT

    def running_weights(self, weights: NDArray[np.int8]) -> Positions:
        """For each row of weights, the total before each position. Whole numbers add up alike in any batch."""
        each = np.zeros((len(weights), len(self._codes) - len(_GAP) + 1), np.int16)
        for hashes in self.hashes():
            buckets = hashes.astype(np.intp)
            for total, row in zip(each[:, 1:], weights, strict=True):
                total += row.take(buckets, mode="wrap")
        return np.cumsum(each, 1, np.int64)


def _with_long_numbers_alike(codes: NDArray[np.uint32]) -> NDArray[np.uint32]:
    """Four digits or more become zeros, so that ticket 5404 has no status in it."""
    is_digit = codes - _ZERO <= _NINE - _ZERO
    pairs = is_digit[:-1] & is_digit[1:]
    starts = np.flatnonzero(pairs[:-2] & pairs[2:])
    if len(starts):
        codes = codes.copy()
        codes[starts[:, None] + np.arange(4)] = _ZERO
    return codes


def damping(lengths: Positions) -> Floats:
    return np.sqrt(lengths + _DAMPING_CHARS)


def weight_between(running: Positions, starts: Positions, ends: Positions) -> Floats:
    return (running[:, ends] - running[:, starts]) / damping(ends - starts)
