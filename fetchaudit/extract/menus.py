"""Finds the menus that no markup names, the same way in HTML, Markdown and text."""

from collections.abc import Iterable, Set

# This many links in a row are a menu.
_MENU_LINKS = 3
_SEPARATORS = " |·•/\\>»«-–—*,:;[]()"


def collapsed(text: str) -> str:
    is_tidy = text.isascii() and not ("\n" in text or "\t" in text or "\r" in text or "  " in text)
    return text.strip() if is_tidy else " ".join(text.split())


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
