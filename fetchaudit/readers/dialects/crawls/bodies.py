"""The body of a logged fetch: text, bytes, base64 or a list of strings; and empty, or not logged at all."""

import base64
import binascii
import re
from functools import lru_cache

from fetchaudit.model.records import Fetch
from fetchaudit.readers import http
from fetchaudit.readers.dialects.base import BadRecord
from fetchaudit.readers.dialects.crawls.found import Found, as_text
from fetchaudit.readers.dialects.crawls.names import PARSED_BODY_NAMES, PREVIEW_WORDS
from fetchaudit.readers.dialects.crawls.references import follow_reference, is_reference
from fetchaudit.readers.http import set_body
from fetchaudit.readers.restated import BLANK

# <!DOCTYPE, <!doctype and <html
MARKUP_IN_BASE64 = ("PCFET0NUWVBF", "PCFkb2N0eXBl", "PGh0bW")
_BASE64 = re.compile(r"(?:[A-Za-z0-9+/]{4}){4,}(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?\s*")


def read_body(found: Found, fetch: Fetch) -> None:
    body, path = found.values.get("body"), found.where.get("body", "body")
    fetch.absence = _why_no_body_is_due(found, fetch, body)
    if fetch.absence:
        return
    named = body or (None if "base64" in found.values else found.values.get("body_file"))
    # Beside no body, a column such as `path` may be the URL's own.
    if is_reference(named, fetch.url) and (body or str(named) not in fetch.url):
        follow_reference(str(named), fetch, found.context)
        return
    if isinstance(body := _unpacked(found, body), bytes):
        set_body(fetch, body, found.headers.get("content-encoding"))
        return
    if body == [] and not path.lower().endswith(PARSED_BODY_NAMES):
        body = ""
    elif body is None or body == "":
        body = _empty_or_not_logged(found, fetch, body)
    fetch.body = body if type(body) is str else as_text(body)
    if path != "body" and fetch.body is not None:
        fetch.preview, fetch.body_field = what_the_name_says(path)


@lru_cache(maxsize=1000)
def what_the_name_says(path: str) -> tuple[bool, str | None]:
    """Whether a body under this name is a preview, and the form that the page was converted to."""
    path = path.lower()
    return path.endswith(PREVIEW_WORDS), next((word for word in ("markdown", "text") if word in path), None)


def _why_no_body_is_due(found: Found, fetch: Fetch, body: object) -> str | None:
    if "absence" in found.values:
        return str(found.values["absence"])
    if not body and found.values.get("download"):
        return "a file was downloaded"
    return http.why_no_body_is_due(fetch.method)


def _unpacked(found: Found, body: object) -> object:
    if "base64" in found.values and not body:
        return _from_base64(found.values["base64"])
    if isinstance(body, str) and body:
        may_be_base64 = found.layout.maybe_base64 or body.startswith(MARKUP_IN_BASE64)
        if found.values.get("encoding") == "base64" or (may_be_base64 and _BASE64.fullmatch(body)):
            return _from_base64(body)
    return bytes(body) if isinstance(body, (bytearray, memoryview)) else body


def _empty_or_not_logged(found: Found, fetch: Fetch, body: object) -> str | None:
    values = found.values
    sent = (values.get("sent_size"), found.headers.get("content-length")) if found.layout.blanks_unsaved_body else ()
    said_empty = str(values.get("size", values.get("content_length"))) == "0" and not any(map(_is_positive, sent))
    if body is None:
        return "" if said_empty and found.layout.omits_empty_body and not fetch.error else None
    if said_empty:
        return ""
    if body is BLANK:
        found.context.note("an empty CSV cell could be an empty body or none logged, so it is UNJUDGED")
        return None
    return None if found.layout.blanks_unsaved_body else ""


def _is_positive(size: object) -> bool:
    return str(size).lstrip("0").isdecimal()


def _from_base64(text: object) -> bytes:
    try:
        return base64.b64decode(text + b"==" if isinstance(text, bytes) else f"{text}==")
    except (binascii.Error, ValueError):
        raise BadRecord("the body is declared as base64 but is not") from None
