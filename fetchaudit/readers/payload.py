"""From the bytes of a response to its text."""

import io
import zlib
from contextlib import suppress

import pyarrow as pa
from w3lib.encoding import html_to_unicode

from fetchaudit.model.records import MAX_BYTES, Fetch

_BY_MAGIC = {b"\x1f\x8b": "gzip", b"\x28\xb5": "zstd"}
_FILE_MAGIC = (b"%PDF-", b"PK\x03\x04", b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"RIFF", b"wOF", b"\xd0\xcf\x11\xe0")
_FILE_TYPES = ("image/", "audio/", "video/", "font/", "application/octet-stream", "application/x-protobuf")


def set_body(fetch: Fetch, payload: bytes, content_encoding: str | None) -> None:
    """Files stored as bytes are whole and proper, so they get no body and stay unjudged."""
    payload = _decompressed(payload, (content_encoding or "").strip().lower())
    is_file = (fetch.content_type or "").startswith(_FILE_TYPES) and b"\x00" in payload[:2000]
    if is_file or payload.startswith(_FILE_MAGIC):
        fetch.absence = "a binary file, not a page"
    else:
        fetch.body = html_to_unicode(fetch.content_type, payload)[1]


def _decompressed(payload: bytes, declared: str) -> bytes:
    """Headers often outlive the compression that they describe, so a body that will not inflate stays as it is."""
    if declared == "deflate":
        for window in (zlib.MAX_WBITS, -zlib.MAX_WBITS):
            with suppress(zlib.error):
                return zlib.decompressobj(window).decompress(payload, MAX_BYTES) or payload
    codec = _BY_MAGIC.get(payload[:2]) or ("brotli" if declared == "br" else None)
    if codec is None:
        return payload
    inflated = io.BytesIO()
    with suppress(OSError), pa.CompressedInputStream(pa.BufferReader(payload), codec) as stream:
        while inflated.tell() < MAX_BYTES and (block := stream.read(4096)):
            inflated.write(block)
    return inflated.getvalue() or payload
