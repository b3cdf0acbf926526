"""How one host or one URL has fared over time, and what came back from it."""

from datetime import datetime

import polars as pl
from msgspec import Struct

from fetchaudit.model.enums import UNUSABLE, Verdict
from fetchaudit.model.tables import FETCH_ORDER, IS_GOOD, IS_JUDGED, IS_OK, IS_UNUSABLE, TELLS_OF_PAGE, in_fetch_order
from fetchaudit.model.urls import page_and_host
from fetchaudit.store.audit import Audit
from fetchaudit.views.figures import HostHarm, rank_incidents, ranked_hosts
from fetchaudit.views.garbage import CAUSE
from fetchaudit.views.rows import IncidentRow, find_page, not_found, rows_of
from fetchaudit.views.timeline import Span, Timeline, time_span, timelines

_COLUMNS = (
    *("fetch_id", *FETCH_ORDER, "_tells", "ts", "url", "page", "host"),
    *("text_chars", "status", "verdict", "rule", "reason", "excerpt", "silent"),
)
_MOST_CAUSES = 5
_LEAST_CELLS = 14
_MOST_HOST_ROWS = 10
_MOST_STRETCHES = 20


class Streak(Struct):
    """The latest unbroken series of good or of unusable fetches."""

    is_broken: bool
    start: datetime | None
    fetches: int


class Cause(Struct):
    """A verdict, rule and status that unusable fetches share, with their count and the commonest as an example."""

    verdict: Verdict
    rule: str
    status: int | None
    fetches: int
    # How many different reasons they have.
    reasons: int
    reason: str | None
    excerpt: str | None
    fetch_id: str


class Health(Struct):
    """How a host or a URL has fared: its counts, its current streak, its causes of failure and its latest fetch."""

    span: Span
    fetches: int
    judged: int
    unusable: int
    silent: int
    # None if no fetch was unusable.
    streak: Streak | None
    causes: list[Cause]
    latest_fetch_id: str
    latest_verdict: Verdict
    latest_has_body: bool


class PageSummary(Struct):
    """One page of a host, with its counts and its latest verdict."""

    page: str
    url: str
    judged: int
    unusable: int
    latest_verdict: Verdict
    latest_fetch_id: str


class HostView(Struct):
    """One host's health and timeline, with its worst pages and incidents."""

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
    # Only `host_view` fills these in: the name that was asked for, and the other hosts under it, the worst first.
    domain: str = ""
    subdomains: list[HostHarm] = []


class Stretch(Struct):
    """Consecutive fetches of one page that have the same verdict."""

    verdict: Verdict
    start: datetime | None
    end: datetime | None
    fetches: int
    least_chars: int | None
    most_chars: int | None


class UrlView(Struct):
    """One URL's health and timeline, with its history as stretches of one verdict."""

    url: str
    health: Health
    timeline: Timeline | None
    stretches: int
    last_stretches: list[Stretch]
    # The first fetch of the last unusable stretch.
    breaking_fetch_id: str | None


def host_view(audit: Audit, given: str, most_cells: int) -> HostView:
    """Build the view of the host that a user named, with a list of its subdomains."""
    host = page_and_host(given)[1]
    subdomains = rows_of(ranked_hosts(audit).filter(pl.col("host").str.ends_with(f".{host}")), HostHarm)
    # A name with no fetches of its own stands for its worst subdomain, such as www.
    for view in host_views(audit, [host, *(one.host for one in subdomains[:1])], most_cells):
        view.domain, view.subdomains = host, [one for one in subdomains if one.host != view.host]
        return view
    raise not_found(audit.verdicts, "host", host, "host")


def host_views(audit: Audit, hosts: list[str], most_cells: int) -> list[HostView]:
    """Build the view of each host that has a fetch, in the order given. The tables are read once."""
    is_wanted = pl.col("host").is_in(hosts)
    fetches = _ordered_fetches(audit.verdicts.filter(is_wanted)).partition_by("host", as_dict=True)
    incidents = rank_incidents(audit.incidents.filter(is_wanted)).collect()
    return [
        _host_view_of(host, fetches[host,], incidents.filter(pl.col("host") == host), most_cells)
        for host in hosts
        if (host,) in fetches
    ]


def url_view(audit: Audit, given: str, most_cells: int) -> UrlView:
    """Build the view of the URL that a user named."""
    page = find_page(audit, given)
    fetches = _ordered_fetches(audit.verdicts.filter(pl.col("page") == page))
    health = _health_of(fetches)
    stretches = fetches.group_by(stretch=pl.col("verdict").rle_id(), maintain_order=True).agg(
        pl.col("verdict", "fetch_id").first(),
        start=pl.col("ts").min(),
        end=pl.col("ts").max(),
        fetches=pl.len(),
        least_chars=pl.col("text_chars").min(),
        most_chars=pl.col("text_chars").max(),
    )
    return UrlView(
        fetches["url"][-1],
        health,
        timeline=timelines(fetches.lazy(), "page", health.span, _cells_for(fetches, most_cells)).get(page),
        stretches=stretches.height,
        last_stretches=rows_of(stretches.tail(_MOST_STRETCHES), Stretch),
        breaking_fetch_id=stretches.select(pl.col("fetch_id").filter(IS_UNUSABLE).last()).item(),
    )


def _ordered_fetches(verdicts: pl.LazyFrame) -> pl.DataFrame:
    return in_fetch_order(verdicts.select(_COLUMNS).collect())


def _health_of(fetches: pl.DataFrame, outage: Streak | None = None) -> Health:
    """Sum up fetches that are in order. `outage` is an open host-wide incident, which no stray good fetch ends."""
    judged = fetches.filter(IS_JUDGED)
    bad = judged.filter(IS_UNUSABLE)
    return Health(
        time_span(fetches.lazy()),
        fetches=fetches.height,
        judged=judged.height,
        unusable=bad.height,
        silent=int(bad["silent"].sum()),
        streak=(outage or _last_streak(fetches.filter(TELLS_OF_PAGE))) if bad.height else None,
        causes=_causes(bad) if bad.height else [],
        latest_fetch_id=fetches["fetch_id"][-1],
        latest_verdict=Verdict(fetches["verdict"][-1]),
        latest_has_body=fetches["text_chars"][-1] is not None,
    )


def _cells_for(fetches: pl.DataFrame, room: int) -> int:
    """Choose a timeline's number of cells. More than one URL has fetches would leave gaps between regular fetches."""
    most: int = fetches.group_by("page").len().select(pl.col("len").max()).item()
    return max(_LEAST_CELLS, min(room, most if most > 1 else room))


def _last_streak(judged: pl.DataFrame) -> Streak:
    stretch = IS_UNUSABLE.rle_id()
    last = judged.filter(stretch == stretch.max())
    return Streak(last["verdict"][0] in UNUSABLE, last["ts"][0], last.height)


def _causes(bad: pl.DataFrame) -> list[Cause]:
    causes = (
        bad.lazy()
        .sort(pl.len().over("reason"), descending=True, maintain_order=True)
        .group_by(CAUSE)
        .agg(pl.col("reason", "excerpt", "fetch_id").first(), fetches=pl.len(), reasons=pl.col("reason").n_unique())
        .sort(-pl.col("fetches").cast(pl.Int64), *CAUSE)
    )
    return rows_of(causes.head(_MOST_CAUSES), Cause)


def _host_view_of(host: str, fetches: pl.DataFrame, incidents: pl.DataFrame, most_cells: int) -> HostView:
    outages = incidents.filter(pl.col("open") & pl.col("url").is_null()).select("start", "fetches").sort("start")
    outage = next((Streak(True, *outage) for outage in outages.iter_rows()), None)
    health = _health_of(fetches, outage)
    if health.streak and health.streak.is_broken:
        # A page may have been broken for longer than the host's last fetches show.
        starts = [*incidents.filter("open")["start"].drop_nulls(), *filter(None, [health.streak.start])]
        if (start := min(starts, default=None)) != health.streak.start:
            health.streak = Streak(True, start, fetches.filter(IS_UNUSABLE, pl.col("ts") >= start).height)
        health.streak.fetches = max(health.streak.fetches, int(incidents.filter("open")["fetches"].sum()))
    pages = (
        fetches.group_by("page")
        .agg(
            pl.col("url").last(),
            judged=IS_JUDGED.sum(),
            unusable=IS_UNUSABLE.sum(),
            latest_verdict=pl.when(IS_GOOD)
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
    worst, cells = pages.head(_MOST_HOST_ROWS), _cells_for(fetches, most_cells)
    return HostView(
        host,
        health,
        timeline=timelines(fetches.lazy(), "host", health.span, cells).get(host, Timeline(health.span, cells, [])),
        urls=pages.height,
        partly_broken_urls=0 if outage or is_all_broken else broken,
        worst_pages=rows_of(worst, PageSummary),
        page_timelines=timelines(fetches.lazy().join(worst.lazy(), on="page", how="semi"), "page", health.span, cells),
        incidents=incidents.height,
        worst_incidents=rows_of(incidents.head(_MOST_HOST_ROWS).sort("start", maintain_order=True), IncidentRow),
    )
