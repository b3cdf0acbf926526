"""What a prompt, page or tool result holds: its words, addresses and figures, kept as numbers in place of its text."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fetchaudit.model.frames import column_of, named_by
from fetchaudit.model.tables import FLAG, TEXT, Columns
from fetchaudit.model.text import whole_characters
from fetchaudit.model.urls import page_read
from fetchaudit.model.words import Hashes, Words, packed_between

KEY = pl.UInt64()
# `words` has the hashes of its words and addresses. `visible_figures` are those outside markup, where that differs.
HELD: Columns = {"words": pl.Binary(), "figures": pl.Binary(), "visible_figures": pl.Binary(), "is_cut": FLAG}

# A time, or a number with its separators. Python and polars read it alike.
FIGURE = (
    r"[0-9]{1,2}:[0-9]{2}|[0-9]{1,3}(?:[,\u202f\u00a0'][0-9]{3})+(?:\.[0-9]+)?|[0-9]{1,3}(?:\.[0-9]{3}){1,6},[0-9]+"
    r"|[0-9]+(?:\.[0-9]+|,[0-9]{1,2})?"
)
# Commas that part the cells of CSV or of a compact list, since no one number could be written so.
_CELLS = (
    r"(?:[^\s0-9]|[0-9]{4}(?:-[0-9]{2}){0,2}|[.:][0-9]+),-?[0-9][0-9.,-]*|[0-9]+,[0-9]{4}[0-9.,-]*"
    r"|\[-?[0-9][0-9.-]*,[0-9.,-]+\]"
)
_ADDRESS = r"""^[^\s<>"'`\]|\\]+"""
# A figure's key is its value, a time's is below zero, and a word's is below this.
_WORDS_BELOW = -10_000
# With less between one URL and the next, a result is a list of links and titles, and shows nothing of their pages.
_LEAST_SNIPPET_BYTES = 220
_BYTES_AT_ONCE = 300_000
# A logger's note that it kept only the start of a result.
_CUT_NOTE = r"(?i)(?:truncated|omitted|[0-9]+ more [a-z]+|\.\.\.|…)[^\n\w]{0,5}(?:[A-Za-z0-9 ,]{0,30}[\])>])?\s*$"
_LEAST_CUT_BYTES, _CUT_NOTE_CHARS = 150, 60


def page_key(url: pl.Expr, *, keeps_date: bool = True) -> pl.Expr:
    """A hash of the page that a URL reads. See `page_read`."""
    return pl.when(url.is_not_null()).then(("url " + named_by(partial(page_read, keeps_date=keeps_date), url)).hash())


def held_by(texts: Sequence[str | None], visible: Sequence[str | None]) -> pl.DataFrame:
    """The `HELD` columns of what an agent was given. `visible` has the text of each that is markup."""
    plain = _unescaped(column_of("text", [*texts], TEXT))
    addresses = _by_row(*_address_hashes(plain), texts)
    hashes = _word_hashes(plain.cast(pl.Binary).fill_null(b"").to_list())
    is_cut = plain.str.tail(_CUT_NOTE_CHARS).str.contains(_CUT_NOTE) & (plain.str.len_bytes() >= _LEAST_CUT_BYTES)
    columns = (
        [None if one is None else one + words for one, words in zip(addresses, hashes, strict=True)],
        _figures_in(plain, texts),
        _figures_in(column_of("text", [*visible], TEXT), visible),
        is_cut.fill_null(False),
    )
    return pl.DataFrame(dict(zip(HELD, columns, strict=True)), HELD)


def _unescaped(texts: pl.Series) -> pl.Series:
    """In a result that is JSON, an escape would run into the word that follows."""
    escapes = _found(texts, r"\\\\?u[0-9a-fA-F]{4}")[1].unique()
    characters = {one: whole_characters(chr(int(one[-4:], 16))) for one in escapes}
    # A terminal wraps a long URL after a hyphen.
    return texts.str.replace_many(characters | {"\\n": " ", "\\t": " ", "\\/": "/", "-\n": "-"})


def _found(texts: pl.Series, pattern: str) -> tuple[NDArray[np.int64], pl.Series]:
    """Every match of a pattern, and the row that it is in."""
    found = texts.str.extract_all(pattern).to_frame("found").with_row_index().explode("found").drop_nulls()
    return found["index"].to_numpy().astype(np.int64), found["found"]


def _address_hashes(texts: pl.Series) -> tuple[NDArray[np.int64], Hashes]:
    """Two hashes of each URL, with the number of its text. They differ only if the URL has a snippet."""
    pieces = texts.str.split("://").list.slice(1).to_frame("piece").with_row_index().explode("piece").drop_nulls()
    piece, url, row, gap = pl.col("piece"), pl.col("url"), pl.col("index"), pl.col("gap")
    links = pieces.with_columns(url=piece.str.extract(_ADDRESS, 0).fill_null(""))
    rest = piece.str.strip_prefix(url)
    links = links.select(row, hash=_address_hash(url), gap=rest.str.len_bytes(), is_field=rest.str.starts_with('"'))
    # The snippet after a field of JSON may have links of its own.
    entry = (pl.col("is_field") | row.is_first_distinct()).cum_sum()
    links = links.with_columns(gap=pl.when("is_field").then(gap.sum().over(entry)).otherwise(gap))
    # What follows the last link of a list may be about all of them.
    ends_a_list = (row == row.shift()) & row.ne_missing(row.shift(-1))
    has_snippet = pl.when(ends_a_list).then(gap.shift()).otherwise(gap) >= _LEAST_SNIPPET_BYTES
    rows, hashes, shown = (one.to_numpy() for one in links.select(row.cast(pl.Int64), "hash", shown=has_snippet))
    return rows.repeat(2), np.column_stack((hashes, hashes ^ shown)).ravel()


def _word_hashes(texts: Sequence[bytes]) -> Iterator[bytes]:
    """The hashes of each text's distinct words."""
    ends = np.cumsum([len(text) for text in texts]) // _BYTES_AT_ONCE
    for start, stop in pairwise([0, *(np.flatnonzero(np.diff(ends)) + 1).tolist(), len(texts)]):
        words = Words(texts[start:stop])
        hashes, firsts = words.hashes, words.firsts
        for first, end in pairwise(firsts.tolist()):
            hashes[first:end].sort()
        is_new = np.append(True, hashes[1:] != hashes[:-1])
        is_new[firsts] = True
        kept = is_new.nonzero()[0]
        yield from packed_between(hashes.take(kept), kept.searchsorted(firsts))


def _figures_in(column: pl.Series, texts: Sequence[str | None]) -> list[bytes | None]:
    cells = column.str.extract_all(_CELLS).list.join(" ").str.replace_all(",", " ", literal=True)
    rows, written = _found(column + " " + cells, FIGURE)
    figures = pl.DataFrame({"row": rows, "value": figure_keys(written)}).unique(maintain_order=True)
    return _by_row(figures["row"].to_numpy(), figures["value"].to_numpy(), texts)


def _by_row(rows: NDArray[np.int64], values: NDArray[np.generic], texts: Sequence[str | None]) -> list[bytes | None]:
    packed = packed_between(values, np.searchsorted(rows, np.arange(len(texts) + 1)))
    return [None if text is None else own for text, own in zip(texts, packed, strict=True)]


def figure_keys(written: pl.Series) -> pl.Series:
    """The key of each figure. `1,299.00`, `1.299,00` and `1299` have the same."""
    keys = written.cast(pl.Float64, strict=False)
    odd, text = keys.is_null().arg_true(), pl.col("text")
    has_decimal_comma = text.str.contains(r",[0-9]{1,2}$")
    plain = (
        pl.when(has_decimal_comma)
        .then(text.str.replace_many([".", ","], ["", "."]))
        .otherwise(text.str.replace_all("[^0-9.]", ""))
    )
    sign = pl.when(text.str.contains(":", literal=True)).then(-1).otherwise(1)
    return keys.scatter(odd, written.gather(odd).to_frame("text").select(plain.cast(pl.Float64) * sign).to_series())


def word_keys(words: Sequence[str]) -> list[int]:
    """The key of each word, whatever its case."""
    split = Words(words)
    return _as_keys(split.hashes[split.firsts[:-1] + 1]).tolist()  # type: ignore[no-any-return]


def address_key(url: pl.Expr) -> pl.Expr:
    """The key by which a URL is found in a text. Unlike `page_key`, it is cheap enough for every link."""
    return _WORDS_BELOW - _address_hash(url).cast(pl.Int64)


def snippet_key(address: int) -> int:
    """The key that a text has if it shows part of the page with this `address_key`, and not only a link to it."""
    return _WORDS_BELOW - ((_WORDS_BELOW - address) ^ 1)


def _address_hash(url: pl.Expr) -> pl.Expr:
    bare = (
        url.str.replace("^[a-z]*://", "")
        .str.strip_prefix("www.")
        .str.replace("#.*", "")
        .str.strip_chars_end("/.,;:!?)*")
    )
    return (bare.hash() // (1 << 32)).cast(pl.UInt32)


def _as_keys(hashes: NDArray[np.uint32]) -> NDArray[np.int64]:
    return _WORDS_BELOW - hashes.astype(np.int64)


class Wanted:
    """The keys that a run's own texts state, ready to be found in its sources."""

    def __init__(self, keys: set[float]) -> None:
        self._keys = keys
        hashes = np.array([_WORDS_BELOW - key for key in keys if key <= _WORDS_BELOW], np.int64)
        # Most words of a source are ruled out by this table.
        self._may_be_wanted = np.zeros(1 << 16, np.bool_)
        self._may_be_wanted[hashes & 0xFFFF] = True

    def among_words(self, words: bytes | None) -> set[float]:
        """Those that are among the `words` of a source."""
        hashes = np.frombuffer(words or b"", np.uint32)
        return self._keys.intersection(_as_keys(hashes[self._may_be_wanted.take(hashes & 0xFFFF)]).tolist())

    def among_figures(self, figures: bytes | None) -> set[float]:
        """Those that are among the `figures` of a source."""
        return self._keys.intersection(figures_of(figures))


def figures_of(figures: bytes | None) -> Sequence[float]:
    """The keys in the `figures` of a source."""
    return memoryview(figures or b"").cast("d")
