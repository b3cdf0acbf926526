"""The summary of an audit that `scan` and `report` print."""

from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from fetchaudit.model.enums import Verdict
from fetchaudit.render import summary
from fetchaudit.render.reading import Note, reading_notes
from fetchaudit.render.terminal import timeline
from fetchaudit.render.terminal.text import (
    STYLES,
    WIDE_SCREEN,
    facts,
    heading,
    indented,
    label,
    listing,
    next_commands,
    one_line,
    plain,
    right,
    wide,
)
from fetchaudit.render.terminal.timeline import incident_table
from fetchaudit.render.text import percent, short_url, shorten
from fetchaudit.views.figures import Figures, UrlHarm
from fetchaudit.views.overview import Overview
from fetchaudit.views.timeline import Span
from fetchaudit.views.window import Window

_BRIEF_ROWS = 3
_BRIEF_EXAMPLES = 3
_BORDERS = {"bad": "red", "incomplete": "yellow", "good": "green"}
_TONES = {"plain": "", "warning": "yellow", "aside": "dim"}
_NARROW_SCREEN = 76
_CELLS = 28
# Widths: the verdicts' bars on a wide screen, the table of verdicts with those bars, and the room kept beside bars.
_BAR_WIDTH = 16
_VERDICTS_WIDTH = 52
_BESIDE_BARS = 48


def overview_cells(width: int) -> int:
    """Return how many cells the overview's timelines have on a screen of this width."""
    return _CELLS if width >= _NARROW_SCREEN else _CELLS // 2


def draw_overview(
    view: Overview, window: Window, out: str | None, width: int, *, in_full: bool
) -> Iterator[RenderableType]:
    """Draw an audit's summary: the headline, the worst of each list, what was read, and what to run next."""
    figures = view.figures
    yield Text.assemble(("fetchaudit  ", "bold"), " · ".join(summary.totals(figures)))
    if str(window):
        yield plain(f"Only {window}", "yellow")
    yield _headline(figures)
    if view.logger_cut:
        yield indented(Text(summary.logger_cut_note(view.logger_cut), "yellow"))
    if figures.incidents:
        yield heading("Incidents", f"{figures.incidents:,} in all, {figures.open_incidents:,} still open")
        yield incident_table(figures.top_incidents, width)
    if figures.fetches:
        yield from _verdicts_and_hosts(view, width)
    most = None if in_full else _BRIEF_ROWS
    if figures.top_runs:
        yield from _runs(view, most, width)
    if figures.top_urls:
        yield from _urls(figures.top_urls[:most])
    yield from (Text(), draw_reading(figures, in_full=in_full))
    yield from next_commands(list(summary.next_steps(view, out, window)), width)


def draw_reading(figures: Figures, *, in_full: bool) -> RenderableType:
    """Draw the notes on what a scan read and did not read, by topic."""
    topics = reading_notes(figures, None if in_full else _BRIEF_EXAMPLES)
    return facts(
        ("" if number else topic, _note_line(note))
        for topic, notes in topics.items()
        for number, note in enumerate(notes)
    )


def _headline(figures: Figures) -> Panel:
    lines = [Text.assemble((summary.garbage_claim(figures), "bold"))]
    if figures.successful:
        lines[0].append(f" ({percent(figures.silent, figures.successful)})")
    if figures.silent:
        lines.append(Text(summary.GARBAGE_MEANING, "dim"))
    if figures.failed_openly:
        lines.append(Text(summary.open_claim(figures)))
    lines += [Text(claim.text, _TONES[claim.tone]) for claim in summary.further_claims(figures)]
    if figures.missing_hosts:
        lines.append(plain(summary.missing_claim(figures.missing_hosts), "yellow"))
    if figures.rejects or figures.intake.unread_logs or figures.intake.unrecognised:
        lines.append(Text("Some input could not be read: see the notes below", "yellow"))
    return Panel(Group(*lines), border_style=_BORDERS[summary.outcome(figures)])


def _verdicts_and_hosts(view: Overview, width: int) -> Iterator[RenderableType]:
    is_wide = width >= WIDE_SCREEN
    verdicts = _verdicts(view.figures, _BAR_WIDTH if is_wide else max(_BAR_WIDTH // 2, width - _BESIDE_BARS))
    if not view.figures.top_hosts:
        yield verdicts
    elif not is_wide:
        yield from (verdicts, _hosts(view, width))
    else:
        both = Table.grid(expand=True, padding=(0, 2))
        both.add_column()
        both.add_column(width=width - _VERDICTS_WIDTH)
        both.add_row(verdicts, _hosts(view, width))
        yield both


def _verdicts(figures: Figures, bar_width: int) -> Group:
    table = listing("", right(""), right(""), "", show_header=False)
    for verdict, number in figures.verdicts.items():
        if number:
            share = "" if verdict == Verdict.UNJUDGED else percent(number, figures.judged)
            bar = timeline.bar(number / max(figures.verdicts.values()), bar_width, STYLES[verdict])
            table.add_row(label(verdict), f"{number:,}", Text(share, "dim"), bar)
    return Group(heading("Verdicts"), table)


def _hosts(view: Overview, width: int) -> Group:
    figures = view.figures
    axis = timeline.axis(Span(figures.start, figures.end), overview_cells(width))
    table = listing(wide("host"), right("unusable"), axis)
    for host in figures.top_hosts:
        strip = timeline.failure_strip(view.host_timelines.get(host.host))
        table.add_row(plain(host.host), Text.assemble(f"{host.unusable:,}", (f" of {host.fetches:,}", "dim")), strip)
    return Group(heading("Worst hosts", timeline.LEGEND), table)


def _runs(view: Overview, most: int | None, width: int) -> Iterator[RenderableType]:
    table = listing("run", "answer", right("steps poisoned"), wide("worst fetch"))
    for run in view.figures.top_runs[:most]:
        cause = view.worst_fetch_of_run.get(run.run_id)
        table.add_row(
            plain(shorten(run.run_id, width // 4)),
            Text.assemble(
                label(run.answer_state or "none"), (f", {run.unread:,} unread" if run.unread else "", "yellow")
            ),
            f"{run.blast_radius:,} of {run.steps:,}",
            Text.assemble(label(cause.verdict), " ", short_url(cause.url)) if cause else Text("in a sub-agent", "dim"),
        )
    yield from (heading("Runs", "poisoned: built on an unusable fetch; suspect: it may be"), table)


def _urls(urls: list[UrlHarm]) -> Iterator[RenderableType]:
    table = listing(wide("url"), right("poisoned answers"), right("suspect"), right("steps"))
    for url in urls:
        harm = (url.poisoned_answers, url.suspect_answers, url.blast_radius)
        table.add_row(plain(short_url(url.url)), *(f"{number or ''}" for number in harm))
    yield from (heading("URLs that did the most harm"), indented(table, 0))


def _note_line(note: Note) -> Text:
    parts = plain(note.alert, "yellow"), plain(note.text), plain(note.detail, "dim")
    return one_line(*parts) if note.may_be_cut else Text.assemble(*parts)
