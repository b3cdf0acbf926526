"""The date in a path, such as that of a nightly dump: dumps/2026-03-01/shop.jsonl."""

import re
from contextlib import suppress
from datetime import datetime
from urllib.parse import unquote

from fetchaudit.model.records import DAY, HOUR, RoughTime
from fetchaudit.readers.times import parse_time

TIME_SOURCE = "the date in the path"

_PARTITION = re.compile(r"([\w%. -]+)=(.*)")
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_UNBOUNDED = 100 * 365 * DAY
_DATE = re.compile(
    r"(?<![^\W_])(?:year=)?(?P<year>20\d\d)(?P<between>[-_./]?)(?:month=)?(?P<month>[01]\d)(?P=between)(?:day=)?"
    r"(?P<day>[0-3]\d)(?:[-T_ ]?(?P<hour>[0-2]\d)[-:_.]?(?P<minute>[0-5]\d)(?:[-:_.]?(?P<second>[0-5]\d))?Z?"
    r"|(?:T|/hour=)(?P<only_hour>[0-2]\d))?(?![^\W_])"
)


def date_in_path(path: str, root: str = "") -> RoughTime | None:
    """The date nearest to the file. `root` is the scanned folder, above which a project may be named for its start."""
    for found in reversed([*_DATE.finditer(path)]):
        is_dump = found.start() >= len(root) or _is_whole_name(found)
        if (time := _time(found)) and (is_dump or found.start() > root.rfind("/")):
            span = _UNBOUNDED if not is_dump else HOUR if found["only_hour"] else DAY
            return RoughTime(time, span - 1, is_from_path=True)
    return None


def _is_whole_name(found: re.Match[str]) -> bool:
    before, after = found.string[: found.start()], found.string[found.end() :]
    return before.endswith(("/", "=")) and after[:1] in ("/", "")


def dates_in(path: str) -> list[re.Match[str]]:
    """Every date that a path spells."""
    return [found for found in _DATE.finditer(path) if _time(found)]


def without_dates(path: str) -> str:
    """What stays the same from one night's path to the next."""
    rest = _DATE.sub(lambda found: "" if _time(found) else found[0], path)
    return "/".join(filter(None, (part.strip("-_ ") for part in rest.split("/"))))


def _time(found: re.Match[str]) -> int | None:
    parts = found.group("year", "month", "day", "hour" if found["hour"] else "only_hour", "minute", "second")
    year, month, day, hour, minute, second = (int(part or 0) for part in parts)
    with suppress(ValueError):
        return parse_time(datetime(year, month, day, hour, minute, second), None)
    return None


def partition_of(path: str) -> dict[str, object]:
    """The columns that the folders of a Hive-style table stand for, as in status=503/part-0.parquet."""
    columns: dict[str, object] = {}
    for folder in reversed(path.split("/")[:-1]):
        if not (pair := _PARTITION.fullmatch(folder)):
            break
        value = unquote(pair[2])
        is_number = re.fullmatch(r"0|-?[1-9]\d{0,17}", value)
        columns[unquote(pair[1])] = None if value == _HIVE_NULL else int(value) if is_number else value
    return dict(reversed(columns.items()))
