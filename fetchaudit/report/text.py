"""The small pieces that every view is made of."""

import re
import shlex
from collections.abc import Iterable
from datetime import datetime

from rich.console import RenderableType
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

# Control characters, and the marks that reorder or hide text.
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff\ud800-\udfff]")

STYLES = {
    "OK": "green",
    "BLOCKED": "red",
    "EMPTY_SHELL": "yellow",
    "TRUNCATED": "cyan",
    "ERROR_PAGE": "bright_red",
    "GARBLED": "blue",
    "DRIFTED": "magenta",
    "FETCH_ERROR": "bright_black",
    "UNJUDGED": "bright_black",
    "clean": "green",
    "exposed": "cyan",
    "suspect": "yellow",
    "poisoned": "bold red",
}


def printable(value: object) -> str:
    return UNPRINTABLE.sub(lambda found: " " if found[0].isspace() else "\ufffd", "" if value is None else str(value))


def plain(value: object, style: str = "") -> Text:
    return Text(printable(value), style)


def one_line(*parts: Text | str | tuple[str, str]) -> Text:
    return Text.assemble(*parts, no_wrap=True, overflow="ellipsis")


def label(name: str | None) -> Text:
    """A verdict or a state, in its colour."""
    return plain(name or "", STYLES.get(name or "", ""))


def heading(title: str, note: str = "") -> Text:
    return Text.assemble("\n", (title, "bold"), (f"  {note}" if note else "", "dim"))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 'es' if noun.endswith('ch') else 's'}"


def percent(part: float, whole: float) -> str:
    share = 100 * part / whole if whole else 0
    return "<0.1%" if 0 < share < 0.1 else f"{share:.1f}%"


def moment(time: datetime | None, among: Iterable[datetime | None] = ()) -> str:
    """The year takes the place of the hour when the times around it are from several years."""
    spans_years = len({other.year for other in among if other}) > 1
    return f"{time:%b %d {'%Y' if spans_years else '%H:%M'}}" if time else "no time"


def period(start: datetime | None, end: datetime | None) -> str:
    if start is None or end is None:
        return "no times"
    if start.date() == end.date():
        return f"{start:%Y-%m-%d %H:%M} to {end:%H:%M} UTC".replace(f" to {start:%H:%M}", "")
    return f"{start:%Y-%m-%d} to {end:%Y-%m-%d}"


def duration(start: datetime | None, end: datetime | None) -> str:
    seconds = (end - start).total_seconds() if start and end else 0
    units = ((2 * 86400, 86400, "d"), (2 * 3600, 3600, "h"), (60, 60, "min"))
    return next((f"{seconds / size:.0f} {unit}" for least, size, unit in units if seconds >= least), "")


def short_url(url: str | None) -> str:
    return re.sub(r"^https?://", "", printable(url))


def shorten(value: object, width: int) -> str:
    """Cut in the middle, since ids and paths often differ only at their end."""
    text = printable(value)
    return text if len(text) <= width else f"{text[: width - width // 2 - 1]}…{text[-(width // 2) :]}"


def command(*words: str, out: str | None) -> Text:
    """A command line that is safe to paste, whatever a log put in it."""
    options, arguments = ["--out", out] if out else [], [printable(word) for word in words[1:]]
    is_like_an_option = bool(arguments) and arguments[0].startswith("-")
    line = [words[0], *options, "--", *arguments] if is_like_an_option else [words[0], *arguments, *options]
    return Text(shlex.join(["fetchaudit", *line]), "bold cyan", overflow="fold")


def listing(*headers: str, show_header: bool = True) -> Table:
    """A borderless table. A header that starts with > is aligned right; one that starts with * takes the room left."""
    columns = (
        Column(
            header.lstrip("*>"),
            justify="right" if header.startswith(">") else "left",
            ratio=len(header) - len(header.lstrip("*")) or None,
            no_wrap=True,
        )
        for header in headers
    )
    expand = any(header.startswith("*") for header in headers)
    return Table(*columns, box=None, header_style="dim", show_header=show_header, expand=expand, padding=(0, 0, 0, 2))


def facts(rows: Iterable[tuple[str, RenderableType]]) -> Table:
    table = Table.grid(Column(style="dim", no_wrap=True), Column(overflow="fold"), padding=(0, 2))
    for name, value in rows:
        table.add_row(name, value)
    return table


def indented(content: RenderableType, columns: int = 2) -> Padding:
    return Padding(content, (0, 0, 0, columns), expand=False)
