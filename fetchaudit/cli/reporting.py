"""What `scan` and `report` do with an audit."""

from collections.abc import Iterable

from rich.console import RenderableType
from rich.filesize import decimal

from fetchaudit.cli.options import unless_default
from fetchaudit.cli.terminal import emit, show, warn
from fetchaudit.model.intake import Intake
from fetchaudit.render.json import to_json
from fetchaudit.render.summary import unsure_note
from fetchaudit.render.terminal.overview import draw_overview, overview_cells
from fetchaudit.store.audit import Audit
from fetchaudit.views.figures import Figures, figures_of
from fetchaudit.views.overview import overview_of
from fetchaudit.views.timeline import time_span
from fetchaudit.views.window import Window


def print_report(
    whole: Audit, intake: Intake, window: Window, out: str, *, as_json: bool, html: str | None, in_full: bool = False
) -> Figures:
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
