"""Takes off what fetch tools put around a page: for traces, native records and live calls alike."""

from msgspec.structs import replace

from fetchaudit.extract.envelopes.calls import OtherUrls, with_tool_facts
from fetchaudit.extract.envelopes.structure import RESPONSE, pages_in_data, pages_in_text
from fetchaudit.extract.envelopes.text import is_markup
from fetchaudit.model.records import Fetch, Hashes

__all__ = ["RESPONSE", "is_never_wrapped", "open_envelope", "open_result"]

# A shorter result cannot hold several pages, so it is the tool's word on all of them.
_SHARED_NOTICE_CHARS = 200
_NOT_TOLD_APART = "the result holds several pages, which could not be told apart: return each beside its URL"
_LEFT_OUT = "the tool returned the other pages, and not this one"


def is_never_wrapped(fetch: Fetch) -> bool:
    """Whether a body is plainly markup that came through no tool, so that opening it would change nothing."""
    return not (fetch.tool or fetch.also_asked) and is_markup(fetch.body or "")


def open_envelope(fetch: Fetch) -> list[Fetch]:
    """The page or pages in the fetch's body. There is always at least one, and `fetch` is left as it is."""
    known = fetch.hashes
    fetch = _indexed(replace(fetch, hashes=Hashes(None, None, known.record)) if known else fetch)
    pages = _as_asked(fetch, [fetch] if fetch.body is None else pages_in_text(fetch.body, fetch))
    if known and pages[0].hashes and pages[0].body is fetch.body:
        pages[0].hashes = known
    return pages


def open_result(result: object, fetch: Fetch) -> list[Fetch] | None:
    """The pages in a tool's result that is data, and not yet text. None if it holds none, as an API's reply does."""
    fetch = _indexed(fetch)
    return _as_asked(fetch, pages) if (pages := pages_in_data(result, fetch)) else None


def _indexed(fetch: Fetch) -> Fetch:
    return replace(fetch, also_asked=OtherUrls(fetch.also_asked)) if fetch.also_asked else fetch


def _as_asked(fetch: Fetch, pages: list[Fetch]) -> list[Fetch]:
    if fetch.also_asked:
        pages = _for_each_url(fetch, pages)
    elif len(pages) == 1 and pages[0].url != fetch.url and fetch.url and pages[0].envelope != RESPONSE:
        page = pages[0]
        pages = [replace(page, url=fetch.url, final_url=page.final_url or page.url)]
    if len(pages) > 1:
        pages = [_one_of_several(page, number) for number, page in enumerate(pages)]
    return [*map(with_tool_facts, pages)] if fetch.tool else pages


def _for_each_url(fetch: Fetch, pages: list[Fetch]) -> list[Fetch]:
    """Give each URL of a call its page, its failure, or the reason why it has neither.

    A page that still has `also_asked` is one whose own URL was not found.
    """
    named = [page for page in pages if not page.also_asked]
    # A text with no URL is no fetch of any one page, but a guard can still stop it.
    unnamed = [replace(page, url="", also_asked=()) for page in pages if page.also_asked and page.places and page.body]
    if not named:
        page = pages[0]
        if page.error or len(pages) + len(page.body or "") <= _SHARED_NOTICE_CHARS:
            return [replace(page, url=url, also_asked=()) for url in fetch.urls] + unnamed[1:]
        page = replace(page, body=None, absence=_NOT_TOLD_APART, places=(), also_asked=())
        return [replace(page, url=url) for url in fetch.urls] + unnamed
    asked, found = set(fetch.urls), {page.url for page in named}
    missing = [url for url in fetch.urls if url not in found]
    others = [page for page in pages if page.also_asked or page.url not in asked]
    if len(missing) == len(others) == 1 and not others[0].also_asked:
        return [replace(page, url=missing[0], final_url=page.url) if page is others[0] else page for page in named]
    absent = replace(fetch, body=None, also_asked=(), places=())
    absent = replace(absent, absence=_NOT_TOLD_APART) if others else replace(absent, error=_LEFT_OUT)
    return named + [replace(absent, url=url) for url in missing] + unnamed


def _one_of_several(page: Fetch, number: int) -> Fetch:
    record_id = f"{page.record_id}.{number}" if number and page.record_id else page.record_id
    return replace(page, logged=None, hashes=None, record_id=record_id)
