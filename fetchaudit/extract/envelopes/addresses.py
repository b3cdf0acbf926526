"""Matches the URLs that a result names with those that the call asked for, and notes where each page stands in it."""

from functools import cached_property

from msgspec.structs import replace

from fetchaudit.model.records import Fetch
from fetchaudit.model.urls import page_read


class OtherUrls(tuple[str, ...]):
    """The `also_asked` of a call, with an index, since there may be thousands."""

    @cached_property
    def by_spelling(self) -> dict[str, str]:
        """Each URL under the page that it reads, and under itself."""
        return {page_read(url): url for url in reversed(self)} | {url: url for url in self}


def asked_for(fetch: Fetch, url: str | None) -> str | None:
    """The call's own spelling of this URL."""
    if not url or url == fetch.url:
        return url or None
    others = fetch.also_asked.by_spelling if isinstance(fetch.also_asked, OtherUrls) else {}
    if url in others:
        return others[url]
    return fetch.url if page_read(url) == page_read(fetch.url) else others.get(page_read(url))


def at_url(fetch: Fetch, url: str | None) -> Fetch:
    """The fetch of one page of a result."""
    return replace(fetch, url=asked_for(fetch, url) or url, also_asked=()) if url else fetch


def under(fetch: Fetch, *steps: str | int | tuple[int, int] | None) -> Fetch:
    """The fetch whose text stands one step further into the result, by any of these steps."""
    return (
        replace(fetch, places=tuple((*place, step) for place in fetch.places for step in steps))
        if fetch.places
        else fetch
    )
