"""What the caller of a guarded tool gets in place of the tool's own result."""

import json
from collections.abc import Callable, Mapping
from typing import Any

from fetchaudit.extract.envelopes import open_envelope
from fetchaudit.live.inputs import is_response, native_record
from fetchaudit.live.result import Result
from fetchaudit.live.tool_calls import ToolCall, fields_of
from fetchaudit.model.records import Fetch

Check = Callable[..., Result]


def shown(value: Any, call: ToolCall, check: Check) -> object:
    is_list = isinstance(value, (list, tuple))
    if is_list and value and all(map(is_response, value)):
        return [shown(item, call._replace(urls=()), check) for item in value]
    if is_list and len(value) == len(call.urls) > 1 and all(isinstance(item, (str, bytes)) for item in value):
        return [shown(item, call._replace(urls=(url,)), check) for item, url in zip(value, call.urls, strict=True)]
    if isinstance(value, Mapping) and value and all(key in call.urls for key in value):
        return {url: shown(item, call._replace(urls=(url,)), check) for url, item in value.items()}
    if is_response(value):
        # It knows its URL better than the arguments do, which may hold only a part of it.
        return check(
            value, native_record(value, None)["url"] or call.url, tool=call.tool, method=call.method
        ).observation
    if is_list or fields_of(value) is not None:
        text = json.dumps(value, ensure_ascii=False, default=lambda inner: fields_of(inner) or str(inner))
        return _shown_text(text, value, call, check)
    if isinstance(value, str):
        return _shown_text(value, value, call, check)
    return check(value, call.url, tool=call.tool, method=call.method).observation


def _shown_text(text: str, value: object, call: ToolCall, check: Check) -> object:
    """`text` is the value itself, or its JSON."""
    pages = open_envelope(Fetch(call.url, text, tool=call.tool, also_asked=call.urls[1:]))
    if len(pages) == 1:
        result = check(text, call.url, tool=call.tool, method=call.method)
        return value if result.usable else result.observation
    # One bad page of several must neither get through nor hide the others.
    notices = {}
    for page in pages:
        result = check(page.body, page.url, page.envelope_status, error=page.error, tool=call.tool, method=call.method)
        if page.body and not page.body.isspace() and not result.usable:
            notices[page.body] = result.observation
    if not notices:
        return value
    for body, notice in notices.items():
        text = _replaced(text, body, notice)
    return text if isinstance(value, str) else json.loads(text)


def _replaced(text: str, body: str, notice: str) -> str:
    """The body may be a whole JSON string or a part of one, or stand in plain text."""
    spellings = [json.dumps(body, ensure_ascii=is_ascii) for is_ascii in (False, True)]
    if whole := next((one for one in spellings if one in text), None):
        return text.replace(whole, json.dumps(notice))
    # Found twice, it may be words of a good page too.
    part = next((one for one in (*(one[1:-1] for one in spellings), body) if text.count(one) == 1), None)
    return text.replace(part, json.dumps(notice)[1:-1]) if part else text
