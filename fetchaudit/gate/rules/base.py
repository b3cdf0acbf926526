"""What a rule is: a cheap test of a whole batch, and a close look at each fetch that the test picks out."""

import re
from collections.abc import Callable, Set
from dataclasses import dataclass
from typing import Any

from fetchaudit.gate.batch import Batch, Case
from fetchaudit.gate.columns import Mask
from fetchaudit.model.enums import ContentKind, Verdict
from fetchaudit.model.judgement import Document
from fetchaudit.model.records import Fetch
from fetchaudit.model.secrets import masked, masked_start

EXAMPLE_URL = "https://site.example/shop/item-4711"
_REASON_CHARS = 240
_UNPRINTABLE = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")
_QUOTE_CHARS = 120
_PLAIN_TYPES, _PLAIN_SUFFIXES = ("text/plain", "text/csv", "text/calendar"), (".txt", ".csv", ".tsv", ".ics")

# Returns the evidence, if the rule holds.
Finder = Callable[[Case], str | None]


@dataclass(frozen=True, eq=False)
class Rule:
    """One reason to give a verdict. It holds where `find` gives evidence, and where the scorer names it.

    `hit` is a body that gets its verdict, and `near_miss` one that does not.
    """

    name: str
    verdict: Verdict
    about: str
    hit: str | Fetch = ""
    near_miss: str | Fetch = ""
    find: Finder | None = None
    # `find` sees only the fetches that pass all of these that the rule has: a test of the batch's columns,
    where: Callable[[Batch], Mask] | None = None
    # any of these phrases in the words of a short page,
    phrases: tuple[str, ...] = ()
    # any of these texts in the `headline`, in lower case,
    titles: tuple[str, ...] = ()
    # and any of these texts in the markup or headers of a page that is bare or that the scorer flags.
    markup: tuple[str, ...] = ()

    def findings(self, batch: Batch, among: Set[int] | None = None) -> list[tuple[int, str]]:
        """The row and the evidence of each fetch that the rule holds for, of all or of those `among` some rows."""
        passes = self.where(batch) & batch.every_row if self.where else batch.every_row
        if not (passes and self.find):
            return []
        rows = batch.rows(passes) if among is None else filter(passes.to_bytes(batch.size).__getitem__, among)
        return [(row, evidence) for row in rows if (evidence := self.find(batch.case(row)))]


def rule(verdict: Verdict, *, hit: str | Fetch, near_miss: str | Fetch, **tests: Any) -> Callable[[Finder], Rule]:
    """Make a rule of a function that finds evidence. Its name and docstring become the rule's."""
    return lambda find: Rule(find.__name__, verdict, (find.__doc__ or "").rstrip("."), hit, near_miss, find, **tests)


def is_plain_file(fetch: Fetch, document: Document) -> bool:
    """Whether a body is a text file, by its URL or its type, and not the text that a tool took from a page."""
    if document.kind != ContentKind.TEXT:
        return False
    is_typed_so = (fetch.content_type or "").startswith(_PLAIN_TYPES) and not (fetch.tool or fetch.envelope)
    return is_typed_so or fetch.url.partition("?")[0].endswith(_PLAIN_SUFFIXES)


def headline(document: Document) -> str:
    """The title and the first heading, a line each."""
    return f"{document.title}\n{document.headings[0]}" if document.headings else document.title


def quoted(text: str, chars: int = _QUOTE_CHARS) -> str:
    """The start of a text, masked and in quotes."""
    return f'"{masked_start(text.strip(), chars)}"'


def quoted_on_page(text: str, document: Document) -> str:
    """A quote, and the length of the page that it is from."""
    return f"{quoted(text)} on a page of {len(document.text)} characters"


def tidy_reason(reason: str) -> str:
    """A reason as it is stored: one short line, with no secret."""
    return masked(_UNPRINTABLE.sub(" ", reason))[:_REASON_CHARS]
