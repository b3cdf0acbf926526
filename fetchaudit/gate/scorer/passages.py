"""Sums up a text as passages, each a hash, a length and a weight, so that any part of it can be scored later.

A passage ends with its line. A long line is cut at places that its own words decide, so that text which two pages
share gives them the same passages, with or without markup and line breaks.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fetchaudit.gate.scorer.features import Floats, damping
from fetchaudit.model.words import Positions, Words, packed_between

PASSAGE = np.dtype([("hash", "<u4"), ("words", "u1"), ("marks", "u1"), ("weights", "i1", 2)])
Passages = NDArray[Any]
# The bits of a passage's `marks`.
HAS_NUMBER, OPENS_LINE, ENDS_SENTENCE = 1, 2, 4

# A passage's weight is kept in steps of this size.
_WEIGHT_STEP = 6
# A line is cut before a word whose hash is lower than those of so many words on either side.
_REACH = 2
_WINDOW_PASSAGES = 3
# Of a page's passages from this weight on, the heaviest few are kept as text, in case they prove to be its own.
_QUOTED_WEIGHT, _MOST_QUOTES, _QUOTE_WORDS = 6, 4, 20
# No masking of a secret reaches across a blank line.
QUOTE_END = "\n\n"


class Split:
    """Texts as passages. Text `n` has those from `firsts[n]` up to `firsts[n + 1]`."""

    def __init__(self, texts: Sequence[str], table: NDArray[np.int8]) -> None:
        self._words = words = Words(texts)
        is_word = ~words.is_break
        hashes = words.hashes * is_word
        is_start = np.zeros(len(hashes), np.bool_)
        if len(hashes) > 2 * _REACH:
            around = (hashes[at : len(hashes) - 2 * _REACH + at] for at in range(2 * _REACH + 1) if at != _REACH)
            is_start[_REACH:-_REACH] = hashes[_REACH:-_REACH] < np.minimum.reduce([*around])
        # A passage that opens a line takes in the break before it, whose weight is that of the line's first words.
        is_start[:-1] |= words.is_break[:-1] & is_word[1:]
        self._starts = starts = np.flatnonzero(is_start)
        self.passages: Passages = np.empty(len(starts), PASSAGE)
        self.firsts: Positions = np.searchsorted(starts, words.firsts)
        if len(starts):
            weights = words.weights(table)
            # Breaks that lead to no word belong to no passage.
            weights[words.is_break & ~is_start] = 0
            self.passages["hash"] = np.add.reduceat(hashes, starts, dtype=np.uint32)
            self.passages["words"] = np.minimum(np.add.reduceat(is_word, starts, dtype=np.int32), 255)
            marks = words.is_number * np.uint8(HAS_NUMBER) + words.ends_sentence() * np.uint8(ENDS_SENTENCE)
            self.passages["marks"] = np.bitwise_or.reduceat(marks, starts) + words.is_break[starts] * np.uint8(
                OPENS_LINE
            )
            self.passages["weights"] = np.clip(
                np.add.reduceat(weights, starts, dtype=np.int32) // _WEIGHT_STEP, -127, 127
            )

    def packed(self) -> list[bytes]:
        """Each text's passages as bytes."""
        return packed_between(self.passages, self.firsts)

    def quotes(self) -> list[str | None]:
        """For each text, the wording around its heaviest passages: a line each, after the passage's number."""
        weights = self.passages["weights"].sum(1)
        heavy = np.flatnonzero(weights >= 2 * _QUOTED_WEIGHT)
        found: list[str | None] = [None] * (len(self.firsts) - 1)
        if not len(heavy):
            return found
        owners = np.searchsorted(self.firsts, heavy, "right") - 1
        order = np.lexsort((-weights[heavy], owners))
        heavy, owners = heavy[order], owners[order]
        is_kept = np.arange(len(heavy)) - np.searchsorted(owners, owners) < _MOST_QUOTES
        heavy, owners, breaks = heavy[is_kept], owners[is_kept], np.flatnonzero(self._words.is_break)
        starts = self._starts[heavy]
        line = np.searchsorted(breaks, starts, "right")
        firsts = np.maximum(breaks[line - 1], starts - _QUOTE_WORDS // 4)
        stops = np.minimum(breaks[line], firsts + _QUOTE_WORDS + 1)
        for owner, number, first, stop in np.column_stack(
            (owners, heavy - self.firsts[owners], firsts, stops)
        ).tolist():
            found[owner] = f"{found[owner] or ''}{number} {self._words.quote(first, stop)}{QUOTE_END}"
        return found


def unpacked(packed: Sequence[bytes]) -> tuple[Passages, Positions]:
    """The passages of several texts in one row, and the number of the text that each is from."""
    counts = np.fromiter(map(len, packed), np.int64, len(packed)) // PASSAGE.itemsize
    return np.frombuffer(b"".join(packed), PASSAGE), np.repeat(np.arange(len(packed)), counts)


def passage_features(passages: Passages, owners: Positions) -> Floats:
    """What the scorer sees of texts that it knows only as passages. It has a row for each owner, in order."""
    firsts = np.flatnonzero(np.diff(owners, prepend=-1))
    stops = np.append(firsts[1:], len(owners))
    totals = np.zeros((len(owners) + 1, 3), np.int64)
    np.cumsum(np.column_stack((passages["weights"], passages["words"])), 0, out=totals[1:])

    def weight(starts: Positions, ends: Positions) -> Floats:
        sums = totals[ends] - totals[starts]
        weights: Floats = sums[:, :2] / damping(sums[:, 2:])
        return weights

    starts = np.arange(len(owners))
    windows = weight(starts, np.minimum(starts + _WINDOW_PASSAGES, np.repeat(stops, stops - firsts)))
    words, counts = totals[stops, 2] - totals[firsts, 2], stops - firsts
    numbers = np.add.reduceat(passages["marks"] & HAS_NUMBER, firsts, dtype=np.int64)
    return np.column_stack(
        (
            weight(firsts, stops),
            weight(firsts, np.minimum(firsts + 3 * _WINDOW_PASSAGES, stops)),
            windows[firsts],
            np.maximum.reduceat(windows, firsts),
            np.minimum.reduceat(windows, firsts),
            np.add.reduceat(np.maximum(windows, 0), firsts) / np.sqrt(counts)[:, None],
            *np.log1p((words, counts, numbers)),
        )
    )
