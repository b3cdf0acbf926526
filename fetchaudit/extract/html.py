"""HTML to a `Page`, by the parsing rules of a browser."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from fetchaudit.extract.menus import collapsed, without_menus
from fetchaudit.extract.tree import END_MARK, how_cut, is_closed, parse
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
_MOST_HEADINGS = 3
_NOSCRIPT_NOTICE_CHARS = 1000
_WRAPPER_SHARE = 0.9
_BREAK = "\x1f"


def html_page(source: str, long_chars: int) -> Page:
    closed = is_closed(source)
    tree = parse(source if closed else source + END_MARK)
    page = Page(ContentKind.HTML, source, "", "", 0, closed=closed, cut=None if closed else how_cut(tree, source))
    page.has_script = bool(tree.tags("script") or tree.tags("iframe") or tree.tags("frame"))
    tree.strip_tags(_UNSEEN, recursive=True)
    page.text = _text(tree.root)
    page.title = next(map(_text, tree.tags("title")), "")
    page.paragraph_chars = _paragraph_chars(tree, long_chars)
    _count_parts(tree, page)
    _drop_named_menus(tree, page)
    if page.main_chars <= long_chars or (page.main_chars <= MOST_MENU_CHARS and page.paragraph_chars <= long_chars):
        _read_metadata(tree, page)
        _drop_other_menus(tree, page)
    return page


def visible_lines(source: str) -> list[str]:
    tree = parse(source)
    tree.strip_tags(_UNSEEN, recursive=True)
    for block in tree.css(_BLOCKS):
        block.insert_before(_BREAK)
        block.insert_after(_BREAK)
    return [line for line in map(collapsed, (tree.root.text() if tree.root else "").split(_BREAK)) if line]


def _text(node: LexborNode | None) -> str:
    return collapsed(node.text(separator=" ", skip_empty=True)) if node else ""


def _read_metadata(tree: LexborHTMLParser, page: Page) -> None:
    page.is_paywalled = page.has_script and bool(_PAYWALLED.search(page.source))
    for meta in tree.tags("meta"):
        named = meta.attributes
        page.has_script |= (named.get("http-equiv") or "").lower() == "refresh"
        page.is_unindexed |= named.get("name") == "robots" and "noindex" in (named.get("content") or "").lower()
    if tree.body and (named := tree.body.attributes):
        page.is_styled_as_error = bool(_ERROR_STYLE.search(f"{named.get('class')} {named.get('id')}"))


def _paragraph_chars(tree: LexborHTMLParser, enough: int) -> int:
    chars = 0
    for paragraph in tree.tags("p"):
        chars += len(paragraph.text(strip=True))
        if chars > enough:
            break
    return chars


def _count_parts(tree: LexborHTMLParser, page: Page) -> None:
    """Before any menu is dropped, since a notice or a login form may be all in a `header`."""
    headings = (text for name in ("h1", "h2") for text in map(_text, tree.tags(name)[: 2 * _MOST_HEADINGS]) if text)
    page.headings = tuple(dict.fromkeys(headings))[:_MOST_HEADINGS]
    page.links, page.images = len(tree.tags("a")), len(tree.tags("img"))
    for field in tree.tags("input"):
        kind = (field.attrs.get("type") or "").lower()
        page.form_fields += kind not in _NOT_FOR_TYPING
        page.has_password |= kind == "password" and field.attrs.get("autocomplete") != "new-password"


def _drop_named_menus(tree: LexborHTMLParser, page: Page) -> None:
    noscript = collapsed(" ".join(map(_text, tree.tags("noscript"))))
    # Some forums put the whole thread there, for crawlers.
    is_content = len(noscript) > max(_NOSCRIPT_NOTICE_CHARS, len(page.text) // 2)
    page.noscript = "" if is_content else noscript
    tree.strip_tags(_MENUS if is_content or not noscript else [*_MENUS, "noscript"], recursive=True)
    page.main = " ".join(map(_text, tree.tags("main")[:1])) or _text(tree.body)
    page.main_chars = len(page.main)


def _drop_other_menus(tree: LexborHTMLParser, page: Page) -> None:
    page.is_examined = True
    page.has_paragraph = page.paragraph_chars > 0 or any(
        node.text(strip=True) for name in _PARAGRAPHS for node in tree.tags(name)
    )
    root = next((main for main in tree.tags("main") if main.text(strip=True)), tree.body)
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
