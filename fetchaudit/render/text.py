"""Formatting of numbers, times, URLs, commands and JSON that every renderer shares.

Text from logs passes through `printable` before anyone sees it.
"""

import csv
import json
import re
import shlex
import string
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from io import StringIO
from typing import TYPE_CHECKING, NamedTuple
from unicodedata import normalize
from urllib.parse import quote

import msgspec

if TYPE_CHECKING:
    from fetchaudit.views.window import Window

# Control characters, and the invisible characters that reorder or hide text.
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff\ud800-\udfff]")
_HOST = re.compile(r"\w+://(?:[^/?#]*@)?(?P<host>[^/?#:]+)")
_TAKE_HOSTS = ("answers", "chunks", "export", "refetch", "report", "review")
_TAKE_TIMES = (*_TAKE_HOSTS, "host", "url")
_LEAST_PERCENT = 0.1
# From this length on, a time axis names months.
_LONG_AXIS = timedelta(days=300)


class Advice(NamedTuple):
    """A command to run next, and what it is for."""

    command: str
    why: str


def printable(value: object) -> str:
    """Turn a value into text that is safe to show, replacing control and invisible characters. None becomes ""."""
    return UNPRINTABLE.sub(lambda found: " " if found[0].isspace() else "\ufffd", "" if value is None else str(value))


def count(number: int, noun: str) -> str:
    """Write a number with its noun, such as "1 fetch" or "1,200 fetches"."""
    return f"{number:,} {noun}{'' if number == 1 else 'es' if noun.endswith('ch') else 's'}"


def percent(part: float, whole: float) -> str:
    """Write a share as a percentage with one decimal. A tiny share is "<0.1%", so that it does not look like none."""
    share = 100 * part / whole if whole else 0
    return f"<{_LEAST_PERCENT}%" if 0 < share < _LEAST_PERCENT else f"{share:.1f}%"


def moment(time: datetime | None, among: Iterable[datetime | None] = ()) -> str:
    """Write a time briefly. The year takes the place of the hour if the times in `among` are from several years."""
    spans_years = len({other.year for other in among if other}) > 1
    return f"{time:%b %d {'%Y' if spans_years else '%H:%M'}}" if time else "no time"


def period(start: datetime | None, end: datetime | None) -> str:
    """Write a period as two dates, or as a date and its hours if it lies within one day."""
    if start is None or end is None:
        return "no times"
    if start.date() == end.date():
        return f"{start:%Y-%m-%d %H:%M} to {end:%H:%M} UTC".replace(f" to {start:%H:%M}", "")
    return f"{start:%Y-%m-%d} to {end:%Y-%m-%d}"


def duration(start: datetime | None, end: datetime | None) -> str:
    """Write the length of a period in days, hours or minutes, or "" if it is unknown or under a minute."""
    seconds = (end - start).total_seconds() if start and end else 0
    units = ((2 * 86400, 86400, "d"), (2 * 3600, 3600, "h"), (60, 60, "min"))
    return next((f"{seconds / size:.0f} {unit}" for least, size, unit in units if seconds >= least), "")


def short_url(url: str | None) -> str:
    """Make a URL printable, and drop its http:// or https://."""
    return re.sub(r"^https?://", "", printable(url))


def shorten(value: object, width: int) -> str:
    """Cut a text to a width by dropping its middle, since ids and paths often differ only at their end."""
    text = printable(value)
    return text if len(text) <= width else f"{text[: width - width // 2 - 1]}…{text[-(width // 2) :]}"


def axis_labels(start: datetime | None, end: datetime | None, number: int) -> list[str]:
    """Write evenly spaced labels for a time axis, with one at each end. There are none if no time passed."""
    if not (start and end and start < end):
        return []
    pattern = "%H:%M" if start.date() == end.date() else "%b %d" if end - start < _LONG_AXIS else "%Y-%m"
    return [f"{start + (end - start) * place / (number - 1):{pattern}}" for place in range(number)]


def command_line(
    name: str, *arguments: str, out: str | None, options: Sequence[str] = (), window: "Window | None" = None
) -> str:
    """Write a fetchaudit command line that is safe to paste, whatever a log put in it.

    It gets as much of a report's `window` as that command takes.
    """
    narrowed = window.options(with_hosts=name in _TAKE_HOSTS) if window and name in _TAKE_TIMES else []
    flags = [*options, *narrowed, *(["--out", out] if out else [])]
    is_like_an_option = any(argument.startswith("-") for argument in arguments)
    words = [*flags, "--", *arguments] if is_like_an_option else [*arguments, *flags]
    return shlex.join(["fetchaudit", name, *map(printable, words)])


def url_line(url: str) -> str:
    """Write a URL as one line that a fetcher can take, whatever the log put in it."""
    return re.sub(rf"\s|^-|{UNPRINTABLE.pattern}", lambda found: quote(found[0]).replace("-", "%2D"), url)


def ascii_url(url: str) -> str:
    """Write a URL as it goes over the wire: its host in Punycode, and the rest percent-encoded."""
    if host := _HOST.match(url):
        labels = normalize("NFC", host["host"]).split(".")
        coded = (name if name.isascii() else f"xn--{name.lower().encode('punycode').decode()}" for name in labels)
        url = url[: host.start("host")] + ".".join(coded) + url[host.end() :]
    return quote(url, safe=string.punctuation)


def to_json(view: object, *, indent: int | None = None) -> str:
    """Write a view as JSON. It is all ASCII, which every output encoding can carry."""
    return json.dumps(msgspec.to_builtins(view), indent=indent)


def to_csv(rows: Sequence[msgspec.Struct], kind: type[msgspec.Struct]) -> str:
    """Write views of one kind as CSV. A cell that a spreadsheet would take for a formula starts with an apostrophe."""
    writer = csv.writer(written := StringIO(), lineterminator="\n")
    writer.writerow(kind.__struct_encode_fields__)
    writer.writerows(map(_cell, msgspec.to_builtins(row).values()) for row in rows)
    return written.getvalue().removesuffix("\n")


def _cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = "\n".join(map(printable, value.splitlines()))
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
