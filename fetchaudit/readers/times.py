"""Times as people log them, to microseconds since 1970. Those without a zone are UTC."""

import re
from contextlib import suppress
from datetime import date, datetime, timedelta, timezone
from email.utils import parsedate_to_datetime

from fetchaudit.model.records import EPOCH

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
# 20260301 and 20260301100000
_COMPACT_LENGTHS = (8, 14)
_UNREADABLE = "a time is in no known form"


def parse_time(value: object, date_order: str | None) -> int | None:
    """Raises ValueError, with the cause, rather than guess."""
    if isinstance(value, dict):
        value = value.get("$date")
    if isinstance(value, str):
        value = _from_text(value.strip(), date_order)
    if isinstance(value, date):
        moment = value if isinstance(value, datetime) else datetime(value.year, value.month, value.day)
        if moment.year not in _YEARS:
            return None
        return (moment - (EPOCH if moment.tzinfo else _EPOCH_WITHOUT_ZONE)) // _MICROSECOND
    if not value or value != value:
        return None
    if isinstance(value, (int, float)):
        # Seconds, milliseconds, microseconds or nanoseconds: only one of them lands between 1979 and 2128.
        for per_second in (1, 10**3, 10**6, 10**9):
            if 3e8 * per_second <= value < 5e9 * per_second:
                return int(value * 10**6 // per_second)
    raise ValueError(_UNREADABLE)


def _from_text(text: str, date_order: str | None) -> datetime | float | None:
    # Nearly every time is in this form, and suppress() would cost more than reading it.
    if text[4:5] == "-":
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            pass
    if text.lower() in ("", "null", "none", "nan", "nat", "n/a", "na", "-"):
        return None
    if text[4:5] != "-" and _NUMBER.fullmatch(text):
        if len(text) in _COMPACT_LENGTHS and text.isdigit():
            text = f"{text[:8]}T{text[8:] or '00'}"
        else:
            return int(text) if text.isdigit() else float(text.replace(",", "."))
    with suppress(ValueError):
        return parsedate_to_datetime(text) if _HTTP_DATE.fullmatch(text) else datetime.fromisoformat(text)
    if date_order is None and _EITHER_ORDER.match(text):
        raise ValueError(
            'a date could be day-first or month-first (set dates = "day-first" or "month-first" in the config)'
        )
    from dateutil import parser

    day_first = bool(re.match(r"\d{1,2}\.", text)) or (date_order == "day-first" and not re.match(r"\d{4}", text))
    # "GMT+2" means two hours ahead everywhere but in dateutil.
    text = re.sub(r"(?:GMT|UTC)(?=[+-]\d)", "", text[:100])
    # After an offset, the zone's name adds nothing.
    text = re.sub(r"([+-]\d\d:?\d\d|Z) ?(?:\(.*\)|\[.*\]|[A-Z]{3,5})$", r"\1", text)
    try:
        moment = parser.parse(text, dayfirst=day_first, default=datetime(1, 1, 1), tzinfos=_zone)
    except KeyError:
        raise ValueError("a time zone's name is unknown or has several meanings (log its offset)") from None
    except (ValueError, OverflowError):
        raise ValueError(_UNREADABLE) from None
    if moment.year == 1:
        raise ValueError("a time has no date")
    return moment


def _zone(name: str | None, offset: int | None) -> timezone:
    return timezone(timedelta(hours=_ZONES[name]) if name and offset is None else timedelta(seconds=offset or 0))
