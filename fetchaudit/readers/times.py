"""Reads times as people log them, in fields and in paths, as microseconds since 1970. Those with no zone are UTC."""

import re
from contextlib import suppress
from datetime import date, datetime, timedelta, timezone
from email.utils import parsedate_to_datetime

from fetchaudit.model.records import DAY, EPOCH, HOUR, RoughTime

_EPOCH_WITHOUT_ZONE = EPOCH.replace(tzinfo=None)
_MICROSECOND = timedelta(microseconds=1)
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?(?:[eE]\+?\d+)?")
_EITHER_ORDER = re.compile(r"\d{1,2}[/-]\d{1,2}[/-]\d{2,4}\b")
_HTTP_DATE = re.compile(r"\w{3}, \d\d \w{3} \d{4} [\d:]{8} GMT")
# Hours ahead of UTC. CST, IST, BST and AST each name several zones, and so are not here.
_ZONES = {
    **{"HST": -10, "AKST": -9, "AKDT": -8, "PST": -8, "PDT": -7, "MST": -7, "MDT": -6, "CDT": -5, "EST": -5, "EDT": -4},
    **{"BRT": -3, "WET": 0, "WEST": 1, "CET": 1, "MEZ": 1, "CEST": 2, "MESZ": 2, "EET": 2, "SAST": 2, "EEST": 3},
    **{"MSK": 3, "PKT": 5, "WIB": 7, "HKT": 8, "SGT": 8, "AWST": 8, "JST": 9, "KST": 9, "ACST": 9.5, "AEST": 10},
    **{"ACDT": 10.5, "AEDT": 11, "NZST": 12, "NZDT": 13},
}
_YEARS = range(1970, 3000)
_COMPACT_LENGTH = len("20260301100000")
# As in a file's name, where a colon is not allowed. Parsers would take the minutes for an offset.
_FILE_NAME_CLOCK = re.compile(
    r"^(?P<date>\d{4}([-_./]?)\d\d\2\d\d|\d\d([-./])\d\d\3\d{4})[ T_-]+(?P<hour>[0-2]\d)(?P<between>[-_.h]?)"
    r"(?P<minute>[0-5]\d)(?:(?:(?P=between)|m)(?P<second>[0-5]\d)s?(?:(?:[.,_]|-(?=\d{3}(?:\d{3})?(?!\d)))"
    r"(?P<fraction>\d+))?)?(?![\d:])"
)
_DEFAULTS = (datetime(4, 1, 1, 0), datetime(8, 3, 2, 1))
_UNREADABLE = "a time is in no known form"

PATH_TIME = "the date in the path"
_UNBOUNDED = 100 * 365 * DAY
_DATE = re.compile(
    r"(?<![^\W_])(?:year=)?(?P<year>20\d\d)(?P<between>[-_./]?)(?:month=)?(?P<month>[01]\d)(?P=between)(?:day=)?"
    r"(?P<day>[0-3]\d)(?:[-T_ ]?(?P<hour>[0-2]\d)[-:_.]?(?P<minute>[0-5]\d)(?:[-:_.]?(?P<second>[0-5]\d))?Z?"
    r"|(?:T|/hour=)(?P<only_hour>[0-2]\d))?(?![^\W_])"
)


def parse_time(value: object, date_order: str | None) -> int | None:
    """Read a time. A date alone is a `RoughTime`. Raises ValueError, with the cause, rather than guess."""
    # Nearly every time is in this form, and suppress() would cost more than reading it.
    if type(value) is str and value[4:5] == "-" and value[13:14] == ":":
        try:
            return _microseconds(datetime.fromisoformat(value))
        except ValueError:
            pass
    if isinstance(value, dict):
        value = value.get("$date")
    if isinstance(value, RoughTime):
        return value
    if isinstance(value, str):
        value = _from_text(value.strip(), date_order)
    if isinstance(value, date):
        moment = value if isinstance(value, datetime) else datetime(value.year, value.month, value.day)
        time = _microseconds(moment)
        return time if moment is value or time is None else RoughTime(time)
    if not value or value != value:
        return None
    if isinstance(value, (int, float)):
        # Seconds, milliseconds, microseconds or nanoseconds: only one of them lands between 1979 and 2128.
        for per_second in (1, 10**3, 10**6, 10**9):
            if 3e8 * per_second <= value < 5e9 * per_second:
                return int(value * 10**6 // per_second)
    raise ValueError(_UNREADABLE)


def _microseconds(moment: datetime) -> int | None:
    if moment.year not in _YEARS:
        return None
    return (moment - (EPOCH if moment.tzinfo else _EPOCH_WITHOUT_ZONE)) // _MICROSECOND


def _from_text(text: str, date_order: str | None) -> date | float | None:
    if text.lower() in ("", "null", "none", "nan", "nat", "n/a", "na", "-"):
        return None
    with suppress(ValueError):
        return date.fromisoformat(text)
    if _NUMBER.fullmatch(text):
        if not (len(text) == _COMPACT_LENGTH and text.isdigit()):
            return int(text) if text.isdigit() else float(text.replace(",", "."))
        text = f"{text[:8]}T{text[8:]}"
    text = _FILE_NAME_CLOCK.sub(_with_colons, text[:100])
    with suppress(ValueError):
        return parsedate_to_datetime(text) if _HTTP_DATE.fullmatch(text) else datetime.fromisoformat(text)
    if date_order is None and _EITHER_ORDER.match(text):
        raise ValueError(
            'a date could be day-first or month-first (set dates = "day-first" or "month-first" in the config)'
        )
    return _from_any_form(text, date_order)


def _with_colons(found: re.Match[str]) -> str:
    clock = ":".join(filter(None, found.group("hour", "minute", "second")))
    return f"{found['date'].replace('_', '-')} {clock}" + (f".{found['fraction']}" if found["fraction"] else "")


def _from_any_form(text: str, date_order: str | None) -> date:
    from dateutil import parser

    day_first = bool(re.match(r"\d{1,2}\.", text)) or (date_order == "day-first" and not re.match(r"\d{4}", text))
    # Beside an offset, the zone's name adds nothing, and dateutil would reverse the offset for it.
    text = re.sub(r"\b(?![AP]M)[A-Z]{3,5} ?(?=[+-]\d)|(?<=\d)(?![AP]M)[A-Z]{3,5} ?(?=[+-]\d\d:?\d\d$)", "", text)
    text = re.sub(r"([+-]\d\d:?\d\d|Z) ?(?:\(.*\)|\[.*\]|[A-Z]{3,5})$", r"\1", text)
    try:
        # What the text leaves out is taken from the default, and so differs between the two.
        moment, other = (parser.parse(text, dayfirst=day_first, default=one, tzinfos=_zone) for one in _DEFAULTS)
    except KeyError:
        raise ValueError("a time zone's name is unknown or has several meanings (log its offset)") from None
    except (ValueError, OverflowError):
        raise ValueError(_UNREADABLE) from None
    if moment.date() != other.date():
        raise ValueError("a time has no date")
    return moment if moment == other else moment.date()


def _zone(name: str | None, offset: int | None) -> timezone:
    return timezone(timedelta(hours=_ZONES[name]) if name and offset is None else timedelta(seconds=offset or 0))


def date_in_path(path: str, root: str = "") -> RoughTime | None:
    """The date nearest to the file. `root` is the scanned folder, above which a project may be named for its start."""
    for found in reversed([*_DATE.finditer(path)]):
        is_dump = found.start() >= len(root) or _is_whole_name(found)
        if (time := _date_time(found)) and (is_dump or found.start() > root.rfind("/")):
            span = _UNBOUNDED if not is_dump else HOUR if found["only_hour"] else DAY
            return RoughTime(time, span - 1, is_from_path=True)
    return None


def _is_whole_name(found: re.Match[str]) -> bool:
    before, after = found.string[: found.start()], found.string[found.end() :]
    return before.endswith(("/", "=")) and after[:1] in ("/", "")


def dates_in(path: str) -> list[re.Match[str]]:
    """Every date that a path spells."""
    return [found for found in _DATE.finditer(path) if _date_time(found)]


def without_dates(path: str) -> str:
    """What stays the same from one night's path to the next."""
    rest = _DATE.sub(lambda found: "" if _date_time(found) else found[0], path)
    return "/".join(filter(None, (part.strip("-_ ") for part in rest.split("/"))))


def _date_time(found: re.Match[str]) -> int | None:
    parts = found.group("year", "month", "day", "hour" if found["hour"] else "only_hour", "minute", "second")
    year, month, day, hour, minute, second = (int(part or 0) for part in parts)
    with suppress(ValueError):
        return parse_time(datetime(year, month, day, hour, minute, second), None)
    return None
