"""Tells an object that describes a fetched page from an API's own reply, and takes the page out of it."""

import re
from http import HTTPStatus

from msgspec.structs import replace

from fetchaudit.extract.envelopes.addresses import asked_for, at_url, under
from fetchaudit.extract.envelopes.fields import PAGE, PAGE_ONLY, Fields
from fetchaudit.extract.envelopes.layouts import JINA_STATUS
from fetchaudit.extract.envelopes.text import open_layouts
from fetchaudit.extract.envelopes.tool_facts import OBJECT_CAPS, OBJECT_NAMES, crawls, may_wrap
from fetchaudit.model.enums import ToolWarning
from fetchaudit.model.headers import challenge_lines, header_map
from fetchaudit.model.records import Fetch

_DOCUMENT = re.compile(r"(?i)\s*<(?:!doctype html|html[\s>])")
# With other evidence, this share of known field names makes an envelope.
_MOSTLY_KNOWN = 0.5
# In an object this small that names the page, a long text under any name is the page.
_FEW_FIELDS = 6
_LONG_TEXT_CHARS = 200


def page_of_object(fields: Fields, fetch: Fetch) -> Fetch | None:
    is_asked = bool(asked_for(fetch, fields.url))
    name = fields.page_field or (_longest_text(fields) if is_asked and may_wrap(fetch) else None)
    if not (_holds_a_page(fields, name, fetch, is_asked) if name else _lacks_its_page(fields, fetch, is_asked)):
        return None
    error = fields.error or ("failed" if fields.is_flagged else None)
    body: str | None = fields.own[name] if name else None if error else ""
    warned = JINA_STATUS.search(fields.text("warning") or "")
    final_url = fields.text("finalurl", "redirectedurl", "url")
    page = replace(
        under(at_url(fetch, fields.url), *fields.keys(name or "", *filter(fields.text, PAGE))),
        headers=fetch.headers or challenge_lines(header_map(fields.set.get("headers"))),
        body=body,
        error=fetch.error or error,
        envelope=OBJECT_NAMES.get(name or "", "jina_json" if "usage" in fields.own else "tool_result"),
        # A whole document has a title of its own.
        envelope_title=None if _DOCUMENT.match(body or "") else fields.text("title"),
        envelope_status=int(warned[1]) if warned else fields.status,
        envelope_warning=ToolWarning.in_text(fields.text("warning") or ""),
        final_url=fetch.final_url or (final_url if final_url != fields.url else None),
        content_type=None if name in PAGE_ONLY else _media_type(fields),
        content_length=None,
        logged_cut=fetch.logged_cut or ("truncated: true" if fields.is_cut else None),
        paged=fetch.paged or fields.is_paged,
        tool_cap=cap if (cap := OBJECT_CAPS.get(name or "")) == len(body or "") else None,
    )
    return open_layouts(page)


def _holds_a_page(fields: Fields, name: str, fetch: Fetch, is_asked: bool) -> bool:
    share = fields.known_share
    if name in PAGE_ONLY or _DOCUMENT.match(fields.own[name]):
        return is_asked or share >= _MOSTLY_KNOWN
    if not may_wrap(fetch):
        return share == 1 and (is_asked or bool(fields.url and fields.status and not fetch.url))
    if is_asked:
        return share >= _MOSTLY_KNOWN or len(fields.own) <= _FEW_FIELDS
    if fields.status or (fields.url and (crawls(fetch) or fetch.also_asked or not fetch.url)):
        return share >= _MOSTLY_KNOWN
    # Records of an API have an id, and those of a list of links a URL of their own.
    return share == 1 and "id" not in fields.own and not fields.url


def _lacks_its_page(fields: Fields, fetch: Fetch, is_asked: bool) -> bool:
    """It names the page, and has a failure or a null where the text would be."""
    failed = fields.error or fields.is_flagged or (fields.status or 0) >= HTTPStatus.BAD_REQUEST
    texts = [fields.own[name] for name in PAGE if name in fields.own]
    is_null = bool(texts) and not any(texts)
    return is_asked and may_wrap(fetch) and fields.known_share >= _MOSTLY_KNOWN and bool(failed or is_null)


def _longest_text(fields: Fields) -> str | None:
    sizes = {name: len(item) for name, item in fields.own.items() if isinstance(item, str) and item != fields.url}
    name = max(sizes, key=sizes.__getitem__, default=None)
    is_page = name and (sizes[name] >= _LONG_TEXT_CHARS or name in ("result", "output", "data", "response"))
    return name if is_page and len(fields.own) <= _FEW_FIELDS else None


def _media_type(fields: Fields) -> str | None:
    """A tool that converts the page still reports what the server sent, so only an asset's type says anything."""
    stated = (fields.text("contenttype", "mimetype") or "").lower()
    return stated if stated.startswith(("image/", "audio/", "video/", "font/")) else None
