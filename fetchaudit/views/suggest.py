"""Suggested config markers for recurring texts that only drift caught, so that the gate catches them at once."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from fetchaudit.model.enums import Verdict
from fetchaudit.model.tables import IS_OK
from fetchaudit.model.text import digest

_MOST_SUGGESTIONS = 20
_MOST_EXCERPTS = 50
_MOST_WORDS = 10
# A marker holds for texts up to this many times as long as the longest that was seen.
_ROOM_TO_GROW = 1.5
_LEAST_CHARS = 12
# On a single URL, a longer text is more likely its new content than a notice.
_STUB_CHARS = 1500
# Words that vary between copies of one text, or that were masked.
_VARYING = re.compile(r"\S*(?:[0-9/]|\*\*\*)\S*")
_ERROR_WORDS = re.compile(r"(?i)\b(?:404|not found|nothing|no such|missing|gone|removed|exist|error)")
_SENTENCE_END = re.compile(r"[.!?](?:\s|$)|[。！？]")


class Suggestion(NamedTuple):
    """A proposed marker for one host, with the counts and an example of the fetches that it is drawn from."""

    name: str
    text: str
    verdict: Verdict
    max_chars: int
    host: str
    fetches: int
    urls: int
    example: str


def suggest(verdicts: pl.LazyFrame) -> list[Suggestion]:
    """Propose markers for the recurring texts that only drift caught. None matches a good page of the audit."""
    with_text = verdicts.filter(pl.col("excerpt").is_not_null())
    good = with_text.filter(IS_OK).select(pl.col("excerpt").str.to_lowercase()).unique().collect()["excerpt"]
    # A marker must stop short of the good pages whose opening the tables do not hold.
    unseen = verdicts.filter(IS_OK, pl.col("excerpt").is_null(), pl.col("content_kind").is_in(("html", "text")))
    unseen = unseen.group_by("host").agg(shortest_unseen=pl.col("text_chars").min())
    texts = (
        with_text.filter(pl.col("verdict") == Verdict.DRIFTED.value)
        # Where dead paths serve the home page, a marker for their text would condemn the home page too.
        .join(verdicts.filter(IS_OK), on="fingerprint", how="anti")
        # What is left of a page with no main text is its menus, which every good page has as well.
        .filter(pl.col("_main_chars").fill_null(_LEAST_CHARS) >= _LEAST_CHARS)
        .group_by("fingerprint", "host")
        .agg(
            fetches=pl.len(),
            urls=pl.col("page").n_unique(),
            excerpts=pl.col("excerpt").unique().sort().head(_MOST_EXCERPTS),
            chars=pl.col("text_chars").max(),
            example=pl.col("fetch_id").min(),
        )
        .filter(
            pl.col("fetches").sum().over("fingerprint") > 1, (pl.col("urls") > 1) | (pl.col("chars") <= _STUB_CHARS)
        )
        .join(unseen, on="host", how="left")
        .filter(pl.col("chars") < pl.col("shortest_unseen").fill_null(pl.col("chars") + 1))
        .sort(-pl.col("fetches").cast(pl.Int64), "fingerprint", "host")
        .head(_MOST_SUGGESTIONS)
        .collect()
    )
    suggestions: dict[tuple[str, str], Suggestion] = {}
    for _, host, fetches, urls, excerpts, chars, example, shortest_unseen in texts.iter_rows():
        shared = (phrase for phrase in _phrases(excerpts[0]) if all(phrase in excerpt for excerpt in excerpts))
        if text := next(
            (phrase for phrase in shared if not good.str.contains(phrase.lower(), literal=True).any()), None
        ):
            # Many URLs with one text is how a wall behaves, unless the text speaks of an error.
            verdict = Verdict.BLOCKED if urls > 1 and not _ERROR_WORDS.search(excerpts[0]) else Verdict.ERROR_PAGE
            most_chars = (int(chars * _ROOM_TO_GROW) // 100 + 1) * 100
            most_chars = min(most_chars, (shortest_unseen or most_chars + 1) - 1)
            found = Suggestion(f"seen_{digest(text)[:6]}", text, verdict, most_chars, host, fetches, urls, example)
            suggestions.setdefault((host, text), found)
    return list(suggestions.values())


def _phrases(excerpt: str) -> Iterator[str]:
    """Yield an excerpt's phrases that do not vary: the longest first, then the latest, since menus come first."""
    if _is_menu(excerpt):
        return iter(())
    runs = [run.split() for run in _VARYING.split(excerpt)]
    windows = [words[start : start + _MOST_WORDS] for words in runs for start in range(len(words))]
    phrases = (" ".join(words) for words in sorted(windows, key=len)[::-1])
    return (phrase for phrase in phrases if len(phrase) >= _LEAST_CHARS and not _is_menu(phrase))


def _is_menu(text: str) -> bool:
    """Guess whether a text is a menu: mostly capitalised words that form no sentence. Not every menu has markup."""
    words = text.split()
    return not _SENTENCE_END.search(text) and 2 * sum(word[0].isupper() for word in words) > len(words)
