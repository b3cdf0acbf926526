"""Second tries at JSON that a strict parser refuses."""

import json
import re

from fetchaudit.model.decoding import decoded
from fetchaudit.readers.restated import Restated

# Accepts NaN, half a surrogate pair and raw control characters.
DECODER = json.JSONDecoder(strict=False)
TOO_DEEP = "nested deeper than the limit of about 1,000 levels"
# As left by pasting from a chat or a README.
FENCE = re.compile(r"\s*```\w*\s*")
_PREFIX_TIME = re.compile(r"\W{0,2}(\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z| ?[+-]\d\d:?\d\d)?)")


def decode_line(line: bytes) -> list[object]:
    """The values on a damaged line: usually one, more if a line end was lost. Raises ValueError."""
    text = decoded(line).strip("\ufeff\x00\x1a\x1e, \t\r\n")
    values, end = [], 0
    while end < len(text):
        value, end = DECODER.raw_decode(text, end)
        values.append(value)
        while end < len(text) and text[end] in "\ufeff, \t\r":
            end += 1
    return values


def why_invalid(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return TOO_DEEP
    if not isinstance(error, json.JSONDecodeError):
        return f"not valid JSON: {error}"
    if error.pos >= len(error.doc.rstrip()) or error.msg.startswith("Unterminated"):
        return "the line is cut off before its JSON ends"
    return f"not valid JSON: {error.msg.removesuffix(' at').lower()} at column {error.pos + 1}"


def after_prefix(line: str) -> tuple[object, str]:
    """The object that follows a logger's prefix, and the text after it. Raises ValueError."""
    value, end = DECODER.raw_decode(line, line.index('{"'))
    if isinstance(value, dict) and (time := _PREFIX_TIME.match(line)):
        value = Restated(value, value, time[1], "the line's prefix")
    return value, line[end:]
