"""Helpers for polars frames: building them from structs, and hashing, masking and naming whole columns."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from operator import attrgetter

import polars as pl
from xxhash import xxh3_64_hexdigest, xxh32_intdigest

from fetchaudit.model.config import Config, Profile
from fetchaudit.model.judgement import EXCERPT_CHARS, UNMASKED_EXCERPT_CHARS
from fetchaudit.model.secrets import MAY_HOLD_SECRET, masked
from fetchaudit.model.tables import COUNT, TIME, Columns
from fetchaudit.model.text import whole_characters
from fetchaudit.model.urls import page_and_host

_FEW_VALUES = 500

_FEW = 200


def frame_of(structs: Sequence[object], columns: Columns, attributes: Sequence[str] = ()) -> pl.DataFrame:
    """Build a frame from structs.

    Each column holds the attribute of its own name, or the one at its place in `attributes`.
    """
    return pl.DataFrame(
        column_of(name, list(map(attrgetter(attribute), structs)), dtype)
        for (name, dtype), attribute in zip(columns.items(), attributes or columns, strict=True)
    )


def column_of(name: str, values: list[object], dtype: pl.DataType) -> pl.Series:
    """Build a column from Python values, mending text that cannot be encoded."""
    if len(values) > _FEW_VALUES and values[0] is None and values.count(None) == len(values):
        return pl.Series(name, dtype=dtype).clear(len(values))
    if dtype == TIME:
        return pl.Series(name, values, COUNT).cast(TIME)
    try:
        return pl.Series(name, values, dtype)
    except UnicodeEncodeError:
        return pl.Series(name, list(map(_repaired, values)), dtype)


def _repaired(value: object) -> object:
    if isinstance(value, list):
        return list(map(_repaired, value))
    return whole_characters(value) if isinstance(value, str) else value


def digests(texts: pl.Series) -> pl.Series:
    """Hash each text as `digest` does."""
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
    """Mask the secrets in each text."""
    rows = texts.str.contains(MAY_HOLD_SECRET).arg_true()
    if rows.is_empty():
        return texts
    return texts.clone().scatter(rows, pl.Series([*map(cache(masked), texts.gather(rows))], dtype=pl.String))


def mask_secrets(text: pl.Expr) -> pl.Expr:
    """An expression that masks the secrets in each text."""
    return text.map_batches(masked_column, pl.String, is_elementwise=True)


def excerpt_of(text: pl.Expr) -> pl.Expr:
    """An expression for the masked start of each text.

    A slice shares memory with the text that it came from; adding nothing to it makes a copy.
    """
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


def by_profile(fetches: pl.DataFrame, config: Config) -> Iterator[tuple[Profile, pl.DataFrame]]:
    """Group fetches, which have a `url` and a `host`, by the settings that hold for them."""
    if not config.scope or fetches.is_empty():
        yield config.profiles([("", "")])[0], fetches
        return
    profiles = config.profiles(fetches.select("url", "host").iter_rows())
    numbers = pl.Series("profile", list(map(id, profiles)), pl.UInt64)
    by_number = {id(profile): profile for profile in profiles}
    for (number,), rows in fetches.hstack([numbers]).partition_by("profile", as_dict=True, include_key=False).items():
        yield by_number[number], rows
