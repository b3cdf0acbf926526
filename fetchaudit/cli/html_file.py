"""--html: writes the report as one page."""

from fetchaudit import __version__
from fetchaudit.cli.explain import rule_book
from fetchaudit.cli.options import unless_default
from fetchaudit.model.records import REPORT_SIGNATURE
from fetchaudit.render.html.page import html_report
from fetchaudit.store import files
from fetchaudit.store.audit import Audit
from fetchaudit.store.marks import read_marks
from fetchaudit.views.figures import Figures
from fetchaudit.views.report import Room, report_of
from fetchaudit.views.window import Window
from fetchaudit.workflow.outputs import ScannedPlaces, write_report_file

# What a mail can carry. Long URLs and large runs can pass it, and lists are then shortened until the page fits.
_MOST_BYTES = 5_000_000
_ROOMS = (Room(), Room(500, 50), Room(200, 20), Room(50, 5))


def write_html(file: str, whole: Audit, window: Window, figures: Figures, out: str) -> int:
    """Write the HTML report, and return its size."""
    for room in _ROOMS:
        page = html_report(
            report_of(whole, window, figures, read_marks(files.locate(out)), room),
            rule_book(),
            unless_default(out),
            __version__,
        )
        if len(content := page.encode()) <= _MOST_BYTES:
            break
    write_report_file(file, content, REPORT_SIGNATURE, (".html", ".htm"), ScannedPlaces(whole.verdicts, out))
    return len(content)
