"""What HTTP's methods and headers say of a fetch, wherever it was kept."""

import re

from fetchaudit.model.loose_json import dicts, first, unstring
from fetchaudit.model.records import METHODS_WITHOUT_BODY, Fetch
from fetchaudit.readers.times import parse_time

Headers = dict[str, str]

DATE_HEADER = "the Date header"
_CHALLENGE_HEADERS = ("cf-mitigated", "x-amzn-waf-action", "x-vercel-mitigated", "x-sucuri-block")
_LONGEST_NUMBER = 15
_STATUS_LINE = re.compile(rb"HTTP/[\d.]+ +(\d{3})")
_BLANK_LINE = re.compile(rb"\r?\n\r?\n")
_CHUNK_SIZE = re.compile(rb"([0-9a-fA-F]{1,8})(?:;[^\r\n]*)? *\r?\n")


def header_map(value: object) -> Headers:
    """From a map, a list of pairs or of {name, value}, or the lines as they were sent. Names are in lower case."""
    value = unstring(value)
    pairs: list[tuple[object, object]]
    if isinstance(value, dict):
        pairs = list(value.items())
    elif isinstance(value, list):
        pairs = [(first(pair, "name", "key"), pair.get("value")) for pair in dicts(value)]
        pairs += [(pair[0], pair[-1]) for pair in value if isinstance(pair, (list, tuple)) and pair]
    elif isinstance(value, (str, bytes)):
        pairs = [line.partition(":")[::2] for line in _text(value).split("\n")]
    else:
        return {}
    return {_text(name).lower().replace("_", "-"): _text(text) for name, text in pairs if text}


def _text(value: object) -> str:
    if isinstance(value, list) and value:
        value = value[0]
    if isinstance(value, bytes):
        return value.decode("latin-1").strip()
    return str(value).strip() if isinstance(value, (str, int, float)) else ""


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
        fetch.headers = "\n".join(f"{name}: {headers[name].lower()}" for name in _CHALLENGE_HEADERS if name in headers)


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
