"""Stretches of unusable fetches, and each host's counts by day."""

import polars as pl

from fetchaudit.model.enums import Verdict
from fetchaudit.model.tables import IS_JUDGED, IS_OK, IS_UNUSABLE, TABLES, conform, in_fetch_order

HOST_WIDE_URLS = 3
# A host has recovered after this many good fetches in a row, or after one for each of its URLs if it has fewer.
RECOVERY_FETCHES = 10

good_before, ts = pl.col("good_before"), pl.col("ts")


def find_incidents(fetches: pl.DataFrame, uses: pl.DataFrame) -> pl.DataFrame:
    """`uses` has a `fetch_id` and a `run_id` for each unusable fetch that a run made or named."""
    columns = ("fetch_id", "source", "position", "ts", "host", "page", "url", "verdict", "reason", "silent")
    judged = fetches.select(columns).filter(IS_JUDGED).filter(IS_UNUSABLE.any().over("host"))
    bad = (
        in_fetch_order(judged, "host")
        .with_columns(
            good_before=IS_OK.cum_sum().over("host"),
            good_in_all=IS_OK.sum().over("host"),
            page_good_before=IS_OK.cum_sum().over("page"),
            page_good_in_all=IS_OK.sum().over("page"),
            recovery=pl.col("page").n_unique().over("host").clip(upper_bound=RECOVERY_FETCHES),
        )
        .filter(IS_UNUSABLE)
        .with_columns(gap=(good_before - good_before.shift()).fill_null(0).over("host", "verdict"))
        .with_columns(stretch=(pl.col("gap") >= pl.col("recovery")).cum_sum().over("host", "verdict"))
        .with_columns(host_wide=pl.col("page").n_unique().over("host", "verdict", "stretch") >= HOST_WIDE_URLS)
    )
    # An outage that comes and goes is not over until the host has been good for longer than it was in between.
    host_open = (pl.col("good_in_all") - good_before).last() <= pl.col("gap").slice(1).max()
    page_open = (pl.col("page_good_in_all") == pl.col("page_good_before")).last()
    incidents = [
        _summarise(bad.filter("host_wide"), uses, ("host", "verdict", "stretch"), host_open, pl.lit(None, pl.String)),
        _summarise(
            bad.filter(~pl.col("host_wide")),
            uses,
            ("host", "page", "page_good_before"),
            page_open,
            pl.col("url").last(),
        ),
    ]
    return pl.concat(incidents).sort("host", "start", "url", "verdict", "fetches", "reason")


def _summarise(
    bad: pl.DataFrame, uses: pl.DataFrame, keys: tuple[str, ...], is_open: pl.Expr, url: pl.Expr
) -> pl.DataFrame:
    bad = bad.with_columns(
        incident=pl.struct(keys).rank("dense"), alike=pl.len().over(*dict.fromkeys((*keys, "verdict")))
    )
    typical = pl.col("alike").arg_max()
    incidents = bad.group_by("incident").agg(
        pl.col("host").first(),
        pl.col("verdict", "reason").get(typical),
        url=url,
        start=ts.min(),
        end=ts.max(),
        open=is_open,
        fetches=pl.len(),
        silent=pl.col("silent").sum(),
        urls=pl.col("page").n_unique(),
    )
    runs = bad.join(uses, on="fetch_id").group_by("incident").agg(runs=pl.col("run_id").n_unique())
    incidents = incidents.join(runs, on="incident", how="left").with_columns(pl.col("runs").fill_null(0))
    return conform(incidents, TABLES["incidents"])


def count_by_day(fetches: pl.DataFrame) -> pl.DataFrame:
    days = fetches.group_by("host", day=ts.dt.date()).agg(
        fetches=pl.len(),
        **{verdict.lower(): (pl.col("verdict") == verdict.value).sum() for verdict in Verdict},
        silent=pl.col("silent").sum(),
        median_text_chars=pl.col("text_chars").filter(IS_JUDGED).median(),
    )
    return conform(days.sort("host", "day"), TABLES["hosts"])
