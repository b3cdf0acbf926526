"""The one exception that a user is meant to see."""

from collections.abc import Iterable
from difflib import get_close_matches


class AuditError(Exception):
    """fetchaudit could not do what was asked. The message says why, and what to change."""


def unknown_name(what: str, name: str, known: Iterable[str]) -> str:
    """The message for a name that is not known, with the closest one that is."""
    names = sorted(known)
    close = get_close_matches(name, names, n=1)
    return f"unknown {what} {name!r}; " + (f"did you mean {close[0]!r}?" if close else f"known: {', '.join(names)}")


def missing_extra(feature: str, extra: str) -> str:
    """The message for a feature whose optional dependency is not installed."""
    return f"{feature} needs the {extra} extra: run `pip install '.[{extra}]'` in your fetchaudit checkout"
