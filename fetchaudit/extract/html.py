"""HTML to a `Page`, by the parsing rules of a browser."""

import re

from msgspec.structs import replace
from selectolax.lexbor import LexborNode

from fetchaudit.extract.menus import collapsed, without_menus
from fetchaudit.extract.tree import Tree, how_cut, is_closed, with_raw_elements_closed
from fetchaudit.model.enums import ContentKind
from fetchaudit.model.page import MOST_MENU_CHARS, Page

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


def html_page(source: str, long_chars: int) -> Page:
    if "shadowroot" in source:
        # A browser shows what a declarative shadow root holds, unlike any other template.
        return replace(_page(_SHADOW_ROOT.sub("<span", source), long_chars), source=source)
    page = _page(source, long_chars)
    if page.main_chars < _NO_TEXT_CHARS and (repaired := with_raw_elements_closed(source)) != source:
        return replace(_page(repaired, long_chars), source=source)
    return page


def _page(source: str, long_chars: int) -> Page:
    page = Page(ContentKind.HTML, source, "", "", 0, closed=is_closed(source))
    tree = Tree(source, with_end_mark=not page.closed)
    page.cut = None if page.closed else how_cut(tree, source)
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


def _is_long(page: Page, long_chars: int) -> bool:
    if page.paragraph_chars <= long_chars:
        return page.main_chars > MOST_MENU_CHARS
    # A menu tag that is never closed swallows the whole article.
    return page.main_chars > long_chars or page.main_chars < _NO_TEXT_CHARS


def visible_lines(source: str) -> list[str]:
    tree = Tree(with_raw_elements_closed(source))
    tree.drop(*_UNSEEN)
    for block in tree.parsed.css(_BLOCKS):
        block.insert_before(_BREAK)
        block.insert_after(_BREAK)
    root = tree.parsed.root
    return [line for line in map(collapsed, (root.text() if root else "").split(_BREAK)) if line]


def _text(node: LexborNode | None) -> str:
    return collapsed(node.text(separator=" ", skip_empty=True)) if node else ""


def _read_metadata(tree: Tree, page: Page) -> None:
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


def _count_parts(tree: Tree, page: Page) -> None:
    """Before any menu is dropped, since a notice or a login form may be all in a `header`."""
    if headings := [*tree.all("h1")[: 2 * _MOST_HEADINGS], *tree.all("h2")[: 2 * _MOST_HEADINGS]]:
        page.headings = tuple(dict.fromkeys(filter(None, map(_text, headings))))[:_MOST_HEADINGS]
    page.links, page.images = len(tree.all("a")), len(tree.all("img"))
    for field in tree.all("input"):
        kind = (field.attrs.get("type") or "").lower()
        page.form_fields += kind not in _NOT_FOR_TYPING
        page.has_password |= kind == "password" and field.attrs.get("autocomplete") != "new-password"


def _drop_named_menus(tree: Tree, page: Page) -> None:
    noscript = collapsed(" ".join(map(_text, tree.all("noscript"))))
    # Some forums put the whole thread there, for crawlers.
    is_content = len(noscript) > max(_NOSCRIPT_NOTICE_CHARS, len(page.text) // 2)
    page.noscript = "" if is_content else noscript
    tree.drop(*(_MENUS if is_content or not noscript else (*_MENUS, "noscript")))
    page.main = _text(tree.first("main")) or _text(tree.parsed.body)
    page.main_chars = len(page.main)


def _drop_other_menus(tree: Tree, page: Page) -> None:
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
