"""The report that a scan prints."""

from collections.abc import Iterator

import polars as pl
from rich.console import Group, RenderableType
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from fetchaudit.model.enums import UNUSABLE
from fetchaudit.model.tables import IS_UNUSABLE
from fetchaudit.report import charts
from fetchaudit.report.figures import Figures, Row
from fetchaudit.report.intake import intake_view
from fetchaudit.report.text import (
    STYLES,
    command,
    count,
    duration,
    heading,
    indented,
    label,
    listing,
    moment,
    percent,
    period,
    plain,
    short_url,
    shorten,
)
from fetchaudit.store.audit import Audit

_WIDE = 110
_ROWS = 3


def overview(
    audit: Audit, figures: Figures, scope: str, out: str | None, width: int, *, in_full: bool
) -> Iterator[RenderableType]:
    totals = [
        count(figures.fetches, "fetch"),
        count(figures.hosts, "host"),
        *[count(figures.runs, "run")] * bool(figures.runs),
    ]
    totals += [period(figures.start, figures.end), *["classic gate"] * (figures.intake.gate == "classic")]
    yield Text.assemble(("fetchaudit  ", "bold"), " · ".join(totals))
    if scope:
        yield plain(f"Only {scope}", "yellow")
    yield intake_view(figures, in_full=in_full)
    yield _headline(figures)
    yield from _cut_by_logger(audit)
    if figures.incidents:
        yield heading("Incidents", f"{figures.incidents:,} in all, {figures.open_incidents:,} still open")
        yield incident_table(figures.top_incidents, width)
    if figures.fetches:
        yield from _verdicts_and_hosts(audit, figures, width)
    most = None if in_full else _ROWS
    if figures.top_runs:
        yield from _runs(audit, figures.top_runs[:most], width)
    if figures.top_urls:
        yield from _urls(figures.top_urls[:most])
    if steps := list(_next_commands(figures, out)):
        yield heading("Next")
        pad = max(len(line) for line, _ in steps)
        for line, why in steps:
            yield Text.assemble(
                "  ", line, (" " * (pad - len(line)) + f"  # {why}" if pad + len(why) + 6 <= width else "", "dim")
            )


def _headline(figures: Figures) -> Panel:
    if figures.successful:
        verb = "was" if 1 in (figures.silent, figures.successful) else "were"
        claim = f"{figures.silent:,} of {count(figures.successful, 'successful fetch')} {verb} garbage"
        lines = [Text.assemble((claim, "bold"), f" ({percent(figures.silent, figures.successful)})")]
    else:
        lines = [Text("No successful fetch to judge", "bold")]
    if failed := sum(figures.verdicts[verdict] for verdict in UNUSABLE) - figures.silent:
        lines[0].append(f"; {failed:,} failed openly", "dim")
    if figures.verdicts["UNJUDGED"] == figures.fetches > 0:
        lines.append(Text("No body was found. If the logs have bodies, name them with --field body=PATH", "yellow"))
    if answers := sum(figures.answers.values()):
        poisoned, suspect = figures.answers["poisoned"], figures.answers["suspect"]
        verb = "was" if 1 in (poisoned, answers) else "were"
        line = Text(f"{poisoned:,} of {count(answers, 'answer')} {verb} built on an unusable fetch")
        lines.append(line.append(f"; {suspect:,} more may have been" if suspect else "", "dim"))
    return Panel(Group(*lines), border_style="red" if figures.silent or figures.answers["poisoned"] else "green")


def _cut_by_logger(audit: Audit) -> Iterator[RenderableType]:
    """Transfers break anywhere, but a logger cuts every page at one length."""
    size = pl.col("body_bytes")
    cuts = audit.verdicts.filter(rule="cut_markup").group_by("page").agg(size.max())
    alike = size.is_between(0.97 * size.median(), 1.03 * size.median())
    usual, pages, share = cuts.select(size.median(), pages=alike.sum(), share=alike.mean()).collect().row(0)
    if pages >= 5 and share > 0.8:
        advice = 'If your logger cuts them, set off = ["cut_markup"] in fetchaudit.toml'
        yield indented(Text(f"{pages:,} cut pages are all about {usual:,.0f} bytes long. {advice}", "yellow"))


def incident_table(incidents: list[Row], width: int) -> Table:
    is_wide = width >= _WIDE
    table = listing("**where", "verdict", "from", ">for", ">fetches", ">runs", "", *["***evidence"] * is_wide)
    table.width = width
    for incident in incidents:
        urls = "" if incident["url"] else f" {incident['urls']:,} URLs"
        where = short_url(incident["url"]) or shorten(incident["host"], max(24, width // 5) - len(urls))
        table.add_row(
            Text.assemble(plain(where), (urls, "dim")),
            label(incident["verdict"]),
            moment(incident["start"], (other["start"] for other in incidents)),
            duration(incident["start"], incident["end"]),
            f"{incident['fetches']:,}",
            f"{incident['runs'] or ''}",
            Text("open", "bold red") if incident["open"] else Text("over", "dim"),
            *[plain(incident["reason"], "dim")] * is_wide,
        )
    return table


def _verdicts_and_hosts(audit: Audit, figures: Figures, width: int) -> Iterator[RenderableType]:
    bar_width = 16 if width >= _WIDE else max(8, width - 48)
    verdicts = listing("", ">", ">", "", show_header=False)
    judged = figures.fetches - figures.verdicts["UNJUDGED"]
    for verdict, number in figures.verdicts.items():
        if number:
            share = "" if verdict == "UNJUDGED" else percent(number, judged)
            bar = charts.bar(number / max(figures.verdicts.values()), bar_width, STYLES[verdict])
            verdicts.add_row(label(verdict), f"{number:,}", Text(share, "dim"), bar)
    left = Group(heading("Verdicts"), verdicts)
    if not figures.top_hosts:
        yield left
        return
    strip_width, span = 28 if width >= 76 else 14, (figures.start, figures.end)
    worst = audit.verdicts.filter(pl.col("host").is_in([host["host"] for host in figures.top_hosts]))
    cells = charts.cells(worst, "host", span, strip_width)
    hosts = listing("*host", ">silent", ">of", charts.axis(span, strip_width).plain)
    for host in figures.top_hosts:
        strip = charts.failure_strip(cells.get(host["host"]), strip_width)
        hosts.add_row(plain(host["host"]), f"{host['silent']:,}", Text(f"{host['fetches']:,}", "dim"), strip)
    right = Group(heading("Worst hosts", charts.LEGEND), hosts)
    if width < _WIDE:
        yield from (left, right)
        return
    both = Table.grid(expand=True, padding=(0, 2))
    both.add_column()
    both.add_column(width=width - 52)
    both.add_row(left, right)
    yield both


def _runs(audit: Audit, runs: list[Row], width: int) -> Iterator[RenderableType]:
    impact = pl.col("answer_impact").replace_strict({"poisoned": 0, "suspect": 1}, default=2)
    bad = audit.steps.filter(IS_UNUSABLE & pl.col("run_id").is_in([run["run_id"] for run in runs]))
    causes = bad.sort(impact, -pl.col("blast_radius"), "order").unique("run_id", keep="first").collect()
    cause_of = {cause["run_id"]: cause for cause in causes.iter_rows(named=True)}
    table = listing("run", "answer", ">radius", "*worst fetch")
    for run in runs:
        cause = cause_of.get(run["run_id"])
        table.add_row(
            plain(shorten(run["run_id"], width // 4)),
            label(run["answer_state"] or "none"),
            f"{run['blast_radius']:,} of {run['steps']:,}",
            Text.assemble(label(cause["verdict"]), " ", short_url(cause["url"]))
            if cause
            else Text("in a sub-agent", "dim"),
        )
    yield from (heading("Poisoned and suspect runs", "radius: steps built on a bad fetch"), table)


def _urls(urls: list[Row]) -> Iterator[RenderableType]:
    table = listing("*url", ">poisoned", ">suspect", ">radius")
    for url in urls:
        harm = (f"{url[name] or ''}" for name in ("poisoned_answers", "suspect_answers", "blast_radius"))
        table.add_row(plain(short_url(url["url"])), *harm)
    yield from (heading("Most damage", "answers and steps, by URL"), indented(table, 0))


def _next_commands(figures: Figures, out: str | None) -> Iterator[tuple[Text, str]]:
    for run in figures.top_runs[:1]:
        yield command("run", run["run_id"], out=out), "from bad fetch to answer"
    for incident in figures.top_incidents[:1]:
        yield command("host", incident["host"], out=out), "when it broke"
    if figures.verdicts["DRIFTED"]:
        yield command("suggest", out=out), "catch these on first sight"
    if figures.open_incidents:
        yield command("refetch", out=out), "what to fetch again"
