"""Parses HTML into a `Document`, by the rules of a browser, in a few calls into the parser."""

import re

import turbohtml
from turbohtml import Node

from fetchaudit.extract.text import collapsed, without_menus
from fetchaudit.model.enums import ContentKind
from fetchaudit.model.judgement import MOST_MENU_CHARS, Document

_LOADING = ("script", "iframe", "frame")
_UNSEEN = ("script", "style", "svg", "iframe", "noframes", "template")
_MENUS = ("nav", "header", "footer", "aside")
_OTHER_MENUS = (
    "select, dialog, [role=navigation], [role=contentinfo], [role=dialog], [hidden], #footer, .footer, .modal,"
    " [id*=cookie i], [class*=cookie i], .menu, .navbar, #menu,"
    " [style*='display:none'], [style*='display: none']"
)
_PARAGRAPHS = ("p", "h1", "h2", "td", "li", "pre", "dd", "textarea")
_BLOCKS = "p, div, li, tr, br, pre, dt, dd, title, h1, h2, h3, h4, h5, h6, nav, section, header, footer, blockquote"
# Any of these calls for more than the text of the title and the body.
_TELLING_TAGS = frozenset(
    (*_LOADING, *_UNSEEN, *_MENUS, *["noscript", "main", "h1", "h2", "a", "img", "input", "meta", "th", "code"])
)
# Each search walks the whole tree, so the tags of a page up to this size are listed once instead.
LISTED_CHARS = 4000
_NOT_FOR_TYPING = frozenset({"hidden", "submit", "button", "image", "checkbox", "radio"})
_ERROR_STYLE = re.compile(r"(?i)404|error|not.?found|maintenance|login")
_MOST_HEADINGS = 3
_NOSCRIPT_NOTICE_CHARS = 1000
_NO_TEXT_CHARS = 30
_WRAPPER_SHARE = 0.9
_BREAK = "\x1f"

# Put after a body that may be cut. Where the parser places it shows what was left open.
_SENTINEL = "<template id=fetchaudit-end></template>"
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


class _AnyTag:
    """Stands for the tags of a large page, which may be any."""

    def __contains__(self, tag: object) -> bool:
        return True

    def isdisjoint(self, tags: object) -> bool:
        return False


_Tags = set[str] | _AnyTag


def html_document(source: str, long_chars: int) -> Document:
    """Parse HTML. A page with more main text than `long_chars` is not examined closely."""
    document = _document(source, long_chars)
    if document.main_chars < _NO_TEXT_CHARS and (repaired := _with_raw_elements_closed(source)) != source:
        document = _document(repaired, long_chars)
        document.source = source
    return document


def visible_lines(source: str) -> list[str]:
    """The visible text of HTML, a line for each block."""
    tree = _parsed(_with_raw_elements_closed(source)).remove(",".join(_UNSEEN))
    for block in tree.select(_BLOCKS):
        block.insert_before(turbohtml.Text(_BREAK))
        block.insert_after(turbohtml.Text(_BREAK))
    return [line for line in map(collapsed, tree.text.split(_BREAK)) if line]


def _parsed(source: str) -> Node:
    return turbohtml.parse(source, positions=False, allow_declarative_shadow_roots=False)


def _document(source: str, long_chars: int) -> Document:
    is_closed = source.endswith("</html>") or bool(_CLOSING.search(source[-_END_CHARS:]))
    tree = _parsed(source if is_closed else source + _SENTINEL)
    tags = {element.tag for element in tree.iter_elements()} if len(source) <= LISTED_CHARS else _AnyTag()
    document = Document(ContentKind.HTML, source, "", "", 0, closed=is_closed)
    if not is_closed:
        document.cut = _how_cut(tree, source)
        if tree.select_one("template#fetchaudit-end") is None:
            # It has become text, as it does in a title.
            tree = _parsed(source)
    is_plain = tags.isdisjoint(_TELLING_TAGS)
    if not is_plain:
        document.has_script = tree.select_one(",".join(_LOADING)) is not None
        _drop_unseen(tree, tags)
    head, body = tree.find("head"), tree.find("body")
    in_head, in_body = _lines(head), _lines(body or tree.find("frameset"))
    document.lines, document.main = f"{in_head}\n{in_body}", collapsed(in_body)
    document.text = f"{collapsed(in_head)} {document.main}".strip(" ")
    document.title, document.main_chars = _text(tree.find("title")), len(document.main)
    document.paragraph_chars = _paragraph_chars(tree, long_chars)
    if not is_plain:
        # A cheap look clears most real pages. Where it misleads, the menus are needed again.
        if document.paragraph_chars > long_chars or len(document.text) > 2 * MOST_MENU_CHARS:
            _drop_named_menus(tree, tags, document)
            if _is_long(document, long_chars):
                return document
            tree = _parsed(source)
            _drop_unseen(tree, tags)
            body = tree.find("body")
        _count_parts(tree, tags, document)
        _drop_named_menus(tree, tags, document)
    if not _is_long(document, long_chars):
        document.is_examined = True
        document.has_paragraph = document.paragraph_chars > 0 or any(map(_has_text, tree.iter_elements(_PARAGRAPHS)))
        if body and (named := body.attrs):
            document.is_styled_as_error = bool(_ERROR_STYLE.search(f"{named.get('class')} {named.get('id')}"))
        if not is_plain:
            _read_metadata(tree, tags, document)
            _drop_other_menus(tree, document)
    return document


def _is_long(document: Document, long_chars: int) -> bool:
    if document.paragraph_chars <= long_chars:
        return document.main_chars > MOST_MENU_CHARS
    # A menu tag that is never closed swallows the whole article.
    return document.main_chars > long_chars or document.main_chars < _NO_TEXT_CHARS


def _lines(node: Node | None) -> str:
    return "\n".join(node.stripped_strings) if node else ""


def _text(node: Node | None) -> str:
    return collapsed(" ".join(node.stripped_strings)) if node else ""


def _has_text(node: Node) -> bool:
    return bool(node.text.strip())


def _drop_unseen(tree: Node, tags: _Tags) -> None:
    # A browser shows what a declarative shadow root holds, unlike any other template.
    if "template" in tags:
        for template in tree.find_all("template"):
            if "shadowrootmode" in template.attrs or "shadowroot" in template.attrs:
                template.replace_with(*turbohtml.parse_fragment(template.inner_html).children)
    if not tags.isdisjoint(_UNSEEN):
        tree.remove(",".join(_UNSEEN))


def _paragraph_chars(tree: Node, enough: int) -> int:
    chars = 0
    for paragraph in tree.find_all("p"):
        chars += sum(map(len, map(str.strip, paragraph.strings)))
        if chars > enough:
            break
    return chars


def _count_parts(tree: Node, tags: _Tags, document: Document) -> None:
    """Count headings, links and fields before any menu is dropped, since a notice may be all in a `header`."""
    headings = [one for name in ("h1", "h2") if name in tags for one in tree.find_all(name, limit=2 * _MOST_HEADINGS)]
    document.headings = tuple(dict.fromkeys(filter(None, map(_text, headings))))[:_MOST_HEADINGS]
    document.links, document.images = len(tree.find_all("a")), len(tree.find_all("img"))
    for field in tree.find_all("input") if "input" in tags else ():
        kind = (field.attr("type") or "").lower()
        document.form_fields += kind not in _NOT_FOR_TYPING
        document.has_password |= kind == "password" and field.attr("autocomplete") != "new-password"


def _drop_named_menus(tree: Node, tags: _Tags, document: Document) -> None:
    if tags.isdisjoint((*_MENUS, "noscript", "main")):
        return
    noscript = collapsed(" ".join(map(_lines, tree.find_all("noscript"))))
    # Some forums put the whole thread there, for crawlers.
    is_content = len(noscript) > max(_NOSCRIPT_NOTICE_CHARS, len(document.text) // 2)
    document.noscript = "" if is_content else noscript
    tree.remove(",".join(_MENUS if is_content or not noscript else (*_MENUS, "noscript")))
    document.main = _text(tree.find("main")) or _text(tree.find("body"))
    document.main_chars = len(document.main)


def _read_metadata(tree: Node, tags: _Tags, document: Document) -> None:
    for meta in tree.select("meta[http-equiv=refresh i], meta[name=robots]") if "meta" in tags else ():
        document.has_script |= (meta.attr("http-equiv") or "").lower() == "refresh"
        document.is_unindexed |= meta.attr("name") == "robots" and "noindex" in (meta.attr("content") or "").lower()
    document.has_table, document.has_code = tree.find("th") is not None, tree.find("code") is not None


def _drop_other_menus(tree: Node, document: Document) -> None:
    """Take out of the main text the menus that only their class names, or their rows of links, give away."""
    main = tree.find("main") if document.links else None
    root = main if main and _has_text(main) else tree.find("body")
    if root is None or not document.links:
        return
    # Sites put such names on the wrapper of the whole page too.
    for node in reversed(root.select(_OTHER_MENUS)):
        if len(_text(node)) < _WRAPPER_SHARE * document.main_chars:
            node.extract()
    links = _passages([text for link in root.find_all("a") for text in link.stripped_strings])
    document.link_chars = sum(map(len, links))
    document.main = without_menus(_passages([*root.stripped_strings]), set(links) - {"", *document.headings})


def _passages(texts: list[str]) -> list[str]:
    """Collapse the white space in each text, all in one go."""
    return [*map(str.strip, collapsed("\0".join(texts)).split("\0"))]


def _with_raw_elements_closed(source: str) -> str:
    """Close `<script/>`, which is whole in XHTML, and an `<iframe>` in a `noscript`. Each would swallow the page."""
    closed = _SELF_CLOSED.sub(r"<\1\2></\1>", source) if "/>" in source else source
    has_open_frame = closed.count("<iframe") > closed.count("</iframe")
    return closed.replace("</noscript>", "</iframe></noscript>") if has_open_frame else closed


def _how_cut(tree: Node, source: str) -> str | None:
    """How a page with the sentinel stops in the middle, if it does. `</html>` is optional, and so no evidence."""
    sentinel = tree.select_one("template#fetchaudit-end")
    if sentinel is None or source.endswith("<"):
        return None if tree.select_one("frameset, plaintext") else "ends inside a tag or script"
    if not _OPENING.search(source, 0, _START_CHARS) or _CLOSING.search(source):
        return None
    left_open = [one.tag for one in sentinel.ancestors if isinstance(one, turbohtml.Element)]
    unclosed = sum(name in _MUST_BE_CLOSED for name in left_open)
    if unclosed >= _MANY_OPEN or (unclosed and not source.endswith(">")):
        return f"ends with {unclosed} elements left open"
    if "head" in left_open and re.search(r"(?i)<head[\s>]", source):
        return "ends before the page's body"
    if _AWAITS_CONTENT.search(source[-_END_CHARS:]):
        return "ends where content should follow"
    body = tree.find("body")
    is_tidy = re.search("(?i)</p>|</title>", source) and body and len(body.text) > _SOME_TEXT_CHARS
    return "ends mid-sentence" if is_tidy and not source.endswith(_SENTENCE_ENDS) else None
