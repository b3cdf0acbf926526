"""Finds pages in a result by its structure, however it is nested. None means "this is no envelope"."""

import re

import msgspec
from msgspec.structs import replace

from fetchaudit.extract.envelopes.addresses import asked_for, at_url
from fetchaudit.extract.envelopes.fields import FAILURE_LISTS, INNER, PAGE, PAGE_ONLY, Fields
from fetchaudit.extract.envelopes.literals import read_literal
from fetchaudit.extract.envelopes.page_objects import page_of_object
from fetchaudit.extract.envelopes.text import pages_in_plain_text
from fetchaudit.extract.envelopes.tool_facts import may_wrap
from fetchaudit.model.loose_json import Json, as_text
from fetchaudit.model.records import Fetch

_STRUCTURED = re.compile(r"""\s{0,9}(?:(?:\[\s*)?\{\s*["']|\[?[A-Z]\w*\(\w+=|[a-z_]+=(?:None |[\['"]))""")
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
_ERROR_CHARS = 1000


def pages_in_text(text: str, fetch: Fetch, depth: int = 0) -> list[Fetch]:
    is_structured = _STRUCTURED.match(text) and (may_wrap(fetch) or _names_a_page_field(text))
    if is_structured and (pages := _pages(_decoded(text, fetch), fetch, depth)):
        return pages
    return pages_in_plain_text(text, fetch)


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
    if isinstance(value, dict):
        return _pages_in_object(value, fetch, depth + 1)
    return _pages_in_list(value, fetch, depth + 1) if isinstance(value, list) and value else None


def _pages_in_object(value: Json, fetch: Fetch, depth: int) -> list[Fetch] | None:
    fields = Fields(value)
    kind, is_all_known = fields.own.get("type"), fields.known_share == 1
    if kind in _MEDIA_BLOCKS and may_wrap(fetch) and not fields.page_field:
        return [replace(fetch, body=None, absence=_NO_TEXT)]
    is_protocol = is_all_known and (
        kind in _TEXT_BLOCKS + _WRAPPING_BLOCKS or any(name in fields.own for name in _PROTOCOL_FIELDS)
    )
    is_record = fields.url or fields.status or any(name in fields.own for name in ("title", "id", "type"))
    is_bare = is_all_known and may_wrap(fetch) and not is_record
    if not is_protocol and not is_bare and (page := page_of_object(fields, fetch)):
        return [page]
    is_wrapper = is_protocol or is_bare
    inside = replace(at_url(fetch, fields.url if is_protocol else None), content_type=None, content_length=None)
    pages = _pages_inside(fields, inside, depth, is_wrapper=is_wrapper, is_protocol=is_protocol)
    if failures := _listed_failures(fields, inside):
        return [page for page in pages or () if page.body or page.envelope] + failures
    if pages is None and (fields.error or fields.is_flagged) and is_protocol:
        pages = [replace(inside, body=None)]
    if pages is None or not (fields.error or fields.is_flagged):
        return pages or ([page] if is_bare and (page := page_of_object(fields, fetch)) else None)
    return [replace(page, error=fields.error or (page.body or "failed")[:_ERROR_CHARS]) for page in pages]


def _pages_inside(
    fields: Fields, fetch: Fetch, depth: int, *, is_wrapper: bool, is_protocol: bool
) -> list[Fetch] | None:
    if is_wrapper and fields.page_field in PAGE_ONLY:
        return None
    names = [name for name in dict.fromkeys(INNER + PAGE) if fields.own.get(name) is not None]
    for name in sorted(names, key=lambda name: not fields.own[name]):
        inner = fields.own[name]
        if isinstance(inner, str):
            if is_wrapper and name != "source" and not (fields.is_cut or fields.is_paged):
                return pages_in_text(inner or fields.text("stderr") or "", fetch, depth)
        elif pages := _pages(inner, fetch, depth):
            # An API may have blocks of text somewhere in its reply.
            return pages if is_wrapper or "lc" in fields.own or all(page.envelope for page in pages) else None
        elif is_protocol or (is_wrapper and inner == [] and name in ("results", "pages", "documents")):
            return [replace(fetch, body=as_text(inner) if inner else "")]
    return None


def _pages_in_list(items: list[object], fetch: Fetch, depth: int) -> list[Fetch] | None:
    texts = [item.get("text") for item in items if isinstance(item, dict) and item.get("type") in _TEXT_BLOCKS]
    plain = [text for text in texts if isinstance(text, str) and not _STRUCTURED.match(text)]
    if len(plain) == len(items) > 1 and all(isinstance(item, dict) and Fields(item).known_share == 1 for item in items):
        return pages_in_text("\n".join(plain), fetch, depth)
    found = [_pages(item, fetch, depth) for item in items[:1]]
    if not found[0] and not may_wrap(fetch):
        return None
    found += [_pages(item, fetch, depth) for item in items[1:]]
    if not any(found):
        return None
    # Beside a page that was asked for, its siblings are pages too: those of a crawl, or ones that were redirected.
    for number, item in enumerate(items):
        if not found[number] and isinstance(item, dict) and (fields := Fields(item)).url:
            found[number] = [page] if (page := page_of_object(fields, at_url(fetch, fields.url))) else None
    return _joined([page for pages in found for page in pages or ()]) if all(found) else None


def _joined(parts: list[Fetch]) -> list[Fetch]:
    """Parts with one URL are one page."""
    by_url: dict[tuple[str, ...], list[Fetch]] = {}
    for part in parts:
        by_url.setdefault(part.urls, []).append(part)
    pages = []
    for same in by_url.values():
        readable = [part for part in same if part.body is not None]
        pages.append(
            replace(readable[0], body="\n".join(part.body or "" for part in readable)) if readable else same[0]
        )
    return pages


def _listed_failures(fields: Fields, fetch: Fetch) -> list[Fetch]:
    failures = []
    for name in FAILURE_LISTS:
        listed = fields.own.get(name)
        for item in listed if isinstance(listed, list) else ():
            failure = Fields(item if isinstance(item, dict) else {"url": item})
            if asked_for(fetch, failure.url) and (name != "statuses" or failure.is_flagged):
                failures.append(replace(at_url(fetch, failure.url), body=None, error=failure.error or "failed"))
    return failures
