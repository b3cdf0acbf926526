"""Wraps an agent's tool, so that what it fetched is checked before the model sees it."""

import dataclasses
import functools
import inspect
import re
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, ParamSpec

from msgspec.structs import replace

from fetchaudit.extract.envelopes import RESPONSE, open_envelope, open_result
from fetchaudit.live.inputs import cannot_judge, is_response, native_record
from fetchaudit.live.judging import Result
from fetchaudit.live.tool_results import BODIES, ResultData, members_of, with_notices
from fetchaudit.model.records import Fetch, Place
from fetchaudit.model.text import digest
from fetchaudit.readers import read_fetch

Arguments = ParamSpec("Arguments")


# Judges and logs the pages of one call. The fetch beside them, if any, holds the text that they were found in.
Judge = Callable[[list[Fetch], Fetch | None], list[Result]]

_URL_NAMES = ("url", "uri", "link", "href")
_PLAIN = (str, int, float, list, tuple)
_DIGEST_CHARS = 8
# These differ from call to call, and are no part of what was asked.
_FROM_THE_FRAMEWORK = ("callbacks", "run_manager", "runtime", "ctx", "tool_context")
_ABOUT_THE_CALL = re.compile(
    r"(?:tool|function)?(?:call|use|request|req|trace|span|run|step|correlation|invocation|thread|idempotency)(?:id|key)"
    r"|timeout\w*|(?:max)?retries|attempt"
)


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
        asked = _read_call(name, signature.bind(*args, **kwargs))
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
    """Write out anew the good and bad pages that share one place in a result."""
    both = zip(pages, results, strict=True)
    return "\n\n".join(f"{page.url}\n{result.observation}" for page, result in both if places.intersection(page.places))


def _keeps_its_shape(value: object, page: Fetch) -> bool:
    """Whether a result has to keep its type when its only page is replaced.

    A caller may unpack a tuple or a list, or look up a URL. An envelope around one page gives way to the notice.
    """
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
    """Log an exception of the tool as a failed fetch.

    The exception goes on its way: frameworks have their own handling, and steer their loops with some.
    """
    try:
        yield
    except Exception as error:
        whole = _fetch_of(_response_in(error), asked, error)
        judge(open_envelope(whole), whole)
        raise


def _response_in(error: Exception) -> object:
    """The response inside an error, as in that of `raise_for_status`. It may be a wall."""
    response = getattr(error, "response", None)
    try:
        return response if is_response(response) else None
    except (RuntimeError, OSError):
        # It is a stream that was never read, or can be read no more.
        return None


def _read_call(tool: str, call: inspect.BoundArguments) -> Fetch:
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
    """The fields of a mapping, a Pydantic model or a dataclass."""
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
