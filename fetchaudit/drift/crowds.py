"""Many URLs of one host that return one short text. Scans and the live gate share the rule, and feed it summaries."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

from fetchaudit.drift.findings import Finding
from fetchaudit.model.config import Thresholds

# A page's name without its query, and that up to the end of its first folder. Python and polars read these alike.
PATH, SECTION = r"^[^?]*", r"^[^/?]*(?:/[^/?]*/)?"
# The host's pages differ if this many other texts are this many times as long as the crowd's.
OTHER_TEXTS, LONGER_BY = 2, 2
# Plain text below this length, like any JSON or XML, is an endpoint's reply and no page.
PAGE_LIKE_CHARS = 100
STRUCTURED = ("json", "xml")

Neighbourhood = Literal["path", "section", "host"]
_PLACES = {"path": re.compile(PATH), "section": re.compile(SECTION), "host": re.compile("")}


class Crowd(NamedTuple):
    """The URLs that share one text."""

    urls: int
    paths: int
    sections: int
    chars: int
    is_reply: bool

    def neighbourhood(self, limits: Thresholds) -> Neighbourhood:
        """Where to look for texts that contradict it."""
        # URLs that differ only in their query may be one page, and a terse reply may be all that one endpoint says.
        if self.paths < limits.host_urls:
            return "path"
        return "section" if self.sections == 1 and self.is_reply else "host"

    def finding(self, other_chars: Iterable[int], limits: Thresholds) -> Finding | None:
        """`other_chars` has the length of each other text in its neighbourhood, or of the longest few."""
        longer = [chars for chars in other_chars if chars >= LONGER_BY * self.chars]
        if self.urls < limits.host_urls or len(longer) < OTHER_TEXTS:
            return None
        same = f"{self.urls} URLs on this host return this same text of about {self.chars} characters"
        return Finding("host_collapse", f"{same}; its other pages differ, with up to {max(longer)}")


def place_of(page: str, neighbourhood: Neighbourhood) -> str:
    found = _PLACES[neighbourhood].match(page)
    return found[0] if found else ""
