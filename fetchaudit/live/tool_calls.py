"""What a call of a guarded tool asked for, read from its arguments."""

import dataclasses
import inspect
from collections.abc import Mapping
from typing import Any, NamedTuple

from fetchaudit.model.hashing import digest

_URL_NAMES = ("url", "uri", "link", "href")
_PLAIN = (str, int, float, list, tuple)
_DIGEST_CHARS = 8


class ToolCall(NamedTuple):
    tool: str
    urls: tuple[str, ...]
    method: str | None

    @property
    def url(self) -> str:
        return self.urls[0] if self.urls else ""


def read_call(tool: str, call: inspect.BoundArguments) -> ToolCall:
    call.apply_defaults()
    parameters = call.signature.parameters
    arguments: dict[str, Any] = {}
    for name, value in call.arguments.items():
        if parameters[name].kind is inspect.Parameter.VAR_POSITIONAL:
            arguments |= {f"{name}{place}": inner for place, inner in enumerate(value)}
        elif name != "self" and (fields := fields_of(value)) and (isinstance(value, Mapping) or _url_name(fields)):
            arguments = fields | arguments
        else:
            arguments[name] = value
    urls, method = _listed(arguments.pop(_url_name(arguments) or "", ())), arguments.pop("method", None)
    # Another offset or selector gives another text of the same URL, so drift has to take it for another tool.
    options = [
        repr((name, value))
        for name, value in arguments.items()
        if isinstance(value, _PLAIN) and not (name in parameters and value == parameters[name].default)
    ]
    if options:
        tool = f"{tool}#{digest(repr(sorted(options)))[:_DIGEST_CHARS]}"
    return ToolCall(tool, tuple(map(str, urls)), method)


def fields_of(value: Any) -> dict[str, Any] | None:
    """Of a mapping, a Pydantic model or a dataclass."""
    if isinstance(value, Mapping) or hasattr(type(value), "model_fields"):
        return dict(value)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name, None) for field in dataclasses.fields(value)}
    return None


def _url_name(arguments: Mapping[str, object]) -> str | None:
    named = (name for name in _URL_NAMES if arguments.get(name))
    shaped = (name for name, value in arguments.items() if _listed(value) and all(map(_is_url, _listed(value))))
    return next(named, None) or next(shaped, None)


def _is_url(value: object) -> bool:
    return (isinstance(value, str) or hasattr(value, "scheme")) and str(value).startswith(("http://", "https://"))


def _listed(value: object) -> list[object]:
    return list(value) if isinstance(value, (list, tuple)) else [value]
