"""The failed fetches of one turn of a run, and what ties a claim to each of them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from functools import lru_cache
from urllib.parse import unquote

from fetchaudit.model.urls import page_and_host
from fetchaudit.provenance.wording import source_named

# A claim is laid to this many of the latest failures at most, which keeps the number of edges linear.
BLAMED_FETCHES = 8

_WORD = re.compile(r"[^\W\d_]{4,}")
_NAME = re.compile(r"(?=\b([A-Z][a-z]+ [A-Z][a-z]+))")
# Hosts and paths of any subject have these.
_EMPTY_WORD = re.compile(
    "html|index|wiki|news|articles?|pages?|blog|docs|posts?|search|content|example|data|info|site|online|home|view"
    "|with|from|that|this|what|about|title|action|https?|after|over|into|will|have|says|their"
)
_FORM_OF_A_PAGE = re.compile(r"[/?&](?:amp|print|output|format)\w*(?:=\w+)?/?")
_LEAST_SHARED_WORDS = 2
# After more pages and results than this, the agent's next text is no longer about the failure.
_MOST_READ_BETWEEN, _MOST_READ_LATELY = 3, 10
# An id or a slug in a path, by which a page is known at another address.
_NAME_IN_A_PATH = re.compile(r"(?<=/)(?:(?=[\w.-]*\d)(?!\d{4}\b(?![.-]\d{3}))\w[\w.-]{3,}\w|\w+(?:[-_]\w+){2,})")


class Tie(Enum):
    """Why a claim is laid to a failure. Each has its words, and the weight of unsupported specifics that it needs."""

    LAST_READ = "no page was read after this fetch", 0.3
    SITE = "it names this fetch's site", 0.3
    NAMED = "it gives this page as its source", 0.3
    WHOLE_ANSWER = "it is the whole answer, while this page was never read", 0.3
    CITED = "it cites this page", 1.0
    UNDER_SITE = "it stands under the name of this fetch's site", 1.0
    NEXT_TEXT = "the agent first wrote that straight after this fetch", 1.4
    SUBJECT = "it shares its subject with this fetch's URL", 1.5
    AMONG_SOURCES = "the answer gives this page among its sources", 1.2
    SOON_AFTER = "the agent first wrote that soon after this fetch", 2.0

    def __init__(self, words: str, least_weight: float) -> None:
        self.words, self.least_weight = words, least_weight


@dataclass
class Failure:
    """An unusable fetch of a page that the run never read."""

    row: int
    page: int
    address: int
    url: str
    host: str
    site: frozenset[str]
    subject: frozenset[str]
    names: frozenset[str]
    verdict: str
    status: int | None
    # How many pages and results the agent has been given since, and how many texts it has written.
    read_since: int = 0
    written_since: int = 0

    @property
    def is_recent(self) -> bool:
        """Whether the agent has read little since."""
        return self.read_since <= _MOST_READ_LATELY

    def is_read_at(self, url: str) -> bool:
        """Whether a URL is another address of the page: its print or AMP form, or one with the same id or slug."""
        is_a_form = url.startswith(self.url) and bool(_FORM_OF_A_PAGE.fullmatch(url, len(self.url)))
        return is_a_form or not self.names.isdisjoint(names_in(url))

    def tie_by_order(self) -> Tie:
        """How closely the agent's next text follows this failure."""
        if not self.read_since:
            return Tie.LAST_READ
        return Tie.NEXT_TEXT if not self.written_since and self.read_since <= _MOST_READ_BETWEEN else Tie.SOON_AFTER

    @classmethod
    def of(cls, row: int, page: int, address: int, url: str, verdict: str, status: int | None) -> "Failure":
        """The failure of a fetch of this URL."""
        name, host = page_and_host(url)
        site, subject = words_in(host.rpartition(".")[0]), words_in(unquote(name[len(host) :]))
        return cls(row, page, address, url, host, site, subject, names_in(url), verdict, status)


Ties = tuple[tuple[Failure, Tie], ...]


class Failures:
    """The latest failures of one turn, and what has been read beside them."""

    def __init__(self) -> None:
        self._by_page: dict[int, Failure] = {}
        self._hosts_read: set[str] = set()
        self._words_read: set[str] = set()
        self.has_sources = False
        # A search or the like was read, which may quote any site. A record or a sum is no such thing.
        self.has_results = False
        # The agent has written a file in this turn.
        self.has_a_file = False

    def __iter__(self) -> Iterator[Failure]:
        return iter(self._by_page.values())

    @property
    def has_pages(self) -> bool:
        """Whether any page was read."""
        return bool(self._hosts_read)

    @property
    def has_no_web_source(self) -> bool:
        """Whether neither a page nor a search was read."""
        return not (self.has_pages or self.has_results)

    def add(self, failure: Failure) -> None:
        """Note a failure, in place of any earlier one of its page."""
        self._by_page.pop(failure.page, None)
        self._by_page[failure.page] = failure
        if len(self._by_page) > BLAMED_FETCHES:
            del self._by_page[next(iter(self._by_page))]

    def note_reading(self, url: str | None) -> None:
        """Note that the agent was given a page, or a tool's result of some substance."""
        self.has_sources = True
        if url:
            self._hosts_read.add(page_and_host(url)[1])
            self._words_read |= words_in(url)
        for failure in self:
            failure.read_since += 1

    def note_writing(self) -> None:
        """Note that the agent wrote a text."""
        for failure in self:
            failure.written_since += 1

    def by_order(self) -> Ties:
        """The failures that whatever the agent writes now is tied to."""
        return tuple((failure, failure.tie_by_order()) for failure in self if failure.is_recent)

    def named_in(self, sentence: str) -> list[Failure]:
        """The failures that a sentence reports from, by a word of their URL that no good page's URL has."""
        source = words_in(source_named(sentence)) - self._words_read
        return [failure for failure in self if (failure.subject | failure.site) & source]

    def by_subject(self, sentence: str) -> Iterator[tuple[Failure, Tie]]:
        """The failures whose site or subject a sentence names."""
        words, named = names_of_sites(sentence), self.named_in(sentence)
        for failure in self:
            if failure.site & words and failure.host not in self._hosts_read and not self.has_results:
                yield failure, Tie.SITE
            elif failure in named:
                yield failure, Tie.NAMED
            elif len(failure.subject & words) >= _LEAST_SHARED_WORDS:
                yield failure, Tie.SUBJECT


def words_in(text: str) -> frozenset[str]:
    """The words of a text or a URL that may say what it is about."""
    return frozenset(word for word in _WORD.findall(text.lower()) if not _EMPTY_WORD.fullmatch(word))


def names_of_sites(text: str) -> frozenset[str]:
    """The `words_in` a text, and its names as a host would spell them: Lamp World is lampworld."""
    return words_in(" ".join([text, *(name.replace(" ", "") for name in _NAME.findall(text))]))


@lru_cache(maxsize=4096)
def names_in(url: str) -> frozenset[str]:
    """The ids and slugs in a URL's path."""
    path = url.partition("://")[2].partition("/")[2].partition("?")[0].lower()
    return frozenset(re.sub(r"(?:v\d+)?(?:\.[a-z]{2,4})?$", "", name) for name in _NAME_IN_A_PATH.findall(f"/{path}"))
