"""XML feeds as Scrapy writes them: a list of items, each with an element for every field.

Each item is parsed by itself. So damage costs only that item, and no entity that the file declares is ever expanded.
"""

import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from xml.etree import ElementTree

from fetchaudit.model.records import MAX_BYTES
from fetchaudit.readers.base import Opened, Reader, Values, too_large
from fetchaudit.readers.streams import blocks_of

_FEED = re.compile(rb"<(items|data|records|pages|results|rows)>\s*(?:<([A-Za-z_][\w.-]{0,40})>\s*<|</)")
_ENCODING = re.compile(rb"<\?xml[^>]*encoding=[\"']([\w-]+)")
# XML forbids these, and Scrapy writes them all the same.
_CONTROL_CHARACTERS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_BETWEEN_ITEMS = re.compile(r"(?:\s|<[^<>]*>)*")
_LONGEST_TAG = 50


def _claims(opened: Opened) -> bool:
    if not (opened.start.startswith((b"<?xml", b"<items>")) or opened.suffix == "xml"):
        return False
    feed = _FEED.search(opened.start)
    is_root = feed and not re.search(rb"<[A-Za-z]", opened.start[: feed.start()])
    return bool(is_root and feed and (feed[1] == b"items" or re.search(rb"(?i)<\w*url>", opened.start)))


def _read(opened: Opened) -> Values:
    feed = _FEED.search(opened.start)
    assert feed
    root, item = feed[1].decode(), (feed[2] or b"item").decode()
    pieces, piece, row = _pieces(opened, f"<{item}>"), None, 0
    before = next(pieces)
    for piece in pieces:
        row += 1
        if piece is None:
            opened.intake.reject(row, too_large("the item"))
            continue
        content, closed, after = piece.partition(f"</{item}>")
        if not closed:
            opened.intake.reject(row, "the item is cut off: it is never closed")
        elif opened.wants(row):
            try:
                value = _value(ElementTree.fromstring(f"<item>{_CONTROL_CHARACTERS.sub('', content)}</item>"))
            except (ElementTree.ParseError, RecursionError) as error:
                opened.intake.reject(row, f"the item is not valid XML: {str(error).partition(':')[0]}")
            else:
                yield row, value
        if not _BETWEEN_ITEMS.fullmatch(after):
            row += 1
            opened.intake.reject(row, "text between two items is damaged, or is what is left of one")
    last = piece if row else before
    if last and f"</{root}>" not in last and last.rstrip().endswith(">") and f"</{item}>" in last:
        opened.intake.reject(row + 1, "the feed is cut off: it is never closed")


def _pieces(opened: Opened, start_tag: str) -> Iterator[str | None]:
    """The text between one start tag and the next, or None where that is longer than the limit."""
    parts: list[str] = []
    size, carried = 0, ""
    for block in codecs.iterdecode(blocks_of(opened.stream), _encoding(opened.start), "replace"):
        *whole, rest = (carried + block).split(start_tag)
        for part in whole:
            yield "".join([*parts, part]) if size + len(part) <= MAX_BYTES else None
            parts, size = [], 0
        rest, carried = rest[:-_LONGEST_TAG], rest[-_LONGEST_TAG:]
        if (size := size + len(rest)) <= MAX_BYTES:
            parts.append(rest)
    yield "".join([*parts, carried]) if size <= MAX_BYTES else None


def _encoding(start: bytes) -> str:
    # UTF-16 has become UTF-8 by now, whatever the file says.
    if (declared := _ENCODING.match(start)) and not declared[1].lower().startswith(b"utf"):
        with suppress(LookupError):
            b" ".decode(name := declared[1].decode(), "replace")
            return name
    return "utf-8"


def _value(element: ElementTree.Element) -> object:
    if len(element) == 0:
        # Scrapy writes a field that is None as this word.
        return None if element.text == "None" else element.text or ""
    if all(child.tag == "value" for child in element):
        return [_value(child) for child in element]
    return {child.tag: _value(child) for child in element}


READER = Reader("XML", _claims, _read)
