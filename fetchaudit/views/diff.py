"""What broke, what recovered and what is still broken, between two times or two audits."""

from datetime import datetime

import polars as pl
from msgspec import Struct

from fetchaudit.model.enums import UNUSABLE, Verdict
from fetchaudit.model.tables import IS_JUDGED, IS_UNUSABLE, latest_of_each_page
from fetchaudit.views.rows import rows_of

_COLUMNS = ("fetch_id", "source", "position", "ts", "page", "url", "host", "verdict", "reason")


class Change(Struct, gc=False):
    """A page, by its latest fetch."""

    url: str
    host: str
    verdict: Verdict
    was: Verdict | None  # None for a new page
    reason: str | None
    fetch_id: str
    ts: datetime | None


class Diff(Struct):
    broken: list[Change]
    recovered: list[Change]
    still_broken: list[Change]
    # How many pages have a judged fetch on each side. With none, an empty diff means nothing.
    pages_before: int
    pages_after: int
    # Pages that were broken before, and are not in the later audit.
    not_fetched_again: int = 0


def diff_since(verdicts: pl.LazyFrame, since: datetime) -> Diff:
    """Fetches without a time are left out."""
    timed = verdicts.drop_nulls("ts")
    diff = diff_of(timed.filter(pl.col("ts") < since), timed)
    diff.pages_after = _pages(timed.filter(pl.col("ts") >= since))
    return diff


def diff_of(before: pl.LazyFrame, after: pl.LazyFrame) -> Diff:
    ever_broken = pl.concat([side.filter(IS_UNUSABLE).select("page") for side in (before, after)]).unique()
    then, now = (_latest(side.join(ever_broken, on="page", how="semi")) for side in (before, after))
    pages = now.join(then.select("page", was="verdict"), on="page", how="left").sort("host", "url")
    was_broken = pl.col("was").is_in(sorted(UNUSABLE)).fill_null(False)
    return Diff(
        broken=rows_of(pages.filter(IS_UNUSABLE & ~was_broken), Change),
        recovered=rows_of(pages.filter(~IS_UNUSABLE & was_broken), Change),
        still_broken=rows_of(pages.filter(IS_UNUSABLE & was_broken), Change),
        pages_before=_pages(before),
        pages_after=_pages(after),
        not_fetched_again=then.filter(IS_UNUSABLE).join(now, on="page", how="anti").height,
    )


def _latest(verdicts: pl.LazyFrame) -> pl.DataFrame:
    return latest_of_each_page(verdicts.filter(IS_JUDGED).select(_COLUMNS).collect())


def _pages(verdicts: pl.LazyFrame) -> int:
    return int(verdicts.filter(IS_JUDGED).select(pl.col("page").n_unique()).collect().item())
