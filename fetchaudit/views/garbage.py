"""Unusable fetches grouped by the text that came back, and the fetches that the scorer was least sure of."""

from datetime import datetime

import polars as pl
from msgspec import Struct

from fetchaudit.model.enums import Verdict
from fetchaudit.model.marks import MARKED
from fetchaudit.model.tables import IS_OK, IS_UNUSABLE
from fetchaudit.views.rows import FetchRow, Listing, listing_of, rows_of

_MOST_HOSTS = 3
_MOST_CLOSE_CALLS = 12
# A fetch is a close call if it is no more than this share of the way from the threshold to certainty.
_CLOSE = 0.8


class SameText(Struct):
    """A group of unusable fetches with the same text, status, verdict and rule."""

    fetches: int
    silent: int
    urls: int
    hosts: int
    first_hosts: list[str]
    start: datetime | None
    end: datetime | None
    # The latest fetch of the group.
    fetch_id: str


class CloseCalls(Struct):
    """The fetches that scored nearest to the threshold, on either side of it.

    Each side has at most one fetch for each page and text, the nearest first.
    """

    threshold: float
    flagged: list[FetchRow]
    passed: list[FetchRow]


class Garbage(Struct):
    """The most common unusable texts, an example fetch of each by its id, and the scorer's close calls."""

    texts: Listing[SameText]
    examples: dict[str, FetchRow]
    # None if no fetch has a score.
    close_calls: CloseCalls | None


def garbage_of(verdicts: pl.LazyFrame, threshold: float | None, most: int) -> Garbage:
    """Group the unusable fetches by their text, keep the `most` worst groups, and find the close calls."""
    groups = (
        verdicts.filter(IS_UNUSABLE)
        .group_by("verdict", "rule", "status", "fingerprint")
        .agg(
            pl.col("fetch_id").sort_by("ts", "fetch_id").last(),
            fetches=pl.len(),
            silent=pl.col("silent").sum(),
            urls=pl.col("page").n_unique(),
            hosts=pl.col("host").n_unique(),
            first_hosts=pl.col("host").unique().sort().head(_MOST_HOSTS),
            start=pl.col("ts").min(),
            end=pl.col("ts").max(),
        )
        .sort("silent", "fetches", "fetch_id", descending=[True, True, False])
    )
    texts = listing_of(groups, SameText, most)
    examples = rows_of(verdicts.filter(pl.col("fetch_id").is_in([text.fetch_id for text in texts.rows])), FetchRow)
    close_calls = None if threshold is None else _close_calls(verdicts, threshold)
    return Garbage(texts, {fetch.fetch_id: fetch for fetch in examples}, close_calls)


def _close_calls(verdicts: pl.LazyFrame, threshold: float) -> CloseCalls | None:
    score = pl.col("score")
    if not verdicts.select(score.count()).collect().item():
        return None

    def nearest(side: pl.Expr) -> list[FetchRow]:
        fetches = verdicts.filter(side & (pl.col("rule") != MARKED)).sort((score - threshold).abs(), "fetch_id")
        one_of_each = fetches.filter(pl.col("page").is_first_distinct()).filter(
            pl.coalesce("fingerprint", "page").is_first_distinct()
        )
        return rows_of(one_of_each.head(_MOST_CLOSE_CALLS), FetchRow)

    is_flagged = pl.col("silent") & (pl.col("verdict") != Verdict.DRIFTED.value)
    return CloseCalls(
        threshold,
        flagged=nearest(is_flagged & score.is_between(threshold, threshold + _CLOSE * (1 - threshold))),
        passed=nearest(IS_OK & (score >= (1 - _CLOSE) * threshold)),
    )
