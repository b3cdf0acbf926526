"""Unusable fetches grouped by their cause and their text, and the fetches that the scorer was least sure of."""

from collections.abc import Sequence
from datetime import datetime

import polars as pl
from msgspec import Struct

from fetchaudit.model.enums import Verdict
from fetchaudit.model.marks import MARKED
from fetchaudit.model.tables import IS_UNUSABLE
from fetchaudit.views.review import NEAR
from fetchaudit.views.rows import FetchRow, Listing, listing_of, rows_of

# What differs for the user between one unusable fetch and another.
CAUSE = ("verdict", "rule", "status")
_MOST_HOSTS, _MOST_TEXTS = 5, 5
_MOST_CLOSE_CALLS = 12


class SameText(Struct):
    """Unusable fetches of one cause that have the same text, or that failed with the same error."""

    fetches: int
    urls: int
    hosts: int
    # The latest of them.
    fetch_id: str


class SameCause(Struct):
    """Unusable fetches that have one verdict, rule and status, and so one remedy, with their commonest texts."""

    verdict: Verdict
    rule: str
    status: int | None
    fetches: int
    silent: int
    urls: int
    hosts: int
    first_hosts: list[str]
    start: datetime | None
    end: datetime | None
    texts: int
    first_texts: list[SameText]


class CloseCalls(Struct):
    """The fetches that scored nearest to the threshold, on either side of it.

    Each side has at most one fetch for each page and text, the nearest first.
    """

    threshold: float
    flagged: Listing[FetchRow]
    passed: Listing[FetchRow]


class Garbage(Struct):
    """The causes of unusable fetches, the largest first, an example of each text by its id, and the close calls."""

    causes: Listing[SameCause]
    examples: dict[str, FetchRow]
    # None if no fetch has a score.
    close_calls: CloseCalls | None


def garbage_of(verdicts: pl.LazyFrame, threshold: float | None, most: int, harmful: Sequence[str] = ()) -> Garbage:
    """Group the unusable fetches by cause and text, and find the close calls. `harmful` fetches' texts come first."""
    # An error that has no text is told by its wording, in which addresses and numbers vary.
    error = pl.col("reason").str.replace_all(r"\S*[0-9/.]\S*", "")
    text = pl.when(pl.col("rule") == "logged_error").then(error).otherwise(pl.coalesce("fingerprint", error))
    unusable = verdicts.filter(IS_UNUSABLE).with_columns(text=text)
    counts = {"fetches": pl.len(), "urls": pl.col("page").n_unique(), "hosts": pl.col("host").n_unique()}
    texts = (
        unusable.group_by(*CAUSE, "text")
        .agg(
            pl.col("fetch_id").sort_by("_when", "fetch_id").last(),
            did_harm=pl.col("fetch_id").is_in([*harmful]).any(),
            **counts,
        )
        .sort("did_harm", "fetches", "fetch_id", descending=[True, True, False])
        .group_by(CAUSE)
        .agg(texts=pl.len(), first_texts=pl.struct(SameText.__struct_fields__).head(_MOST_TEXTS))
    )
    hosts = unusable.group_by(*CAUSE, "host").len().sort("len", "host", descending=[True, False])
    groups = (
        unusable.group_by(CAUSE)
        .agg(silent=pl.col("silent").sum(), start=pl.col("ts").min(), end=pl.col("ts").max(), **counts)
        .join(hosts.group_by(CAUSE).agg(first_hosts=pl.col("host").head(_MOST_HOSTS)), on=CAUSE, nulls_equal=True)
        .join(texts, on=CAUSE, nulls_equal=True)
        .sort(-pl.col("fetches").cast(pl.Int64), *CAUSE)
    )
    causes = listing_of(groups, SameCause, most)
    shown = [text.fetch_id for cause in causes.rows for text in cause.first_texts]
    examples = rows_of(verdicts.filter(pl.col("fetch_id").is_in(shown)), FetchRow)
    close_calls = None if threshold is None else _close_calls(verdicts, threshold)
    return Garbage(causes, {fetch.fetch_id: fetch for fetch in examples}, close_calls)


def _close_calls(verdicts: pl.LazyFrame, threshold: float) -> CloseCalls | None:
    score = pl.col("score")
    if not verdicts.select(score.count()).collect().item():
        return None

    def nearest(side: pl.Expr) -> Listing[FetchRow]:
        fetches = verdicts.filter(side & (pl.col("rule") != MARKED)).sort((score - threshold).abs(), "fetch_id")
        one_of_each = fetches.filter(pl.col("page").is_first_distinct()).filter(
            pl.coalesce("fingerprint", "page").is_first_distinct()
        )
        return listing_of(one_of_each, FetchRow, _MOST_CLOSE_CALLS)

    is_flagged = pl.col("silent") & (pl.col("verdict") != Verdict.DRIFTED.value)
    return CloseCalls(
        threshold,
        flagged=nearest(is_flagged & score.is_between(threshold, threshold + NEAR * (1 - threshold), closed="left")),
        passed=nearest(pl.col("doubtful")),
    )
