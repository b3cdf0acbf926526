"""Tells the kinds of body apart by how they start, and parses JSON and XML into a `Document`."""

import html
import re
from contextlib import suppress

import msgspec

from fetchaudit.extract.text import collapsed
from fetchaudit.model.enums import ContentKind
from fetchaudit.model.judgement import EMPTY_LIST, Document

_START_CHARS = 1000
_HTML_TAGS = (
    "!doctype html|html|head|body|meta|title|script|style|link|base|div|span|p|a|h[1-6]|br|hr|b|i|em|strong|font|center"
    "|table|tr|td|ul|ol|li|dl|pre|img|form|iframe|frameset|main|nav|article|section|header|footer|noscript|figure|input"
)
_JSON = re.compile(r'\{\s*["}]|\[\s*(?:[\[{]\s*["\[\]{}0-9-]|"[^"]*"\s*[,\]]|\]\s*$|-?[0-9.]+\s*,)')
# Servers print warnings ahead of a page; prose about HTML quotes its tags in backticks.
_WHOLE_PAGE = re.compile(r"(?i)(?:<[^`]*?|[^`#]{0,200}?)??<(?:!doctype html|html[\s>])")
# Markdown may open with a centred logo; headings and links of its own give it away.
_MARKDOWN = re.compile(r"(?s)<(?:div|p|a|img|h1|!--).*(?:\n#{1,3} [A-Za-z]|\]\(https?://)")
_FRAGMENT = re.compile(rf"(?i)<(?:{_HTML_TAGS})[\s/>]|<!--")
_XML = re.compile(r"<(?:\?xml|[A-Za-z][A-Za-z0-9:_.-]*[\s>])")
_MOST_KEYS, _KEY_CHARS = 16, 4000
_KEY = re.compile(r'"([A-Za-z_@$][A-Za-z_ -]{0,30})" ?:')
_EMPTY_LIST = re.compile(r"\[\s*\]")
_STRING = re.compile(r'(?s)"(?:[^"\\]++|\\.)*+(?:"|\\?\Z)')
_DOCUMENT_START = re.compile(r'"(?:<|\\u003[cC])(?i:!doctype html|html)')
_DOCUMENT_END = re.compile(r"(?i)/html(?:>|\\u003e)")
_DOCUMENT_SHARE, _END_CHARS = 2 / 3, 40
_ROOT = re.compile(r"(?s)(?:<[?!].*?>\s*)*+<([A-Za-z][A-Za-z0-9:_.-]*)")
_LONE_ELEMENT = re.compile(r"(?:<\?[^>]*>\s*)*<[^<>]*/>")
# CDATA is text, and in feeds it is most of the text.
_XML_MARKUP = re.compile(r"<!\[CDATA\[|\]\]>|<[A-Za-z/?!][^<>]*>")


def kind_of(source: str) -> ContentKind:
    """Whether a body is HTML, JSON, XML or plain text, going by how it starts and ends."""
    if not source.startswith("<"):
        if _JSON.match(source, 0, _START_CHARS):
            return ContentKind.JSON
        is_page = source[-7:].lower() == "</html>" and _WHOLE_PAGE.match(source, 0, _START_CHARS)
        return ContentKind.HTML if is_page else ContentKind.TEXT
    if _WHOLE_PAGE.match(source, 0, _START_CHARS):
        return ContentKind.HTML
    if _MARKDOWN.match(source, 0, _START_CHARS):
        return ContentKind.TEXT
    if _FRAGMENT.match(source):
        return ContentKind.HTML
    return ContentKind.XML if _XML.match(source) else ContentKind.TEXT


def json_document(source: str) -> Document:
    """The document of a JSON body, which is not parsed, so that a cut one can be read too."""
    keys = [*dict.fromkeys(_KEY.findall(source, 0, _KEY_CHARS))][:_MOST_KEYS]
    keys += [EMPTY_LIST] if _EMPTY_LIST.search(source, 0, _START_CHARS) else []
    # Brackets inside strings upset the quick count; only then are the strings taken out.
    depth = _left_open(_STRING.sub("", source)) if _left_open(source) or source[-1] not in "}]" else 0
    cut = f"JSON ends {depth} levels deep" if depth > 0 else None
    text = collapsed(source)
    return Document(ContentKind.JSON, source, text, text, len(text), closed=not cut, cut=cut, keys=",".join(keys))


def document_in_json(source: str) -> str | None:
    """The HTML document that makes up most of a JSON text, as when a scraping service is called with curl."""
    start = _DOCUMENT_START.search(source, 0, len(source) // 3)
    string = start and _STRING.match(source, start.start())
    if string and len(string[0]) >= len(source) * _DOCUMENT_SHARE and _DOCUMENT_END.search(string[0][-_END_CHARS:]):
        with suppress(ValueError):
            return msgspec.json.decode(string[0], type=str).strip()
    return None


def _left_open(source: str) -> int:
    return source.count("{") + source.count("[") - source.count("}") - source.count("]")


def xml_document(source: str) -> Document:
    """The document of an XML body, such as a feed or a site map."""
    root = found[1] if (found := _ROOT.match(source, 0, _START_CHARS)) else None
    closed = source.rfind(f"</{root}") >= 0 or bool(_LONE_ELEMENT.fullmatch(source))
    # Without a declaration, an opening tag may be prose in angle brackets.
    surely_xml = source.startswith("<?xml") or "</" in source[:_START_CHARS]
    cut = f"<{root}> is never closed" if root and surely_xml and not closed else None
    text = collapsed(html.unescape(_XML_MARKUP.sub(" ", source)))
    return Document(ContentKind.XML, source, text, text, len(text), closed=closed, cut=cut, keys=root)
