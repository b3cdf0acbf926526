"""Matches the URLs that a result names with those that the call asked for."""

import re
from urllib.parse import unquote

from msgspec.structs import replace

from fetchaudit.model.records import Fetch

# Up to the last scheme, since a reader service takes the page's URL as its path.
_NOT_THE_PAGE = re.compile(r"^(?:[^?#]*https?://)?(?:www\.)?|#.*")


def same_page(left: str, right: str) -> bool:
    return left == right or _spelling(left) == _spelling(right)


def asked_for(fetch: Fetch, url: str | None) -> str | None:
    """The call's own spelling of this URL."""
    return next((asked for asked in fetch.urls if same_page(asked, url)), None) if url else None


def at_url(fetch: Fetch, url: str | None) -> Fetch:
    return replace(fetch, url=asked_for(fetch, url) or url, also_asked=()) if url else fetch


def _spelling(url: str) -> str:
    return unquote(_NOT_THE_PAGE.sub("", url.strip().lower())).rstrip("/")
