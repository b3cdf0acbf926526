"""Small helpers for text from logs: decoding it, mending it and hashing it."""

import codecs
import re
from datetime import timedelta

from xxhash import xxh3_64_hexdigest

_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
# The name of an error handler. Windows programs write their own code page, and mix it into UTF-8 logs.
STRAY_BYTES = "fetchaudit-cp1252"
# A word with a digit that is too short for an id, and is no part of a time or a path.
_SHORT_NUMBER = re.compile(r"(?<![\w:/.])(?=[\w/.]{0,5}[0-9])\w[\w/.]{0,7}(?![\w:/.])")


def _as_cp1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    stray = error.object[error.start : error.end]
    # A character that a logger cut in half is no letter of a code page.
    is_cut = error.reason == "unexpected end of data" and len(stray) > 1
    return "\ufffd" if is_cut else stray.decode("cp1252", "replace"), error.end


codecs.register_error(STRAY_BYTES, _as_cp1252)


def decoded(content: bytes) -> str:
    """Read bytes as UTF-8, and any that are not as Windows-1252."""
    return content.decode("utf-8", STRAY_BYTES)


def digest(text: str | bytes) -> str:
    """A short hash of a text. Unlike that of polars, it is the same on every machine and in every version."""
    return xxh3_64_hexdigest(text.encode(errors="replace") if isinstance(text, str) else text)


def whole_characters(text: str) -> str:
    """Replace the halves of surrogate pairs that loggers leave when they cut a body."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def age_in(text: str) -> timedelta | None:
    """The length of time that a text such as `90m`, `24h`, `7d` or `2w` stands for, if it is one."""
    found = re.fullmatch(r"(\d{1,7}) ?([mhdw])", text.strip())
    return timedelta(**{_UNITS[found[2]]: int(found[1])}) if found else None


def numbers_in_title(title: str, url: str = "") -> str:
    """The model numbers, sizes and years by which a title tells its page from others. A notice may echo a URL's id."""
    found = _SHORT_NUMBER.findall(title)
    return " ".join(one for one in found if one not in re.split("[/?&=.]", url))
