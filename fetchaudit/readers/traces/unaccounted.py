"""The net under every reader: it finds the calls and results in a record that hold a URL, and that no event came of."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from fetchaudit.model.enums import StepKind
from fetchaudit.model.loose_json import as_text, unstring
from fetchaudit.model.records import Step
from fetchaudit.model.urls import is_web_url
from fetchaudit.readers.traces.calls import ARGUMENTS, Call, Event, Returned, kind_of
from fetchaudit.readers.traces.programs import SOURCES, fetches_in, source_in
from fetchaudit.readers.traces.tool_use import URL_NAMES

_DEEPEST = 16
# Keys and types of what holds URLs without fetching them: sources, attachments, settings and descriptions of tools.
_NO_CALL = re.compile(
    r"(?i)cit(?:e|ation)|annotation|source|reference|grounding|search|image|icon|audio|video|attachment|file|document"
    r"|meta|usage|config|setting|schema|definition|^tools$|^functions$|server|header|link|^tabs$|approval|^raw$"
)
_URL = re.compile(r"""https?://[^\s"'\\<>]+""")


def unread_step(url: str, name: str) -> Step:
    """The step that stands for something which may have fetched this URL."""
    unread = "a call or result holds a URL, and has a shape that is not known: log it as a tool's call and result"
    return Step(StepKind.TOOL, tool=name[:80] or None, unread=unread, named_url=url)


def urls_of_calls(events: Iterable[Event]) -> set[str]:
    """Every URL in the arguments of the calls that were understood."""
    texts = (as_text(event.arguments).replace("\\/", "/") for event in events if isinstance(event, Call))
    return {url for text in texts if "://" in text for url in _URL.findall(text)}


def unaccounted(record: object, events: Iterable[Event]) -> Iterator[tuple[str, str]]:
    """The URL, and the type or name, of each part of a record that looks like a call or result and is in no event."""
    parts = (
        one.arguments if isinstance(one, Call) else one.content for one in events if isinstance(one, Call | Returned)
    )
    return _in(record, "", set(map(id, parts)), 0, is_argument=False)


def _in(value: object, name: str, read: set[int], depth: int, *, is_argument: bool) -> Iterator[tuple[str, str]]:
    if id(value) in read or depth > _DEEPEST:
        return
    if isinstance(value, str) and is_argument and "://" in value:
        if is_web_url(value) and " " not in value:
            yield value, name
        elif (inner := unstring(value)) is not value:
            yield from _in(inner, name, read, depth + 1, is_argument=True)
    elif isinstance(value, list):
        for item in value:
            yield from _in(item, name, read, depth + 1, is_argument=is_argument)
    elif isinstance(value, dict) and not _is_no_call(kind := kind_of(value), is_type=True):
        name = kind or (own if isinstance(own := value.get("name"), str) else name)
        for key, inner in value.items():
            if isinstance(inner, str) and ("://" not in inner or id(inner) in read):
                continue
            if key in SOURCES and key not in ARGUMENTS and "://" in (source := source_in({key: inner})):
                yield from ((fetch.url, name) for fetch in fetches_in(source) if fetch.url)
            elif key in URL_NAMES:
                # A record's own URL is that of the model's API, or the one that the task starts from.
                if depth > 1 or (depth and kind):
                    yield from _in(inner, name, read, depth + 1, is_argument=True)
            elif not _is_no_call(str(key), is_type=False):
                holds_arguments = key in ARGUMENTS and (bool(kind) or "name" in value)
                yield from _in(inner, name or str(key), read, depth + 1, is_argument=is_argument or holds_arguments)


@lru_cache(maxsize=4096)
def _is_no_call(word: str, *, is_type: bool) -> bool:
    return bool(_NO_CALL.search(word)) and not (is_type and re.search("(?i)call|use", word))
