"""Turns a body as it was logged into a `Document` and a `Signature`."""

from collections.abc import Sequence

from msgspec.structs import replace

from fetchaudit.extract.html import html_document, visible_lines
from fetchaudit.extract.signature import signatures
from fetchaudit.extract.structured import document_in_json, json_document, kind_of, xml_document
from fetchaudit.extract.text import collapsed, text_document
from fetchaudit.model.config import Config
from fetchaudit.model.enums import ContentKind
from fetchaudit.model.judgement import LONG_CHARS, Document, Extracted
from fetchaudit.model.records import Fetch

_BLANK = "\ufeff \t\r\n"


def extract(fetches: Sequence[Fetch], config: Config) -> list[Extracted]:
    """A body that comes again in the batch is parsed once, and gets the same `Document`."""
    long_chars = max(LONG_CHARS, config.most_short_chars)
    known = {body: parse_body(body, long_chars) for body in {fetch.body for fetch in fetches} if body is not None}
    pages = [None if fetch.body is None else known[fetch.body] for fetch in fetches]
    pages = [
        replace(page, title=collapsed(fetch.envelope_title)) if page and fetch.envelope_title else page
        for fetch, page in zip(fetches, pages, strict=True)
    ]
    return list(map(Extracted, fetches, pages, signatures(fetches, pages)))


def parse_body(body: str, long_chars: int = LONG_CHARS) -> Document:
    """A page with more main text than `long_chars` is not examined closely."""
    source = body.strip(_BLANK)
    match kind_of(source):
        case ContentKind.HTML:
            return html_document(source, long_chars)
        case ContentKind.TEXT:
            return text_document(source, long_chars)
        case ContentKind.JSON:
            return (
                html_document(document, long_chars) if (document := document_in_json(source)) else json_document(source)
            )
        case ContentKind.XML:
            return xml_document(source)


def readable_text(fetch: Fetch) -> str:
    """The body for a person to read: HTML as its visible text, a block a line, and anything else as it is."""
    source = (fetch.body or "").strip(_BLANK)
    return "\n".join(visible_lines(source)) if kind_of(source) == ContentKind.HTML else source


def visible_texts(bodies: Sequence[str | None]) -> list[str | None]:
    return [None if body is None else parse_body(body, 0).text for body in bodies]
