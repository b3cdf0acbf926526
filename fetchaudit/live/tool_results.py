"""What the caller of a guarded tool gets in place of the tool's own result."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from fetchaudit.extract.envelopes import open_envelope
from fetchaudit.live.inputs import is_response, native_record
from fetchaudit.live.result import Result
from fetchaudit.live.tool_calls import ToolCall, fields_of
from fetchaudit.model.records import Fetch

# `Gate.check`, with the tool and method of the call filled in.
Check = Callable[..., Result]

_BODIES = (str, bytes, bytearray, memoryview)
_STATUSES = range(100, 600)
_NOTICES_KEY = "unusable_pages"


def without_garbage(value: Any, call: ToolCall, check: Check) -> object:
    """The tool's result, with an observation in place of each unusable page."""
    is_list = isinstance(value, (list, tuple))
    if is_list and (urls := _urls_of_items(value, call)):
        items = [_item(item, call._replace(urls=own), check) for item, own in zip(value, urls, strict=True)]
        return value if all(new is old for new, old in zip(items, value, strict=True)) else items
    if is_list and (place := _place_of_body(value, call)) is not None:
        return _reply(value, place, call, check)
    if isinstance(value, Mapping) and value and all(key in call.urls for key in value):
        by_url = {url: _item(item, call._replace(urls=(url,)), check) for url, item in value.items()}
        return value if all(by_url[url] is item for url, item in value.items()) else by_url
    if is_response(value):
        # It knows its URL better than the arguments do, which may hold only a part of it.
        return check(value, native_record(value, None)["url"] or call.url).observation
    if is_list or fields_of(value) is not None:
        text = json.dumps(value, ensure_ascii=False, default=lambda inner: fields_of(inner) or str(inner))
        return _text_without_garbage(text, value, call, check)
    if isinstance(value, str):
        return _text_without_garbage(value, value, call, check)
    return check(value, call.url).observation


def _urls_of_items(items: Sequence[Any], call: ToolCall) -> list[tuple[str, ...]] | None:
    """If each item is the outcome of one fetch, what was asked for in each."""
    others = [item for item in items if not (item is None or isinstance(item, Exception))]
    if len(items) == max(len(call.urls), 1) and all(
        isinstance(item, _BODIES) or is_response(item) or _place_of_body(item, call) is not None for item in others
    ):
        return [(_url_in(item, call) or url,) for item, url in zip(items, call.urls, strict=False)] or [()]
    return [()] * len(items) if others and all(map(is_response, others)) else None


def _item(item: Any, call: ToolCall, check: Check) -> object:
    if isinstance(item, Exception):
        # As `asyncio.gather` returns it. The failure is in plain sight, so it is only logged.
        check(None, call.url, error=item)
        return item
    if isinstance(item, str) or not (item is None or isinstance(item, _BODIES)):
        return without_garbage(item, call, check)
    result = check(item, call.url)
    return item if result.usable else result.observation


def _place_of_body(parts: Any, call: ToolCall) -> int | None:
    """Where the body is in a reply such as `(text, 403)`, `(url, text)` or `(200, headers, text)`."""
    if not isinstance(parts, (list, tuple)):
        return None
    statuses = sum(map(_is_status, parts))
    rest = [
        place
        for place, part in enumerate(parts)
        if not (part is None or _is_status(part) or _is_asked(part, call) or (statuses and isinstance(part, Mapping)))
    ]
    if not rest and statuses <= 1 and len(parts) > 1 and None in parts:
        return parts.index(None)
    return rest[0] if statuses <= 1 and len(rest) == 1 and isinstance(parts[rest[0]], _BODIES) else None


def _reply(parts: Sequence[Any], place: int, call: ToolCall, check: Check) -> object:
    url = _url_in(parts, call) or call.url
    result = check(parts[place], url, next(filter(_is_status, parts), None))
    if result.usable:
        return parts
    # The shape stays, since the caller may unpack it.
    replaced = [*parts[:place], result.observation, *parts[place + 1 :]]
    return tuple(replaced) if isinstance(parts, tuple) else replaced


def _url_in(parts: object, call: ToolCall) -> str | None:
    return next((part for part in parts if _is_asked(part, call)), None) if isinstance(parts, (list, tuple)) else None


def _is_status(part: object) -> bool:
    return isinstance(part, int) and part in _STATUSES


def _is_asked(part: object, call: ToolCall) -> bool:
    return isinstance(part, str) and part in call.urls


def _text_without_garbage(text: str, value: object, call: ToolCall, check: Check) -> object:
    """`text` is the value itself, or its JSON."""
    pages = open_envelope(Fetch(call.url, text, tool=call.tool, also_asked=call.urls[1:]))
    if len(pages) == 1:
        result = check(text, call.url)
        return value if result.usable else result.observation
    # One bad page of several must neither get through nor hide the others.
    unusable: dict[str, list[Result]] = {}
    for page in pages:
        result = check(page.body, page.url, page.envelope_status, error=page.error)
        if page.body and not page.body.isspace() and not result.usable:
            unusable.setdefault(page.body, []).append(result)
    if not unusable:
        return value
    notices = []
    # The longest first, since one wall may hold the words of another.
    for body in sorted(unusable, key=len, reverse=True):
        results = unusable[body]
        if replaced := _replaced(text, body, results[0].observation, len(results)):
            text = replaced
        else:
            notices += [f"{result.url}: {result.observation}" for result in results]
    text = _appended(text, notices) if notices else text
    return text if isinstance(value, str) else json.loads(text)


def _replaced(text: str, body: str, notice: str, pages: int) -> str | None:
    """The body, which `pages` pages share, may be a whole JSON string or a part of one, or stand in plain text."""
    spellings = [(json.dumps(body, ensure_ascii=is_ascii), json.dumps(notice)) for is_ascii in (False, True)]
    in_inner_json = [(json.dumps(old, ensure_ascii=False)[1:-1], json.dumps(new)[1:-1]) for old, new in spellings]
    for old, new in spellings + in_inner_json:
        if text.count(old) >= pages:
            return text.replace(old, new)
    for old in (*(old[1:-1] for old, _ in spellings), body):
        # Found more often, it may be words of a good page too.
        if text.count(old) == pages:
            return text.replace(old, json.dumps(notice)[1:-1])
    return None


def _appended(text: str, notices: list[str]) -> str:
    """JSON stays JSON."""
    with suppress(ValueError):
        value = json.loads(text)
        if isinstance(value, (dict, list)):
            value = value | {_NOTICES_KEY: notices} if isinstance(value, dict) else value + notices
            return json.dumps(value, ensure_ascii=False)
    return "\n\n".join([text, *notices])
