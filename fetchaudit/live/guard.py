"""Wraps an agent's tool, so that what it fetched is checked before the model sees it."""

import dataclasses
import functools
import inspect
import json
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, ParamSpec

from fetchaudit.live.inputs import is_response
from fetchaudit.live.result import Result
from fetchaudit.model.hashing import digest

Arguments = ParamSpec("Arguments")
Check = Callable[..., Result]

_URL_NAMES = ("url", "uri", "link", "href")
_PLAIN = (str, int, float, list, tuple)


def guarded(tool: Callable[Arguments, Any], check: Check) -> Callable[Arguments, Any]:
    if not inspect.isroutine(tool) and not isinstance(tool, functools.partial):
        raise TypeError(f"guard takes a function, not a {type(tool).__name__}: put @gate.guard below other decorators")
    if inspect.isgeneratorfunction(tool) or inspect.isasyncgenfunction(tool):
        raise TypeError("guard cannot judge a generator: return the whole body")
    signature = inspect.signature(tool)
    name = getattr(tool.func if isinstance(tool, functools.partial) else tool, "__name__", "tool")

    def check_for(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Check:
        return functools.partial(check, **_request(name, signature.bind(*args, **kwargs)))

    @functools.wraps(tool)
    def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Any:
        check_call = check_for(args, kwargs)
        with _failure_checked(check_call):
            value = tool(*args, **kwargs)
        # A plain function may hand back the coroutine of another.
        return _awaited(value, check_call) if inspect.isawaitable(value) else _shown(value, check_call)

    @functools.wraps(tool)
    async def call_async(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Any:
        return await call(*args, **kwargs)

    return call_async if inspect.iscoroutinefunction(tool) else call


async def _awaited(pending: Awaitable[object], check: Check) -> object:
    with _failure_checked(check):
        value = await pending
    return _shown(value, check)


@contextmanager
def _failure_checked(check: Check) -> Iterator[None]:
    """The exception goes on its way: frameworks have their own handling, and steer their loops with some."""
    try:
        yield
    except Exception as error:
        # That of `raise_for_status` holds the response, which may be a wall.
        response = getattr(error, "response", None)
        try:
            check(response if is_response(response) else None, error=error)
        except RuntimeError:
            # The response is a stream that was never read.
            check(None, error=error)
        raise


def _shown(value: object, check: Check) -> object:
    if isinstance(value, (list, tuple)) or _fields(value) is not None:
        result = check(json.dumps(value, ensure_ascii=False, default=lambda inner: _fields(inner) or str(inner)))
        return value if result.usable else result.observation
    return check(value).observation


def _fields(value: Any) -> dict[str, Any] | None:
    """Of a mapping, a Pydantic model or a dataclass."""
    if isinstance(value, Mapping) or hasattr(type(value), "model_fields"):
        return dict(value)
    if dataclasses.is_dataclass(value) and not is_response(value):
        return {field.name: getattr(value, field.name, None) for field in dataclasses.fields(value)}
    return None


def _request(tool: str, call: inspect.BoundArguments) -> dict[str, object]:
    """The `url`, `method` and `tool` of a call."""
    call.apply_defaults()
    arguments: dict[str, Any] = {}
    for name, value in call.arguments.items():
        if call.signature.parameters[name].kind is inspect.Parameter.VAR_POSITIONAL:
            arguments |= {f"{name}{place}": inner for place, inner in enumerate(value)}
        elif (fields := _fields(value)) is not None and (isinstance(value, Mapping) or _url_name(fields)):
            arguments = fields | arguments
        elif name != "self":
            arguments[name] = value
    url, method = arguments.pop(_url_name(arguments) or "", ""), arguments.pop("method", None)
    # Another offset or selector gives another text of the same URL, so drift has to take it for another tool.
    defaults = {name: parameter.default for name, parameter in call.signature.parameters.items()}
    options = [(name, value) for name, value in arguments.items() if isinstance(value, _PLAIN)]
    if changed := sorted(repr((name, value)) for name, value in options if value != defaults.get(name)):
        tool = f"{tool}#{digest(repr(changed))[:8]}"
    return {"url": url, "method": method, "tool": tool}


def _url_name(arguments: Mapping[str, object]) -> str | None:
    named = (name for name in _URL_NAMES if arguments.get(name) and not isinstance(arguments[name], (list, tuple)))
    shaped = (
        name
        for name, value in arguments.items()
        if (isinstance(value, str) or hasattr(value, "scheme")) and str(value).startswith(("http://", "https://"))
    )
    return next(named, None) or next(shaped, None)
