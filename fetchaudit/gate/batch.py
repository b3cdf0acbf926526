"""A batch of fetches as columns, by which each rule finds the few that it has to look at."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain, repeat
from operator import attrgetter, contains, getitem
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fetchaudit.model.config import Thresholds
from fetchaudit.model.enums import ContentKind
from fetchaudit.model.judgement import Document
from fetchaudit.model.records import Fetch

Mask = NDArray[np.bool_]

NO_DOCUMENT = Document(ContentKind.TEXT, "", "", "", 0)
SAMPLE_CHARS = 1000
FAILURE_STATUS = 400

_LENGTHS = ("source", "text", "main", "title", "noscript", "headings")
_COUNTS = ("main_chars", "paragraph_chars", "links", "link_chars", "images", "form_fields")
_SHAPE_FLAGS = (
    *("has_script", "has_paragraph", "has_table", "has_code", "has_password", "is_unindexed", "is_styled_as_error"),
)
_DOCUMENT_FLAGS = (*_SHAPE_FLAGS, "is_examined", "closed", "cut")
_FETCH_FLAGS = (
    *("summary", "paged", "preview", "is_retrieved", "pageable", "error", "headers", "final_url", "content_type"),
    *("content_length", "logged_cut", "tool", "tool_cap", "envelope_warning", "envelope_status", "method"),
)
_KINDS = {kind: number for number, kind in enumerate(ContentKind)}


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

    `length.NAME` is a column of the lengths of that field of `Document`, and `count.NAME` of its values. `flag.NAME`
    says where that field of `Document` or `Fetch` is set.
    """

    def __init__(self, fetches: Sequence[Fetch], documents: Sequence[Document | None], limits: Thresholds) -> None:
        self.fetches, self.limits, self.size = fetches, limits, len(fetches)
        self.documents = parsed = [document or NO_DOCUMENT for document in documents]
        # By row: the findings that the scorer is sure of, and the others.
        self.scored: dict[int, Scored] = {}
        self.doubts: dict[int, Scored] = {}
        numbers = chain(map(len, _fields(parsed, _LENGTHS)), _fields(parsed, _COUNTS))
        flags = chain(_fields(parsed, _DOCUMENT_FLAGS), _fields(fetches, _FETCH_FLAGS), documents)
        self._numbers = np.fromiter(numbers, np.int64).reshape(-1, self.size)
        self._flags = np.frombuffer(bytes(map(bool, flags)), np.bool_).reshape(-1, self.size)
        self.length: Any = SimpleNamespace(**dict(zip(_LENGTHS, self._numbers, strict=False)))
        self.count: Any = SimpleNamespace(**dict(zip(_COUNTS, self._numbers[len(_LENGTHS) :], strict=True)))
        self.flag: Any = SimpleNamespace(**dict(zip(_DOCUMENT_FLAGS + _FETCH_FLAGS, self._flags, strict=False)))
        self.has_body: Mask = self._flags[-1]
        kinds = np.frombuffer(bytes(map(_KINDS.__getitem__, _fields(parsed, ["kind"]))), np.uint8)
        self.is_html, self.is_json, self.is_xml, self.is_text = kinds == np.arange(len(_KINDS))[:, None]
        # A long page is no notice, and most rules leave it alone.
        self.is_short: Mask = self.flag.is_examined | ~self.has_body
        # The body claims to be the whole page.
        self.is_whole: Mask = ~(self.flag.paged | self.flag.preview | self.flag.summary)
        self.readable_chars = self.length.text - self.length.noscript - self.length.title * self.is_html
        self._statuses = [*(map(_status, fetches) if self.flag.envelope_status.any() else _fields(fetches, ["status"]))]
        # It is -1 where there is none.
        self.status = np.array([-1 if status is None else status for status in self._statuses], np.int64)

    def case(self, row: int) -> Case:
        """One fetch of the batch."""
        facts = self._statuses[row], int(self.readable_chars[row]), self.scored.get(row)
        return Case(self.fetches[row], self.documents[row], self.limits, *facts)

    @cached_property
    def shapes(self) -> NDArray[np.float64]:
        """What the scorer sees of each document beside its words."""
        is_part = self.flag.paged | self.flag.preview | self.flag.is_retrieved
        flags = self._flags[: len(_SHAPE_FLAGS)], self.is_html, self.is_json, self.flag.summary, is_part
        shapes: NDArray[np.float64] = np.log1p(np.concatenate((self._numbers, flags[0], flags[1:])).T)
        return shapes

    @cached_property
    def sources(self) -> list[str]:
        """Each body, without blanks at its ends."""
        return [*_fields(self.documents, ["source"])]

    def where(self, values: Iterable[object]) -> Mask:
        """Where these values, one for each fetch, are true."""
        return np.frombuffer(bytes(map(bool, values)), np.bool_)

    def starts_with(self, pattern: re.Pattern[str]) -> Mask:
        """Where the body starts with a match of this pattern."""
        return self.where(map(pattern.match, self.sources))

    def opens_with_any(self, characters: str) -> Mask:
        """Where the start of the body or of its text has any of these characters, which few have."""
        samples: list[Any] = [*map(getitem, _fields(self.documents, ["source", "text"]), repeat(slice(SAMPLE_CHARS)))]
        found = np.zeros(len(samples), np.bool_)
        for character in filter("".join(samples).__contains__, characters):
            found |= self.where(map(contains, samples, repeat(character)))
        return found[: self.size] | found[self.size :]


def _fields(structs: Sequence[object], names: Iterable[str]) -> Iterable[Any]:
    """The first of these fields of every struct, then the second, and so on."""
    return chain.from_iterable(map(map, map(attrgetter, names), repeat(structs)))


def _status(fetch: Fetch) -> int | None:
    has_failed = fetch.status is not None and fetch.status >= FAILURE_STATUS
    return fetch.status if has_failed or fetch.envelope_status is None else fetch.envelope_status
