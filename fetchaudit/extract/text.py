"""Parses Markdown and plain text into a `Document`, and finds the menus that no markup names."""

import re
from collections.abc import Iterable, Iterator, Set

from fetchaudit.model.enums import ContentKind
from fetchaudit.model.judgement import MOST_MENU_CHARS, Document

_TARGET = r"\((?:[^()]{1,2000}+|\([^()]{0,200}\)){0,20}+\)"
_IMAGE = re.compile(rf"!\[[^\[\]]{{0,500}}\]{_TARGET}")
_LINK = re.compile(rf"\[([^\[\]]{{0,500}})\]{_TARGET}")
_HEADING = re.compile(r"(?m)^ {0,3}#{1,2} +([^\n]+)|^([^\n]{1,100})\n={3,}")
_FORMATTING = re.compile(r"\n(?: {0,3}#{1,6} |[=-]{3,}(?=\n))|\*\*")
_PASSWORD_LABEL = re.compile(
    r"(?im)^\W{0,4}(?:password|passwort|mot de passe|contraseña|senha|hasło|пароль|密码)\W{0,4}$"
)
# The texts of links are set apart with these while the menus are found.
_OPEN, _CLOSE = "\x02", "\x03"
_FENCED_LINK = re.compile(f"{_OPEN}([^{_CLOSE}]*){_CLOSE}")
_PASSAGE_END = re.compile(f"[\n{_OPEN}{_CLOSE}]")
_TITLE_CHARS = 100
_MOST_HEADINGS = 3
# In text that has lost its links, a menu is a long column of short lines.
_LABEL_WORDS, _LABEL_CHARS, _MENU_LABELS = 3, 30, 8

# This many links in a row are a menu.
_MENU_LINKS = 3
_ASCII_BLANKS = "\n\t\r\x0c"
_BLANKS = "".join(filter(str.isspace, map(chr, range(0x3001)))).replace(" ", "")
_SEPARATORS = " |·•/\\>»«-–—*,:;[]()"


def text_document(source: str, long_chars: int) -> Document:
    """The document of a body in plain text or Markdown."""
    fenced, images, links = source, 0, []
    if "](" in source:
        fenced, images = _IMAGE.subn("", source)
        parts = _LINK.split(fenced)
        links = parts[1::2]
        fenced = "".join(part if number % 2 == 0 else f"{_OPEN}{part}{_CLOSE}" for number, part in enumerate(parts))
    prose = _FORMATTING.sub(lambda found: "" if found[0] == "**" else "\n", f"\n{fenced}")
    text = collapsed(prose.replace(_OPEN, "").replace(_CLOSE, "") if links else prose)
    lines = prose.replace(_OPEN, "\n").replace(_CLOSE, "\n") if links else prose
    link_chars = min(len(text), sum(map(len, links)))
    first_line = source[: _TITLE_CHARS + 1].partition("\n")[0]
    title = collapsed(first_line.strip("#* ")) if len(first_line) <= _TITLE_CHARS and "](" not in first_line else ""
    page = Document(ContentKind.TEXT, source, text, text, len(text) - link_chars, title, lines=lines)
    if len(text) <= MOST_MENU_CHARS and min(page.main_chars, _unlabelled_chars(prose)) <= long_chars:
        page.is_examined, page.links, page.link_chars, page.images = True, len(links), link_chars, images
        _examine(page, prose)
    return page


def _unlabelled_chars(prose: str) -> int:
    return sum(len(line) for line in prose.split("\n") if len(line) > _LABEL_CHARS)


def _examine(page: Document, prose: str) -> None:
    headings = (
        collapsed(_LINK.sub(r"\1", found[1] or found[2]).strip("#* ")) for found in _HEADING.finditer(page.source)
    )
    page.headings = tuple(dict.fromkeys(filter(None, headings)))[:_MOST_HEADINGS]
    page.has_table, page.has_code = "-|-" in prose or "- | -" in prose, "`" in prose
    page.has_password = bool(_PASSWORD_LABEL.search(prose))
    passages = [passage for passage in map(collapsed, _PASSAGE_END.split(prose)) if passage]
    links = {collapsed(line) for link in _FENCED_LINK.findall(prose) for line in link.split("\n")}
    page.main = without_menus(passages, links or set(_labels(passages)) - {page.title, *page.headings})
    page.paragraph_chars = sum(
        len(passage) for passage in passages if len(passage) > _LABEL_CHARS and passage not in links
    )
    page.has_paragraph = page.paragraph_chars > 0


def _labels(lines: list[str]) -> Iterator[str]:
    column: list[str] = []
    for line in [*lines, "."]:
        if len(line) <= _LABEL_CHARS and line.count(" ") < _LABEL_WORDS and line[-1].isalpha() and ":" not in line:
            column.append(line)
            continue
        # The last may be the heading of what follows.
        yield from column[:-1] if len(column) >= _MENU_LABELS else ()
        column = []


def collapsed(text: str) -> str:
    """A text with one space for each run of white space, and none at its ends."""
    # Splitting into words would do the same, and take several times as long.
    for blank in _ASCII_BLANKS if text.isascii() else _BLANKS:
        if blank in text:
            text = text.replace(blank, " ")
    return " ".join(filter(None, map(str.strip, text.split("  ")))) if "  " in text else text.strip()


def without_menus(passages: Iterable[str], links: Set[str]) -> str:
    """`links` are the passages that are the text of a link."""
    kept: list[str] = []
    in_a_row = 0
    for passage in passages:
        if passage in links:
            in_a_row += 1
            if in_a_row == _MENU_LINKS:
                del kept[1 - _MENU_LINKS :]
            elif in_a_row < _MENU_LINKS:
                kept.append(passage)
        elif passage.strip(_SEPARATORS):
            in_a_row = 0
            kept.append(passage)
    return " ".join(kept)
