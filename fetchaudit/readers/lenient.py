"""Second tries at JSON that a strict parser refuses."""

import json

# Accepts NaN, half a surrogate pair and raw control characters.
DECODER = json.JSONDecoder(strict=False)
TOO_DEEP = "nested deeper than the limit of about 1,000 levels"


def decode_line(line: bytes) -> list[object]:
    """The values on a damaged line: usually one, more if a line end was lost. Raises ValueError."""
    text = line.decode(errors="replace").strip("\ufeff\x00\x1a\x1e, \t\r\n")
    values, end = [], 0
    while end < len(text):
        value, end = DECODER.raw_decode(text, end)
        values.append(value)
        while end < len(text) and text[end] in "\ufeff, \t\r":
            end += 1
    return values
