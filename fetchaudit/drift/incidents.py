"""Stretches of unusable fetches, and each host's counts by day."""

import polars as pl

from fetchaudit.model.enums import Verdict
from fetchaudit.model.frames import digests
from fetchaudit.model.tables import (
    FETCH_ORDER,
    IS_GOOD,
    IS_JUDGED,
    IS_UNUSABLE,
    TABLES,
    TELLS_OF_PAGE,
    Columns,
    conform,
    only,
)

HOST_WIDE_URLS = 3
# A host has recovered after this many good fetches in a row, or after one for each of its URLs if it has fewer.
RECOVERY_FETCHES = 10

_VERDICTS = TABLES["verdicts"]
# A host's fetches all meet in one worker, so each is only this wide. `page` is a hash.
TIMELINE: Columns = {
    **only(_VERDICTS, "ts", *FETCH_ORDER, "silent", "text_chars", "_tells", "known"),
    "host": pl.Categorical(),
    "page": pl.UInt64(),
    "verdict": pl.Enum(Verdict),
    # Only of an unusable fetch.
    **only(_VERDICTS, "fetch_id", "url", "reason", "_latest"),
    "run_ids": pl.List(pl.String),
}
DAY_COLUMNS = ("host", "ts", "verdict", "silent", "text_chars")
INCIDENT_COLUMNS = tuple(name for name in TIMELINE if name != "text_chars")

# One URL's unusable fetches between two good ones.
_PAGE_OUTAGE = ("page", "page_good_before")
_HOST_OUTAGE = ("host", "verdict", "outage")

good_before, gap, ts = pl.col("good_before"), pl.col("gap"), pl.col("ts")
is_still_broken = pl.col("still_broken").any()


def timeline_of(fetches: pl.DataFrame, uses: pl.DataFrame) -> pl.DataFrame:
    """Narrow fetches down to the `TIMELINE` columns.

    `uses` has a `fetch_id` and a `run_id` for each fetch that a run made or named.
    """
    runs = uses.group_by("fetch_id").agg(run_ids=pl.col("run_id").unique())
    rows = fetches.select(name for name in TIMELINE if name != "run_ids")
    rows = rows.join(runs, on="fetch_id", how="left", maintain_order="left").with_columns(
        pl.col("page").hash(), pl.when(IS_UNUSABLE).then(pl.col("fetch_id", "url", "reason", "_latest", "run_ids"))
    )
    return conform(rows, TIMELINE)


def find_incidents(timeline: pl.DataFrame, earlier: pl.DataFrame) -> pl.DataFrame:
    """The incidents table, from all the fetches of some hosts. `earlier` has their incidents at the last scan."""
    bad = _with_outages(_unusable(timeline))
    # An outage that comes and goes is not over until the host has been good for longer than it was in between.
    may_return = pl.col("good_after").last() <= gap.filter(gap < pl.col("recovery")).max()
    # Pages that broke once and were not fetched again do not keep a host broken that has long been good.
    broken = pl.col("page").filter("still_broken")
    has_recovered = (pl.col("good_after").last() >= pl.col("recovery").last()) & (broken.n_unique() == broken.len())
    incidents = [
        _summarise(
            bad.filter("host_wide"),
            _HOST_OUTAGE,
            (is_still_broken & ~has_recovered) | may_return,
            pl.lit(None, pl.String),
        ),
        _summarise(bad.filter(~pl.col("host_wide")), _PAGE_OUTAGE, is_still_broken, pl.col("url").last()),
    ]
    found = _with_ids(pl.concat(incidents), _inherited_ids(bad, earlier))
    return conform(found, TABLES["incidents"]).sort("host", "start", "url", "verdict", "fetches", "incident_id")


def _with_ids(incidents: pl.DataFrame, inherited: pl.DataFrame) -> pl.DataFrame:
    """Add `incident_id`: the one that an incident had before, or else a hash of its first fetch."""
    own = digests(incidents["_first_fetch"])
    # Its first fetch may once have begun an incident that has gone on without it.
    own = own.zip_with(~own.is_in(inherited["incident_id"].implode()), digests(own))
    named = incidents.join(inherited, on="_first_fetch", how="left", maintain_order="left")
    return named.with_columns(pl.col("incident_id").fill_null(own))


def _inherited_ids(bad: pl.DataFrame, earlier: pl.DataFrame) -> pl.DataFrame:
    """The `incident_id` that each incident takes over, by its `_first_fetch`. Of several, it is the earliest's."""
    first = pl.col("fetch_id").first()
    fetches = bad.select(
        "fetch_id",
        "url",
        pl.col("host", "verdict").cast(pl.String),
        heir=pl.when("host_wide").then(first.over(_HOST_OUTAGE)).otherwise(first.over(_PAGE_OUTAGE)),
        was_never_good=pl.col("page_good_before") == 0,
    ).with_row_index("order")
    # An open incident whose own logs are gone goes on in the pages that are broken from their first fetch.
    still_open, never_good = earlier.filter("open"), fetches.filter("was_never_good")
    matches = (
        earlier.join(fetches, left_on="_first_fetch", right_on="fetch_id"),
        earlier.join(fetches, left_on="_last_fetch", right_on="fetch_id"),
        still_open.join(never_good, on="url"),
        still_open.filter(pl.col("url").is_null()).join(
            never_good.unique(("host", "verdict"), keep="first", maintain_order=True), on=("host", "verdict")
        ),
    )
    heirs = pl.concat(found.sort("order").select("incident_id", "start", "order", "heir") for found in matches)
    heirs = heirs.unique("incident_id", keep="first").sort("start", "order", "incident_id").unique("heir", keep="first")
    return heirs.select("incident_id", _first_fetch="heir")


def _unusable(timeline: pl.DataFrame) -> pl.DataFrame:
    """The unusable fetches in order, each with the number of good ones around it."""
    narrow = timeline.select("host", *FETCH_ORDER, "page", "verdict", "_tells", "known")
    narrow = narrow.with_row_index("row").filter(~pl.col("known"))
    narrow = narrow.filter(TELLS_OF_PAGE & IS_UNUSABLE.any().over("host"))
    # The pages of one tool result have one place, and come here in the order of their buckets.
    ordered = narrow.sort("host", *FETCH_ORDER, "page", maintain_order=True)
    counted = ordered.select("row", "host", "page", "verdict", "_tells", good_before=IS_GOOD.cum_sum())
    hosts = counted.group_by("host").agg(
        good_in_all=good_before.max(), recovery=pl.col("page").n_unique().clip(upper_bound=RECOVERY_FETCHES)
    )
    counted = counted.join(counted.filter(IS_UNUSABLE), on="page", how="semi", maintain_order="left")
    counted = counted.with_columns(page_good_before=IS_GOOD.cum_sum().over("page"))
    counted = counted.with_columns(still_broken=pl.col("page_good_before") == IS_GOOD.sum().over("page"))
    bad = counted.filter(IS_UNUSABLE).join(hosts, on="host", maintain_order="left")
    details = timeline.select("fetch_id", "ts", "silent", "url", "reason", "_latest", "run_ids")[bad["row"]]
    return bad.with_columns(*details, good_after=pl.col("good_in_all") - good_before)


def _with_outages(bad: pl.DataFrame) -> pl.DataFrame:
    """Number each host's outages.

    A URL that stays broken stays in the outage where it broke, however many good fetches of others lie between.
    """
    return (
        bad.with_columns(gap=(good_before - good_before.shift()).fill_null(0).over("host", "verdict"))
        .with_columns(outage=(gap >= pl.col("recovery")).cum_sum().over("host", "verdict"))
        .with_columns(pl.col("outage").first().over(*_PAGE_OUTAGE, "verdict"))
        .with_columns(host_wide=pl.col("page").n_unique().over(_HOST_OUTAGE) >= HOST_WIDE_URLS)
    )


def _summarise(bad: pl.DataFrame, keys: tuple[str, ...], is_open: pl.Expr, url: pl.Expr) -> pl.DataFrame:
    typical = pl.col("alike").arg_max()
    return (
        bad.with_columns(alike=pl.len().over(*dict.fromkeys((*keys, "verdict"))))
        .group_by(incident=pl.struct(keys))
        .agg(
            pl.col("host").first(),
            pl.col("verdict", "reason").get(typical),
            url=url,
            start=ts.min(),
            end=ts.max(),
            _latest=pl.col("_latest").max(),
            open=is_open.fill_null(False),
            fetches=pl.len(),
            silent=pl.col("silent").sum(),
            urls=pl.col("page").n_unique(),
            runs=pl.col("run_ids").explode().drop_nulls().n_unique(),
            _first_fetch=pl.col("fetch_id").first(),
            _last_fetch=pl.col("fetch_id").last(),
        )
        .drop("incident")
    )


def count_by_day(timeline: pl.DataFrame) -> pl.DataFrame:
    """The hosts table: how many fetches had each verdict, for each host and day."""
    days = timeline.group_by("host", day=ts.dt.date()).agg(
        fetches=pl.len(),
        **{verdict.lower(): (pl.col("verdict") == verdict.value).sum() for verdict in Verdict},
        silent=pl.col("silent").sum(),
        median_text_chars=pl.col("text_chars").filter(IS_JUDGED).median(),
    )
    return conform(days, TABLES["hosts"]).sort("host", "day")
