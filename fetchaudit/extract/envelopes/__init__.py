"""Takes off what fetch tools put around a page: for traces, native records and live calls alike."""

from msgspec.structs import replace

from fetchaudit.extract.envelopes.addresses import same_page
from fetchaudit.extract.envelopes.structure import pages_in_text
from fetchaudit.extract.envelopes.tool_facts import with_tool_facts
from fetchaudit.model.records import Fetch

# A shorter result cannot hold several pages, so it is the tool's word on all of them.
_SHARED_NOTICE_CHARS = 200
_NOT_TOLD_APART = "the result holds several pages, which could not be told apart: return each beside its URL"
_LEFT_OUT = "the tool returned the other pages, and not this one"


def open_envelope(fetch: Fetch) -> list[Fetch]:
    """The page or pages in the fetch's body. There is always at least one, and `fetch` is left as it is."""
    pages = [fetch] if fetch.body is None else pages_in_text(fetch.body, fetch)
    if fetch.also_asked:
        pages = _for_each_url(fetch, pages)
    elif len(pages) == 1 and pages[0].url != fetch.url and fetch.url:
        page = pages[0]
        pages = [replace(page, url=fetch.url, final_url=page.final_url or page.url)]
    if len(pages) > 1:
        pages = [_one_of_several(page, number) for number, page in enumerate(pages)]
    return [*map(with_tool_facts, pages)] if fetch.tool else pages


def _for_each_url(fetch: Fetch, pages: list[Fetch]) -> list[Fetch]:
    """A page that still has `also_asked` is one whose own URL was not found."""
    named = [page for page in pages if not page.also_asked]
    if not named:
        page = pages[0]
        if not page.error and len(pages) + len(page.body or "") > _SHARED_NOTICE_CHARS:
            page = replace(page, body=None, absence=_NOT_TOLD_APART)
        return [replace(page, url=url, also_asked=()) for url in fetch.urls]
    missing = [url for url in fetch.urls if not any(same_page(url, page.url) for page in named)]
    others = [page for page in pages if page.also_asked or page.url not in fetch.urls]
    if len(missing) == len(others) == 1 and not others[0].also_asked:
        return [replace(page, url=missing[0], final_url=page.url) if page is others[0] else page for page in named]
    absent = replace(fetch, body=None, also_asked=())
    absent = replace(absent, absence=_NOT_TOLD_APART) if others else replace(absent, error=_LEFT_OUT)
    return named + [replace(absent, url=url) for url in missing]


def _one_of_several(page: Fetch, number: int) -> Fetch:
    record_id = f"{page.record_id}.{number}" if number and page.record_id else page.record_id
    return replace(page, logged=None, record_id=record_id)
