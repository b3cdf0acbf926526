"""Splits many texts into words at once, in any script, and hashes them. Training uses the same hashes."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Positions = NDArray[np.int64]
Hashes = NDArray[np.uint32]

HASH_BITS = 19
# No UTF-8 has these bytes. Each is a word of its own, so that a text's or a line's first and last words are known.
_TEXT_BREAK, _LINE_BREAK = 0xFF, 0xFE
_SPACE = 0x20
# From this first byte on, each character is a word, as it is in Chinese.
_WIDE_LEAD = 0xE0
# The first bytes of punctuation outside ASCII, and how many bytes it takes.
_PUNCTUATION = {0xC2: 2, 0xE2: 3}
_WINDOW_BYTES = 8
_FIRST_BYTES = np.array([(1 << 8 * count) - 1 for count in range(_WINDOW_BYTES + 1)], np.uint64)
# A stem is five Latin letters, or four of a script that takes two bytes for each.
_STEM_MASKS = _FIRST_BYTES[np.where(np.arange(256) < ord("Ā".encode()[:1]), 5, _WINDOW_BYTES)]
_MOST_STATUS_DIGITS = 3
_IS_DIGIT = np.isin(np.arange(256), [*b"0123456789"])
# By its first byte, how long a word may be to count as itself. A break never does, and ticket 5404 has no status in it.
_LONGEST_PLAIN = np.select([_IS_DIGIT, np.arange(256) >= _LINE_BREAK], [_MOST_STATUS_DIGITS, 0], np.iinfo(np.int64).max)
_WIDE_MIXER, _TAIL_MIXER = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xC2B2AE3D27D4EB4F)
_MIXER, _PAIR_MIXER, _GAP_MIXER = np.uint32(0x9E3779B1), np.uint32(0x85EBCA6B), np.uint32(0xC2B2AE35)
_SHIFT, _ONE, _HALF = np.uint32(32 - HASH_BITS), np.uint32(1), np.uint64(32)


def _folding() -> bytes:
    """A table that turns punctuation into spaces, and makes the cases of Latin, Greek and Cyrillic letters alike."""
    table = bytearray(ord(chr(byte).lower()) if chr(byte).isalnum() else _SPACE for byte in range(0x80))
    table += bytes(byte & ~0x20 for byte in range(0x80, 0xC0)) + bytes(range(0xC0, 0x100))
    table[ord("\n")], table[0xCF], table[0xD1] = _LINE_BREAK, 0xCE, 0xD0
    return bytes(table)


_FOLDING = _folding()
_BETWEEN_TEXTS = bytes([_TEXT_BREAK, _SPACE])


class Words:
    """The words of many texts in one row. Text `n` has those from `firsts[n]`, a break, up to `firsts[n + 1]`."""

    def __init__(self, texts: Sequence[str | bytes]) -> None:
        encoded = [text.encode("utf-8", "replace") if isinstance(text, str) else text for text in texts]
        self._written = _BETWEEN_TEXTS.join([b" ", *encoded, b" " * 2 * _WINDOW_BYTES])
        # The texts in one case and without punctuation, byte for byte beside the written ones.
        folded = bytearray(self._written).translate(_FOLDING)
        data = np.frombuffer(folded, np.uint8)
        for lead, size in _PUNCTUATION.items():
            if lead in folded:
                data[np.flatnonzero(data == lead)[:, None] + np.arange(size)] = _SPACE
        is_space, is_wide = data == _SPACE, data >= _WIDE_LEAD
        is_space_or_break = is_space | (data >= _LINE_BREAK)
        self.starts: Positions = ((is_space_or_break[:-1] > is_space[1:]) | is_wide[1:]).nonzero()[0] + 1
        ends = (((is_space | is_wide)[1:] | is_space_or_break[:-1]) > is_space[:-1]).nonzero()[0] + 1
        self._leads = data.take(self.starts)
        self.firsts: Positions = (self._leads == _TEXT_BREAK).nonzero()[0]
        self.is_break = self._leads >= _LINE_BREAK
        self._ends, self._sizes = ends, ends - self.starts
        windows = np.ndarray((len(data) - _WINDOW_BYTES + 1,), "<u8", data.data, strides=(1,))
        masks = _FIRST_BYTES.take(self._sizes, mode="clip")
        self._heads = windows[self.starts] & masks
        tails = windows[np.maximum(ends - _WINDOW_BYTES, self.starts)] & masks
        self.hashes: Hashes = _halved(self._heads * _WIDE_MIXER + tails * _TAIL_MIXER)

    @cached_property
    def is_number(self) -> NDArray[np.bool_]:
        """Where a word starts with a digit."""
        is_number: NDArray[np.bool_] = _IS_DIGIT.take(self._leads)
        return is_number

    @cached_property
    def buckets(self) -> Hashes:
        """Four rows of hashes, with one at each word: of the word, its stem, and its stem with each of the next two."""
        is_plain = self._sizes <= _LONGEST_PLAIN.take(self._leads)
        hashed = _halved((self._heads & _STEM_MASKS.take(self._leads)) * _WIDE_MIXER)
        stems, parts = np.empty(len(is_plain) + 2, np.uint32), np.empty((4, len(is_plain)), np.uint32)
        stems[:-2], stems[-2:] = np.where(is_plain, hashed, self.is_break + _ONE), 2
        own = stems[:-2]
        np.multiply(self.hashes, is_plain, parts[0])
        np.add(own, _MIXER, parts[1])
        np.add(own * _PAIR_MIXER, stems[1:-1], parts[2])
        np.multiply(own, _GAP_MIXER, parts[3])
        # What follows a break is in another line or text, and so is no neighbour of what came before it.
        parts[3, :-1] += stems[2:-1] * ~self.is_break[1:]
        parts *= _MIXER
        parts >>= _SHIFT
        return parts

    def weights(self, table: NDArray[np.int8]) -> NDArray[np.int16]:
        """Two weights for each word, from a table that has two for each bucket."""
        each = table.view(np.int16).take(self.buckets).view(np.int8)
        total: NDArray[np.int16] = each.sum(0, np.int16).reshape(-1, 2)
        return total

    def ends_sentence(self) -> NDArray[np.bool_]:
        """Where a word is followed by a full stop and then a space or a break, or is a wide full stop."""
        written = np.frombuffer(self._written, np.uint8)
        is_stop = (written.take(self._ends) == ord(".")) & ((written.take(self._ends + 1) - np.uint8(33)) >= 255 - 33)
        ends: NDArray[np.bool_] = (is_stop & ~self.is_number) | (self.hashes == _WIDE_STOP)
        return ends

    def quote(self, first: int, stop: int) -> str:
        """Some words of one text as they were written, with the punctuation that follows them."""
        written = self._written[self.starts[first] : self.starts[min(stop, len(self.starts) - 1)]]
        return " ".join(written.decode(errors="ignore").split())


def packed_between(values: NDArray[np.generic], firsts: Positions) -> list[bytes]:
    """The values of each of several texts as bytes. Text `n` has those from `firsts[n]` up to `firsts[n + 1]`."""
    content, bounds = values.tobytes(), (firsts * values.itemsize).tolist()
    return [*map(content.__getitem__, map(slice, bounds, bounds[1:]))]


def _halved(hashes: NDArray[np.uint64]) -> Hashes:
    return (hashes >> _HALF).astype(np.uint32)


_WIDE_STOP = Words(["。"]).hashes[1]
