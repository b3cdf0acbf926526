"""One host over time."""

import polars as pl
from msgspec import Struct

from fetchaudit.model.enums import Verdict
from fetchaudit.model.tables import IS_JUDGED, IS_OK, IS_UNUSABLE, TELLS_OF_PAGE
from fetchaudit.model.urls import page_and_host
from fetchaudit.store.audit import Audit
from fetchaudit.views.figures import HostHarm, ranked_hosts
from fetchaudit.views.harm import rank_incidents
from fetchaudit.views.health import Health, Streak, cells_for, health_of, ordered_fetches
from fetchaudit.views.lookup import not_found
from fetchaudit.views.rows import IncidentRow, rows_of
from fetchaudit.views.timeline import Timeline, timelines

_MOST_ROWS = 10


class PageSummary(Struct):
    page: str
    url: str
    judged: int
    unusable: int
    latest_verdict: Verdict
    latest_fetch_id: str


class HostView(Struct):
    host: str
    health: Health
    timeline: Timeline
    urls: int
    # URLs whose latest judged fetch is unusable, while the host as a whole is not broken.
    partly_broken_urls: int
    worst_pages: list[PageSummary]
    page_timelines: dict[str, Timeline]
    incidents: int
    worst_incidents: list[IncidentRow]
    # The worst first. Only the view of a single host has them.
    subdomains: list[HostHarm] = []


def host_view(audit: Audit, given: str, most_cells: int) -> HostView:
    host = page_and_host(given)[1]
    subdomains = rows_of(ranked_hosts(audit).filter(pl.col("host").str.ends_with(f".{host}")), HostHarm)
    # A name with no fetches of its own stands for its worst subdomain, such as www.
    for view in host_views(audit, [host, *(one.host for one in subdomains[:1])], most_cells):
        view.subdomains = [one for one in subdomains if one.host != view.host]
        return view
    raise not_found(audit.verdicts, "host", host, "host")


def host_views(audit: Audit, hosts: list[str], most_cells: int) -> list[HostView]:
    """In the order given, without hosts that have no fetch. The tables are read once."""
    is_wanted = pl.col("host").is_in(hosts)
    fetches = ordered_fetches(audit.verdicts.filter(is_wanted)).partition_by("host", as_dict=True)
    incidents = rank_incidents(audit.incidents.filter(is_wanted)).collect()
    return [
        _view(host, fetches[host,], incidents.filter(pl.col("host") == host), most_cells)
        for host in hosts
        if (host,) in fetches
    ]


def _view(host: str, fetches: pl.DataFrame, incidents: pl.DataFrame, most_cells: int) -> HostView:
    outages = incidents.filter(pl.col("open") & pl.col("url").is_null()).select("start", "fetches").sort("start")
    outage = next((Streak(True, *outage) for outage in outages.iter_rows()), None)
    health = health_of(fetches, outage)
    pages = (
        fetches.group_by("page")
        .agg(
            pl.col("url").last(),
            judged=IS_JUDGED.sum(),
            unusable=IS_UNUSABLE.sum(),
            latest_verdict=pl.when("_confirms")
            .then(pl.lit(Verdict.OK.value))
            .otherwise("verdict")
            .filter(TELLS_OF_PAGE)
            .last()
            .fill_null(Verdict.UNJUDGED.value),
            latest_fetch_id=pl.col("fetch_id").last(),
        )
        .sort("unusable", "judged", "page", descending=[True, True, False])
    )
    latest = pages.select(verdict="latest_verdict")
    broken, is_all_broken = latest.filter(IS_UNUSABLE).height, latest.filter(IS_OK).is_empty()
    worst, cells = pages.head(_MOST_ROWS), cells_for(fetches, most_cells)
    return HostView(
        host,
        health,
        timeline=timelines(fetches.lazy(), "host", health.span, cells).get(host, Timeline(health.span, cells, [])),
        urls=pages.height,
        partly_broken_urls=0 if outage or is_all_broken else broken,
        worst_pages=rows_of(worst, PageSummary),
        page_timelines=timelines(fetches.lazy().join(worst.lazy(), on="page", how="semi"), "page", health.span, cells),
        incidents=incidents.height,
        worst_incidents=rows_of(incidents.head(_MOST_ROWS).sort("start", maintain_order=True), IncidentRow),
    )
