"""The rules that look across a host's URLs. Scans and the live gate share them, and feed them summaries."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

from fetchaudit.drift.findings import Finding
from fetchaudit.drift.sizes import TERSE_CHARS
from fetchaudit.model.config import Thresholds

# Patterns for a page's name, which Python and polars read alike: its path, and that up to the end of its first folder.
PATH, SECTION = r"^[^?]*", r"^[^/?]*(?:/[^/?]*/)?"
# The home page, under any of its usual names and in any language.
HOME = r"(?i)^[^/?]*(?:/[a-z]{2}(?:[-_/][a-z]{2})?)?(?:/(?:index|default|home)(?:\.[a-z]+)?)?$"
# The host's pages differ if this many other texts are this many times as long as the crowd's.
OTHER_TEXTS, LONGER_BY = 2, 2
# Plain text below this length, like any JSON or XML, is an endpoint's reply and no page.
PAGE_LIKE_CHARS = 100
STRUCTURED = ("json", "xml")

Neighbourhood = Literal["path", "section", "host"]
_PLACES = {"path": re.compile(PATH), "section": re.compile(SECTION), "host": re.compile("")}
_HOME = re.compile(HOME)


class Crowd(NamedTuple):
    """The URLs that share one text."""

    urls: int
    paths: int
    sections: int
    chars: int
    # Those of its paths that are not the home page's.
    dead_paths: int
    is_notice: bool
    is_reply: bool
    # Its copies do not differ even in an id.
    is_exact: bool
    has_home: bool

    def neighbourhood(self, limits: Thresholds) -> Neighbourhood:
        """Where to look for texts that contradict it."""
        # URLs that differ only in their query may be one page, and a terse reply may be all that one endpoint says.
        if self.paths < limits.host_urls:
            return "path"
        return "section" if self.sections == 1 and self.is_reply else "host"

    def finding(self, other_chars: Iterable[int], limits: Thresholds) -> Finding | None:
        """`other_chars` has the length of each other text in its neighbourhood, or of the longest few."""
        others = sorted(other_chars, reverse=True)
        if self.urls < limits.host_urls:
            return None
        if len(others) < OTHER_TEXTS:
            return self._everywhere(limits)
        if self.is_notice and others[OTHER_TEXTS - 1] >= LONGER_BY * self.chars:
            same = f"{self.urls} URLs on this host return this same text of about {self.chars} characters"
            return Finding("host_collapse", f"{same}; its other pages differ, with up to {others[0]}")
        if self.has_home and not self.is_reply and self.dead_paths >= limits.host_urls:
            return Finding("host_collapse", f"{self.dead_paths} paths on this host return the text of its home page")
        return None

    def _everywhere(self, limits: Thresholds) -> Finding | None:
        """With no other pages to go by, it takes exactly one page, in several parts of the site."""
        is_one_page = self.is_notice and self.is_exact and not self.is_reply and self.chars >= TERSE_CHARS
        if not is_one_page or self.sections == 1 or self.dead_paths < limits.host_urls:
            return None
        same = f"{self.paths} paths, in different parts of this host, return exactly this text"
        return Finding("host_collapse", f"{same} of {self.chars} characters")

    def spares(self, page: str, longest_chars: int) -> bool:
        """Dead paths often serve the home page. That itself is good, unless it has been much longer."""
        return is_home(page) and longest_chars < LONGER_BY * self.chars


def wrong_page(owner: str) -> Finding:
    """For a settled page that changed to a text which `owner` had first, when `owner` never had the text it left."""
    return Finding("wrong_page", f"exactly the text of {owner}, in place of the one that this URL has had")


def is_home(page: str) -> bool:
    return bool(_HOME.match(page))


def place_of(page: str, neighbourhood: Neighbourhood) -> str:
    found = _PLACES[neighbourhood].match(page)
    return found[0] if found else ""
