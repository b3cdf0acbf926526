"""Wraps an agent's tool, so that what it fetched is checked before the model sees it."""

import functools
import inspect
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any, ParamSpec

from msgspec.structs import replace

from fetchaudit.extract.envelopes import RESPONSE, open_envelope, open_result
from fetchaudit.live.inputs import cannot_judge, is_response, native_record
from fetchaudit.live.result import Result
from fetchaudit.live.tool_calls import read_call
from fetchaudit.live.tool_results import BODIES, ResultData, members_of, with_notices
from fetchaudit.model.records import Fetch, Place
from fetchaudit.readers import read_fetch

Arguments = ParamSpec("Arguments")


# Judges and logs the pages of one call. The fetch beside them, if any, holds the text that they were found in.
Judge = Callable[[list[Fetch], Fetch | None], list[Result]]


def guarded(tool: Callable[Arguments, Any], judge: Judge) -> Callable[Arguments, Any]:
    """Wrap a function, sync or async, so that each page which it returns is judged."""
    if not inspect.isroutine(tool) and not isinstance(tool, functools.partial):
        raise TypeError(f"guard takes a function, not a {type(tool).__name__}: put @gate.guard below other decorators")
    if inspect.isgeneratorfunction(tool) or inspect.isasyncgenfunction(tool):
        raise TypeError("guard cannot judge a generator: return the whole body")
    signature = inspect.signature(tool)
    name = getattr(tool.func if isinstance(tool, functools.partial) else tool, "__name__", "tool")

    @functools.wraps(tool)
    def run(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Any:
        asked = read_call(name, signature.bind(*args, **kwargs))
        with _failure_logged(asked, judge):
            value = tool(*args, **kwargs)
        # A plain function too may hand back the coroutine of another.
        return _awaited(value, asked, judge) if inspect.isawaitable(value) else _without_garbage(value, asked, judge)

    @functools.wraps(tool)
    async def run_async(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Any:
        return await run(*args, **kwargs)

    return run_async if inspect.iscoroutinefunction(tool) else run


async def _awaited(pending: Awaitable[object], asked: Fetch, judge: Judge) -> object:
    with _failure_logged(asked, judge):
        value = await pending
    return _without_garbage(value, asked, judge)


def _without_garbage(value: Any, asked: Fetch, judge: Judge) -> object:
    """The tool's result, with an observation in place of each unusable page."""
    is_one_body = value is None or isinstance(value, BODIES) or is_response(value)
    if is_one_body:
        whole = _fetch_of(value, asked)
        pages, has_responses = open_envelope(whole), False
    else:
        if members_of(value) is None or (hasattr(value, "headers") and callable(getattr(value, "read", None))):
            raise cannot_judge(value)
        data = ResultData(value)
        opened, has_responses = open_result(data.value, asked), data.has_responses
        whole = replace(asked, body=data.as_text() if data.is_json or not opened else None)
        pages = opened or open_envelope(replace(whole, places=()))
    results = judge(pages, whole if is_one_body or whole.body else None)
    if len(pages) == 1 and is_one_body:
        return results[0].observation if whole.body is None or not results[0].usable else whole.body
    if len(pages) == 1 and not results[0].usable and not _keeps_its_shape(value, pages[0]):
        return results[0].observation
    notices, kept, bodies = dict[Place, str](), set[Place](), dict[str, str]()
    for page, result in zip(pages, results, strict=True):
        if not result.usable and (page.body is not None or page.status):
            notices |= dict.fromkeys(page.places or [()] * bool(page.body), result.observation)
            bodies[page.body or ""] = result.observation
        elif has_responses and page.envelope == RESPONSE:
            notices |= dict.fromkeys(page.places, result.observation)
        else:
            kept.update(page.places)
    if not notices:
        return whole.body if is_one_body else value
    if shared := {place for place in notices if place in kept}:
        notices |= dict.fromkeys(shared, _as_sections(pages, results, shared))
    return with_notices(whole.body if is_one_body else value, notices, kept, bodies)


def _as_sections(pages: list[Fetch], results: list[Result], places: set[Place]) -> str:
    """For good and bad pages that share their place, and so have to be written out anew."""
    both = zip(pages, results, strict=True)
    return "\n\n".join(f"{page.url}\n{result.observation}" for page, result in both if places.intersection(page.places))


def _keeps_its_shape(value: object, page: Fetch) -> bool:
    """A caller may unpack a tuple or a list, or look up a URL. An envelope around one page gives way to the notice."""
    if not page.places:
        return False
    steps = page.places[0]
    return isinstance(value, tuple) or all(isinstance(step, int) or "://" in str(step) for step in steps)


def _fetch_of(body: object, asked: Fetch, error: Exception | None = None) -> Fetch:
    fetch = read_fetch(native_record(body, None, error=error))
    # A response knows its URL better than the arguments do, which may hold only a part of it.
    known = {} if fetch.url else {"url": asked.url, "also_asked": asked.also_asked}
    return replace(fetch, tool=asked.tool, method=asked.method or fetch.method, places=asked.places, **known)


@contextmanager
def _failure_logged(asked: Fetch, judge: Judge) -> Iterator[None]:
    """The exception goes on its way: frameworks have their own handling, and steer their loops with some."""
    try:
        yield
    except Exception as error:
        whole = _fetch_of(_response_in(error), asked, error)
        judge(open_envelope(whole), whole)
        raise


def _response_in(error: Exception) -> object:
    """The error of `raise_for_status` holds the response, which may be a wall."""
    response = getattr(error, "response", None)
    try:
        return response if is_response(response) else None
    except (RuntimeError, OSError):
        # It is a stream that was never read, or can be read no more.
        return None
