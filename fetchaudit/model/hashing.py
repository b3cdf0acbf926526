"""Hashes that stay the same across library versions and machines, as `Expr.hash` does not."""

import polars as pl
from xxhash import xxh3_64_hexdigest, xxh32_intdigest

_FEW = 200


def digest(text: str) -> str:
    return xxh3_64_hexdigest(text.encode(errors="replace"))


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
