"""The ways in which OpenTelemetry exporters spell attributes and ids."""

import base64
import re
from collections.abc import Iterator

from fetchaudit.model.loose_json import Json, as_id, dicts, dig, unstring


def attributes_of(span: Json) -> Json:
    """One flat map, from OTLP's list of pairs, a nested map, or a table's `attributes.*` columns."""
    given = span.get("attributes")
    if isinstance(given, list):
        return {str(pair.get("key")): _any_value(pair.get("value")) for pair in dicts(given)}
    columns = {key.removeprefix("attributes."): value for key, value in span.items() if key.startswith("attributes.")}
    given = unstring(given)
    return dict(_flattened(columns | (given if isinstance(given, dict) else {}), ""))


def _flattened(value: object, name: str) -> Iterator[tuple[str, object]]:
    is_payload = (name.startswith("gen_ai.") and name.endswith(("messages", "arguments", "result"))) or name.endswith(
        "value"
    )
    if isinstance(value, dict) and not is_payload:
        for key, inner in value.items():
            yield from _flattened(inner, f"{name}.{key}" if name else key)
    elif isinstance(value, list) and name.startswith(("llm.input_messages", "llm.output_messages")):
        yield from _flattened(dict(enumerate(value)), name)
    elif value is not None:
        yield name, value


def _any_value(value: object) -> object:
    if (pairs := dig(value, "kvlistValue")) is not None:
        return attributes_of({"attributes": dig(pairs, "values")})
    if (items := dig(value, "arrayValue")) is not None:
        return [_any_value(item) for item in dicts(dig(items, "values"))]
    # JSON has no 64-bit integers, so OTLP writes them as text.
    if isinstance(number := dig(value, "intValue"), str) and re.fullmatch(r"-?\d{1,19}", number):
        return int(number)
    return next(iter(value.values()), None) if isinstance(value, dict) else value


def hex_id(value: object, digits: int) -> str | None:
    """Ids come as hex, 0x-hex, base64 and integers."""
    if isinstance(value, int):
        return f"{value:0{digits}x}"
    text = as_id(value)
    if text and re.fullmatch(r"[A-Za-z0-9+/]{11}=|[A-Za-z0-9+/]{22}==", text):
        return base64.b64decode(text).hex()
    return text and text.lower().removeprefix("0x")
