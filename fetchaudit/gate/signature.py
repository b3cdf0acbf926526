"""What drift needs to know of a text, in a few bytes that are the same in every version."""

import numpy as np
import polars as pl

from fetchaudit.gate.buffers import to_arrow, to_buffer, words_at
from fetchaudit.model.hashing import digests, small_hashes
from fetchaudit.model.urls import excerpt_of

SKETCH_BYTES = 32
SKETCH_FROM_CHARS = 500
NOTICE_CHARS = 1500
# A word with a digit or a slash in it: a ray id, a time, an address, the URL that was asked for.
VARYING_WORD = r"[A-Za-z0-9_.:%?=&~+-]*[0-9/][A-Za-z0-9_.:%?=&~+/-]*"

# A price or a reading is content: pages that differ in one are different pages.
_MEASURE = r"(?:^|[ $€£¥])-?[0-9]{1,4}[.,][0-9]{1,2}(?:[ %°€]|[.,] |$)|[$€£¥] ?[0-9]+"

_MIXER = np.uint64(0x9E3779B97F4A7C15)
_MOST_VARYING_WORDS = 8


def sketches(texts: pl.Series) -> pl.Series:
    """A MinHash of each text. The share of equal bytes in two sketches estimates how much wording they share."""
    data, offsets = to_buffer(texts)
    used = data[: offsets[-1]]
    # Scripts that write no spaces are sampled at two common lead bytes instead.
    starts = np.flatnonzero((used == ord(" ")) | (used == 0xE7) | (used == 0xE0))
    owner = np.repeat(np.arange(len(texts)), np.diff(np.searchsorted(starts, offsets)))
    inside = starts + 9 <= offsets[1:][owner]
    hashes = words_at(data, starts[inside] + 1) * _MIXER
    hashes = (hashes ^ (hashes >> np.uint64(32))) * _MIXER
    smallest = np.full(len(texts) * SKETCH_BYTES, np.iinfo(np.uint64).max, np.uint64)
    slots = owner[inside] * SKETCH_BYTES + (hashes >> np.uint64(59)).astype(np.int64)
    np.minimum.at(smallest, slots, hashes)
    sketch_bytes = (smallest >> np.uint64(24)).astype(np.uint8)
    return pl.Series(to_arrow(sketch_bytes, np.arange(len(texts) + 1) * SKETCH_BYTES))


def with_signature(measured: pl.DataFrame) -> pl.DataFrame:
    text, is_json = pl.col("text"), pl.col("content_kind") == "json"
    short_text = pl.when(pl.col("text_chars") <= NOTICE_CHARS).then(text).otherwise(text.str.head(300))
    varying = short_text.str.count_matches(VARYING_WORD)
    parts = measured.select_seq(
        template=short_text.str.replace_all(VARYING_WORD, "#") + short_text.str.extract_all(_MEASURE).list.join(""),
        title=pl.col("title").fill_null(text.str.head(40)).str.replace_all(VARYING_WORD, "#"),
        # A page of figures is not a notice, and nor is JSON without a sentence in it.
        notice=(pl.col("text_chars") <= NOTICE_CHARS)
        & (varying <= _MOST_VARYING_WORDS)
        & (~is_json | pl.when(is_json).then(short_text).str.contains(r'(?:[^ ":,]+ ){3}[^ ":,]')),
    )
    comparable = ~(pl.col("paged") | pl.col("summary") | pl.col("preview") | pl.col("posted")) & text.is_not_null()
    return measured.with_columns_seq(
        fingerprint=digests(parts["template"]),
        excerpt=excerpt_of(pl.when(pl.col("text_chars") <= 2 * NOTICE_CHARS).then(text)),
        _notice=parts["notice"],
        _title=small_hashes(parts["title"]),
        _view=pl.when(comparable).then(
            pl.concat_str(pl.lit(""), "tool", "wrapper", "body_field", separator="|", ignore_nulls=True)
        ),
    )
