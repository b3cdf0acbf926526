"""The entries of requests-cache and hishel, in a file or a database. Each function raises ValueError."""

import base64
import json
from typing import Any

import msgspec

from fetchaudit.model.headers import header_map
from fetchaudit.model.loose_json import dig
from fetchaudit.readers.responses import Response
from fetchaudit.readers.stores import pickles

PICKLE_START = b"\x80"


def of_requests_cache(entry: bytes | str) -> Response:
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
    """Versions 1 and 2, which keep the body apart. It is None if it was not stored to its end."""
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
    """Versions before 1, with their default serializer."""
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
