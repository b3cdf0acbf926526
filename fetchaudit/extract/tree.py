"""Parses HTML in bounded time, and asks the parser whether it was cut off."""

import re
from collections import Counter
from collections.abc import Sequence

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

# Put after a body that may be cut. Where the parser places it shows what was left open.
_END_MARK = "<template id=fetchaudit-end></template>"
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


class Tree:
    """A parsed page. Each search walks all of it, so a small one is walked once and indexed instead."""

    def __init__(self, source: str, *, with_end_mark: bool = False) -> None:
        if len(source) > _SAMPLE_EVERY and _estimated_depth(source) > _DEEPEST:
            source = _ANY_NESTING_TAG.sub("<br", source)
        self.parsed = LexborHTMLParser(source + _END_MARK if with_end_mark else source, options=_AS_WRITTEN)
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


def with_raw_elements_closed(source: str) -> str:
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


def is_closed(source: str) -> bool:
    return source.endswith("</html>") or bool(_CLOSING.search(source[-_END_CHARS:]))


def how_cut(tree: Tree, source: str) -> str | None:
    """`tree` has the end mark. `</html>` is optional, so its absence alone is no evidence."""
    mark = tree.parsed.css_first("template#fetchaudit-end")
    if mark is None or source.endswith("<"):
        return None if tree.has("frameset", "plaintext") else "ends inside a tag or script"
    if not _OPENING.search(source, 0, _START_CHARS) or _CLOSING.search(source):
        return None
    left_open = []
    while mark := mark.parent:
        left_open.append(mark.tag)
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
