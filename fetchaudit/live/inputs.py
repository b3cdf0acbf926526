"""From what callers have in hand to a native record. Responses are known by shape, so no client is imported."""

import warnings
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, Protocol

from fetchaudit.model.loose_json import Json


class ClientResponse(Protocol):
    """A response of httpx, requests or a client that copies them."""

    @property
    def status_code(self) -> int:
        """The HTTP status."""

    @property
    def content(self) -> bytes | None:
        """The body, with its compression undone."""


class ScrapyResponse(Protocol):
    """A response of Scrapy."""

    @property
    def status(self) -> int:
        """The HTTP status."""

    @property
    def body(self) -> bytes:
        """The body as bytes."""


Body = str | bytes | bytearray | memoryview | ClientResponse | ScrapyResponse | None
Headers = Mapping[Any, Any] | Iterable[tuple[Any, Any]]

_SCHEMES = ("http://", "https://")


def native_record(body: object, url: object, headers: Headers | None = None, **fields: object) -> Json:
    """Make a native record of a body or a response.

    Whatever is given beside a response overrides what the response says.
    """
    if body is None or isinstance(body, str):
        # Parsers hand out subclasses of str, which cannot be logged.
        record: Json = {"url": "", "body": None if body is None else str.__str__(body)}
    elif isinstance(body, (bytes, bytearray, memoryview)):
        record = {"url": "", "body": bytes(body)}
    elif is_response(body):
        record = _from_response(body)
    else:
        raise cannot_judge(body)
    if url:
        record["url"] = _text(url)
        if isinstance(body, str) and body.startswith(_SCHEMES) and " " in record["url"] and " " not in body:
            warnings.warn("fetchaudit: the body looks like a URL; the body goes first", RuntimeWarning, stacklevel=3)
    if headers is not None:
        record["headers"] = _plain_headers(headers)
    for name, value in fields.items():
        if value is not None:
            record[name] = int(value) if name == "status" and isinstance(value, int) else _text(value)
    return record


def cannot_judge(value: object) -> TypeError:
    """The error for a value that holds no body."""
    return TypeError(
        f"cannot judge a value of type {type(value).__module__}.{type(value).__qualname__}: "
        "pass the body as text or bytes, None for no body, or a response of httpx, requests or Scrapy"
    )


def is_response(value: Any) -> bool:
    """Whether a value has the shape of an HTTP client's response."""
    if not hasattr(value, "headers"):
        return False
    if hasattr(value, "status_code"):
        return hasattr(value, "content") and isinstance(value.content, (bytes, type(None)))
    return hasattr(value, "status") and isinstance(getattr(value, "body", None), bytes)


def _from_response(response: Any) -> Json:
    if hasattr(response, "status_code"):
        status, body = response.status_code, response.content
        first_url = response.history[0].url if getattr(response, "history", None) else None
    else:
        status, body = response.status, response.body
        first_url = getattr(response, "meta", {}).get("redirect_urls", [None])[0]
    url = method = sent = None
    # An httpx response that was made by hand has no request, and raises when asked for it.
    with suppress(RuntimeError, AttributeError):
        url = response.url
        method = response.request.method
        sent = getattr(response.request, "body", None) or response.request.content
    headers = _plain_headers(response.headers)
    # The client has undone the compression, and the length was that of the compressed body.
    if headers.pop("content-encoding", "identity") != "identity":
        headers.pop("content-length", None)
    record = {"url": str(first_url or url or ""), "body": body, "status": status, "method": method, "headers": headers}
    record["request_body"] = sent if isinstance(sent, (str, bytes)) else None
    return record | {"final_url": str(url)} if first_url else record


def _plain_headers(headers: Headers) -> dict[str, str]:
    plain = {}
    for name, value in headers.items() if hasattr(headers, "items") else headers:
        # Scrapy has a list of values for each name, of which the last counts.
        for one in value if isinstance(value, (list, tuple)) else [value]:
            if one is not None:
                plain[_text(name).lower()] = _text(one)
    return plain


def _text(value: object) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return repr(value) if isinstance(value, BaseException) else str(value)
