"""What broke, what recovered and what is still broken, between two times or two audits."""

from datetime import datetime, timedelta

import polars as pl
from msgspec import Struct

from fetchaudit.model.enums import UNUSABLE, Verdict
from fetchaudit.model.tables import FETCH_ORDER, IN_A_RUN, IS_UNUSABLE, REQUEST, TELLS_OF_PAGE, latest_of_each_page
from fetchaudit.views.rows import rows_of

_COLUMNS = ("fetch_id", *FETCH_ORDER, "_method", "_part", "ts", "page", "url", "host", "verdict", "reason", "known")
# A host is fetched regularly if it was on half of so many of the last days on which anything was.
_RECENT_DAYS = 7
# On a single day, it takes this many fetches.
_LEAST_FETCHES = 10
_ONE_ROUND = timedelta(hours=24, microseconds=-1)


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
    # Hosts that were fetched regularly before, and not since.
    missing_hosts: list[str] = []


def diff_since(verdicts: pl.LazyFrame, remembered: pl.LazyFrame, since: datetime) -> Diff:
    """Compare pages as they stand now with how they stood at a time. A fetch that may be later counts as later."""
    is_earlier = (pl.col("_latest") < since).fill_null(False)
    diff = diff_of(verdicts.filter(is_earlier), verdicts)
    diff.pages_after = _count_pages(verdicts.filter(~is_earlier))
    diff.missing_hosts = missing_hosts(verdicts, remembered, since)
    return diff


def diff_of(before: pl.LazyFrame, after: pl.LazyFrame) -> Diff:
    """Compare the latest verdict of each page in two `verdicts` tables."""
    ever_broken = pl.concat([side.filter(IS_UNUSABLE).select("page") for side in (before, after)]).unique()
    then, now = (_latest(side.join(ever_broken, on="page", how="semi")) for side in (before, after))
    pages = now.join(
        then.select("page", "request", was="verdict"), on=("page", "request"), how="left", nulls_equal=True
    ).sort("host", "url")
    pages = pages.filter(~pl.col("known"))
    was_broken = pl.col("was").is_in(sorted(UNUSABLE)).fill_null(False)
    return Diff(
        broken=rows_of(pages.filter(IS_UNUSABLE & ~was_broken), Change),
        recovered=rows_of(pages.filter(~IS_UNUSABLE & was_broken), Change),
        still_broken=rows_of(pages.filter(IS_UNUSABLE & was_broken), Change),
        pages_before=_count_pages(before),
        pages_after=_count_pages(after),
        not_fetched_again=then.filter(IS_UNUSABLE, ~pl.col("known")).join(now, on="page", how="anti").height,
        missing_hosts=_regular_but_absent(before, after),
    )


def missing_hosts(verdicts: pl.LazyFrame, remembered: pl.LazyFrame, since: datetime | None = None) -> list[str]:
    """The hosts that were fetched regularly before a time, and not since. By default that is the logs' last day.

    `remembered` has the `fetch_id`, `host` and `_when` of fetches whose logs are gone.
    """
    if not (last := verdicts.select(pl.col("ts").max()).collect().item()):
        return []
    gone = remembered.join(verdicts.filter("_is_kept"), on="fetch_id", how="anti")
    gone = gone.with_columns(run_id=pl.lit(None, pl.String), ts="_when", _latest="_when")
    fetches = pl.concat(rows.select("host", "run_id", "ts", "_when", "_latest") for rows in (verdicts, gone))
    is_earlier = (pl.col("ts").is_not_null() & (pl.col("_latest") < (since or last - _ONE_ROUND))).fill_null(False)
    return _regular_but_absent(fetches.filter(is_earlier), fetches.filter(~is_earlier))


def _regular_but_absent(before: pl.LazyFrame, after: pl.LazyFrame) -> list[str]:
    """Agents visit hosts as they please, so only a crawl's fetches make a host regular."""
    day, days = pl.col("day"), pl.col("days")
    by_day = before.filter(~IN_A_RUN).group_by("host", day=pl.col("_when").dt.date()).len()
    recent = by_day.filter(day.rank("dense", descending=True) <= _RECENT_DAYS).with_columns(days=day.n_unique())
    is_often = (pl.len() > 1) | ((days.first() == 1) & (pl.col("len").sum() >= _LEAST_FETCHES))
    regular = recent.group_by("host").agg(is_regular=(2 * pl.len() >= days.first()) & is_often).filter("is_regular")
    absent = regular.join(after.select("host").unique(), on="host", how="anti")
    return absent.sort("host").collect(engine="streaming")["host"].to_list()


def _latest(verdicts: pl.LazyFrame) -> pl.DataFrame:
    return latest_of_each_page(verdicts.filter(TELLS_OF_PAGE).select(*_COLUMNS, request=REQUEST).collect())


def _count_pages(verdicts: pl.LazyFrame) -> int:
    return int(verdicts.filter(TELLS_OF_PAGE).select(pl.col("page").n_unique()).collect().item())
