"""JSON and XML to a `Page`. Neither is validated: what matters is its shape, and whether it stops in the middle."""

import html
import re
from contextlib import suppress

import msgspec

from fetchaudit.extract.menus import collapsed
from fetchaudit.model.enums import ContentKind
from fetchaudit.model.judgement import EMPTY_LIST
from fetchaudit.model.page import Page

_START_CHARS = 1000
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


def json_page(source: str) -> Page:
    keys = [*dict.fromkeys(_KEY.findall(source, 0, _KEY_CHARS))][:_MOST_KEYS]
    keys += [EMPTY_LIST] if _EMPTY_LIST.search(source, 0, _START_CHARS) else []
    # Brackets inside strings upset the quick count; only then are the strings taken out.
    depth = _left_open(_STRING.sub("", source)) if _left_open(source) or source[-1] not in "}]" else 0
    cut = f"JSON ends {depth} levels deep" if depth > 0 else None
    text = collapsed(source)
    return Page(ContentKind.JSON, source, text, text, len(text), closed=not cut, cut=cut, keys=",".join(keys))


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


def xml_page(source: str) -> Page:
    root = found[1] if (found := _ROOT.match(source, 0, _START_CHARS)) else None
    closed = source.rfind(f"</{root}") >= 0 or bool(_LONE_ELEMENT.fullmatch(source))
    # Without a declaration, an opening tag may be prose in angle brackets.
    surely_xml = source.startswith("<?xml") or "</" in source[:_START_CHARS]
    cut = f"<{root}> is never closed" if root and surely_xml and not closed else None
    text = collapsed(html.unescape(_XML_MARKUP.sub(" ", source)))
    return Page(ContentKind.XML, source, text, text, len(text), closed=closed, cut=cut, keys=root)
