"""Fetches over time: the views of one host and one URL, their one-line charts, and the table of incidents."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from fetchaudit.model.enums import Verdict
from fetchaudit.render.summary import split_of
from fetchaudit.render.terminal.text import (
    STYLES,
    WIDE_SCREEN,
    facts,
    heading,
    indented,
    label,
    listing,
    next_commands,
    plain,
    right,
    wide,
)
from fetchaudit.render.text import (
    Advice,
    axis_labels,
    command_line,
    count,
    duration,
    moment,
    percent,
    period,
    printable,
    short_url,
    shorten,
)
from fetchaudit.views.figures import HostHarm
from fetchaudit.views.health import Health, HostView, UrlView
from fetchaudit.views.rows import IncidentRow
from fetchaudit.views.timeline import Span, Timeline

LEGEND = "· all good   ▁▄█ share unusable"

# The width of what stands beside a strip.
_BESIDE_HOST_STRIP = 28
_BESIDE_URL_STRIP = 13
_LEAST_PATH_CHARS = 10
_LEAST_HOST_CHARS = 16
_INCIDENTS_WIDTH = 90
_MOST_SUBDOMAINS = 5

_LEVELS = "▁▂▃▄▅▆▇█"
_EIGHTHS = ("", *"▏▎▍▌▋▊▉")
_LABELS_BY_LEAST_WIDTH = {60: 5, 36: 3, 0: 2}


def host_cells(width: int) -> int:
    """Return how many cells a host's timeline has room for, with a quarter of the width kept for paths."""
    return width - _BESIDE_HOST_STRIP - 2 - width // 4


def url_cells(width: int) -> int:
    """Return how many cells a URL's timeline has room for."""
    return width - _BESIDE_URL_STRIP


def draw_host(view: HostView, out: str | None, width: int) -> Iterator[RenderableType]:
    """Draw a host's health, the timelines of its worst pages, its incidents and what came back."""
    health, cells = view.health, view.timeline.width
    if view.domain != view.host:
        yield plain(f"{view.domain} has no fetches of its own. This is its worst subdomain:", "dim")
    yield from _summary(view.host, health, count(view.urls, "URL"))
    if view.partly_broken_urls:
        yield Text(f"Partly broken: {view.partly_broken_urls:,} of {count(view.urls, 'URL')}", "bold red")
    else:
        yield from _streak(health)
    yield from _subdomains(view.domain, view.subdomains)
    table = listing(wide(""), axis(health.span, cells), right("failed"), "latest")
    table.add_row(Text("all URLs", "bold"), failure_strip(view.timeline), f"{health.unusable:,}")
    paths = [page.page.removeprefix(view.host) or "/" for page in view.worst_pages]
    for path, page in zip(paths, view.worst_pages, strict=True):
        is_judged = page.latest_verdict != Verdict.UNJUDGED
        strip = failure_strip(view.page_timelines.get(page.page)) if is_judged else Text()
        table.add_row(
            plain(shorten(path, width - cells - _BESIDE_HOST_STRIP)),
            strip,
            f"{page.unusable:,}",
            label(page.latest_verdict),
        )
    table.width = min(width, cells + _BESIDE_HOST_STRIP + max(_LEAST_PATH_CHARS, *map(len, paths)))
    yield from (heading("Timeline", LEGEND), table)
    if rest := view.urls - len(view.worst_pages):
        yield Text(f"  and {count(rest, 'more URL')}", "dim")
    if shown := len(view.worst_incidents):
        yield heading("Incidents", f"the worst {shown} of {view.incidents:,}" * (view.incidents > shown))
        yield incident_table(view.worst_incidents, min(width, _INCIDENTS_WIDTH))
    yield from _causes(health)
    steps = [Advice(command_line("url", view.worst_pages[0].url, out=out), "its history")] * bool(health.unusable)
    yield from next_commands([*steps, _show_latest(health, out)], width)


def draw_url(view: UrlView, out: str | None, width: int) -> Iterator[RenderableType]:
    """Draw a URL's health, its timeline, its history of verdicts and what came back."""
    span = view.health.span
    yield from _summary(view.url, view.health)
    yield from _streak(view.health)
    if timeline := view.timeline:
        rows = [
            ("text size", _size_strip(timeline)),
            ("unusable", failure_strip(timeline)),
            ("", Text(axis(span, timeline.width), "dim")),
        ]
        yield from (heading("Timeline", LEGEND), indented(facts(rows)))
    table = listing("from", "to", right("fetches"), "verdict", right("characters of text"))
    for stretch in view.last_stretches:
        sizes = sorted({size for size in (stretch.least_chars, stretch.most_chars) if size is not None})
        start, end = moment(stretch.start, span), moment(stretch.end, span)
        size_range = " to ".join(f"{size:,}" for size in sizes)
        table.add_row(start, end * (end != start), f"{stretch.fetches:,}", label(stretch.verdict), size_range)
    shown = len(view.last_stretches)
    yield heading("History", f"the last {shown} of {view.stretches:,} stretches" * (view.stretches > shown))
    yield table
    yield from _causes(view.health)
    steps = [_show_latest(view.health, out)]
    if view.breaking_fetch_id:
        steps.insert(0, Advice(command_line("explain", view.breaking_fetch_id, out=out), "why it broke"))
    yield from next_commands(steps, width)


def failure_strip(timeline: Timeline | None) -> Text:
    """Draw a timeline on one line: a dot for a good cell, and otherwise a block as tall as the unusable share."""
    if not (timeline and timeline.cells):
        return Text("no times", "dim")
    symbols = [(" ", "")] * timeline.width
    for cell in timeline.cells:
        symbols[cell.place] = _level(cell.unusable / cell.judged) if cell.verdict else "·", STYLES[cell.verdict or "OK"]
    return Text.assemble(*symbols, no_wrap=True)


def axis(span: Span, width: int) -> str:
    """Write a time axis of this width, with as many labels as fit."""
    number = next(number for least, number in _LABELS_BY_LEAST_WIDTH.items() if width >= least)
    line = ""
    for place, text in enumerate(axis_labels(span.start, span.end, number)):
        line = line.ljust(round((width - len(text)) * place / (number - 1))) + text
    return line or "in log order"


def bar(share: float, width: int, style: str) -> Text:
    """Draw a horizontal bar that fills a share of `width`, and is never too short to see."""
    whole, rest = divmod(max(1, round(share * width * len(_EIGHTHS))), len(_EIGHTHS))
    return Text("█" * whole + _EIGHTHS[rest], style)


def incident_table(incidents: list[IncidentRow], width: int) -> Table:
    """Draw incidents as a table, with their evidence if the screen is wide."""
    columns: dict[str, list[Text]] = {
        "verdict": [label(one.verdict) for one in incidents],
        "from": [Text(moment(one.start, (other.start for other in incidents))) for one in incidents],
        "lasted": [Text(duration(one.start, one.end)) for one in incidents],
        "fetches": [Text(f"{one.fetches:,}") for one in incidents],
        "runs": [Text(f"{one.runs or ''}") for one in incidents],
        "": [Text("open", "bold red") if one.open else Text("over", "dim") for one in incidents],
    }
    columns = {name: cells for name, cells in columns.items() if any(cells)}
    room = width - 2 - sum(2 + max(len(name), *map(len, cells)) for name, cells in columns.items())
    headers = [right(name) if name in ("lasted", "fetches", "runs") else name for name in columns]
    if width >= WIDE_SCREEN:
        columns["evidence"], room = [plain(one.reason, "dim") for one in incidents], room // 2 - 2
        headers.append(wide("evidence"))
    table = listing(wide("where"), *headers)
    table.width = width
    for incident, *cells in zip(incidents, *columns.values(), strict=True):
        urls = "" if incident.url else f" {incident.urls:,} URLs"
        where = short_url(incident.url) or shorten(incident.host, max(_LEAST_HOST_CHARS, room) - len(urls))
        table.add_row(Text.assemble(plain(where), (urls, "dim")), *cells)
    return table


def _subdomains(domain: str, hosts: list[HostHarm]) -> Iterator[RenderableType]:
    if not hosts:
        return
    table = listing("host", right("unusable"), right("judged"))
    for host in hosts[:_MOST_SUBDOMAINS]:
        table.add_row(plain(host.host), Text(f"{host.unusable:,}", "red" if host.unusable else ""), f"{host.fetches:,}")
    more = f"the worst {_MOST_SUBDOMAINS} of {len(hosts):,}, " * (len(hosts) > _MOST_SUBDOMAINS)
    yield from (heading(f"Other hosts under {printable(domain)}", f"{more}not counted above or below"), table)


def _show_latest(health: Health, out: str | None) -> Advice:
    if not health.latest_has_body:
        return Advice(command_line("explain", health.latest_fetch_id, out=out), "the latest fetch")
    return Advice(command_line("show", health.latest_fetch_id, out=out), "read the latest fetch")


def _summary(name: str, health: Health, *details: str) -> Iterator[RenderableType]:
    yield plain(name, "bold")
    yield Text(" · ".join([count(health.fetches, "fetch"), *details, period(*health.span)]))
    yield Text.assemble("Latest fetch ", plain(health.latest_fetch_id, "bold"), " ", label(health.latest_verdict))
    if not health.unusable:
        yield Text("Every judged fetch was usable." if health.judged else "No fetch could be judged.", "green")
        return
    share = percent(health.unusable, health.judged)
    yield Text(f"{health.unusable:,} unusable ({share}): {split_of(health)}")


def _streak(health: Health) -> Iterator[Text]:
    if not (streak := health.streak):
        return
    state, style = ("Broken", "bold red") if streak.is_broken else ("Good", "green")
    since = f" since {moment(streak.start, health.span)}" if streak.start else ""
    yield Text(f"{state}{since} ({count(streak.fetches, 'unusable fetch' if streak.is_broken else 'fetch')})", style)


def _causes(health: Health) -> Iterator[RenderableType]:
    rows: list[tuple[str, Text]] = []
    for cause in health.causes:
        such_as = (" such as " if cause.reasons > 1 else " ", "dim")
        line = Text.assemble(label(cause.verdict), such_as, plain(cause.reason), plain(f" ({cause.rule})", "dim"))
        rows.append((f"{cause.fetches:,} ×", line))
        rows += [("", plain(cause.excerpt, "italic"))] * bool(cause.excerpt)
    if rest := health.unusable - sum(cause.fetches for cause in health.causes):
        rows.append((f"{rest:,} ×", Text("other causes", "dim")))
    if rows:
        yield from (heading("What came back"), indented(facts(rows)))


def _size_strip(timeline: Timeline) -> Text:
    """Draw a timeline on one line, with each block as tall as the shortest text in its cell."""
    symbols = [(" ", "")] * timeline.width
    largest = max(cell.least_chars or 0 for cell in timeline.cells) or 1
    for cell in timeline.cells:
        symbols[cell.place] = _level((cell.least_chars or 0) / largest), STYLES[cell.verdict or "OK"]
    return Text.assemble(*symbols, no_wrap=True)


def _level(share: float) -> str:
    """Choose the block character whose height shows a share from 0 to 1."""
    return _LEVELS[round(share * (len(_LEVELS) - 1))]
