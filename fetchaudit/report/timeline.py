"""One host or one URL over time."""

from collections.abc import Iterator
from datetime import datetime

import polars as pl
from rich.console import RenderableType
from rich.text import Text

from fetchaudit.model.enums import UNUSABLE
from fetchaudit.model.tables import IS_JUDGED, IS_UNUSABLE, in_fetch_order
from fetchaudit.model.urls import page_and_host
from fetchaudit.report import charts
from fetchaudit.report.figures import rank_incidents
from fetchaudit.report.lookup import not_found
from fetchaudit.report.overview import incident_table
from fetchaudit.report.text import (
    command,
    count,
    facts,
    heading,
    indented,
    label,
    listing,
    moment,
    percent,
    period,
    plain,
)
from fetchaudit.store.audit import Audit

_MOST_ROWS = 10
_COLUMNS = (
    "fetch_id",
    "source",
    "position",
    "ts",
    "url",
    "page",
    "host",
    "text_chars",
    "verdict",
    "rule",
    "reason",
    "excerpt",
    "silent",
)
chars, ts = pl.col("text_chars"), pl.col("ts")


def host_view(audit: Audit, given: str, out: str | None, width: int) -> Iterator[RenderableType]:
    host = page_and_host(given)[1]
    fetches = _fetches(audit, "host", host)
    incidents = rank_incidents(audit.incidents.filter(pl.col("host") == host)).collect()
    outages = incidents.filter(pl.col("open") & pl.col("url").is_null()).select("start", "fetches")
    span, urls = charts.time_span(fetches.lazy()), count(fetches["page"].n_unique(), "URL")
    yield from _summary(host, fetches, span, urls, outage=next(outages.iter_rows(), None))
    pages = (
        fetches.group_by("page")
        .agg(bad=IS_UNUSABLE.sum(), judged=IS_JUDGED.sum(), now=pl.col("verdict").filter(IS_JUDGED).last())
        .sort("bad", "judged", "page", descending=[True, True, False])
    )
    shown = pages.head(_MOST_ROWS)
    strip_width = _strip_width(fetches, width - 28 - width // 4)
    cells = charts.cells(fetches.lazy(), "host", span, strip_width)
    page_cells = charts.cells(fetches.lazy().join(shown.lazy(), on="page", how="semi"), "page", span, strip_width)
    table = listing("*", charts.axis(span, strip_width).plain, ">bad", "latest")
    table.add_row(
        Text("all URLs", "bold"), charts.failure_strip(cells.get(host), strip_width), f"{pages['bad'].sum():,}"
    )
    for page, bad, _, now in shown.iter_rows():
        strip = charts.failure_strip(page_cells.get(page), strip_width) if now else Text()
        table.add_row(plain(page.removeprefix(host) or "/"), strip, f"{bad:,}", label(now or "UNJUDGED"))
    table.width = min(width, strip_width + 26 + max(10, *(len(page) - len(host) for page in shown["page"])))
    yield from (heading("Timeline", charts.LEGEND), table)
    if pages.height > shown.height:
        yield Text(f"  and {count(pages.height - shown.height, 'more URL')}", "dim")

    if not incidents.is_empty():
        yield heading("Incidents", f"the worst {_MOST_ROWS} of {incidents.height:,}" * (incidents.height > _MOST_ROWS))
        yield incident_table(incidents.head(_MOST_ROWS).sort("start").to_dicts(), min(width, 90))
        yield from _causes(fetches)
        yield heading("Next")
        yield Text.assemble("  ", command("url", fetches.filter(page=shown["page"][0])["url"][-1], out=out))


def url_view(audit: Audit, given: str, out: str | None, width: int) -> Iterator[RenderableType]:
    page = page_and_host(given)[0]
    fetches = _fetches(audit, "page", page)
    span, strip_width = charts.time_span(fetches.lazy()), _strip_width(fetches, width - 13)
    yield from _summary(fetches["url"][-1], fetches, span)
    if (cells := charts.cells(fetches.lazy(), "page", span, strip_width).get(page)) is not None:
        rows = [
            ("text size", charts.size_strip(cells, strip_width)),
            ("unusable", charts.failure_strip(cells, strip_width)),
        ]
        yield from (heading("Timeline", charts.LEGEND), indented(facts([*rows, ("", charts.axis(span, strip_width))])))

    stretches = fetches.group_by(stretch=pl.col("verdict").rle_id(), maintain_order=True).agg(
        pl.col("verdict", "fetch_id").first(),
        start=ts.min(),
        end=ts.max(),
        fetches=pl.len(),
        low=chars.min(),
        high=chars.max(),
    )
    table = listing("from", "to", ">fetches", "verdict", ">characters of text")
    for stretch in stretches.tail(2 * _MOST_ROWS).iter_rows(named=True):
        sizes = " to ".join(f"{size:,}" for size in sorted({stretch["low"], stretch["high"]} - {None}))
        start, end = (moment(stretch[name], span) for name in ("start", "end"))
        table.add_row(start, end * (end != start), f"{stretch['fetches']:,}", label(stretch["verdict"]), sizes)
    is_cut = stretches.height > 2 * _MOST_ROWS
    yield from (heading("History", f"the last {2 * _MOST_ROWS} of {stretches.height:,} stretches" * is_cut), table)
    if not (bad := stretches.filter(IS_UNUSABLE)).is_empty():
        yield from _causes(fetches)
        yield from (heading("Next"), Text.assemble("  ", command("explain", bad["fetch_id"][-1], out=out)))


def _fetches(audit: Audit, column: str, name: str) -> pl.DataFrame:
    fetches = audit.verdicts.filter(pl.col(column) == name).select(_COLUMNS).collect()
    if fetches.is_empty():
        raise not_found(audit.verdicts, column, name, "URL" if column == "page" else column)
    return in_fetch_order(fetches)


def _strip_width(fetches: pl.DataFrame, room: int) -> int:
    """No more cells than one URL has fetches, or regular fetches would leave gaps."""
    most = fetches.group_by("page").len().select(pl.col("len").max()).item()
    return max(14, min(room, most if most > 1 else room))


def _summary(
    name: str,
    fetches: pl.DataFrame,
    span: charts.Span,
    *details: str,
    outage: tuple[datetime | None, int] | None = None,
) -> Iterator[RenderableType]:
    """`outage` is the start and size of an open host-wide incident, which a stray good fetch does not end."""
    judged = fetches.filter(IS_JUDGED)
    bad = judged.filter(IS_UNUSABLE)
    yield plain(name, "bold")
    yield Text(" · ".join([count(fetches.height, "fetch"), *details, period(*span)]))
    if bad.is_empty():
        yield Text("Every judged fetch was usable." if judged.height else "No fetch could be judged.", "green")
        return
    yield Text(
        f"{bad.height:,} unusable ({percent(bad.height, judged.height)}), {bad['silent'].sum():,} of them silently"
    )
    latest = judged.filter(pl.struct(IS_UNUSABLE).rle_id() == pl.struct(IS_UNUSABLE).rle_id().max())
    start, number = outage or (latest["ts"][0], latest.height)
    state, style = ("Broken", "bold red") if outage or latest["verdict"][0] in UNUSABLE else ("Good", "green")
    yield Text(f"{state}{f' since {moment(start, span)}' if start else ''} ({count(number, 'fetch')})", style)


def _causes(fetches: pl.DataFrame) -> Iterator[RenderableType]:
    causes = (
        fetches.filter(IS_UNUSABLE)
        .group_by("verdict", "rule")
        .agg(pl.len(), pl.col("reason", "excerpt").first())
        .sort("len", "rule", descending=[True, False])
    )
    yield heading("What came back")
    rows: list[tuple[str, Text]] = []
    for verdict, rule, number, reason, excerpt in causes.head(5).iter_rows():
        rows.append((f"{number:,} ×", Text.assemble(label(verdict), " ", plain(reason), plain(f" ({rule})", "dim"))))
        rows += [("", plain(excerpt, "italic"))] * bool(excerpt)
    yield indented(facts(rows))
