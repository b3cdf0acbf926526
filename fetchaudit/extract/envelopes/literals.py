"""Reads what a JSON parser refuses: Python reprs with their constructors, and text that a log wrapped or cut.

Nothing is evaluated. `Name(a=1)` and a bare `a=1 b=2` both become a dict.
"""

import re

from fetchaudit.model.records import ToolObject

_TOKEN = re.compile(
    r"""[\s,]*+(?:
        [bu]?(?P<quote>["'])(?P<string>(?:[^"'\\]++|\\.|(?!(?P=quote))["'])*+)(?:(?P=quote)|\\?\Z)
      | (?P<name>\w++)=
      | (?P<open>[\[{]|[\w.]*+\()
      | (?P<close>[\]})])
      | (?P<colon>:)
      | (?P<atom><[^<>]{0,200}>|[\w.+-]++)
    )""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(r"\\(?:x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U000[0-9a-fA-F]{5}|.)", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f"}
_CONSTANTS = {"None": None, "null": None, "True": True, "true": True, "False": False, "false": False}
_INTEGER = re.compile(r"-?[0-9]{1,18}")
# An envelope is a few fields around long strings. More than this is data.
_MOST_TOKENS = 20_000


class _Container:
    def __init__(self, opened_by: str) -> None:
        self.opened_by = opened_by
        self.items: list[object] = []
        self.fields: dict[str, object] = {}
        self.key: str | None = None

    def add(self, value: object) -> None:
        if self.key is None:
            self.items.append(value)
        else:
            self.fields[self.key], self.key = value, None

    def value(self) -> object:
        is_call = self.opened_by not in ("[", "(", "{")
        if self.fields or self.opened_by == "{":
            return ToolObject(self.fields) if is_call else self.fields
        if self.opened_by == "(":
            return tuple(self.items)
        return self.items[0] if is_call and len(self.items) == 1 else self.items


def read_literal(text: str) -> object:
    """Read a Python repr or broken JSON as data.

    None if the text is no such thing. Whatever is still open where the text ends is closed.
    """
    stack, position = [_Container("")], 0
    for _ in range(_MOST_TOKENS):
        if not (token := _TOKEN.match(text, position)):
            break
        position, inner = token.end(), stack[-1]
        if token["quote"]:
            inner.add(_unescaped(token["string"]))
        elif token["name"]:
            inner.key = token["name"]
        elif token["open"]:
            stack.append(_Container(token["open"]))
        elif word := token["atom"]:
            inner.add(int(word) if _INTEGER.fullmatch(word) else _CONSTANTS.get(word, word))
        elif token["colon"] and inner.items:
            inner.key = str(inner.items.pop())
        elif token["close"] and len(stack) > 1:
            stack.pop()
            stack[-1].add(inner.value())
        else:
            return None
    while len(stack) > 1:
        inner = stack.pop()
        stack[-1].add(inner.value())
    whole = stack[0]
    is_one_value = len(whole.items) + bool(whole.fields) == 1
    return whole.value() if is_one_value and not text[position:].strip(" \n,") else None


def _unescaped(text: str) -> str:
    def character(escape: re.Match[str]) -> str:
        letter, digits = escape[0][1], escape[0][2:]
        return chr(int(digits, 16)) if digits else _ESCAPED.get(letter, letter)

    return _ESCAPE.sub(character, text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
