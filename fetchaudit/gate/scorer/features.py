"""The numbers that the scorer sees of a document: the weight of its wording, part by part, and its shape."""

from collections.abc import Iterator, Sequence
from itertools import chain
from string import ascii_uppercase, digits

import numpy as np
from numpy.typing import NDArray

from fetchaudit.model.enums import ContentKind
from fetchaudit.model.judgement import Document
from fetchaudit.model.records import Fetch

Positions = NDArray[np.int64]
Floats = NDArray[np.float64]

HASH_BITS = 19
# Two characters are a word in Chinese, and six reach across a space in English.
_RUN_LENGTHS = (2, 4, 6)
_GAP = "\0" * (max(_RUN_LENGTHS) - 1)
_MIXER, _SHIFT = np.uint32(0x9E3779B1), np.uint32(32 - HASH_BITS)
_PAIR_MIXER = np.uint32(0x85EBCA6B)
_ZERO, _NINE = np.uint32(ord("0")), np.uint32(ord("9"))
# A few words are less sure than their weights say.
_DAMPING_CHARS = 20

# Passages of the main text are this long, and overlap by half.
PASSAGE_CHARS = 100
_STEP = PASSAGE_CHARS // 2
_LINE_CHARS, _OPENING_CHARS = 150, 250
_START_CHARS, _END_CHARS = 1200, 300
# With less main text, a notice may be in what was taken for a menu.
_LEAST_MAIN_CHARS = 30
PARTS = 4
# Each byte as the first of its class: capitals, digits, stops or spaces.
_CLASSES = bytes.maketrans(
    f"{ascii_uppercase}{digits},".encode(), b"A" * len(ascii_uppercase) + b"0" * len(digits) + b"."
)
# Good pages have these too, so their weight says little. How often they come, in how short a text, says more.
_TELLING_STEMS = (b"{{", b"ookie", b"oading", b"$")


class Texts:
    """Text `n` lies from `starts[n]` to `ends[n]` in one array of characters."""

    def __init__(self, texts: Sequence[str]) -> None:
        spaced = [f" {text.lower()} " if text else "" for text in texts]
        lengths = np.fromiter(map(len, spaced), np.int64, len(spaced))
        self.ends: Positions = np.cumsum(lengths + len(_GAP)) - len(_GAP)
        self.starts: Positions = self.ends - lengths
        codes = np.frombuffer(_GAP.join([*spaced, _GAP]).encode("utf-32-le", "replace"), np.uint32)
        self._codes = _with_long_numbers_alike(codes)

    def hashes(self) -> Iterator[NDArray[np.uint32]]:
        """For each length, the hash of the run that starts at each position."""
        pairs = (self._codes[:-1] * _PAIR_MIXER + self._codes[1:]) * _MIXER
        pairs ^= pairs >> np.uint32(15)
        count = len(self._codes) - len(_GAP)
        runs = pairs[:count] * _MIXER
        for length in _RUN_LENGTHS:
            if length > _RUN_LENGTHS[0]:
                runs = (runs + pairs[length - 2 : length - 2 + count]) * _MIXER
            yield runs >> _SHIFT

    def running_weights(self, weights: NDArray[np.int8]) -> Positions:
        """For each row of weights, the total before each position. Whole numbers add up alike in any batch."""
        each = np.zeros((len(weights), len(self._codes) - len(_GAP) + 1), np.int16)
        for hashes in self.hashes():
            buckets = hashes.astype(np.intp)
            for total, row in zip(each[:, 1:], weights, strict=True):
                total += row.take(buckets, mode="wrap")
        return np.cumsum(each, 1, np.int64)


def _with_long_numbers_alike(codes: NDArray[np.uint32]) -> NDArray[np.uint32]:
    """Four digits or more become zeros, so that ticket 5404 has no status in it."""
    is_digit = codes - _ZERO <= _NINE - _ZERO
    pairs = is_digit[:-1] & is_digit[1:]
    starts = np.flatnonzero(pairs[:-2] & pairs[2:])
    if len(starts):
        codes = codes.copy()
        codes[starts[:, None] + np.arange(4)] = _ZERO
    return codes


def damping(lengths: Positions) -> Floats:
    return np.sqrt(lengths + _DAMPING_CHARS)


def weight_between(running: Positions, starts: Positions, ends: Positions) -> Floats:
    return (running[:, ends] - running[:, starts]) / damping(ends - starts)


def parts_of(page: Document) -> tuple[str, str, str, str]:
    """The title, headings, `noscript` text and main text, as far as they are read."""
    main = (
        page.main if len(page.main) >= _LEAST_MAIN_CHARS else page.text.removeprefix(page.title).lstrip() or page.main
    )
    if len(main) > _START_CHARS + _END_CHARS:
        main = f"{main[:_START_CHARS]} {main[-_END_CHARS:]}"
    return page.title[:_LINE_CHARS], " ".join(page.headings)[:_LINE_CHARS], page.noscript[:_OPENING_CHARS], main


def opening_of(page: Document) -> str:
    """Where a notice says what it is."""
    title, headings, noscript, main = parts_of(page)
    return " ".join(filter(None, (title, headings, main[: 2 * _OPENING_CHARS] or noscript)))


def wording_features(pages: Sequence[Document], weights: NDArray[np.int8]) -> Floats:
    """`weights` has a row for each way of weighing."""
    texts = Texts([part for page in pages for part in parts_of(page)])
    running = texts.running_weights(weights)
    starts, ends = texts.starts[PARTS - 1 :: PARTS], texts.ends[PARTS - 1 :: PARTS]
    passages, firsts, counts = passage_weights(running, starts, ends)
    by_part = weight_between(running, texts.starts, texts.ends).reshape(len(weights), -1, PARTS)
    return np.vstack(
        (
            *by_part.transpose(2, 0, 1),
            weight_between(running, starts, np.minimum(starts + _OPENING_CHARS, ends)),
            weight_between(running, np.maximum(ends - _OPENING_CHARS, starts), ends),
            passages[:, firsts],
            np.maximum.reduceat(passages, firsts, 1),
            np.minimum.reduceat(passages, firsts, 1),
            np.add.reduceat(passages, firsts, 1) / counts,
            np.add.reduceat(np.maximum(passages, 0), firsts, 1) / np.sqrt(counts),
        )
    ).T


def passage_weights(running: Positions, starts: Positions, ends: Positions) -> tuple[Floats, Positions, Positions]:
    """The weight of every passage of these texts; and of each text, its first passage and how many it has."""
    counts = np.maximum(1, (ends - starts - 1) // _STEP)
    firsts = np.cumsum(counts) - counts
    begins = np.repeat(starts - firsts * _STEP, counts) + np.arange(counts.sum()) * _STEP
    return weight_between(running, begins, np.minimum(begins + PASSAGE_CHARS, np.repeat(ends, counts))), firsts, counts


def heaviest_passage(page: Document, weights: NDArray[np.int8]) -> str:
    parts = [part for part in parts_of(page) if part] or [""]
    texts = Texts(parts)
    passages, firsts, _ = passage_weights(texts.running_weights(weights), texts.starts, texts.ends)
    heaviest = int(passages.sum(0).argmax())
    number = int(np.searchsorted(firsts, heaviest, "right")) - 1
    part, start = parts[number], (heaviest - int(firsts[number])) * _STEP
    # Widen it to whole words.
    start = max(part.rfind(" ", max(0, start - _STEP // 2), start) + 1, start - _STEP // 2) if start else 0
    end = part.find(" ", start + PASSAGE_CHARS, start + PASSAGE_CHARS + _STEP // 2)
    return part[start : end if end > 0 else start + PASSAGE_CHARS + _STEP // 2]


def shape_features(fetches: Sequence[Fetch], pages: Sequence[Document]) -> Floats:
    counts = np.fromiter(chain.from_iterable(map(_shape, fetches, pages)), np.int64)
    return np.log1p(counts.reshape(len(pages), -1))


def _shape(fetch: Fetch, page: Document) -> tuple[int, ...]:
    main, lines = page.main.encode(errors="replace"), " ".join((page.title, *page.headings))
    count, size = main.translate(_CLASSES).count, len(main) + 1
    return (
        *(len(page.source), len(page.text), page.main_chars, len(page.main), len(main), page.paragraph_chars),
        *(len(page.title), len(page.noscript), len(page.headings)),
        *(page.links, page.link_chars, page.images, page.form_fields),
        # Menus that are run together have many capitals and few stops.
        *(100 * count(b"A") // size, 100 * count(b"0") // size, 100 * count(b".") // size, 100 * count(b" ") // size),
        *(main.endswith(b"."), "404" in lines, *map(main.count, _TELLING_STEMS)),
        *(page.kind == ContentKind.HTML, page.kind == ContentKind.JSON, page.has_script, page.has_paragraph),
        *(page.has_table, page.has_code, page.has_password, page.is_unindexed, page.is_styled_as_error),
        *(fetch.summary, fetch.paged or fetch.preview or fetch.chunk),
    )
