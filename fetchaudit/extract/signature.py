"""What drift needs to know of a page, in a few bytes. A change to any value here needs a new `EXTRACTOR_VERSION`."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, compress

import numpy as np
from xxhash import xxh3_64_hexdigest, xxh32_intdigest

from fetchaudit.model.enums import ContentKind
from fetchaudit.model.judgement import Document, Signature
from fetchaudit.model.records import Fetch
from fetchaudit.model.text import digest, numbers_in_title

SKETCH_BYTES = 32
SKETCH_FROM_CHARS = 500
NOTICE_CHARS = 1500

_START_CHARS, _TITLE_CHARS = 300, 40
_VARYING_BYTES = b"0123456789/"
# A word with a digit or a slash in it: a ray id, a time, an address, the URL that was asked for.
_VARYING_WORD = re.compile(r"(?<![A-Za-z_.:%?=&~+-])[A-Za-z_.:%?=&~+-]*+[0-9/][A-Za-z0-9_.:%?=&~+/-]*")
# A price or a reading is content: pages that differ in one are different pages.
_MEASURE = re.compile(r"(?:^|[ $€£¥])-?[0-9]{1,4}[.,][0-9]{1,2}(?:[ %°€]|[.,] |$)|[$€£¥] ?[0-9]+")
_SIGN_OF_A_MEASURE = re.compile(r"[.,$€£¥] ?[0-9]")
# So is a count, as in "25 results". An id, a time to wait, a place in a queue and a date are not.
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
# A pattern that starts with a digit skips quickly to the next.
_QUANTITY = re.compile(
    r"[0-9](?<![\w.,:/#=-].)(?:[0-9]{0,3}|[0-9]{0,2}(?:,[0-9]{3})+)(?![\w:/-]|[.,][0-9])"
    rf"(?! (?:ms|s|sec\w*|min\w*|hours?|ahead|people ahead)\b|(?<![0-9,]{{3}}) {_MONTH}\b)"
)
_BEFORE_NO_QUANTITY = re.compile(
    r"\b(?:(?:ref|reference|id|ticket|code|error|incident|request|case|number|no|nr|position|attempt|node|server)"
    rf"\W{{1,4}}[0-9,]+|{_MONTH} [0-9]{{1,2}}(?:,? [0-9]{{4}})?|[0-9]{{1,2}} {_MONTH} [0-9]{{4}})\Z"
)
_LEAD_CHARS = 20
_SENTENCE_IN_JSON = re.compile(r'(?<![^ ":,])(?:[^ ":,]++ ){3}[^ ":,]')
_MOST_VARYING_WORDS = 8
# The reply depends on a request body, so other fetches of the URL say nothing of it.
_POSTING = ("POST", "PUT", "PATCH")

_MIXER, _LARGEST = np.uint64(0x9E3779B97F4A7C15), np.uint64(2**64 - 1)
# The top bits of a word's hash say which byte of the sketch it competes for, and some middle ones are what is kept.
_HALF, _PLACE_SHIFT, _KEPT_SHIFT = np.uint64(32), np.uint64(59), np.uint64(24)
# The words of so much text fit a processor's cache.
_BYTES_AT_ONCE = 1 << 18
_WORD_BYTES = 8
# Scripts that write no spaces are sampled at two common lead bytes instead.
_SPACE, _HAN_LEAD, _INDIC_LEAD = 0x20, 0xE7, 0xE0


def signatures(fetches: Sequence[Fetch], documents: Sequence[Document | None]) -> list[Signature | None]:
    """The signature of each fetch that has a document."""
    texts = [document.text.encode(errors="replace") if document else b"" for document in documents]
    is_long = [bool(document and len(document.text) >= SKETCH_FROM_CHARS) for document in documents]
    long = iter(sketches([*compress(texts, is_long)]))
    return [
        _signature(fetch, document, text, next(long) if has_sketch else None) if document else None
        for fetch, document, text, has_sketch in zip(fetches, documents, texts, is_long, strict=True)
    ]


def _signature(fetch: Fetch, document: Document, encoded: bytes, sketch: bytes | None) -> Signature:
    text, title = document.text, document.title or document.text[:_TITLE_CHARS]
    fingerprint = text_digest = xxh3_64_hexdigest(encoded)
    is_notice, varying, quantities = len(text) <= NOTICE_CHARS, 0, 0
    if not is_notice or _may_vary(encoded):
        template = text if is_notice else text[:_START_CHARS]
        measures = "".join(_MEASURE.findall(template)) if _SIGN_OF_A_MEASURE.search(template) else ""
        template, varying = _VARYING_WORD.subn("#", template)
        fingerprint = digest(template + measures)
    # A page of figures is not a notice, and nor is JSON without a sentence in it.
    is_notice &= varying <= _MOST_VARYING_WORDS
    if is_notice and document.kind is ContentKind.JSON:
        is_notice = bool(_SENTENCE_IN_JSON.search(text))
    if is_notice and varying:
        quantities = _quantities(text, fetch.url)
    if _may_vary(written := title.encode(errors="replace")):
        written = _VARYING_WORD.sub("#", title).encode(errors="replace")
        if is_notice and document.kind is ContentKind.HTML and (own := numbers_in_title(document.title, fetch.url)):
            quantities = xxh32_intdigest(own.encode(), quantities)
    is_comparable = not (
        fetch.paged or fetch.summary or fetch.preview or fetch.is_retrieved or fetch.method in _POSTING
    )
    view = _view(fetch.tool, fetch.envelope, fetch.body_field) if is_comparable else None
    hashes = xxh32_intdigest(written), document.keys, sketch, fingerprint, text_digest
    return Signature(document.kind, len(text), document.main_chars, view, *hashes, is_notice, quantities=quantities)


@lru_cache(maxsize=1024)
def _view(*names: str | None) -> str:
    return "|".join(["", *filter(None, names)])


def _may_vary(text: bytes) -> bool:
    return len(text.translate(None, _VARYING_BYTES)) < len(text)


def _quantities(text: str, url: str) -> int:
    # A notice may quote the number that it was asked for.
    lower, asked = text.lower(), re.findall(r"\d+", url)
    own = [
        found[0]
        for found in _QUANTITY.finditer(lower)
        if found[0] not in asked and not _BEFORE_NO_QUANTITY.search(lower, found.start() - _LEAD_CHARS, found.end())
    ]
    return xxh32_intdigest(" ".join(own).encode()) if own else 0


def sketches(encoded: Sequence[bytes]) -> list[bytes]:
    """A MinHash of each text. The share of equal bytes in two sketches estimates how much wording they share."""
    if len(encoded) > 1 and sum(map(len, encoded)) > _BYTES_AT_ONCE:
        return sketches(encoded[: len(encoded) // 2]) + sketches(encoded[len(encoded) // 2 :])
    if not encoded:
        return []
    bounds = np.array([0, *accumulate(map(len, encoded))])
    data = np.frombuffer(b"".join([*encoded, bytes(_WORD_BYTES)]), np.uint8)
    starts = ((data == _SPACE) | (data == _HAN_LEAD) | (data == _INDIC_LEAD)).nonzero()[0]
    firsts = starts.searchsorted(bounds)
    counts = firsts[1:] - firsts[:-1]
    next_words = np.ndarray((len(data) - _WORD_BYTES,), "<u8", data.data, offset=1, strides=(1,))
    hashes = next_words[starts] * _MIXER
    hashes = (hashes ^ hashes >> _HALF) * _MIXER
    # A word that runs into the next text is never the smallest.
    hashes[starts >= (bounds[1:] - _WORD_BYTES).repeat(counts)] = _LARGEST
    smallest = np.full(len(encoded) * SKETCH_BYTES, _LARGEST)
    places = np.arange(0, len(smallest), SKETCH_BYTES).repeat(counts) + (hashes >> _PLACE_SHIFT).view(np.int64)
    np.minimum.at(smallest, places, hashes)
    joined = (smallest >> _KEPT_SHIFT).astype(np.uint8).tobytes()
    return [joined[start : start + SKETCH_BYTES] for start in range(0, len(joined), SKETCH_BYTES)]
