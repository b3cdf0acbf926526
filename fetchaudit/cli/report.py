"""The `report` command, which `scan` ends with too."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime
from enum import Enum

import polars as pl
from rich.console import RenderableType
from rich.filesize import decimal

from fetchaudit.cli import options
from fetchaudit.cli.limits import Limits
from fetchaudit.cli.options import DEFAULT_OUT, unless_default
from fetchaudit.cli.terminal import emit, show, warn
from fetchaudit.model.errors import AuditError
from fetchaudit.model.intake import Intake
from fetchaudit.render.markdown import markdown
from fetchaudit.render.summary import unsure_note
from fetchaudit.render.terminal.overview import draw_overview, overview_cells
from fetchaudit.render.text import to_json
from fetchaudit.store.audit import Audit, open_audit
from fetchaudit.store.history import crawled_before
from fetchaudit.views.diff import missing_hosts
from fetchaudit.views.figures import Figures, figures_of
from fetchaudit.views.metrics import host_metrics
from fetchaudit.views.overview import overview_of
from fetchaudit.views.timeline import time_span
from fetchaudit.views.window import Window
from fetchaudit.workflow.outputs import ScannedPlaces, write_report_file


class Form(Enum):
    """The form in which a report is printed."""

    TEXT, JSON, MARKDOWN = range(3)

    @classmethod
    def chosen(cls, *, as_json: bool, as_markdown: bool) -> "Form":
        """The form that the options ask for."""
        if as_json and as_markdown:
            raise AuditError("choose either --json or --markdown")
        return cls.JSON if as_json else cls.MARKDOWN if as_markdown else cls.TEXT


def report(
    out: options.Out = DEFAULT_OUT,
    as_json: options.Json = False,
    as_markdown: options.Markdown = False,
    html: options.Html = None,
    metrics: options.Metrics = None,
    in_full: options.All = False,
    since: options.Since = None,
    until: options.Until = None,
    hosts: options.Hosts = None,
    max_garbage: options.MaxGarbage = None,
    max_bad_pages: options.MaxBadPages = None,
    max_missing_hosts: options.MaxMissingHosts = None,
    max_poisoned: options.MaxPoisoned = None,
    max_suspect: options.MaxSuspect = None,
    min_fetches: options.MinFetches = None,
    strict: options.Strict = False,
) -> None:
    """Print the report again, from the tables."""
    window, form = Window.parse(since, until, hosts), Form.chosen(as_json=as_json, as_markdown=as_markdown)
    audit, intake = open_audit(out)
    figures = print_report(audit, intake, window, out, form, html=html, metrics=metrics, in_full=in_full)
    limits = Limits(max_garbage, max_bad_pages, max_missing_hosts, max_poisoned, max_suspect, min_fetches, strict)
    limits.enforce(figures, audit, window)


def print_report(
    whole: Audit,
    intake: Intake,
    window: Window,
    out: str,
    form: Form,
    *,
    html: str | None,
    metrics: str | None,
    in_full: bool = False,
) -> Figures:
    """Print the report for a window of an audit, write the files that are asked for, and return its figures."""
    figures = figures_in(whole, intake, window, out)

    def draw(width: int) -> Iterable[RenderableType]:
        view = overview_of(window.narrow(whole), whole, figures, overview_cells(width))
        return draw_overview(view, window, unless_default(out), width, in_full=in_full)

    if form == Form.JSON:
        emit(to_json(figures, indent=2))
    elif form == Form.MARKDOWN:
        emit(markdown(figures, str(window)))
    else:
        show(draw)
    if unsure := window.unsure(whole):
        warn(unsure_note(unsure))
    if window != Window() and not figures.fetches:
        latest = time_span(whole.verdicts).end
        hint = f" The latest in the logs is from {latest:%Y-%m-%d %H:%M} UTC." if latest else ""
        warn(f"No fetch matches {window}.{hint}")
    if metrics is not None:
        write_metrics(metrics, whole, window, figures, out)
    if html is not None:
        # Most reports need no template engine, so they do not wait for one.
        from fetchaudit.cli.html_file import write_html

        warn(f"Wrote {html} ({decimal(write_html(html, whole, window, figures, out))})")
    return figures


def figures_in(whole: Audit, intake: Intake, window: Window, out: str) -> Figures:
    """The figures of a window of an audit. A host is missing if it was fetched regularly before the window."""
    remembered = crawled_before(out, intake).filter(
        window.on_host, pl.col("_when") <= window.until if window.until else True
    )
    missing = missing_hosts(replace(window, since=None).narrow(whole).verdicts, remembered, window.since)
    return figures_of(window.narrow(whole), intake, missing)


def write_metrics(file: str, whole: Audit, window: Window, figures: Figures, out: str) -> None:
    """Write the gauges for Prometheus. The file appears whole, and replaces only an earlier one of its kind."""
    # Most reports need no metrics, so they do not wait for their library.
    from fetchaudit.render.metrics import METRICS_SIGNATURE, metrics_text

    on_hosts = Window(hosts=window.hosts).narrow(whole)
    content = metrics_text(figures, host_metrics(window.narrow(whole), on_hosts), datetime.now(UTC))
    write_report_file(file, content, METRICS_SIGNATURE, (".prom",), ScannedPlaces(whole.verdicts, out))
