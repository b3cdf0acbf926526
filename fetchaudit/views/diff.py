"""What broke, what recovered and what is still broken, between two times or two audits."""

from datetime import datetime

import polars as pl
from msgspec import Struct

from fetchaudit.model.enums import UNUSABLE, Verdict
from fetchaudit.model.tables import FETCH_ORDER, IS_UNUSABLE, REQUEST, TELLS_OF_PAGE, latest_of_each_page
from fetchaudit.views.rows import rows_of

_COLUMNS = ("fetch_id", *FETCH_ORDER, "_method", "_part", "ts", "page", "url", "host", "verdict", "reason")


class Change(Struct, gc=False):
    """A page that broke, recovered or stayed broken, described by its latest fetch."""

    url: str
    host: str
    verdict: Verdict
    was: Verdict | None  # None for a new page
    reason: str | None
    fetch_id: str
    ts: datetime | None


class Diff(Struct):
    """The pages that broke, recovered or stayed broken between an earlier and a later set of fetches."""

    broken: list[Change]
    recovered: list[Change]
    still_broken: list[Change]
    # How many pages have a judged fetch on each side. With none, an empty diff means nothing.
    pages_before: int
    pages_after: int
    # Pages that were broken before, and are not in the later audit.
    not_fetched_again: int = 0


def diff_since(verdicts: pl.LazyFrame, since: datetime) -> Diff:
    """Compare pages as they stand now with how they stood at a time. A fetch that may be later counts as later."""
    is_earlier = (pl.col("_latest") < since).fill_null(False)
    diff = diff_of(verdicts.filter(is_earlier), verdicts)
    diff.pages_after = _count_pages(verdicts.filter(~is_earlier))
    return diff


def diff_of(before: pl.LazyFrame, after: pl.LazyFrame) -> Diff:
    """Compare the latest verdict of each page in two `verdicts` tables."""
    ever_broken = pl.concat([side.filter(IS_UNUSABLE).select("page") for side in (before, after)]).unique()
    then, now = (_latest(side.join(ever_broken, on="page", how="semi")) for side in (before, after))
    pages = now.join(
        then.select("page", "request", was="verdict"), on=("page", "request"), how="left", nulls_equal=True
    ).sort("host", "url")
    was_broken = pl.col("was").is_in(sorted(UNUSABLE)).fill_null(False)
    return Diff(
        broken=rows_of(pages.filter(IS_UNUSABLE & ~was_broken), Change),
        recovered=rows_of(pages.filter(~IS_UNUSABLE & was_broken), Change),
        still_broken=rows_of(pages.filter(IS_UNUSABLE & was_broken), Change),
        pages_before=_count_pages(before),
        pages_after=_count_pages(after),
        not_fetched_again=then.filter(IS_UNUSABLE).join(now, on="page", how="anti").height,
    )


def _latest(verdicts: pl.LazyFrame) -> pl.DataFrame:
    return latest_of_each_page(verdicts.filter(TELLS_OF_PAGE).select(*_COLUMNS, request=REQUEST).collect())


def _count_pages(verdicts: pl.LazyFrame) -> int:
    return int(verdicts.filter(TELLS_OF_PAGE).select(pl.col("page").n_unique()).collect().item())
