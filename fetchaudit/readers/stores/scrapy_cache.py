"""Scrapy's HTTP cache, which keeps each response in a folder of its own."""

import ast
import zlib

from fetchaudit.model.headers import header_map
from fetchaudit.model.loose_json import dig
from fetchaudit.model.records import MAX_BYTES
from fetchaudit.readers.dialects.crawls.names import CUT_FLAGS
from fetchaudit.readers.reader import Opened, Reader, Values, too_large
from fetchaudit.readers.responses import Response
from fetchaudit.readers.stores import pickles

_GZIP = b"\x1f\x8b"
_PARTS = ("/meta", "/request_body", "/response_headers", "/response_body", "/response_data")
_LONGEST_META = 100_000


def _read(opened: Opened) -> Values:
    parts = {name: file.read(MAX_BYTES + 1) for name, file in opened.parts(*_PARTS)}
    # `meta` says what `pickled_meta` does, as text. With HTTPCACHE_GZIP, every file is compressed.
    is_packed = parts.get("/meta", b"").startswith(_GZIP)
    written = _part(parts, "meta", is_packed=is_packed)
    try:
        meta = ast.literal_eval(written[:_LONGEST_META].decode())
        url, final_url, status = meta["url"], meta.get("response_url"), meta["status"]
    except (ValueError, SyntaxError, TypeError, LookupError):
        raise ValueError("the `meta` of this Scrapy cache entry is damaged") from None
    facts = pickles.data_of(_part(parts, "response_data", is_packed=is_packed)) if "/response_data" in parts else None
    response = Response(
        store="HTTP responses",
        url=url,
        final_url=final_url,
        status=status,
        method=meta.get("method"),
        headers=header_map(_part(parts, "response_headers", is_packed=is_packed)),
        body=_part(parts, "response_body", is_packed=is_packed),
        request_body=parts.get("/request_body") and _part(parts, "request_body", is_packed=is_packed),
        cut=next((flag for flag in CUT_FLAGS if flag in (dig(facts, "flags") or ())), None),
        time=(meta.get("timestamp"), "timestamp"),
    )
    yield 1, response


def _part(parts: dict[str, bytes], name: str, *, is_packed: bool) -> bytes:
    if (content := parts.get(f"/{name}")) is None:
        raise ValueError(f"this Scrapy cache entry has no {name}")
    if is_packed:
        inflater = zlib.decompressobj(zlib.MAX_WBITS | 16)
        content = inflater.decompress(content, MAX_BYTES + 1)
        if not inflater.eof and len(content) <= MAX_BYTES:
            raise ValueError(f"its {name} is cut off")
    if len(content) > MAX_BYTES:
        raise ValueError(too_large(name))
    return content


READER = Reader(
    "Scrapy cache",
    lambda opened: opened.shard.source.is_folder,
    _read,
    folder_files=frozenset({"meta", "pickled_meta"}),
)
