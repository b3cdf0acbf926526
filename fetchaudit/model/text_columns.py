"""`hashing`, `secrets` and `urls` for whole columns. Those modules stay free of polars, for live calls."""

from collections.abc import Callable

import polars as pl
from xxhash import xxh3_64_hexdigest, xxh32_intdigest

from fetchaudit.model.judgement import EXCERPT_CHARS, UNMASKED_EXCERPT_CHARS
from fetchaudit.model.secrets import MAY_HOLD_SECRET, masked
from fetchaudit.model.urls import page_and_host

_FEW = 200


def digests(texts: pl.Series) -> pl.Series:
    values = texts.cast(pl.Binary).to_list()
    return pl.Series(texts.name, [None if value is None else xxh3_64_hexdigest(value) for value in values], pl.String)


def small_hashes(texts: pl.Series) -> pl.Series:
    """32 bits for each text, hashing every distinct one once. Null counts as empty."""
    filled = texts.fill_null("")
    if len(filled) <= _FEW:
        return _hashed(filled)
    distinct = filled.unique()
    return filled.replace_strict(distinct, _hashed(distinct), return_dtype=pl.UInt32)


def _hashed(texts: pl.Series) -> pl.Series:
    return pl.Series(texts.name, [xxh32_intdigest(value) for value in texts.cast(pl.Binary).to_list()], pl.UInt32)


def masked_column(texts: pl.Series) -> pl.Series:
    doubtful = texts.filter(texts.str.contains(MAY_HOLD_SECRET)).unique()
    return texts.replace(doubtful, pl.Series([*map(masked, doubtful)], dtype=pl.String)) if len(doubtful) else texts


def mask_secrets(text: pl.Expr) -> pl.Expr:
    return text.map_batches(masked_column, pl.String, is_elementwise=True)


def excerpt_of(text: pl.Expr) -> pl.Expr:
    """A slice shares memory with the text that it came from; adding nothing to it makes a copy."""
    return mask_secrets(text.str.head(UNMASKED_EXCERPT_CHARS)).str.head(EXCERPT_CHARS) + ""


def named_by(name_of: Callable[[str], str], url: pl.Expr) -> pl.Expr:
    """Apply a function to each distinct URL of a column."""

    def names(urls: pl.Series) -> pl.Series:
        distinct = urls.drop_nulls().unique()
        return urls.replace(distinct, pl.Series([*map(name_of, distinct)], dtype=pl.String)) if len(distinct) else urls

    return url.map_batches(names, pl.String, is_elementwise=True)


def page_of(url: pl.Expr) -> pl.Expr:
    """The name of the page at each URL."""
    return named_by(lambda one: page_and_host(one)[0], url)
