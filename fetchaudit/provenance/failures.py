"""The pages that a run failed to read, and what ties a claim with no source to one of them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import unquote

from fetchaudit.model.urls import page_and_host

# A claim is laid to this many of the latest failures at most, which keeps the number of edges linear.
BLAMED_FETCHES = 8

_WORD = re.compile(r"[^\W\d_]{4,}")
# Hosts and paths of any subject have these.
_EMPTY_WORD = re.compile(
    "html|index|wiki|news|articles?|pages?|blog|docs|posts?|search|content|example|data|info|site|online|home|view"
    "|with|from|that|this|what|about"
)
_LEAST_SHARED_WORDS = 2


@dataclass
class _Failure:
    row: int
    host: str
    site: frozenset[str]
    subject: frozenset[str]
    # The agent went on to read something else.
    is_replaced: bool = False


class Failures:
    """Those of one turn that no later fetch recovers."""

    def __init__(self) -> None:
        self._by_page: dict[int, _Failure] = {}
        self._hosts_read: set[str] = set()
        self.has_sources = False

    def __bool__(self) -> bool:
        return bool(self._by_page)

    @property
    def rows(self) -> list[int]:
        return [failure.row for failure in self._by_page.values()]

    @property
    def has_results(self) -> bool:
        """Of searches and the like, which may quote any site."""
        return "" in self._hosts_read

    def add(self, page: int, row: int, url: str) -> None:
        name, host = page_and_host(url)
        self._by_page.pop(page, None)
        self._by_page[page] = _Failure(row, host, _words(host.rpartition(".")[0]), _words(unquote(name[len(host) :])))
        if len(self._by_page) > BLAMED_FETCHES:
            del self._by_page[next(iter(self._by_page))]

    def read(self, url: str | None) -> None:
        """The agent was given a page, or a tool's result of some substance."""
        self.has_sources = True
        self._hosts_read.add(page_and_host(url)[1] if url else "")
        for failure in self._by_page.values():
            failure.is_replaced = True

    def tied_to(self, quote: str, *, by_order: bool, by_subject: bool) -> Iterator[tuple[int, str]]:
        """The row of each failure that the quoted claim is tied to, and the tie in words."""
        words = _words(quote)
        for failure in self._by_page.values():
            if by_order and not failure.is_replaced:
                yield failure.row, "nothing was read after this fetch"
            elif failure.site & words and failure.host not in self._hosts_read and not self.has_results:
                yield failure.row, "it names this fetch's site"
            elif by_subject and len(shared := sorted(failure.subject & words)) >= _LEAST_SHARED_WORDS:
                yield failure.row, f"it shares {' and '.join(shared[:_LEAST_SHARED_WORDS])} with this fetch's URL"


def _words(text: str) -> frozenset[str]:
    return frozenset(word for word in _WORD.findall(text.lower()) if not _EMPTY_WORD.fullmatch(word))
