"""The HTTP caches of requests-cache, hishel and Scrapy. A damaged entry raises ValueError."""

import ast
import base64
import json
import re
import zlib
from typing import Any

import msgspec

from fetchaudit.model.headers import header_map
from fetchaudit.model.loose_json import dig
from fetchaudit.model.records import MAX_BYTES
from fetchaudit.readers.base import Opened, Reader, Values, too_large
from fetchaudit.readers.crawls.layouts import CUT_FLAGS
from fetchaudit.readers.http import Response
from fetchaudit.readers.stores import pickles

PICKLE_START = b"\x80"

_KEY_NAME = re.compile(r"(?:^|/)[0-9a-f]{16,64}(?:\.\w+)?$")
_REQUESTS_CACHE = re.compile(rb'(?s)\{.*?"_(?:decoded_)?content" ?:|\x80[\x02-\x05].*?_content')
_HISHEL = re.compile(rb'\{\s*"response": \{\s*"status": \d+,\s*"headers"')

_GZIP = b"\x1f\x8b"
_PARTS = ("/meta", "/request_body", "/response_headers", "/response_body", "/response_data")
_LONGEST_META = 100_000


def of_requests_cache(entry: bytes | str) -> Response:
    """The response in an entry of requests-cache."""
    saved = _decoded(entry)
    body, headers = saved.get("_content"), header_map(saved.get("headers"))
    if (decoded := saved.get("_decoded_content")) is not None:
        body = decoded if isinstance(decoded, str) else json.dumps(decoded, ensure_ascii=False)
    elif isinstance(body, str):
        body = _from_json_text(body)
    elif body is None and "_content" in saved:
        body = b""
    # requests has inflated the body, and left the headers as they came.
    if headers.pop("content-encoding", None):
        headers.pop("content-length", None)
    history = saved.get("history")
    return Response(
        store="requests-cache",
        url=(dig(history[0], "url") if history and isinstance(history, list) else None) or saved.get("url", ""),
        final_url=saved.get("url"),
        status=saved.get("status_code"),
        method=dig(saved, "request", "method"),
        request_body=dig(saved, "request", "body"),
        headers=headers,
        body=body,
        time=(saved.get("created_at") or None, "created_at"),
    )


def of_hishel(entry: bytes, body: bytes | None, *, last_used: object) -> Response:
    """The response in an entry of hishel 1 or 2, which keep the body apart. That is None unless it was stored whole."""
    try:
        saved = msgspec.msgpack.decode(entry)
    except (ValueError, TypeError, RecursionError) as error:
        raise ValueError(f"its msgpack is damaged ({error})") from None
    response = _hishel(saved, dig(saved, "response", "status_code"), body)
    response.time = (dig(saved, "meta", "created_at"), "created_at")
    response.rough_time = (last_used, "last_accessed_at")
    response.absence = "the cache has not stored all of its body" if body is None else None
    return response


def of_early_hishel(entry: bytes | str) -> Response:
    """The response in an entry of hishel before version 1, with its default serializer."""
    saved = _decoded(entry)
    if not isinstance(content := dig(saved, "response", "content"), str):
        raise ValueError("it is not in hishel's JSON form: write the cache with its JSONSerializer")
    response = _hishel(saved, dig(saved, "response", "status"), base64.b64decode(content))
    response.time = (dig(saved, "metadata", "created_at"), "created_at")
    return response


def _from_json_text(text: str) -> bytes:
    try:
        return base64.b64decode(text, validate=True)
    except ValueError:
        # Earlier versions write base85.
        return base64.b85decode(text)


def _hishel(saved: object, status: Any, body: bytes | None) -> Response:
    return Response(
        store="hishel",
        url=dig(saved, "request", "url"),
        method=dig(saved, "request", "method"),
        status=status,
        headers=header_map(dig(saved, "response", "headers")),
        body=body,
    )


def _decoded(entry: bytes | str) -> dict[str, Any]:
    if isinstance(entry, bytes) and entry.startswith(PICKLE_START):
        saved = pickles.data_of(entry)
    else:
        try:
            saved = json.loads(entry)
        except (ValueError, TypeError, RecursionError):
            raise ValueError(
                "it is damaged, or in neither JSON nor pickle: write the cache with one of those"
            ) from None
    if not isinstance(saved, dict):
        raise ValueError("it holds no response")
    return saved


def _is_cache_file(opened: Opened) -> bool:
    is_named_by_key = _KEY_NAME.search(opened.shard.source.name)
    return bool(is_named_by_key and (_HISHEL.match(opened.head) or _REQUESTS_CACHE.match(opened.head)))


def _read_cache_file(opened: Opened) -> Values:
    read = of_early_hishel if _HISHEL.match(opened.head) else of_requests_cache
    yield 1, read(opened.whole())


CACHE_FILE_READER = Reader("cache files", _is_cache_file, _read_cache_file)


def _read_scrapy_entry(opened: Opened) -> Values:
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


SCRAPY_READER = Reader(
    "Scrapy cache",
    lambda opened: opened.shard.source.is_folder,
    _read_scrapy_entry,
    folder_files=frozenset({"meta", "pickled_meta"}),
)
