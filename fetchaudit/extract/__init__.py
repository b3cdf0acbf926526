"""Turns a body as it was logged into a `Document` and a `Signature`."""

from collections.abc import Sequence

from fetchaudit.extract.html import html_document, visible_lines
from fetchaudit.extract.structured import document_in_json, json_document, kind_of, xml_document
from fetchaudit.extract.text import collapsed, text_document
from fetchaudit.model.config import Config
from fetchaudit.model.enums import ContentKind
from fetchaudit.model.judgement import LONG_CHARS, Document
from fetchaudit.model.records import Fetch

_BLANK = "\ufeff \t\r\n"


def parse_bodies(fetches: Sequence[Fetch], config: Config) -> list[Document | None]:
    """The document of each fetch that has a body."""
    long_chars = max(LONG_CHARS, config.most_short_chars)
    documents = [None if fetch.body is None else parse_body(fetch.body, long_chars) for fetch in fetches]
    for fetch, document in zip(fetches, documents, strict=True):
        if fetch.envelope_title and document:
            document.title = collapsed(fetch.envelope_title)
    return documents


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
