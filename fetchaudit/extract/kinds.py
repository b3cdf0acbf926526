"""Tells HTML, XML, JSON and text apart by how a body starts. Logs seldom have its type, and servers misstate it."""

import re

from fetchaudit.model.enums import ContentKind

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


def kind_of(source: str) -> ContentKind:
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
