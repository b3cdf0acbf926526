"""The rules that compare the pages of one host. Scans and the live gate share them."""

import re
from collections.abc import Iterable
from typing import Annotated, Any, Literal, NamedTuple

from fetchaudit.drift.url_rules import TERSE_CHARS, Finding
from fetchaudit.model.config import Thresholds

HOST_RULES = {
    "host_collapse": "Several URLs return one short text, or the home page, in place of their own (see `host_urls`)",
    "repeated_listing": "Several numbered pages of one listing return exactly the same text (see `host_urls`)",
    "wrong_page": "A settled page changes to exactly the text of another URL on its host",
}

# Patterns for a page's name, which Python and polars read alike: its path, and that up to the end of its first folder.
PATH, SECTION = r"^[^?]*", r"^[^/?]*(?:/[^/?]*/)?"
# The last part of a page's path.
LEAF = r"[^/?]*(?:\?|$)"
# The number of one page of a listing.
PAGE_NUMBER = (
    r"(?i)(?:[?&](?:page|paged|pg|pagenum|page_?no|offset|start|skip|seite|pagina)=|/page/)([0-9]{1,9})(?:&|$)"
)
# The home page, under any of its usual names and in any language.
HOME = r"(?i)^[^/?]*(?:/[a-z]{2}(?:[-_/][a-z]{2})?)?(?:/(?:index|default|home)(?:\.[a-z]+)?)?$"
# The host's pages differ if this many other texts are this many times as long as the shared one.
OTHER_TEXTS, LONGER_BY = 2, 2
# Plain text below this length, like any JSON or XML, is an endpoint's reply and no page.
_PAGE_LIKE_CHARS = 100

Neighbourhood = Literal["path", "section", "host"]
_PLACES = {"path": re.compile(PATH), "section": re.compile(SECTION), "host": re.compile("")}
_HOME = re.compile(HOME)


class SharedText(NamedTuple):
    """A summary of the pages of one host that return the same text.

    Each field says how it is summed up, and from which fact about those pages, so that a scan and a live gate agree.
    """

    urls: Annotated[int, "distinct", "page"]
    paths: Annotated[int, "distinct", "path"]
    sections: Annotated[int, "distinct", "section"]
    chars: Annotated[int, "median", "text_chars"]
    paths_beside_home: Annotated[int, "distinct", "path_beside_home"]
    is_notice: Annotated[bool, "any", "is_notice"]
    is_reply: Annotated[bool, "any", "is_reply"]
    # Copies that differ in an id are two versions.
    versions: Annotated[int, "distinct", "digest"]
    has_home: Annotated[bool, "any", "is_home"]
    leaves: Annotated[int, "distinct", "leaf"]
    # Of those that are numbered pages of a listing: how many listings, how many numbers, and the lowest number.
    listings: Annotated[int, "distinct", "listing"]
    numbers: Annotated[int, "distinct", "number"]
    first_number: Annotated[int, "least", "number"]

    def neighbourhood(self, limits: Thresholds) -> Neighbourhood:
        """Where to look for the texts that contradict this one."""
        # URLs that differ only in their query may be one page, and a terse reply may be all that one endpoint says.
        if self.paths < limits.host_urls:
            return "path"
        return "section" if self.sections == 1 and self.is_reply else "host"

    def finding(self, other_chars: Iterable[int], limits: Thresholds) -> Finding | None:
        """The finding, if these pages have collapsed to this text.

        `other_chars` has the length of each other text in its neighbourhood, or of the longest few.
        """
        others = sorted(other_chars, reverse=True)
        if self.urls < limits.host_urls:
            return None
        if self.is_a_listing(limits):
            same = f"{self.numbers} numbered pages of this listing return exactly the text of page {self.first_number}"
            return Finding("repeated_listing", same)
        if len(others) < OTHER_TEXTS:
            return self._everywhere(limits)
        if self.is_notice and others[OTHER_TEXTS - 1] >= LONGER_BY * self.chars:
            same = f"{self.urls} URLs on this host return this same text of about {self.chars} characters"
            return Finding("host_collapse", f"{same}; its other pages differ, with up to {others[0]}")
        if self.has_home and not self.is_reply and self.paths_beside_home >= limits.host_urls:
            return Finding(
                "host_collapse", f"{self.paths_beside_home} paths on this host return the text of its home page"
            )
        return None

    def _everywhere(self, limits: Thresholds) -> Finding | None:
        """The finding for a host with no other pages to go by.

        It takes exactly one page, under unlike paths.
        """
        is_one_page = self.is_notice and self.versions == 1 and not self.is_reply and self.chars >= TERSE_CHARS
        if (
            not is_one_page
            or (self.sections == 1 and self.leaves < limits.host_urls)
            or self.paths_beside_home < limits.host_urls
        ):
            return None
        same = f"{self.paths} paths on this host return exactly this text"
        return Finding("host_collapse", f"{same} of {self.chars} characters")

    def is_a_listing(self, limits: Thresholds) -> bool:
        """Whether these are the pages of one listing, which ought to differ. An API may well run out of items."""
        return self.listings == self.versions == 1 and self.numbers >= limits.host_urls and not self.is_reply

    def spares(self, page: str, longest_chars: int, limits: Thresholds) -> bool:
        """Whether a page keeps its verdict although it has this text.

        Dead paths often serve the home page. That itself is good, unless it has been much longer.
        """
        if self.is_a_listing(limits):
            return listing_of(page)[1] in (None, self.first_number)
        return is_home(page) and longest_chars < LONGER_BY * self.chars


# How each field of a `SharedText` is summed up, and from which fact.
SUMMARY: dict[str, tuple[str, str]] = {name: field.__metadata__ for name, field in SharedText.__annotations__.items()}


def is_reply(kind: Any, chars: Any) -> Any:
    """Whether a body is an endpoint's reply and no page. It takes plain values or polars expressions."""
    return (kind == "json") | (kind == "xml") | ((kind == "text") & (chars < _PAGE_LIKE_CHARS))


def wrong_page(owner: str) -> Finding:
    """The finding for a settled page that changed to a text which `owner` had first."""
    return Finding("wrong_page", f"exactly the text of {owner}, in place of the one that this URL has had")


def is_home(page: str) -> bool:
    """Whether a page is a site's home page, under any of its usual names."""
    return bool(_HOME.match(page))


def place_of(page: str, neighbourhood: Neighbourhood) -> str:
    """The path, section or host that a page belongs to, as a key for grouping."""
    found = _PLACES[neighbourhood].match(page)
    return found[0] if found else ""


def listing_of(page: str) -> tuple[str | None, int | None]:
    """The listing that a page is a numbered part of, and its number."""
    found = re.search(PAGE_NUMBER, page)
    return (re.sub(PAGE_NUMBER, "", page, count=1), int(found[1])) if found else (None, None)
