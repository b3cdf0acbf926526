"""Tells chunks that a log does not call so from fetches of their page: one chunk is no earlier fetch of the next."""

from collections.abc import Sequence
from itertools import pairwise

import polars as pl

from fetchaudit.drift.url_rules import SAME_PAGE
from fetchaudit.model.judgement import Signature

# It takes this many different texts of one URL, in one second or in adjacent untimed lines, to look like chunks.
_PIECES = 3
# After this many fetches in a row that are plainly whole, a URL is known to be logged whole.
_WHOLE_IN_A_ROW = 3

_fingerprint, _series = pl.col("fingerprint"), pl.col("series")
_in_one_second = _fingerprint.n_unique().over(_series, pl.col("ts").dt.truncate("1s"))
_last_in_a_row = pl.all_horizontal(
    _series == _series.shift(_PIECES - 1),
    pl.col("source") == pl.col("source").shift(_PIECES - 1),
    pl.col("position") - pl.col("position").shift(_PIECES - 1) < _PIECES,
    *(_fingerprint.shift(one) != _fingerprint.shift(other) for one in range(_PIECES) for other in range(one)),
)
# For fetches in order, each with the number of its `series`.
MAY_BE_CHUNK = (
    (pl.col("content_kind") == "text")
    & pl.col("run_id").is_null()
    & pl.when(pl.col("ts").is_null()).then(_last_in_a_row).otherwise(_in_one_second >= _PIECES)
).fill_null(False)


def chunks_among(samples: Sequence[Signature], may_be_chunk: Sequence[bool]) -> set[int]:
    """The places of the chunks among one URL's fetches. Retries and coarse times also put many texts in a second."""
    repeats = [False, *(_are_one_page(*pair) for pair in pairwise(samples)), False]
    chunks: set[int] = set()
    in_a_row = 0
    for place, may_be in enumerate(may_be_chunk):
        if may_be and not (repeats[place] or repeats[place + 1]):
            in_a_row = 0
        elif (in_a_row := in_a_row + 1) == _WHOLE_IN_A_ROW:
            return {chunk for chunk in chunks if chunk <= place - in_a_row}
        if may_be:
            chunks.add(place)
    return chunks


def _are_one_page(one: Signature, other: Signature) -> bool:
    return one.digest == other.digest or one.similarity(other) >= SAME_PAGE
