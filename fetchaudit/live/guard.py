"""Wraps an agent's tool, so that what it fetched is checked before the model sees it."""

import functools
import inspect
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any, ParamSpec

from fetchaudit.live.inputs import is_response
from fetchaudit.live.tool_calls import ToolCall, read_call
from fetchaudit.live.tool_results import Check, without_garbage

Arguments = ParamSpec("Arguments")


def guarded(tool: Callable[Arguments, Any], check: Check) -> Callable[Arguments, Any]:
    if not inspect.isroutine(tool) and not isinstance(tool, functools.partial):
        raise TypeError(f"guard takes a function, not a {type(tool).__name__}: put @gate.guard below other decorators")
    if inspect.isgeneratorfunction(tool) or inspect.isasyncgenfunction(tool):
        raise TypeError("guard cannot judge a generator: return the whole body")
    signature = inspect.signature(tool)
    name = getattr(tool.func if isinstance(tool, functools.partial) else tool, "__name__", "tool")

    @functools.wraps(tool)
    def run(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Any:
        call = read_call(name, signature.bind(*args, **kwargs))
        of_call = functools.partial(check, tool=call.tool, method=call.method)
        with _failure_checked(call, of_call):
            value = tool(*args, **kwargs)
        # A plain function too may hand back the coroutine of another.
        return _awaited(value, call, of_call) if inspect.isawaitable(value) else without_garbage(value, call, of_call)

    @functools.wraps(tool)
    async def run_async(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Any:
        return await run(*args, **kwargs)

    return run_async if inspect.iscoroutinefunction(tool) else run


async def _awaited(pending: Awaitable[object], call: ToolCall, check: Check) -> object:
    with _failure_checked(call, check):
        value = await pending
    return without_garbage(value, call, check)


@contextmanager
def _failure_checked(call: ToolCall, check: Check) -> Iterator[None]:
    """The exception goes on its way: frameworks have their own handling, and steer their loops with some."""
    try:
        yield
    except Exception as error:
        check(_response_in(error), call.url, error=error)
        raise


def _response_in(error: Exception) -> object:
    """The error of `raise_for_status` holds the response, which may be a wall."""
    response = getattr(error, "response", None)
    try:
        return response if is_response(response) else None
    except (RuntimeError, OSError):
        # It is a stream that was never read, or can be read no more.
        return None
