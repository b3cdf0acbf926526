"""Parses HTML into a `Document`, by the rules of a browser and in bounded time."""

import re
from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace
from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from fetchaudit.extract.text import collapsed, without_menus
from fetchaudit.model.enums import ContentKind
from fetchaudit.model.judgement import MOST_MENU_CHARS, Document

# Put after a body that may be cut. Where the parser places it shows what was left open.
_SENTINEL = "<template id=fetchaudit-end></template>"
INDEXED_CHARS = 4000
_AS_WRITTEN = LexborDocumentOptions.WO_EVENTS

_CLOSING = re.compile(r"(?i)</(?:html|body)\s*>")
_OPENING = re.compile(r"(?i)<(?:!doctype html|html|head|body)[\s>]")
_SELF_CLOSED = re.compile(r"(?i)<(script|iframe|textarea|title|style)(\s[^<>]*)?/>")
_AWAITS_CONTENT = re.compile(r"(?i)(?:</head(?:er)?|<(?:div|span|a|p|li|ul|tr|td)(?: [^<>]*)?)>$")
_MUST_BE_CLOSED = frozenset({"div", "table", "ul", "section", "article", "main", "nav", "span", "a"})
_SENTENCE_ENDS = tuple('>.!?。)]"”')
_END_CHARS, _START_CHARS = 3000, 1000
# Sloppy pages leave an element or two open.
_MANY_OPEN = 3
_SOME_TEXT_CHARS = 200

# The parser takes time by the square of the nesting, so that of a large page is estimated from samples.
_SAMPLE_CHARS, _SAMPLE_EVERY = 400, 50_000
_DEEPEST = 5000
_TAG = re.compile(r"<(/?)([a-zA-Z][a-zA-Z0-9]*)")
_NEVER_NESTS = frozenset({"a", "br", "img", "input", "link", "meta", "hr", "p", "li", "td", "tr", "option", "path"})
_ANY_NESTING_TAG = re.compile(r"(?i)</?(?!script|style|title|a[\s>]|input)[a-z][a-z0-9]*")

_UNSEEN = ["script", "style", "svg", "iframe", "noframes"]
_MENUS = ["nav", "header", "footer", "aside"]
_OTHER_MENUS = (
    "select, dialog, [role=navigation], [role=contentinfo], [role=dialog], [hidden], #footer, .footer, .modal,"
    " [id*=cookie i], [class*=cookie i], .menu, .navbar, #menu,"
    " [style*='display:none'], [style*='display: none']"
)
_PARAGRAPHS = ("p", "h1", "h2", "td", "li", "pre", "dd", "textarea")
_BLOCKS = "p, div, li, tr, br, pre, dt, dd, title, h1, h2, h3, h4, h5, h6, nav, section, header, footer, blockquote"
_NOT_FOR_TYPING = frozenset({"hidden", "submit", "button", "image", "checkbox", "radio"})
_PAYWALLED = re.compile(r'isAccessibleForFree\\?"\s*:\s*\\?"?[Ff]alse')
_ERROR_STYLE = re.compile(r"(?i)404|error|not.?found|maintenance|login")
_SHADOW_ROOT = re.compile(r"<template(?=[^<>]*\sshadowroot)")
_MOST_HEADINGS = 3
_NOSCRIPT_NOTICE_CHARS = 1000
_NO_TEXT_CHARS = 30
_WRAPPER_SHARE = 0.9
_BREAK = "\x1f"


class Tree:
    """A parsed page. Each search walks all of it, so a small one is walked once and indexed instead."""

    def __init__(self, source: str, *, with_sentinel: bool = False) -> None:
        if len(source) > _SAMPLE_EVERY and _estimated_depth(source) > _DEEPEST:
            source = _ANY_NESTING_TAG.sub("<br", source)
        self.parsed = LexborHTMLParser(source + _SENTINEL if with_sentinel else source, options=_AS_WRITTEN)
        self._index = self._indexed() if len(source) <= INDEXED_CHARS else None

    def _indexed(self) -> dict[str | None, list[LexborNode]]:
        index: dict[str | None, list[LexborNode]] = {}
        for node in self.parsed.root.traverse() if self.parsed.root else ():
            index.setdefault(node.tag, []).append(node)
        return index

    def all(self, name: str) -> Sequence[LexborNode]:
        return self.parsed.tags(name) if self._index is None else self._index.get(name, ())

    def first(self, name: str) -> LexborNode | None:
        nodes = self.all(name)
        return nodes[0] if nodes else None

    def has(self, *names: str) -> bool:
        if self._index is None:
            return self.parsed.css_first(",".join(names)) is not None
        return not self._index.keys().isdisjoint(names)

    def drop(self, *names: str) -> None:
        if self._index is None or self.has(*names):
            self.parsed.strip_tags(list(names))
            self._index = self._index and self._indexed()


def _with_raw_elements_closed(source: str) -> str:
    """`<script/>` is whole in XHTML, and `<iframe>` means nothing in a `noscript`. Here each would swallow the page."""
    closed = _SELF_CLOSED.sub(r"<\1\2></\1>", source)
    has_open_frame = closed.count("<iframe") > closed.count("</iframe")
    return closed.replace("</noscript>", "</iframe></noscript>") if has_open_frame else closed


def _estimated_depth(source: str) -> int:
    left_open: Counter[str] = Counter()
    for start in range(_SAMPLE_EVERY // 2, len(source), _SAMPLE_EVERY):
        for slash, name in _TAG.findall(source, start, start + _SAMPLE_CHARS):
            left_open[name.lower()] += -1 if slash else 1
    return (
        sum(count for name, count in (+left_open).items() if name not in _NEVER_NESTS) * _SAMPLE_EVERY // _SAMPLE_CHARS
    )


def _is_closed(source: str) -> bool:
    return source.endswith("</html>") or bool(_CLOSING.search(source[-_END_CHARS:]))


def _how_cut(tree: Tree, source: str) -> str | None:
    """`tree` has the sentinel. `</html>` is optional, so its absence alone is no evidence."""
    sentinel = tree.parsed.css_first("template#fetchaudit-end")
    if sentinel is None or source.endswith("<"):
        return None if tree.has("frameset", "plaintext") else "ends inside a tag or script"
    if not _OPENING.search(source, 0, _START_CHARS) or _CLOSING.search(source):
        return None
    left_open = []
    while sentinel := sentinel.parent:
        left_open.append(sentinel.tag)
    unclosed = sum(name in _MUST_BE_CLOSED for name in left_open)
    if unclosed >= _MANY_OPEN or (unclosed and not source.endswith(">")):
        return f"ends with {unclosed} elements left open"
    if "head" in left_open and re.search(r"(?i)<head[\s>]", source):
        return "ends before the page's body"
    if _AWAITS_CONTENT.search(source[-_END_CHARS:]):
        return "ends where content should follow"
    body = tree.parsed.body
    is_tidy = re.search("(?i)</p>|</title>", source) and body and len(body.text()) > _SOME_TEXT_CHARS
    return "ends mid-sentence" if is_tidy and not source.endswith(_SENTENCE_ENDS) else None


def html_document(source: str, long_chars: int) -> Document:
    if "shadowroot" in source:
        # A browser shows what a declarative shadow root holds, unlike any other template.
        return replace(_page(_SHADOW_ROOT.sub("<span", source), long_chars), source=source)
    page = _page(source, long_chars)
    if page.main_chars < _NO_TEXT_CHARS and (repaired := _with_raw_elements_closed(source)) != source:
        return replace(_page(repaired, long_chars), source=source)
    return page


def _page(source: str, long_chars: int) -> Document:
    page = Document(ContentKind.HTML, source, "", "", 0, closed=_is_closed(source))
    tree = Tree(source, with_sentinel=not page.closed)
    page.cut = None if page.closed else _how_cut(tree, source)
    page.has_script = tree.has("script", "iframe", "frame")
    tree.drop(*_UNSEEN)
    page.text = _text(tree.parsed.root)
    page.title = _text(tree.first("title"))
    page.paragraph_chars = _paragraph_chars(tree, long_chars)
    # A cheap look clears most real pages. Where it misleads, the menus are needed again.
    if page.paragraph_chars > long_chars or len(page.text) > 2 * MOST_MENU_CHARS:
        _drop_named_menus(tree, page)
        if _is_long(page, long_chars):
            return page
        tree = Tree(source)
        tree.drop(*_UNSEEN)
    _count_parts(tree, page)
    _drop_named_menus(tree, page)
    if not _is_long(page, long_chars):
        _read_metadata(tree, page)
        _drop_other_menus(tree, page)
    return page


def _is_long(page: Document, long_chars: int) -> bool:
    if page.paragraph_chars <= long_chars:
        return page.main_chars > MOST_MENU_CHARS
    # A menu tag that is never closed swallows the whole article.
    return page.main_chars > long_chars or page.main_chars < _NO_TEXT_CHARS


def visible_lines(source: str) -> list[str]:
    tree = Tree(_with_raw_elements_closed(source))
    tree.drop(*_UNSEEN)
    for block in tree.parsed.css(_BLOCKS):
        block.insert_before(_BREAK)
        block.insert_after(_BREAK)
    root = tree.parsed.root
    return [line for line in map(collapsed, (root.text() if root else "").split(_BREAK)) if line]


def _text(node: LexborNode | None) -> str:
    return collapsed(node.text(separator=" ", skip_empty=True)) if node else ""


def _read_metadata(tree: Tree, page: Document) -> None:
    page.is_paywalled = page.has_script and bool(_PAYWALLED.search(page.source))
    for meta in tree.all("meta"):
        named = meta.attributes
        page.has_script |= (named.get("http-equiv") or "").lower() == "refresh"
        page.is_unindexed |= named.get("name") == "robots" and "noindex" in (named.get("content") or "").lower()
    if tree.parsed.body and (named := tree.parsed.body.attributes):
        page.is_styled_as_error = bool(_ERROR_STYLE.search(f"{named.get('class')} {named.get('id')}"))


def _paragraph_chars(tree: Tree, enough: int) -> int:
    chars = 0
    for paragraph in tree.all("p"):
        chars += len(paragraph.text(strip=True))
        if chars > enough:
            break
    return chars


def _count_parts(tree: Tree, page: Document) -> None:
    """Before any menu is dropped, since a notice or a login form may be all in a `header`."""
    if headings := [*tree.all("h1")[: 2 * _MOST_HEADINGS], *tree.all("h2")[: 2 * _MOST_HEADINGS]]:
        page.headings = tuple(dict.fromkeys(filter(None, map(_text, headings))))[:_MOST_HEADINGS]
    page.links, page.images = len(tree.all("a")), len(tree.all("img"))
    for field in tree.all("input"):
        kind = (field.attrs.get("type") or "").lower()
        page.form_fields += kind not in _NOT_FOR_TYPING
        page.has_password |= kind == "password" and field.attrs.get("autocomplete") != "new-password"


def _drop_named_menus(tree: Tree, page: Document) -> None:
    noscript = collapsed(" ".join(map(_text, tree.all("noscript"))))
    # Some forums put the whole thread there, for crawlers.
    is_content = len(noscript) > max(_NOSCRIPT_NOTICE_CHARS, len(page.text) // 2)
    page.noscript = "" if is_content else noscript
    tree.drop(*(_MENUS if is_content or not noscript else (*_MENUS, "noscript")))
    page.main = _text(tree.first("main")) or _text(tree.parsed.body)
    page.main_chars = len(page.main)


def _drop_other_menus(tree: Tree, page: Document) -> None:
    page.is_examined = True
    page.has_paragraph = page.paragraph_chars > 0 or any(
        node.text(strip=True) for name in _PARAGRAPHS for node in tree.all(name)
    )
    page.has_table, page.has_code = tree.has("th"), tree.has("code")
    main = tree.first("main") if page.links else None
    root = main if main and main.text(strip=True) else tree.parsed.body
    if root is None or not page.links:
        return
    # Sites put such names on the wrapper of the whole page too. Inner nodes go first, since an outer one frees them.
    for node in reversed(root.css(_OTHER_MENUS)):
        if node.mem_id != root.mem_id and len(_text(node)) < _WRAPPER_SHARE * page.main_chars:
            node.decompose(recursive=False)
    links = [collapsed(text) for link in root.css("a") for text in link.text(separator=_BREAK).split(_BREAK)]
    page.link_chars = sum(map(len, links))
    passages = map(collapsed, root.text(separator=_BREAK, skip_empty=True).split(_BREAK))
    page.main = without_menus(passages, set(links) - {"", *page.headings})
