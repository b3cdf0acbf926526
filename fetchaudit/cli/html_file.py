"""--html: writes the report as one page."""

from pathlib import Path

from fetchaudit import __version__
from fetchaudit.cli.explain import rule_book
from fetchaudit.cli.options import unless_default
from fetchaudit.model.errors import AuditError
from fetchaudit.model.records import REPORT_SIGNATURE
from fetchaudit.render.html.page import html_report
from fetchaudit.store import files
from fetchaudit.store.audit import Audit
from fetchaudit.views.figures import Figures
from fetchaudit.views.report import Room, report_of
from fetchaudit.views.window import Window
from fetchaudit.workflow.outputs import ScannedPlaces

# What a mail can carry. Long URLs and large runs can pass it, and lists are then shortened until the page fits.
_MOST_BYTES = 5_000_000
_ROOMS = (Room(), Room(500, 50), Room(200, 20), Room(50, 5))
_HEAD_BYTES = 1000


def write_html(file: str, whole: Audit, window: Window, figures: Figures, out: str) -> int:
    """Returns the file's size."""
    path = files.locate(file)
    with files.explained(file):
        is_report = _is_report_or_empty(path)
        if files.exists(path) and not is_report and not path.lower().endswith((".html", ".htm")):
            raise AuditError(f"--html {file}: that exists and is no report, so it is left alone. Name another file")
    # `scan --html logs/*` names a log by mistake, and that may be a saved page.
    ScannedPlaces(whole.verdicts, out).check_output(file, is_earlier_output=is_report)
    for room in _ROOMS:
        page = html_report(report_of(whole, window, figures, room), rule_book(), unless_default(out), __version__)
        if len(content := page.encode()) <= _MOST_BYTES:
            break
    with files.explained(file), files.replacing(path) as draft:
        draft.write(content)
    return len(content)


def _is_report_or_empty(path: str) -> bool:
    if not (files.exists(path) if files.is_remote(path) else Path(path).is_file()):
        return False
    with files.open_binary(path) as stream:
        head = stream.read(_HEAD_BYTES)
    return not head or REPORT_SIGNATURE in head
