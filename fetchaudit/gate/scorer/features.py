"""The numbers that the scorer sees of a document: the weight of its wording, part by part, and its shape."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain, pairwise
from string import ascii_uppercase, digits
from struct import Struct
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from fetchaudit.model.judgement import Document
from fetchaudit.model.records import Fetch
from fetchaudit.model.words import Positions, Words

Floats = NDArray[np.float64]

# A passage is this many words of the main text. Passages overlap by half.
PASSAGE_WORDS = 16
_STEP = PASSAGE_WORDS // 2
_OPENING_WORDS, _KIND_WORDS = 40, 90
# A few words are less sure than their weights say.
_DAMPING_WORDS = 3
_LINE_CHARS, _OPENING_CHARS = 150, 500
_START_CHARS, _END_CHARS = 1200, 500
# With less main text, a notice may be in what was taken for a menu.
_LEAST_MAIN_CHARS = 30
# Each byte as the first of its class: capitals, digits, stops or spaces.
_CLASSES = bytes.maketrans(
    f"{ascii_uppercase}{digits},".encode(), b"A" * len(ascii_uppercase) + b"0" * len(digits) + b"."
)
# Good pages have these too, so their weight says little. How often they come, in how short a text, says more.
_TELLING_STEMS = (b"{{", b"ookie", b"oading", b"$", b"|", b"?", "©".encode())
_WORD_IN_A_NAME = re.compile(r"[A-Z]?[^\W\dA-Z_]{3,}|[A-Z]{3,}(?![a-z])|\b[45]\d\d\b")
_ASKED_WEIGHT, _ASKED_SHARE = 24, 0.4
_STEM_CHARS = 5
_FILE_NAME = re.compile(r"(?i)\.(?:txt|csv|tsv|json|xml|ya?ml|ini|cfg|log|sha\d*|md5)$|(?:^|[/.])(?:api|v\d)[/.]")
_SHAPE = Struct("23q")


class Parts(NamedTuple):
    """The texts of a document that the scorer reads."""

    title: str
    headings: str
    noscript: str
    main: str

    @property
    def opening(self) -> str:
        """The title, the headings and the start of the text, where a notice says what it is."""
        return " ".join(filter(None, (self.title, self.headings, self.main[:_OPENING_CHARS] or self.noscript)))


PARTS = len(Parts._fields)


def parts_of(document: Document) -> Parts:
    """The texts of a document, as far as they are read."""
    main, title = document.main, document.title
    if len(main) < _LEAST_MAIN_CHARS:
        main = document.text.removeprefix(title).lstrip() or main
    if len(main) > _START_CHARS + _END_CHARS:
        main = f"{main[:_START_CHARS]} {main[-_END_CHARS:]}"
    headings = " ".join(document.headings)[:_LINE_CHARS]
    return Parts(title[:_LINE_CHARS], headings, document.noscript[: 2 * _LINE_CHARS], main)


def shapes_of(fetches: Iterable[Fetch], documents: Sequence[Document]) -> Floats:
    """What the scorer sees of each document beside its words."""
    cells = np.frombuffer(b"".join(map(_shape, fetches, documents)), np.int64)
    shapes: Floats = np.log1p(cells.reshape(len(documents), -1))
    return shapes


def _shape(fetch: Fetch, page: Document) -> bytes:
    # fmt: off
    return _SHAPE.pack(
        len(page.source), len(page.text), len(page.main), len(page.title), len(page.noscript), len(page.headings),
        page.main_chars, page.paragraph_chars, page.links, page.link_chars, page.images, page.form_fields,
        page.has_script, page.has_paragraph, page.has_table, page.has_code, page.has_password, page.is_unindexed,
        page.is_styled_as_error, page.kind == "html", page.kind == "json", bool(fetch.summary),
        bool(fetch.paged or fetch.preview or fetch.is_retrieved),
    )
    # fmt: on


class Wording:
    """The parts of some documents, weighed word by word in two ways. `training.fitting` says what each way knows."""

    def __init__(self, parts: Sequence[Parts], table: NDArray[np.int8]) -> None:
        self.parts, self.words = parts, Words([*chain.from_iterable(parts)])
        # Whole numbers add up alike in any batch.
        self._running = np.zeros((len(self.words.starts) + 1, 2), np.int32)
        self.words.weights(table).cumsum(0, out=self._running[1:])

    def features(self) -> Floats:
        """A row for each document: the weight of each part, of the main text's ends, and of its passages."""
        firsts = self.words.firsts
        starts, ends = firsts[PARTS - 1 :: PARTS], firsts[PARTS::PARTS]
        counts = np.maximum(1, (ends - starts - 1) // _STEP)
        offsets = counts.cumsum() - counts
        begins = (starts - offsets * _STEP).repeat(counts) + np.arange(offsets[-1] + counts[-1]) * _STEP
        # All spans are weighed in one go: each part, the main text's start and end, and each passage.
        weights = self._between(
            np.concatenate((firsts[:-1], starts, np.maximum(ends - _OPENING_WORDS, starts), begins)),
            np.concatenate(
                (
                    firsts[1:],
                    np.minimum(starts + _OPENING_WORDS, ends),
                    ends,
                    np.minimum(begins + PASSAGE_WORDS, ends.repeat(counts)),
                )
            ),
        )
        size = len(starts)
        passages = weights[(PARTS + 2) * size :]
        return np.concatenate(
            (
                weights[: PARTS * size].reshape(size, -1),
                weights[PARTS * size : (PARTS + 1) * size],
                weights[(PARTS + 1) * size : (PARTS + 2) * size],
                passages.take(offsets, 0),
                np.maximum.reduceat(passages, offsets),
                np.minimum.reduceat(passages, offsets),
                np.add.reduceat(np.maximum(passages, 0), offsets) / np.sqrt(counts)[:, None],
            ),
            1,
        )

    def word_counts(self) -> Positions:
        """How many words each part of each document has."""
        return (self.words.firsts[1:] - self.words.firsts[:-1] - 1).reshape(-1, PARTS)

    def openings(self, numbers: Sequence[int]) -> list[slice]:
        """The words with which each of some documents says what it is: all up to the start of its main text."""
        firsts = self.words.firsts.tolist()
        return [
            slice(firsts[at], min(firsts[at + PARTS - 1] + _KIND_WORDS, firsts[at + PARTS]))
            for at in (number * PARTS for number in numbers)
        ]

    def heaviest_passage(self, number: int) -> str:
        """The passage of one document that is most like a notice."""
        firsts = self.words.firsts[number * PARTS : (number + 1) * PARTS + 1].tolist()
        spans = [
            (start, min(start + PASSAGE_WORDS + 1, stop))
            for first, stop in pairwise(firsts)
            for start in range(first, max(stop - _STEP, min(first + 1, stop - 1)), _STEP)
        ]
        return self.words.quote(*spans[self._between(*np.array(spans).T).sum(1).argmax()]) if spans else ""

    def _between(self, starts: Positions, ends: Positions) -> Floats:
        weights: Floats = (self._running.take(ends, 0) - self._running.take(starts, 0)) / damping(ends - starts)[
            :, None
        ]
        return weights


def damping(words: Positions) -> Floats:
    """What the summed weight of so many words is divided by."""
    return np.sqrt(words + _DAMPING_WORDS)


def close_features(parts: Sequence[Parts], urls: Sequence[str], table: NDArray[np.int8]) -> Floats:
    """The features that cost too much to work out for every page: its style, and what its URL says it is about."""
    echoes = [*map(echoed_words, parts, urls)]
    counts = [(*_style(one), len(echo), names_a_file(url)) for one, echo, url in zip(parts, echoes, urls, strict=True)]
    if not any(echoes):
        return np.concatenate((np.log1p(counts), np.zeros((len(counts), 2))), 1)
    words = Words([" ".join(echo) for echo in echoes])
    weights = np.add.reduceat(words.weights(table) * ~words.is_break[:, None], words.firsts, dtype=np.int64)[:-1]
    return np.hstack((np.log1p(counts), weights / damping(np.diff(words.firsts))[:, None]))


def names_a_file(url: str) -> bool:
    """Whether a URL is that of a data file or an API, and so may well return only a few characters."""
    return bool(_FILE_NAME.search(url.partition("?")[0]))


def _style(parts: Parts) -> tuple[int, ...]:
    main = parts.main.encode(errors="replace")
    count, size = main.translate(_CLASSES).count, len(main) + 1
    # Menus that are run together have many capitals and few stops.
    shares = (100 * count(kind) // size for kind in (b"A", b"0", b".", b" "))
    is_like_a_title = parts.main.istitle() or parts.main == parts.title
    signs = main.endswith(b"."), main[:1].islower(), is_like_a_title, "404" in parts.title + parts.headings
    return size, *shares, *signs, *map(main.count, _TELLING_STEMS)


def echoed_words(parts: Parts, url: str) -> list[str]:
    """The words of a URL's path that the page opens with too, as a page about an error does and an error does not."""
    path = url.partition("://")[2].partition("/")[2].partition("?")[0].rstrip("/")
    # A notice may quote the URL that was asked for.
    if not path or path.rpartition("/")[2] in parts.main:
        return []
    opening, asked = parts.opening, _WORD_IN_A_NAME.findall(unquote(path[-200:]))
    if not any(map(opening.lower().__contains__, (word[:_STEM_CHARS].lower() for word in asked))):
        return []
    said = {word[:_STEM_CHARS].lower() for word in _WORD_IN_A_NAME.findall(opening)}
    return [word for word in asked if word[:_STEM_CHARS].lower() in said]


def is_asked_for(notice: str, url: str, table: NDArray[np.int8]) -> bool:
    """Whether the words that make a text look like a notice are in its URL too, and so are its subject."""
    words = Words([" ".join(echoed_words(Parts("", "", "", notice), url)), notice])
    echoed, whole, _ = np.add.reduceat(words.weights(table).sum(1) * ~words.is_break, words.firsts).tolist()
    return bool(echoed >= max(_ASKED_WEIGHT, _ASKED_SHARE * whole))
