"""Times as people log them, to microseconds since 1970. Those without a zone are UTC."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?(?:[eE]\+?\d+)?")
_EITHER_ORDER = re.compile(r"\d{1,2}[/-]\d{1,2}[/-]\d{2,4}\b")
_ZONES = {"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "CET": 1, "CEST": 2, "JST": 9}
_UNREADABLE = "a time is in no known form"


def parse_time(value: object, date_order: str | None) -> int | None:
    """Raises ValueError, with the cause, rather than guess."""
    if isinstance(value, dict):
        value = value.get("$date")
    if isinstance(value, str):
        value = _from_text(value.strip(), date_order)
    if isinstance(value, date):
        moment = value if isinstance(value, datetime) else datetime(value.year, value.month, value.day)
        if not 1970 <= moment.year < 3000:
            return None
        return ((moment if moment.tzinfo else moment.replace(tzinfo=UTC)) - _EPOCH) // _MICROSECOND
    if not value or value != value:
        return None
    if isinstance(value, (int, float)):
        # Seconds, milliseconds, microseconds or nanoseconds: only one of them lands between 1979 and 2128.
        for per_second in (1, 10**3, 10**6, 10**9):
            if 3e8 * per_second <= value < 5e9 * per_second:
                return int(value * 10**6 // per_second)
    raise ValueError(_UNREADABLE)


def _from_text(text: str, date_order: str | None) -> datetime | float | None:
    if text.lower() in ("", "null", "none", "nan", "nat", "n/a", "na", "-"):
        return None
    if text[4:5] != "-" and _NUMBER.fullmatch(text):
        if len(text) in (8, 14) and text.isdigit():
            text = f"{text[:8]}T{text[8:] or '00'}"
        else:
            return int(text) if text.isdigit() else float(text.replace(",", "."))
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    if date_order is None and _EITHER_ORDER.match(text):
        raise ValueError(
            'a date could be day-first or month-first (set dates = "day-first" or "month-first" in the config)'
        )
    from dateutil import parser

    day_first = bool(re.match(r"\d{1,2}\.", text)) or (date_order == "day-first" and not re.match(r"\d{4}", text))
    zones = {name: hours * 3600 for name, hours in _ZONES.items()}
    # "GMT+2" means two hours ahead everywhere but in dateutil.
    text = re.sub(r"(?:GMT|UTC)(?=[+-]\d)| \(.*\)$", "", text[:100])
    try:
        moment = parser.parse(text, dayfirst=day_first, default=datetime(1, 1, 1), tzinfos=zones)
    except (ValueError, OverflowError):
        raise ValueError(_UNREADABLE) from None
    if moment.year == 1:
        raise ValueError("a time has no date")
    return moment
