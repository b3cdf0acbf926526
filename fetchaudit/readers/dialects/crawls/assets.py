"""Tells the pages in a browser's traffic from the images, scripts and beacons that they load."""

import re

from fetchaudit.model.headers import header_map
from fetchaudit.model.records import Fetch
from fetchaudit.readers.dialects.crawls.found import Found

# As Chrome's `_resourceType` and the Sec-Fetch-Dest header name them.
_PAGE_KINDS = ("document", "xhr", "fetch", "other", "empty", "iframe", "frame")
_ASSET_TYPE = re.compile(r"^(?:image|font|audio|video)(?=/)|(?<=[/-])(?:javascript|css|font)\b")
_ASSET_SUFFIX = re.compile(
    r"(?i)[^?#]*//[^?#]*/[^?#]*\.(png|jpe?g|gif|webp|avif|svg|ico|m?js|css|woff2?|ttf)(?:[?#]|$)"
)
_ANSWERED = range(100, 400)


def set_aside_asset(found: Found, fetch: Fetch) -> bool:
    """An asset stays unjudged even if it failed, so its failure is told only in the reason."""
    has_failed = bool(fetch.error) or (fetch.status is not None and fetch.status not in _ANSWERED)
    if (kind := _asset_kind(found, fetch, has_failed)) is not None:
        fetch.absence = f"a browser's {kind} request is not a page"
        if has_failed:
            fetch.absence += f" (it failed: {fetch.error or f'HTTP {fetch.status}'})"
            fetch.status = fetch.error = None
    elif not (found.values.get("body") or found.values.get("body_file") or _is_body_due(fetch)):
        fetch.absence = "no body was logged, or none was due"
    return fetch.absence is not None


def _is_body_due(fetch: Fetch) -> bool:
    """Pings and beacons are answered with nothing, but seldom as a page or as JSON."""
    return fetch.method in (None, "GET") and any(kind in (fetch.content_type or "") for kind in ("html", "json", "xml"))


def _asset_kind(found: Found, fetch: Fetch, has_failed: bool) -> str | None:
    said = found.values.get("resource_type") or header_map(found.values.get("request_headers")).get("sec-fetch-dest")
    if said and (said := str(said).lower()) != "other":
        return None if said in _PAGE_KINDS else said[:40]
    if by_type := _ASSET_TYPE.search(fetch.content_type or ""):
        return by_type[0]
    # The type of a failure is that of the error page, so only the URL tells what was asked for.
    by_name = _ASSET_SUFFIX.match(fetch.url[:500]) if has_failed else None
    return by_name[1].lower() if by_name else None
