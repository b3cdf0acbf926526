"""Helpers for reading JSON whose shape nobody promised."""

import ast
import json
import warnings
from typing import Any

import msgspec

Json = dict[str, Any]

_LONGEST_REPR = 1 << 20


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


def dig(value: object, *path: str) -> Any:
    """The value at a path of keys, or None where the path breaks off."""
    for key in path:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def first(record: object, *keys: str) -> Any:
    """The first of these keys that is set."""
    if isinstance(record, dict):
        for key in keys:
            if key in record and record[key] is not None:
                return record[key]
    return None


def dicts(value: object) -> list[Json]:
    """The objects in a list, or none if the value is no list."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def as_id(value: object) -> str | None:
    """A value as an id: text with no blanks around it, or None if it is empty."""
    if isinstance(value, float):
        return None if value != value else str(value).removesuffix(".0")
    return None if value is None or value == "" else str(value).strip()


def as_text(value: object) -> str:
    """A value as text: a string as it is, and anything else as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str, skipkeys=True)
