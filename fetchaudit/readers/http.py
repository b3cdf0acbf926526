"""What HTTP's methods and headers say of a fetch, wherever it was kept."""

import re
from contextlib import suppress
from urllib.parse import urljoin

from fetchaudit.model.hashing import digest
from fetchaudit.model.headers import Headers, challenge_lines, header_map
from fetchaudit.model.records import MAX_URL_CHARS, METHODS_WITHOUT_BODY, SENDING_METHODS, Fetch
from fetchaudit.readers.times import parse_time

REDIRECT_STATUSES = (301, 302, 303, 307, 308)
DATE_HEADER = "the Date header"
_LONGEST_NUMBER = 15
_STATUS_LINE = re.compile(rb"HTTP/[\d.]+ +(\d{3})")
_BLANK_LINE = re.compile(rb"\r?\n\r?\n")
_CHUNK_SIZE = re.compile(rb"([0-9a-fA-F]{1,8})(?:;[^\r\n]*)? *\r?\n")


def apply_headers(fetch: Fetch, headers: Headers, content_type: object = None, length: object = None) -> None:
    """No header is kept, but for those that mark a challenge."""
    if isinstance(content_type := content_type or headers.get("content-type"), str):
        fetch.content_type = content_type.lower()[:200]
    # The length of compressed bytes says nothing of the text.
    is_packed = headers.get("content-encoding", "identity").lower() != "identity"
    if (length := length or (None if is_packed else headers.get("content-length"))) is not None:
        digits = str(length).strip().removesuffix(".0")
        fetch.content_length = int(digits) if digits.isdecimal() and len(digits) <= _LONGEST_NUMBER else None
    if headers:
        fetch.headers = challenge_lines(headers)


def note_request(fetch: Fetch, sent: object) -> None:
    """Tell a reply from the others of its endpoint by a hash of what was sent."""
    if sent and fetch.method in SENDING_METHODS:
        fetch.part = digest(repr(sent))


def note_redirect(fetch: Fetch, location: object) -> None:
    """Keep where a redirect points, so that it can be joined with the fetch of that address."""
    if fetch.status in REDIRECT_STATUSES and location and isinstance(location, str) and len(location) < MAX_URL_CHARS:
        with suppress(ValueError):
            fetch.redirects_to = urljoin(fetch.url, location.strip())


def why_no_body_is_due(method: str | None) -> str | None:
    return f"a {method} request needs no body" if method in METHODS_WITHOUT_BODY else None


def time_sent(headers: Headers) -> int | None:
    try:
        return parse_time(headers.get("date"), None)
    except ValueError:
        return None


def split_message(message: bytes) -> tuple[int | None, Headers, bytes]:
    """The status, headers and payload of a response as it was sent. Of several heads in a row, the last counts."""
    status, headers, at = None, {}, 0
    while line := _STATUS_LINE.match(message, at):
        blank = _BLANK_LINE.search(message, at)
        end = blank.end() if blank else len(message)
        status, headers, at = int(line[1]), header_map(message[at:end].partition(b"\n")[2]), end
    is_chunked = "chunked" in headers.get("transfer-encoding", "").lower()
    return status, headers, _unchunked(message[at:]) if is_chunked else message[at:]


def _unchunked(payload: bytes) -> bytes:
    """Some writers keep the header on a payload that they have already joined."""
    chunks, at = [], 0
    while (size := _CHUNK_SIZE.match(payload, at)) is not None:
        end = size.end() + int(size[1], 16)
        chunks.append(payload[size.end() : end])
        at = end + (2 if payload[end : end + 1] == b"\r" else 1)
    return b"".join(chunks) if chunks else payload
