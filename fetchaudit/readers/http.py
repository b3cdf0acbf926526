"""A response as an archive, a cache or a saved page keeps it. Its fields are known, so it needs no dialect."""

import re
import zlib
from contextlib import suppress
from http import HTTPStatus
from typing import NamedTuple
from urllib.parse import urljoin

import pyarrow as pa
from msgspec import Struct
from w3lib.encoding import html_to_unicode

from fetchaudit.model.headers import Headers, challenge_lines, header_map
from fetchaudit.model.records import MAX_BYTES, MAX_URL_CHARS, METHODS_WITHOUT_BODY, SENDING_METHODS, Fetch, Location
from fetchaudit.model.text import digest, whole_characters
from fetchaudit.readers import times
from fetchaudit.readers.base import Context, too_large
from fetchaudit.readers.times import parse_time

STATUS_CODES = range(100, 1000)

REDIRECT_STATUSES = (301, 302, 303, 307, 308)
DATE_HEADER = "the Date header"
_LONGEST_NUMBER = 15
_STATUS_LINE = re.compile(rb"HTTP/[\d.]+ +(\d{3})")
_BLANK_LINE = re.compile(rb"\r?\n\r?\n")
_CHUNK_SIZE = re.compile(rb"([0-9a-fA-F]{1,8})(?:;[^\r\n]*)? *\r?\n")
_AUTHENTICATION_STATUSES = (HTTPStatus.UNAUTHORIZED, HTTPStatus.PROXY_AUTHENTICATION_REQUIRED)
_RANGE = re.compile(r"bytes 0-(\d{1,18})/(\d{1,18})")
_BY_MAGIC = {b"\x1f\x8b": "gzip", b"\x28\xb5": "zstd", b"\x78\x9c": "zlib", b"\x78\xda": "zlib", b"\x78\x01": "zlib"}
# These have no magic number.
_BY_HEADER = {"br": "brotli", "deflate": "deflate"}
_ZLIB_WINDOWS = {"gzip": [31], "zlib": [15], "deflate": [15, -15]}
_TEXT = re.compile(rb"(?:\xef\xbb\xbf)?[\t\n\r -~]{16}")
_FILE_MAGIC = (b"%PDF-", b"PK\x03\x04", b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"RIFF", b"wOF", b"\xd0\xcf\x11\xe0")
_FILE_TYPES = ("image/", "audio/", "video/", "font/", "application/octet-stream", "application/x-protobuf")
_STEP_BYTES = 1024
_MOST_LAYERS = 3
# Text in any charset but UTF-16 has next to none of these.
_CONTROL_BYTE = re.compile(rb"[\x01-\x08\x10-\x1a]")
_SAMPLE_BYTES, _MOST_CONTROL_SHARE = 1000, 0.03


class Response(Struct, kw_only=True):
    """A response as an archive, a cache or a saved page keeps it. Values that no response has raise ValueError."""

    store: str  # what the report says it was taken for
    url: str
    body: bytes | str | None
    status: int | None = None
    headers: Headers = {}
    method: str | None = None
    final_url: str | None = None
    record_id: str | None = None
    body_field: str | None = None
    cut: str | None = None
    absence: str | None = None
    # The store's own time of the fetch, and one that is used only for want of any other, each with its name.
    time: tuple[object, str] = (None, "")
    rough_time: tuple[object, str] = (None, "")
    # The part of its file's path in which a date tells when it was fetched, if not all of it does.
    dated_path: str | None = None
    request_body: object = None

    def __post_init__(self) -> None:
        if not isinstance(self.url, str) or not 0 < len(self.url) <= MAX_URL_CHARS:
            raise ValueError(f"its url is empty, not text, or longer than the limit of {MAX_URL_CHARS:,} characters")
        if not isinstance(self.body, bytes | str | None) or not isinstance(self.final_url, str | None):
            raise ValueError("its body or final url is not text")
        if type(self.status) is not int or self.status not in STATUS_CODES:
            self.status = None

    def fetch(self, position: int, context: Context) -> Fetch:
        """The fetch that this response stands for."""
        intake = context.intake
        fetch = Fetch(whole_characters(self.url), status=self.status, location=Location(position, 1))
        fetch.record_id, fetch.body_field, fetch.logged_cut = self.record_id, self.body_field, self.cut
        fetch.final_url = self.final_url if self.final_url != self.url else None
        fetch.method = self.method.upper() if isinstance(self.method, str) else None
        fetch.ts, time_source = self._time(position, context)
        intake.used(self.store, time_source and f"ts={time_source}")
        apply_headers(fetch, self.headers)
        note_status(fetch, self.headers)
        note_request(fetch, self.request_body)
        fetch.absence = self.absence or why_no_body_is_due(fetch.method)
        if fetch.absence is None and isinstance(self.body, bytes):
            set_body(fetch, self.body, self.headers.get("content-encoding"))
        elif fetch.absence is None and isinstance(self.body, str):
            fetch.body, fetch.content_length = self.body, None
        return fetch

    def _time(self, position: int, context: Context) -> tuple[int | None, str]:
        config, intake, root = context.config, context.intake, context.source.root
        in_path = context.path_time if self.dated_path is None else times.date_in_path(self.dated_path, root)
        header, path = (self.headers.get("date"), DATE_HEADER), (in_path, times.PATH_TIME)
        for value, source in (self.time, header, path, self.rough_time):
            try:
                if (time := parse_time(value, config.dates)) is not None:
                    return time, source
            except ValueError as error:
                intake.note(position, f"{error}, so {source} was not used", value)
        return None, ""


def apply_headers(fetch: Fetch, headers: Headers, content_type: object = None, length: object = None) -> None:
    """Note a fetch's content type and length. No header is kept, but for those that mark a challenge."""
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


def note_status(fetch: Fetch, headers: Headers, location: object = None) -> None:
    """Keep where a redirect points, so that it can be joined with its end, and whether a 206 is only a part."""
    if fetch.status == HTTPStatus.PARTIAL_CONTENT:
        span = _RANGE.match(headers.get("content-range", ""))
        fetch.paged = not (span and int(span[1]) + 1 == int(span[2]))
    location = location or headers.get("location")
    if fetch.status in REDIRECT_STATUSES and location and isinstance(location, str) and len(location) < MAX_URL_CHARS:
        with suppress(ValueError):
            fetch.redirects_to = urljoin(fetch.url, location.strip())


def why_no_body_is_due(method: str | None) -> str | None:
    """The reason why a request with this method has no body to judge, if it has none."""
    return f"a {method} request needs no body" if method in METHODS_WITHOUT_BODY else None


def time_sent(headers: Headers) -> int | None:
    """The time in the Date header, if it can be read."""
    try:
        return parse_time(headers.get("date"), None)
    except ValueError:
        return None


class Message(NamedTuple):
    """A response as it was sent, without its transfer coding."""

    status: int | None
    headers: Headers
    payload: bytes
    # How the transfer shows that it broke off, if it does.
    cut: str | None = None


def split_message(message: bytes) -> Message:
    """Take a response apart. `curl -i` writes the heads of interim replies and of redirects before the last one."""
    status, headers, at = None, Headers(), 0
    while (line := _STATUS_LINE.match(message, at)) and (status is None or _leads_on(status, headers)):
        blank = _BLANK_LINE.search(message, at)
        end = blank.end() if blank else len(message)
        status, headers, at = int(line[1]), header_map(message[at:end].partition(b"\n")[2]), end
    *codings, last = headers.get("transfer-encoding", "").lower().replace(" ", "").split(",")
    if codings or last not in ("", "chunked", "identity"):
        layers = (headers.get("content-encoding"), *codings, last * (last != "chunked"))
        headers["content-encoding"] = ",".join(filter(None, layers))
    if last != "chunked":
        return Message(status, headers, message[at:])
    # A length beside chunks means nothing (RFC 9112, section 6.3).
    headers.pop("content-length", None)
    return Message(status, headers, *_unchunked(message[at:]))


def _leads_on(status: int, headers: Headers) -> bool:
    """Whether another head follows this one. Any other head is followed by its body, whatever that looks like."""
    is_tunnel = status == HTTPStatus.OK and headers.keys().isdisjoint(("content-type", "content-length", "date"))
    return is_tunnel or status < HTTPStatus.OK or status in (*REDIRECT_STATUSES, *_AUTHENTICATION_STATUSES)


def _unchunked(payload: bytes) -> tuple[bytes, str | None]:
    chunks, at = list[bytes](), 0
    while (size := _CHUNK_SIZE.match(payload, at)) is not None:
        if not (length := int(size[1], 16)):
            return b"".join(chunks), None
        end = size.end() + length
        if payload[end : end + 1] not in (b"", b"\r", b"\n"):
            break
        chunks.append(payload[size.end() : end])
        at = end + (2 if payload[end : end + 1] == b"\r" else 1)
    # Some writers keep the header on a payload that they have already joined.
    return (b"".join(chunks), "its last chunk is missing") if chunks else (payload, None)


def set_body(fetch: Fetch, payload: bytes, content_encoding: str | None) -> None:
    """Give a fetch the text of these bytes, inflated and decoded.

    Files stored as bytes are whole and proper, so they get no body and stay unjudged.
    """
    if fetch.content_length == len(payload):
        fetch.content_length = None
    declared = (content_encoding or "").lower().split(",")
    for _ in range(_MOST_LAYERS):
        header = declared.pop().strip() if declared else ""
        codec = _BY_MAGIC.get(payload[:2]) or (header in _BY_HEADER and not _TEXT.match(payload) and _BY_HEADER[header])
        inflated, is_whole = _inflated(payload, codec) if codec else (b"", False)
        # Headers often outlive the compression that they describe, so a body that will not inflate stays as it is.
        if not (inflated or is_whole):
            break
        payload, fetch.content_length = inflated, None
        if not is_whole and len(payload) <= MAX_BYTES and fetch.status != HTTPStatus.PARTIAL_CONTENT:
            fetch.logged_cut = fetch.logged_cut or f"its {codec} stream breaks off"
    is_file = (fetch.content_type or "").startswith(_FILE_TYPES) and b"\x00" in payload[:2000]
    if len(payload) > MAX_BYTES:
        fetch.absence = too_large("the body")
    elif is_file or payload.startswith(_FILE_MAGIC):
        fetch.absence = "a binary file, not a page"
    elif _is_binary(payload[:_SAMPLE_BYTES]):
        # A guess at its charset would make letters of it.
        fetch.body = payload.decode(errors="replace")
    else:
        fetch.body = html_to_unicode(fetch.content_type, payload)[1]


def _is_binary(sample: bytes) -> bool:
    is_wide = sample.startswith((b"\xff\xfe", b"\xfe\xff")) or b"<\0" in sample[:4] or b"\0<" in sample[:4]
    return not is_wide and len(_CONTROL_BYTE.findall(sample)) > _MOST_CONTROL_SHARE * len(sample)


def _inflated(payload: bytes, codec: str) -> tuple[bytes, bool]:
    """As much as can be inflated, and whether that was all."""
    if codec not in _ZLIB_WINDOWS:
        return _by_arrow(payload, codec)
    tries = (_by_zlib(payload, window) for window in _ZLIB_WINDOWS[codec])
    return next((outcome for outcome in tries if any(outcome)), (b"", False))


def _by_zlib(payload: bytes, window: int) -> tuple[bytes, bool]:
    inflated, inflater = bytearray(), zlib.decompressobj(window)
    for start in range(0, len(payload), _STEP_BYTES):
        block = payload[start : start + _STEP_BYTES]
        try:
            while block and len(inflated) <= MAX_BYTES:
                # gzip may have several members, and padding after the last.
                if inflater.eof and not block.startswith(b"\x1f"):
                    return bytes(inflated), True
                inflater = zlib.decompressobj(window) if inflater.eof else inflater
                inflated += inflater.decompress(block)
                block = inflater.unused_data
        except zlib.error:
            break
    return bytes(inflated), inflater.eof


def _by_arrow(payload: bytes, codec: str) -> tuple[bytes, bool]:
    inflated = bytearray()
    try:
        with pa.CompressedInputStream(pa.BufferReader(payload), codec) as stream:
            while len(inflated) <= MAX_BYTES and (block := stream.read(_STEP_BYTES)):
                inflated += block
    except (OSError, pa.ArrowException):
        return bytes(inflated), False
    return bytes(inflated), True
