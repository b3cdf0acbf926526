"""What a rule is, and what it sees."""

from collections.abc import Callable
from dataclasses import dataclass

from msgspec import Struct

from fetchaudit.model.config import Thresholds
from fetchaudit.model.enums import ContentKind, Verdict
from fetchaudit.model.judgement import Document
from fetchaudit.model.records import Fetch
from fetchaudit.model.secrets import masked_start

EXAMPLE_URL = "https://site.example/shop/item-4711"
_QUOTE_CHARS = 120


class Scored(Struct, gc=False):
    """The scorer's finding on a page that it takes for garbage."""

    rule: str
    reason: str


class Case(Struct, gc=False):
    fetch: Fetch
    page: Document  # an empty one if no body was logged
    limits: Thresholds
    status: int | None  # the log's, or the one in a tool's envelope
    scored: Scored | None = None

    @property
    def is_whole(self) -> bool:
        """The body claims to be the whole page."""
        return not (self.fetch.paged or self.fetch.preview or self.fetch.summary)

    @property
    def readable_chars(self) -> int:
        """Without the title, and what only a browser with no scripts shows."""
        page = self.page
        return len(page.text) - len(page.noscript) - (len(page.title) if page.kind == ContentKind.HTML else 0)


# Returns the evidence, if the rule holds.
Finder = Callable[[Case], str | None]


@dataclass(frozen=True, eq=False)
class Rule:
    """It holds when `find` does, and when the scorer names it. `hit` gets its verdict, and `near_miss` does not."""

    name: str
    verdict: Verdict
    about: str
    hit: str | Fetch = ""
    near_miss: str | Fetch = ""
    find: Finder | None = None
    # It is not tried on a page with a long main text.
    short_only: bool = True


def rule(
    verdict: Verdict, *, hit: str | Fetch, near_miss: str | Fetch, short_only: bool = True
) -> Callable[[Finder], Rule]:
    return lambda find: Rule(find.__name__, verdict, (find.__doc__ or "").rstrip("."), hit, near_miss, find, short_only)


def quoted(text: str, chars: int = _QUOTE_CHARS) -> str:
    return f'"{masked_start(text.strip(), chars)}"'


def quoted_on_page(text: str, page: Document) -> str:
    return f"{quoted(text)} on a page of {len(page.text)} characters"
