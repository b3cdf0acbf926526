"""Calls that seem to fetch a page, and that could not be read. Nothing can vouch for an answer that follows one."""

import polars as pl
from msgspec import Struct

from fetchaudit.store.audit import Audit

_MOST_TOOLS = 3


class UnreadReason(Struct):
    reason: str
    calls: int
    runs: int
    tools: list[str]
    # One of those runs.
    run_id: str


def unread_reasons(steps: pl.LazyFrame) -> pl.LazyFrame:
    """With the columns of `UnreadReason`, the most common first."""
    return (
        steps.drop_nulls("unread")
        .group_by(reason="unread")
        .agg(
            pl.col("run_id").min(),
            calls=pl.len(),
            runs=pl.col("run_id").n_unique(),
            tools=pl.col("tool").drop_nulls().unique().sort().head(_MOST_TOOLS),
        )
        .sort("calls", "reason", descending=[True, False])
    )


def unverified_runs(audit: Audit) -> pl.LazyFrame:
    """The runs with an unread call, of their own or of a sub-agent."""
    unread = audit.runs.filter(pl.col("unread") > 0)
    names = pl.concat([unread.select("run_id"), unread.select(run_id="parent_run_id")])
    return audit.runs.join(names, on="run_id", how="semi")
