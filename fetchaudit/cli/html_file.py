"""--html: writes the report as one page."""

from pathlib import Path

import polars as pl

from fetchaudit import __version__
from fetchaudit.cli.options import unless_default
from fetchaudit.cli.rules import rule_book
from fetchaudit.model.errors import AuditError
from fetchaudit.model.records import REPORT_SIGNATURE
from fetchaudit.readers.shards import FOLDER_END
from fetchaudit.render.html.page import html_report
from fetchaudit.store import files
from fetchaudit.store.audit import Audit
from fetchaudit.views.figures import Figures
from fetchaudit.views.report import Room, report_of
from fetchaudit.views.window import Window

# What a mail can carry. Long URLs and large runs can pass it, and lists are then shortened until the page fits.
_MOST_BYTES = 5_000_000
_ROOMS = (Room(), Room(500, 50), Room(200, 20), Room(50, 5))
_HEAD_BYTES = 1000


def write_html(file: str, whole: Audit, window: Window, figures: Figures, out: str) -> int:
    """Returns the file's size."""
    path = files.locate(file)
    with files.explained(file):
        if files.exists(path) and not _may_be_replaced(path, whole):
            raise AuditError(f"--html {file}: that exists and is no report, so it is left alone. Name another file")
    for room in _ROOMS:
        page = html_report(report_of(whole, window, figures, room), rule_book(), unless_default(out), __version__)
        if len(content := page.encode()) <= _MOST_BYTES:
            break
    with files.explained(file), files.replacing(path) as draft:
        files.write_bytes(draft, content)
    return len(content)


def _may_be_replaced(path: str, audit: Audit) -> bool:
    """`scan --html logs/*` names a log by mistake, and that may be a saved page."""
    if not files.is_remote(path) and (Path(path).is_symlink() or not Path(path).is_file()):
        return False
    with files.open_binary(path) as stream:
        head = stream.read(_HEAD_BYTES)
    if not head or REPORT_SIGNATURE in head:
        return True
    folder = pl.col("_path").str.replace(FOLDER_END, "/", literal=True).str.replace("/[^/]*$", "")
    is_among_logs = audit.verdicts.select((folder == path.rpartition("/")[0]).any()).collect().item()
    return path.lower().endswith((".html", ".htm")) and not is_among_logs
