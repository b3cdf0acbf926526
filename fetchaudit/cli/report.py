"""The `report` command, which `scan` ends with too: prints an audit, and enforces the limits that can fail a build."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import typer
from rich.console import RenderableType
from rich.filesize import decimal

from fetchaudit.cli import options
from fetchaudit.cli.options import DEFAULT_OUT, unless_default
from fetchaudit.cli.terminal import ExitCode, emit, show, warn
from fetchaudit.model.enums import State
from fetchaudit.model.intake import Intake
from fetchaudit.render.summary import unsure_note
from fetchaudit.render.terminal.overview import draw_overview, overview_cells
from fetchaudit.render.text import count, to_json
from fetchaudit.store.audit import Audit, open_audit
from fetchaudit.views.figures import Figures, figures_of, garbage_percent
from fetchaudit.views.overview import overview_of
from fetchaudit.views.timeline import time_span
from fetchaudit.views.window import Window

_MOST_NAMED = 3


def report(
    out: options.Out = DEFAULT_OUT,
    as_json: options.Json = False,
    html: options.Html = None,
    in_full: options.All = False,
    since: options.Since = None,
    until: options.Until = None,
    hosts: options.Hosts = None,
    max_garbage: options.MaxGarbage = None,
    max_poisoned: options.MaxPoisoned = None,
    min_fetches: options.MinFetches = None,
    strict: options.Strict = False,
) -> None:
    """Print the report again, from the tables."""
    window = Window.parse(since, until, hosts)
    audit, intake = open_audit(out)
    figures = print_report(audit, intake, window, out, as_json=as_json, html=html, in_full=in_full)
    Limits(max_garbage=max_garbage, max_poisoned=max_poisoned, min_fetches=min_fetches, strict=strict).enforce(
        figures, audit, window
    )


def print_report(
    whole: Audit, intake: Intake, window: Window, out: str, *, as_json: bool, html: str | None, in_full: bool = False
) -> Figures:
    """Print the report for a window of an audit, write it as HTML if asked, and return its figures."""
    audit = window.narrow(whole)
    figures = figures_of(audit, intake)

    def draw(width: int) -> Iterable[RenderableType]:
        view = overview_of(audit, whole, figures, overview_cells(width))
        return draw_overview(view, str(window), unless_default(out), width, in_full=in_full)

    if as_json:
        emit(to_json(figures, indent=2))
    else:
        show(draw)
    if unsure := window.unsure(whole):
        warn(unsure_note(unsure))
    if window != Window() and not figures.fetches:
        latest = time_span(whole.verdicts).end
        hint = f" The latest in the logs is from {latest:%Y-%m-%d %H:%M} UTC." if latest else ""
        warn(f"No fetch matches {window}.{hint}")
    if html is not None:
        # Most reports need no template engine, so they do not wait for one.
        from fetchaudit.cli.html_file import write_html

        warn(f"Wrote {html} ({decimal(write_html(html, whole, window, figures, out))})")
    return figures


@dataclass(frozen=True, kw_only=True)
class Limits:
    """The limits that the user set, which can fail a build."""

    max_garbage: float | None
    max_poisoned: int | None
    min_fetches: int | None
    strict: bool

    def enforce(self, figures: Figures, whole: Audit, window: Window) -> None:
        """Exit 1 if a limit is exceeded, or cannot be shown to hold."""
        breaches = [*self._breaches(figures), *self._unread_logs(figures, window)]
        if self.max_garbage is not None and figures.garbage_percent <= self.max_garbage and window.unsure(whole):
            # Good fetches that may be older must not water down the share.
            share = garbage_percent(window.surely_inside(window.narrow(whole).verdicts))
            where = "of the fetches that are surely in the window"
            breaches += [f"garbage is {share:.2f}% {where}, above --max-garbage {self.max_garbage:g}"] * (
                share > self.max_garbage
            )
        for message in (*self._blind_spots(figures), *breaches):
            warn(f"fetchaudit: {message}")
        if breaches:
            raise typer.Exit(ExitCode.LIMIT_EXCEEDED)

    def _breaches(self, figures: Figures) -> Iterator[str]:
        poisoned = figures.answers[State.POISONED]
        if self.min_fetches is not None and figures.judged < self.min_fetches:
            yield f"judged fetches: {figures.judged:,}, below --min-fetches {self.min_fetches}"
        if self.max_garbage is not None and figures.garbage_percent > self.max_garbage:
            yield f"garbage is {figures.garbage_percent:.2f}%, above --max-garbage {self.max_garbage:g}"
        if self.max_poisoned is not None and poisoned > self.max_poisoned:
            yield f"poisoned answers: {poisoned:,}, above --max-poisoned {self.max_poisoned}"
        if self.strict and figures.rejects:
            yield f"rejected lines or files: {figures.rejects:,}, and --strict allows none"
        if self.strict and figures.unread:
            yield f"unread calls: {figures.unread:,}, and --strict allows none"

    def _unread_logs(self, figures: Figures, window: Window) -> Iterator[str]:
        has_limit = self.max_garbage is not None or self.max_poisoned is not None
        for log in figures.intake.unread_logs[:_MOST_NAMED] if has_limit or self.strict else ():
            if self.strict or not (window.since and log.modified and log.modified < window.since):
                yield f"no limit can hold while {log.source} is unread: {log.reason}"

    def _blind_spots(self, figures: Figures) -> Iterator[str]:
        """Warnings for limits that saw no record, so that they are not taken to hold."""
        if self.max_garbage is not None and not figures.successful:
            if figures.judged:
                why, remedy = "every judged fetch failed openly", ""
            else:
                why = f"none of {count(figures.fetches, 'fetch')} could be judged" if figures.fetches else "no fetch"
                remedy = "" if self.min_fetches else ". To fail on that, add --min-fetches N"
            yield f"--max-garbage saw nothing: {why}{remedy}"
        if self.max_poisoned is not None and not any(figures.answers.values()):
            yield "--max-poisoned saw nothing: no run with an answer"
        if self.max_poisoned is not None and figures.unread and not self.strict:
            yield f"--max-poisoned cannot see {count(figures.unread, 'unread call')}. To fail on those, add --strict"
