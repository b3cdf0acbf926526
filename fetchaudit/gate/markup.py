"""The visible text of many HTML or XML bodies at once, from the positions of their tags.

This is the only pass over every byte of a page. It is linear on any input, and about three times as fast as a regex.
"""

from itertools import pairwise

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fetchaudit.gate.buffers import Bytes, Positions, every_other, to_arrow, to_buffer, words_at

_SPACE, _CLOSE, _DASH = b" >-"
_LOWER_CASE = np.uint64(0x2020202020202020)
_STARTS_TAG = np.array([bytes([byte]).isalpha() or byte in b"/!?" for byte in range(256)])
_HIDDEN_ELEMENTS = (b"script", b"style")
# These and the arrays made from them fit a processor's cache.
_BYTES_AT_ONCE = 2 << 20


def visible_text(bodies: pl.Series) -> pl.DataFrame:
    """`text`, with white space collapsed, and `ends_in_markup`: the body stops inside a tag, script or comment."""
    sizes = bodies.str.len_bytes().to_numpy().cumsum(dtype=np.int64)
    cuts = [0, *(np.flatnonzero(np.diff(sizes // _BYTES_AT_ONCE)) + 1).tolist(), len(bodies)]
    texts, flags = zip(*(_visible_text(bodies[start:stop]) for start, stop in pairwise(cuts)), strict=True)
    text = pl.concat(texts, rechunk=True).cast(pl.String).str.strip_chars(" \ufeff\xa0")
    return pl.DataFrame({"text": text, "ends_in_markup": np.concatenate(flags)})


def _visible_text(bodies: pl.Series) -> tuple[pl.Series, NDArray[np.bool_]]:
    data, offsets = to_buffer(bodies)
    starts, ends, unfinished = _markup_spans(data, offsets)
    ends_in_markup = np.zeros(len(bodies), bool)
    ends_in_markup[np.searchsorted(offsets, unfinished, "right") - 1] = True
    return _text_between(data, offsets, starts, ends), ends_in_markup


def _markup_spans(data: Bytes, offsets: Positions) -> tuple[Positions, Positions, Positions]:
    """Where each piece of markup starts and ends, in order and without overlap, and the starts of unfinished ones."""
    brackets = np.flatnonzero((data | 2) == _CLOSE)  # < and > differ in one bit
    is_close = data[brackets] == _CLOSE
    closes = np.append(brackets[is_close], len(data))
    opens = np.flatnonzero(~is_close)
    next_close = opens - np.arange(len(opens))
    starts = brackets[opens]
    is_tag = _STARTS_TAG[data[starts + 1]]
    starts, ends = starts[is_tag], closes[next_close[is_tag]] + 1
    limits = np.repeat(offsets[1:], np.diff(np.searchsorted(starts, offsets)))

    blocks = _extend_blocks(data, starts, ends, closes[:-1])
    overruns = ends > limits
    np.minimum(ends, limits, out=ends)

    # A script that a comment or another script merely mentions must not swallow what follows.
    reach, mentioned = 0, []
    for index, start, end in zip(blocks.tolist(), starts[blocks].tolist(), ends[blocks].tolist(), strict=True):
        if start < reach:
            mentioned.append(index)
        else:
            reach = end
    ends[mentioned] = 0

    outermost = np.ones(len(starts), bool)
    outermost[1:] = starts[1:] >= np.maximum.accumulate(ends)[:-1]
    return starts[outermost], np.maximum.accumulate(ends)[np.roll(outermost, -1)], starts[outermost & overruns]


def _extend_blocks(data: Bytes, starts: Positions, ends: Positions, closes: Positions) -> Positions:
    """Move the ends of scripts, styles and comments past their content, and return their indexes."""
    names = words_at(data, starts + 1) | _LOWER_CASE
    blocks = []
    for name in _HIDDEN_ELEMENTS:
        opening = np.flatnonzero(_begin_with(names, name))
        after_name = data[starts[opening] + len(name) + 1]
        opening = opening[(after_name <= _SPACE) | (after_name == _CLOSE)]
        closing = np.flatnonzero(_begin_with(names, b"/" + name))
        following = np.searchsorted(closing, opening)
        own_end = np.minimum(ends[opening], len(data))
        # XHTML may close a script in its opening tag.
        self_closed = data[own_end - 2] == ord("/")
        ends[opening] = np.where(self_closed, own_end, np.append(ends[closing], len(data))[following])
        blocks.append(opening)
    comments = np.flatnonzero(_begin_with(names, b"!--"))
    arrows = closes[data[closes - 1] == _DASH]
    arrows = np.append(arrows[data[arrows - 2] == _DASH], len(data))
    ends[comments] = arrows[np.searchsorted(arrows, starts[comments])] + 1
    return np.sort(np.concatenate([*blocks, comments]))


def _begin_with(words: NDArray[np.uint64], prefix: bytes) -> NDArray[np.bool_]:
    mask = np.uint64(256 ** len(prefix) - 1)
    matches: NDArray[np.bool_] = (words & mask) == np.uint64(int.from_bytes(prefix, "little"))
    return matches


def _text_between(data: Bytes, offsets: Positions, starts: Positions, ends: Positions) -> pl.Series:
    # Cut the buffer into text, markup, text, ... Each text takes the < after it, which becomes a space.
    cuts = np.empty(2 * len(starts) + 2, np.int64)
    cuts[0], cuts[1:-1:2], cuts[2:-1:2], cuts[-1] = 0, starts + 1, ends, offsets[-1]
    pieces = every_other(to_arrow(data, cuts))
    piece_offsets = np.frombuffer(pieces.buffers()[1], np.int64)[: len(pieces) + 1]
    text = np.frombuffer(pieces.buffers()[2] or b"", np.uint8)[: piece_offsets[-1]].copy()
    text[piece_offsets[1:-1] - 1] = _SPACE
    first_piece = np.searchsorted(starts, offsets)
    text_offsets = piece_offsets[first_piece] + offsets - cuts[2 * first_piece]

    blank = text <= _SPACE
    keep = ~blank
    keep[1:] |= ~blank[:-1]
    kept = np.flatnonzero(keep)
    collapsed = to_arrow(np.maximum(text[kept], np.uint8(_SPACE)), np.searchsorted(kept, text_offsets))
    return pl.Series(collapsed)
