"""Finds pages in a result by its structure, however it is nested. None means "this is no envelope"."""

import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from http import HTTPStatus
from operator import or_
from typing import Any

import msgspec
from msgspec.structs import replace
from w3lib.encoding import html_to_unicode

from fetchaudit.extract.envelopes.calls import asked_for, at_url, may_wrap, under
from fetchaudit.extract.envelopes.literals import read_literal
from fetchaudit.extract.envelopes.objects import FAILURE_LISTS, INNER, PAGE, PAGE_ONLY, Fields, is_known, page_of_object
from fetchaudit.extract.envelopes.text import pages_in_plain_text
from fetchaudit.model.headers import challenge_lines, header_map
from fetchaudit.model.loose_json import Json, as_text
from fetchaudit.model.records import DECODED, Fetch, ToolObject

_STRUCTURED = re.compile(r"""\s{0,9}(?:(?:\[\s*)?\{\s*["']|\[?[A-Z]\w*\(\w+=|[a-z_]+=(?:None |[\['"]))""")
# A tuple or a list that starts with a text or a status.
_SEQUENCE = re.compile(r"""\s{0,9}\[?[\[(]\s*(?:b?["']|[1-5]\d\d,)""")
# Where no tool is named, most JSON is an API's, and is not even decoded unless it starts like an envelope.
_PAGE_FIELD_ENDS = ("content", "markdown", 'html"', 'text"', 'body"', "sourceurl", "html'", "text'", "body'")
_START_CHARS = 2000
_DEEPEST = 12
_TEXT_BLOCKS = ("text", "input_text", "output_text", "error-text")
_MEDIA_BLOCKS = ("image", "image_url", "input_image", "audio", "media", "base64", "file", "resource_link")
_WRAPPING_BLOCKS = (
    "json",
    "error-json",
    "content",
    "resource",
    "document",
    "search_result",
    "web_fetch_result",
    "web_fetch_tool_result_error",
)
_PROTOCOL_FIELDS = ("iserror", "toolcallid", "structuredcontent")
_NO_TEXT = "the result is an image or a file, with no text"
_ONLY_AN_OUTCOME = "the provider ran this tool, and logs only how it went: fetch the page with a tool of your own"
_SUCCESSES = ("completed", "success", "succeeded", "ok")
_CALL_OUTCOMES = ("completed", "failed", "incomplete", "in_progress", "searching")
_HALF = 0.5
_NOTE_CHARS = 200
_ERROR_CHARS = 1000
_MARKUP = re.compile(r"(?i)\s*<(?:!doctype html|html|head|title|body)[\s>]")
_HEADER_NAME = re.compile(r"(?i)\w+-[\w-]+|server|date|location|etag|vary|connection")
_PAIR = 2
_NO_STATUS = 600
# A member that takes up this share of a result is what the result is about.
_MAIN_SHARE = 2 / 3
# Beside other fields, a shorter text is a name or a label.
_LEAST_PAGE_CHARS = 40
# The `envelope` of a client's response, which knows its own URL.
RESPONSE = "response"


def pages_in_text(text: str, fetch: Fetch, depth: int = 0) -> list[Fetch]:
    """The pages in a result that is text, which may spell data."""
    if _STRUCTURED.match(text):
        is_data = may_wrap(fetch) or _names_a_page_field(text)
    else:
        is_data = bool(fetch.tool and _SEQUENCE.match(text)) and may_wrap(fetch)
    if is_data and (pages := pages_in_data(_decoded(text, fetch), under(fetch, DECODED), depth)):
        return pages
    return pages_in_plain_text(text, fetch)


def pages_in_data(value: object, fetch: Fetch, depth: int = 0) -> list[Fetch] | None:
    """The pages in a result that is data: by the names of its fields, or else by its shape."""
    return _pages(value, fetch, depth) or (_pages_by_shape(value, fetch, depth) if may_wrap(fetch) else None)


def decoded_result(text: str) -> object:
    """The data that a tool's result spells, as JSON or as a Python repr."""
    return _decoded(text, Fetch("", tool="tool"))


def _names_a_page_field(text: str) -> bool:
    start = text[:_START_CHARS].lower()
    return any(end in start for end in _PAGE_FIELD_ENDS)


def _decoded(text: str, fetch: Fetch) -> object:
    try:
        return msgspec.json.decode(text)
    except (ValueError, RecursionError):
        # JSON from a server that breaks off is a cut reply, and is judged as one.
        return read_literal(text) if may_wrap(fetch) or '"' not in text[:9] else None


def _pages(value: object, fetch: Fetch, depth: int) -> list[Fetch] | None:
    if depth > _DEEPEST:
        return None
    if isinstance(value, Fetch):
        return _pages_of_a_response(value, fetch, depth + 1)
    if isinstance(value, dict):
        return _pages_in_object(value, fetch, depth + 1)
    return _pages_in_list(value, fetch, depth + 1) if isinstance(value, list) and value else None


def _pages_in_object(value: Json, fetch: Fetch, depth: int) -> list[Fetch] | None:
    fields = Fields(value)
    kind, is_all_known = fields.own.get("type"), fields.known_share == 1
    if kind in _MEDIA_BLOCKS and may_wrap(fetch) and not fields.page_field:
        return [replace(fetch, body=None, absence=_NO_TEXT)]
    if (outcome := fields.outcome) and may_wrap(fetch) and (asked_for(fetch, fields.url) or outcome in _CALL_OUTCOMES):
        error = None if outcome in _SUCCESSES else f"the tool says {outcome[:_ERROR_CHARS]}"
        return [replace(at_url(fetch, fields.url), body=None, error=error, absence=_ONLY_AN_OUTCOME)]
    if (blob := fields.text("blob")) and "uri" in fields.own:
        return _pages_in_a_blob(blob, fields.text("mimetype") or "", under(at_url(fetch, fields.url), "blob"), depth)
    # A protocol's next version will have more fields.
    is_protocol = (is_all_known or (may_wrap(fetch) and fields.known_share >= _HALF)) and (
        kind in _TEXT_BLOCKS + _WRAPPING_BLOCKS or any(name in fields.own for name in _PROTOCOL_FIELDS)
    )
    is_record = fields.url or fields.status or any(name in fields.own for name in ("title", "id", "type"))
    is_bare = is_all_known and may_wrap(fetch) and not is_record
    if not is_protocol and not is_bare and (page := page_of_object(fields, fetch)):
        return [page]
    is_wrapper = is_protocol or is_bare
    inside = replace(at_url(fetch, fields.url if is_protocol else None), content_type=None, content_length=None)
    pages = _pages_inside(fields, inside, depth, is_wrapper=is_wrapper, is_protocol=is_protocol)
    if pages and "structuredcontent" in fields.own:
        # The text beside structured content may be only a note that it is there.
        structured = pages_in_data(
            fields.own["structuredcontent"], under(inside, *fields.keys("structuredcontent")), depth
        )
        is_fuller = structured and (
            _chars(structured) > _chars(pages) or (_chars(pages) < _NOTE_CHARS and not pages[0].envelope)
        )
        pages = structured if is_fuller else pages
    if failures := _listed_failures(fields, inside):
        return [page for page in pages or () if page.body or page.envelope] + failures
    if pages is None and (fields.error or fields.is_flagged) and is_protocol:
        pages = [replace(inside, body=None)]
    if pages is None or not (fields.error or fields.is_flagged):
        return pages or ([page] if is_bare and (page := page_of_object(fields, fetch)) else None)
    return [replace(page, error=fields.error or (page.body or "failed")[:_ERROR_CHARS]) for page in pages]


def _chars(pages: list[Fetch]) -> int:
    return sum(len(page.body or "") for page in pages)


def _pages_in_a_blob(blob: str, media_type: str, fetch: Fetch, depth: int) -> list[Fetch]:
    with suppress(ValueError):
        if re.search("text|html|json|xml", media_type):
            return pages_in_text(html_to_unicode(media_type, base64.b64decode(blob))[1], fetch, depth)
    return [replace(fetch, body=None, absence=_NO_TEXT)]


def _pages_inside(
    fields: Fields, fetch: Fetch, depth: int, *, is_wrapper: bool, is_protocol: bool
) -> list[Fetch] | None:
    if is_wrapper and fields.page_field in PAGE_ONLY:
        return None
    names = [name for name in dict.fromkeys(INNER + PAGE) if fields.own.get(name) is not None]
    for name in sorted(names, key=lambda name: not fields.own[name]):
        inner, within = fields.own[name], under(fetch, *fields.keys(name))
        if isinstance(inner, str):
            if is_wrapper and name != "source" and not (fields.is_cut or fields.is_paged):
                return pages_in_text(inner or fields.text("stderr") or "", within, depth)
        elif pages := _pages(inner, within, depth):
            # An API may have blocks of text somewhere in its reply.
            return pages if is_wrapper or "lc" in fields.own or all(page.envelope for page in pages) else None
        elif is_wrapper and (pages := _pages_by_shape(inner, within, depth) if may_wrap(fetch) else None):
            return pages
        elif is_protocol or (is_wrapper and inner == [] and _lists_pages(name, fields)):
            return [replace(within, body=as_text(inner) if inner else "")]
    return None


def _lists_pages(name: str, fields: Fields) -> bool:
    """Whether an empty list is a fetch tool's list of pages. Alone, it may as well be an API's "no matches"."""
    return name in ("results", "pages", "documents") and any(
        one in fields.own for one in FAILURE_LISTS if one != "errors"
    )


def _pages_in_list(items: list[object], fetch: Fetch, depth: int) -> list[Fetch] | None:
    texts = [item.get("text") for item in items if isinstance(item, dict) and item.get("type") in _TEXT_BLOCKS]
    plain = [text for text in texts if isinstance(text, str) and not _STRUCTURED.match(text)]
    if len(plain) == len(items) > 1 and all(isinstance(item, dict) and Fields(item).known_share == 1 for item in items):
        pages = pages_in_text("\n".join(plain), replace(fetch, places=fetch.places and ((),)), depth)
        # Pages that run across several blocks can be cut out only together with them.
        return [replace(page, places=fetch.places) for page in pages]
    if any(isinstance(item, Fetch) for item in items):
        return None
    found = [_pages(item, under(fetch, 0), depth) for item in items[:1]]
    if not found[0] and not may_wrap(fetch):
        return None
    found += [_pages(item, under(fetch, number), depth) for number, item in enumerate(items[1:], 1)]
    if not any(found):
        return None
    # Beside a page that was asked for, its siblings are pages too: those of a crawl, or ones that were redirected.
    for number, item in enumerate(items):
        if not found[number] and isinstance(item, dict) and (fields := Fields(item)).url:
            found[number] = (
                [page] if (page := page_of_object(fields, under(at_url(fetch, fields.url), number))) else None
            )
    # A block of an unknown type must not hide those beside it.
    is_block = [isinstance(item, dict) and isinstance(item.get("type"), str) for item in items]
    return (
        _joined([page for pages in found for page in pages or ()])
        if all(map(or_, map(bool, found), is_block))
        else None
    )


def _joined(parts: list[Fetch]) -> list[Fetch]:
    """Join the parts that have one URL into one page."""
    by_url: dict[tuple[str, bool], list[Fetch]] = {}
    for part in parts:
        by_url.setdefault((part.url, bool(part.also_asked)), []).append(part)
    pages = []
    for same in by_url.values():
        readable = [part for part in same if part.body is not None]
        body, places = "\n".join(part.body or "" for part in readable), sum((part.places for part in readable), ())
        pages.append(replace(readable[0], body=body, places=places) if readable else same[0])
    return pages


def _listed_failures(fields: Fields, fetch: Fetch) -> list[Fetch]:
    failures = []
    for name in FAILURE_LISTS:
        listed = fields.own.get(name)
        for item in listed if isinstance(listed, list) else ():
            failure = Fields(item if isinstance(item, dict) else {"url": item})
            if asked_for(fetch, failure.url) and (name != "statuses" or failure.is_flagged):
                failures.append(
                    replace(at_url(fetch, failure.url), body=None, error=failure.error or "failed", places=())
                )
    return failures


def _pages_of_a_response(response: Fetch, fetch: Fetch, depth: int) -> list[Fetch]:
    """The pages in a `Fetch` that a guard has put in the place of a client's response, bytes or an exception."""
    # It knows its URL better than the arguments do, which may hold only a part of it.
    asked = at_url(fetch, response.url)
    page = replace(
        response,
        **{name: getattr(asked, name) for name in ("url", "also_asked", "tool", "places")},
        **{name: getattr(response, name) or getattr(asked, name) for name in ("method", "status", "headers")},
        envelope=RESPONSE if response.status else None,
    )
    return [page] if page.body is None else pages_in_text(page.body, page, depth)


def _pages_by_shape(value: object, fetch: Fetch, depth: int, *, is_tools_own: bool = False) -> list[Fetch] | None:
    """Find the pages in a tuple, an object, or data with names of its own. `is_tools_own`: no server sent it so."""
    if depth > _DEEPEST or not isinstance(value, (dict, list, tuple)) or not value:
        return None
    is_tools_own, depth = is_tools_own or isinstance(value, (ToolObject, tuple)), depth + 1
    members = dict(value.items() if isinstance(value, dict) else enumerate(value))
    if urls := _url_of_each(members, fetch):
        own = {key: under(at_url(fetch, url), key) for key, url in zip(members, urls, strict=True)}
        return [page for key, member in members.items() for page in _pages_of_one_fetch(member, own[key], depth)]
    reply, rest = _with_outcome(members, fetch)
    if not rest:
        gaps = [key for key, member in members.items() if member is None]
        return [replace(under(reply, gaps[0]), body=None)] if reply.status and gaps else None
    (key, member), *others = rest.items()
    if not others and _is_a_lone_body(key, member, is_reply=is_tools_own or reply is not fetch):
        return _pages_of_one_fetch(member, under(reply, key), depth)
    # Beside a tool's own text, many small facts are still only facts.
    sizes = {key: (max if is_tools_own else sum)([0, *_sizes(member)]) for key, member in rest.items()}
    total = sum(sizes.values()) or 1
    found = (
        _pages_in_member(key, member, under(reply, key), sizes[key] / total, depth, is_tools_own=is_tools_own)
        for key, member in rest.items()
    )
    return [page for pages in found for page in pages] or None


def _pages_in_member(
    key: object, member: object, fetch: Fetch, share: float, depth: int, *, is_tools_own: bool
) -> list[Fetch]:
    """The pages in one of several members, which takes up this share of them all."""
    is_item, is_main = isinstance(key, int), share >= _MAIN_SHARE
    if isinstance(member, str):
        if _MARKUP.match(member):
            is_page = is_tools_own or is_main or is_item
        else:
            is_page = len(member) >= _LEAST_PAGE_CHARS and (
                (is_main and (is_tools_own or _is_a_lone_body(key, member, is_reply=False)))
                or (is_item and bool(fetch.also_asked))
            )
        return pages_in_text(member, fetch, depth) if is_page else []
    pages = _pages(member, fetch, depth) if is_tools_own or is_main or isinstance(member, Fetch) else None
    if not pages and (is_tools_own or is_main or is_item):
        pages = _pages_by_shape(member, fetch, depth, is_tools_own=is_tools_own and is_main)
    # A small note beside a page, such as its metadata, is no second page.
    is_note = share <= 1 - _MAIN_SHARE and not (is_item and not is_tools_own)
    return [page for page in pages or () if not is_note or page.status or _MARKUP.match(page.body or "")]


def _url_of_each(members: dict[Any, object], fetch: Fetch) -> list[str] | None:
    """The URLs of the members, if each is the outcome of one fetch: under its URL, or in the order of the call."""
    if all(isinstance(key, str) and asked_for(fetch, key) for key in members):
        return [*members]
    is_in_order = fetch.also_asked and len(members) == len(fetch.urls) and 0 in members
    if not is_in_order or any(_is_status(member) or _is_url(member) for member in members.values()):
        return None
    return [_url_in(member, fetch) or url for member, url in zip(members.values(), fetch.urls, strict=True)]


def _url_in(member: object, fetch: Fetch) -> str | None:
    if isinstance(member, Fetch):
        return asked_for(fetch, member.url)
    inner = member.values() if isinstance(member, dict) else member if isinstance(member, (list, tuple)) else ()
    return next(filter(None, (asked_for(fetch, one) for one in inner if _is_url(one))), None)


def _pages_of_one_fetch(member: object, fetch: Fetch, depth: int) -> list[Fetch]:
    if member is None:
        return [replace(fetch, body=None)]
    if isinstance(member, str):
        return pages_in_text(member, fetch, depth)
    return pages_in_data(member, fetch, depth) or [replace(fetch, body=as_text(member))]


def _with_outcome(members: dict[Any, object], fetch: Fetch) -> tuple[Fetch, dict[Any, object]]:
    """The fetch with the URL, status and headers that stand among the members, and the other members."""
    rest = {}
    for key, member in members.items():
        name = key.lower() if isinstance(key, str) else None
        if _is_url(member):
            fetch = _with_address(fetch, str(member), is_final=name is None or "final" in name)
        elif _is_status(member) and (name is None or "status" in name or name == "code"):
            fetch = replace(fetch, status=member)
        elif "header" in (name or "") or (name is None and _are_headers(member)):
            fetch = replace(fetch, headers=challenge_lines(header_map(member)))
        elif member is not None:
            rest[key] = member
    return fetch, rest


def _with_address(fetch: Fetch, url: str, *, is_final: bool) -> Fetch:
    if asked_for(fetch, url) or fetch.also_asked or not fetch.url:
        return at_url(fetch, url)
    return replace(fetch, final_url=url) if is_final else fetch


def _is_a_lone_body(key: object, member: object, *, is_reply: bool) -> bool:
    """Whether the only member that is no URL, status or headers is the body."""
    if not isinstance(member, str):
        return isinstance(member, Fetch)
    is_sentence = len(member) >= _LEAST_PAGE_CHARS and " " in member
    # An API's own message has a name that envelopes use too, and is judged as JSON.
    is_message = isinstance(key, str) and is_known(key) and key.lower() not in INNER
    return bool(_MARKUP.match(member)) or ((is_reply or is_sentence) and not is_message)


def _is_url(value: object) -> bool:
    return isinstance(value, str) and value.startswith(("http://", "https://")) and " " not in value


def _is_status(value: object) -> bool:
    return type(value) is int and HTTPStatus.CONTINUE <= value < _NO_STATUS


def _are_headers(value: object) -> bool:
    pairs = [*value.items()] if isinstance(value, dict) else value if isinstance(value, (list, tuple)) else [None]
    names = [pair[0] if isinstance(pair, (list, tuple)) and len(pair) == _PAIR else None for pair in pairs]
    return not names or (None not in names and any(_HEADER_NAME.fullmatch(as_text(name)) for name in names))


def _sizes(value: object, depth: int = 0) -> Iterator[int]:
    """The length of each text and number in a value."""
    if isinstance(value, (dict, list, tuple)):
        for inner in (value.values() if isinstance(value, dict) else value) if depth < _DEEPEST else ():
            yield from _sizes(inner, depth + 1)
    elif value is not None and not _is_url(value):
        yield len(value.body or "" if isinstance(value, Fetch) else str(value))
