"""Second tries at JSON that a strict parser refuses, and at values that a logger turned into strings."""

import ast
import json
import warnings

import msgspec

# Accepts NaN, half a surrogate pair and raw control characters.
DECODER = json.JSONDecoder(strict=False)
TOO_DEEP = "nested deeper than the limit of about 1,000 levels"
_LONGEST_REPR = 1 << 20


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


def unstring(value: object) -> object:
    """The object inside JSON, JSON within JSON or a Python repr. Anything else comes back as it is."""
    if not isinstance(value, str) or not value.lstrip().startswith(("{", "[", '"')):
        return value
    try:
        return unstring(msgspec.json.decode(value))
    except (ValueError, RecursionError):
        if len(value) > _LONGEST_REPR or "'" not in value[:4]:
            return value
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(value.strip())
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return value
