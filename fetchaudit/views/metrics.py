"""The numbers that a monitoring system is given: the state of each host's pages, and of the answers."""

from datetime import datetime

import polars as pl
from msgspec import Struct

from fetchaudit.model.tables import IS_JUDGED, IS_UNUSABLE
from fetchaudit.store.audit import Audit

# Each host is a series of each gauge, so the others are summed under one name, which no host can have.
MOST_HOSTS, OTHER_HOSTS = 200, "(other)"


class HostMetrics(Struct):
    """One host's pages and fetches in the window, and the time of its last fetch of all."""

    host: str
    judged_pages: int
    bad_pages: int
    known_pages: int
    open_incidents: int
    last_fetch: datetime | None
    fetches: dict[str, int]


def host_metrics(audit: Audit, whole: Audit) -> list[HostMetrics]:
    """The metrics of the hosts with the most pages. One that has no fetch in the window is still there."""
    hosts = whole.pages.group_by("host").agg(pl.len(), last_fetch=pl.col("last_fetched").max()).collect()
    named = hosts.sort("len", "host", descending=[True, False]).head(MOST_HOSTS)["host"].implode()
    host = pl.when(pl.col("host").is_in(named)).then("host").otherwise(pl.lit(OTHER_HOSTS)).alias("host")
    pages = audit.pages.group_by(host).agg(
        judged_pages=IS_JUDGED.sum(), bad_pages=IS_UNUSABLE.sum(), known_pages=pl.col("known").sum()
    )
    incidents = audit.incidents.group_by(host).agg(open_incidents=pl.col("open").sum())
    rows = hosts.lazy().group_by(host).agg(pl.col("last_fetch").max())
    rows = rows.join(pages, on="host", how="left").join(incidents, on="host", how="left")
    rows = rows.with_columns(pl.selectors.integer().fill_null(0)).sort("host")
    found = {row["host"]: HostMetrics(**row, fetches={}) for row in rows.collect().iter_rows(named=True)}
    for name, verdict, count in audit.verdicts.group_by(host, "verdict").len().sort("verdict").collect().iter_rows():
        found[name].fetches[verdict] = count
    return [*found.values()]
