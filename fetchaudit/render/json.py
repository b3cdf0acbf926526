"""Views as JSON. Their field names are the keys, and so are public."""

import json

import msgspec


def to_json(view: object, *, indent: int | None = None) -> str:
    """In ASCII, which every output encoding can carry."""
    return json.dumps(msgspec.to_builtins(view), indent=indent)
