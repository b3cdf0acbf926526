"""From the bytes of a response to its text."""

import re
import zlib

import pyarrow as pa
from w3lib.encoding import html_to_unicode

from fetchaudit.model.records import MAX_BYTES, Fetch
from fetchaudit.readers.reader import too_large

_BY_MAGIC = {b"\x1f\x8b": "gzip", b"\x28\xb5": "zstd", b"\x78\x9c": "zlib", b"\x78\xda": "zlib", b"\x78\x01": "zlib"}
# These have no mark of their own.
_BY_HEADER = {"br": "brotli", "deflate": "deflate"}
_ZLIB_WINDOWS = {"gzip": [31], "zlib": [15], "deflate": [15, -15]}
_TEXT = re.compile(rb"(?:\xef\xbb\xbf)?[\t\n\r -~]{16}")
_FILE_MAGIC = (b"%PDF-", b"PK\x03\x04", b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"RIFF", b"wOF", b"\xd0\xcf\x11\xe0")
_FILE_TYPES = ("image/", "audio/", "video/", "font/", "application/octet-stream", "application/x-protobuf")
_STEP_BYTES = 1024
_MOST_LAYERS = 2
_PARTIAL_CONTENT = 206


def set_body(fetch: Fetch, payload: bytes, content_encoding: str | None) -> None:
    """Files stored as bytes are whole and proper, so they get no body and stay unjudged."""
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
        if not is_whole and len(payload) <= MAX_BYTES and fetch.status != _PARTIAL_CONTENT:
            fetch.logged_cut = fetch.logged_cut or f"its {codec} stream breaks off"
    is_file = (fetch.content_type or "").startswith(_FILE_TYPES) and b"\x00" in payload[:2000]
    if len(payload) > MAX_BYTES:
        fetch.absence = too_large("the body")
    elif is_file or payload.startswith(_FILE_MAGIC):
        fetch.absence = "a binary file, not a page"
    else:
        fetch.body = html_to_unicode(fetch.content_type, payload)[1]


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
