"""Texts that history caught again and again, as markers that would catch them on first sight."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from fetchaudit.model.enums import Verdict
from fetchaudit.model.hashing import digest
from fetchaudit.model.tables import IS_OK

_MOST_SUGGESTIONS = 20
_MOST_EXCERPTS = 50
_MOST_WORDS = 10
# A marker holds for texts up to this many times as long as the longest that was seen.
_ROOM_TO_GROW = 1.5
_LEAST_CHARS = 12
# On a single URL, a longer text is more likely its new content than a notice.
_STUB_CHARS = 1500
# A phrase this long is not tied to the host where it was seen.
_DISTINCTIVE_WORDS = 6
# Words that vary between copies of one text, or that were masked.
_VARYING = re.compile(r"\S*(?:[0-9/]|\*\*\*)\S*")
_SENTENCE_END = re.compile(r"[.!?](?:\s|$)|[。！？]")


class Suggestion(NamedTuple):
    name: str
    text: str
    verdict: Verdict
    max_chars: int
    is_distinctive: bool
    hosts: list[str]
    fetches: int
    urls: int
    example: str


def suggest(verdicts: pl.LazyFrame) -> list[Suggestion]:
    with_text = verdicts.filter(pl.col("excerpt").is_not_null())
    good = with_text.filter(IS_OK).select(pl.col("excerpt").str.to_lowercase()).unique().collect()["excerpt"]
    texts = (
        with_text.filter(pl.col("verdict") == Verdict.DRIFTED.value)
        # Where dead paths serve the home page, a marker for their text would condemn the home page too.
        .join(verdicts.filter(IS_OK), on="fingerprint", how="anti")
        # What is left of a page with no main text is its menus, which every good page has as well.
        .filter(pl.col("_main_chars").fill_null(_LEAST_CHARS) >= _LEAST_CHARS)
        .group_by("fingerprint")
        .agg(
            fetches=pl.len(),
            urls=pl.col("page").n_unique(),
            hosts=pl.col("host").unique().sort(),
            excerpts=pl.col("excerpt").unique().sort().head(_MOST_EXCERPTS),
            chars=pl.col("text_chars").max(),
            example=pl.col("fetch_id").min(),
        )
        .filter((pl.col("fetches") > 1) & ((pl.col("urls") > 1) | (pl.col("chars") <= _STUB_CHARS)))
        .sort(-pl.col("fetches").cast(pl.Int64), "fingerprint")
        .head(_MOST_SUGGESTIONS)
        .collect()
    )
    suggestions: dict[str, Suggestion] = {}
    for _, fetches, urls, hosts, excerpts, chars, example in texts.iter_rows():
        shared = (phrase for phrase in _phrases(excerpts[0]) if all(phrase in excerpt for excerpt in excerpts))
        if text := next(
            (phrase for phrase in shared if not good.str.contains(phrase.lower(), literal=True).any()), None
        ):
            name = f"seen_{digest(text)[:6]}"
            is_distinctive = len(hosts) > 1 or len(text.split()) >= _DISTINCTIVE_WORDS
            # Many URLs with one text is how a wall behaves; one URL with it is more likely an error.
            verdict = Verdict.BLOCKED if urls > 1 else Verdict.ERROR_PAGE
            most_chars = (int(chars * _ROOM_TO_GROW) // 100 + 1) * 100
            found = Suggestion(name, text, verdict, most_chars, is_distinctive, hosts, fetches, urls, example)
            suggestions.setdefault(name, found)
    return list(suggestions.values())


def _phrases(excerpt: str) -> Iterator[str]:
    """Runs of words that do not vary: the longest first, and of those the latest, since menus come first."""
    if _is_menu(excerpt):
        return iter(())
    runs = [run.split() for run in _VARYING.split(excerpt)]
    windows = [words[start : start + _MOST_WORDS] for words in runs for start in range(len(words))]
    phrases = (" ".join(words) for words in sorted(windows, key=len)[::-1])
    return (phrase for phrase in phrases if len(phrase) >= _LEAST_CHARS and not _is_menu(phrase))


def _is_menu(text: str) -> bool:
    """Not every menu is marked up as one. It is labels, which are capitalised and form no sentence."""
    words = text.split()
    return not _SENTENCE_END.search(text) and 2 * sum(word[0].isupper() for word in words) > len(words)
