"""What a call of a guarded tool asked for, read from its arguments."""

import dataclasses
import inspect
import re
from collections.abc import Mapping
from typing import Any

from fetchaudit.model.hashing import digest
from fetchaudit.model.records import Fetch

_URL_NAMES = ("url", "uri", "link", "href")
_PLAIN = (str, int, float, list, tuple)
_DIGEST_CHARS = 8
# These differ from call to call, and are no part of what was asked.
_FROM_THE_FRAMEWORK = ("callbacks", "run_manager", "runtime", "ctx", "tool_context")
_ABOUT_THE_CALL = re.compile(
    r"(?:tool|function)?(?:call|use|request|req|trace|span|run|step|correlation|invocation|thread|idempotency)(?:id|key)"
    r"|timeout\w*|(?:max)?retries|attempt"
)


def read_call(tool: str, call: inspect.BoundArguments) -> Fetch:
    """The fetch that a call asks for, with no body yet."""
    call.apply_defaults()
    parameters = call.signature.parameters
    arguments: dict[str, Any] = {}
    for name, value in call.arguments.items():
        if "Injected" in str(parameters[name].annotation) or name in _FROM_THE_FRAMEWORK:
            continue
        if parameters[name].kind is inspect.Parameter.VAR_POSITIONAL:
            arguments |= {f"{name}{place}": inner for place, inner in enumerate(value)}
        elif name != "self" and (fields := _fields_of(value)) and (isinstance(value, Mapping) or _url_name(fields)):
            arguments = fields | arguments
        else:
            arguments[name] = value
    urls, method = _listed(arguments.pop(_url_name(arguments) or "", ())), arguments.pop("method", None)
    # Another offset or selector gives another text of the same URL, so drift has to take it for another tool.
    options = [
        repr((name, value))
        for name, value in arguments.items()
        if isinstance(value, _PLAIN) and not (name in parameters and value == parameters[name].default)
        if not (_ABOUT_THE_CALL.fullmatch(re.sub("[^a-z]", "", str(name).lower())) or _is_a_calls_id(value))
    ]
    if options:
        tool = f"{tool}#{digest(repr(sorted(options)))[:_DIGEST_CHARS]}"
    url, *others = [*map(str, urls)] or [""]
    return Fetch(url, tool=tool, method=method and str(method).upper(), also_asked=tuple(others), places=((),))


def _is_a_calls_id(value: object) -> bool:
    return isinstance(value, str) and value.startswith(("call_", "toolu_", "tooluse_"))


def _fields_of(value: Any) -> dict[str, Any] | None:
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
