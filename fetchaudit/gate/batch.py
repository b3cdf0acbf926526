"""A batch of fetches as columns, by which each rule finds the few that it has to look at."""

import re
from collections.abc import Sequence
from itertools import compress, repeat
from operator import attrgetter, contains
from types import SimpleNamespace
from typing import Any, NamedTuple

from fetchaudit.gate.columns import Fields, Mask, Numbers, mask_of, where
from fetchaudit.model.config import Thresholds
from fetchaudit.model.enums import ContentKind
from fetchaudit.model.judgement import Document
from fetchaudit.model.records import Fetch

NO_DOCUMENT = Document(ContentKind.TEXT, "", "", "", 0)
SAMPLE_CHARS = 1000
FAILURE_STATUS = 400

_LENGTHS = Fields("source", "text", "main")
_DOCUMENT_FLAGS = Fields(
    *("is_examined", "closed", "cut", "headings", "links", "has_script", "has_table", "has_code", "has_password")
)
_FETCH_FLAGS = Fields(
    *("summary", "paged", "preview", "is_retrieved", "pageable", "error", "headers", "final_url", "content_type"),
    *("content_length", "logged_cut", "tool", "tool_cap", "envelope_warning", "envelope_status", "method"),
)
_KINDS = tuple(ContentKind)
_HTML = ContentKind.HTML
_SOURCE, _TEXT, _STATUS = map(attrgetter, ("source", "text", "status"))


class Scored(NamedTuple):
    """The scorer's finding on a document that it takes for garbage, or nearly so."""

    rule: str
    reason: str
    is_sure: bool


class Case(NamedTuple):
    """One fetch of a batch, as a rule sees it once it has picked it out."""

    fetch: Fetch
    # An empty one if no body was logged.
    document: Document
    limits: Thresholds
    # The log's, or the one in a tool's envelope.
    status: int | None
    # The length of the text without the title, and without what only a browser with no scripts shows.
    readable_chars: int
    scored: Scored | None


class Batch:
    """Fetches with the same thresholds, and their documents.

    `length.NAME` is a column of the lengths of that field of `Document`. `flag.NAME` says where that field of
    `Document` or `Fetch` is set.
    """

    def __init__(self, fetches: Sequence[Fetch], documents: Sequence[Document | None], limits: Thresholds) -> None:
        self.fetches, self.limits, self.size = fetches, limits, len(fetches)
        self.documents = parsed = [document or NO_DOCUMENT for document in documents]
        # By row: the findings that the scorer is sure of, and the others.
        self.scored: dict[int, Scored] = {}
        self.doubts: dict[int, Scored] = {}
        self.every_row: Mask = mask_of(b"\1" * self.size)
        self.length: Any = SimpleNamespace(**_LENGTHS.lengths(parsed))
        self.flag: Any = SimpleNamespace(**_DOCUMENT_FLAGS.flags(parsed), **_FETCH_FLAGS.flags(fetches))
        self.has_body = where(documents)
        kinds = [mask_of([one.kind is kind for one in parsed]) for kind in _KINDS]
        self.is_html, self.is_json, self.is_xml, self.is_text = kinds
        # A long page is no notice, and most rules leave it alone.
        self.is_short: Mask = self.flag.is_examined | ~self.has_body
        # The body claims to be the whole page.
        self.is_whole: Mask = ~(self.flag.paged | self.flag.preview | self.flag.summary)
        self.readable_chars = Numbers(
            [len(one.text) - len(one.noscript) - len(one.title) * (one.kind is _HTML) for one in parsed]
        )
        self._statuses = [*map(_status if self.flag.envelope_status else _STATUS, fetches)]
        # It is -1 where there is none.
        self.status = Numbers([-1 if status is None else status for status in self._statuses])

    def rows(self, mask: Mask) -> list[int]:
        """The rows at which a mask is set."""
        mask &= self.every_row
        return [*compress(range(self.size), mask.to_bytes(self.size))] if mask else []

    def case(self, row: int) -> Case:
        """One fetch of the batch."""
        facts = self._statuses[row], self.readable_chars.values[row], self.scored.get(row)
        return Case(self.fetches[row], self.documents[row], self.limits, *facts)

    def starts_with(self, pattern: re.Pattern[str]) -> Mask:
        """Where the body starts with a match of this pattern."""
        return where(map(pattern.match, map(_SOURCE, self.documents)))

    def is_ascii(self) -> Mask:
        """Where the text has only ASCII characters."""
        return mask_of(map(str.isascii, map(_TEXT, self.documents)))

    def opens_with_any(self, characters: str) -> Mask:
        """Where the start of the body or of its text has any of these characters, which few have."""
        samples, found = [one.source[:SAMPLE_CHARS] + one.text[:SAMPLE_CHARS] for one in self.documents], 0
        for character in filter("".join(samples).__contains__, characters):
            found |= mask_of(map(contains, samples, repeat(character)))
        return found


def _status(fetch: Fetch) -> int | None:
    has_failed = fetch.status is not None and fetch.status >= FAILURE_STATUS
    return fetch.status if has_failed or fetch.envelope_status is None else fetch.envelope_status
