"""Whole-file JSON. Arrays stream, and an object of many records that is large or damaged is read member by member."""

import re
from collections.abc import Generator

from fetchaudit.model.loose_json import Json
from fetchaudit.model.records import MAX_BYTES
from fetchaudit.readers.containers import lines
from fetchaudit.readers.containers.json_window import TooLarge, Window
from fetchaudit.readers.dialects.crawls.fields import is_web_url
from fetchaudit.readers.dialects.crawls.nested import NOT_FETCHED, file_time, with_time
from fetchaudit.readers.reader import Opened, Reader, Values, too_large
from fetchaudit.readers.restated import Remainder, Restated

# A larger object is streamed if it holds many records.
WHOLE_CHARS = 16 << 20
_MEMBER_CHARS = 1 << 20
_DEEPEST = 4
_RECORDS_MEMBER = (
    r'"(?:entries|data|results|pages|items|records|documents|spans|resourceSpans|observations)"\s*:\s*\[\s*\{'
    r'|"https?://[^"]{1,2000}"\s*:'
)
_MANY_RECORDS = re.compile(_RECORDS_MEMBER + r'|\[\s*\{[^{}]{0,300}"(?i:\w{0,10}url)"\s*:')
_NEXT_MEMBER = re.compile(rf",\s{{0,100}}(?={_RECORDS_MEMBER})")

# Returns whether the file can be read on.
Walk = Generator[tuple[int, object], None, bool]


class _Document:
    def __init__(self, opened: Opened) -> None:
        self._window, self._intake, self._row = Window(opened.stream), opened.intake, 0

    def read(self) -> Values:
        window, can_go_on = self._window, True
        while can_go_on and (character := window.next_character()):
            can_go_on = yield from self._array((None, "")) if character == "[" else self._top_value(character)
        if window.stream_error:
            raise window.stream_error

    def _top_value(self, character: str) -> Walk:
        window = self._window
        try:
            value = window.value(WHOLE_CHARS)
        except ValueError as error:
            if character == "{" and window.holds(_MANY_RECORDS):
                return (yield from self._members({}, 1))
            return (yield from self._item(None, None)) if isinstance(error, TooLarge) else self._skip(error, None)
        yield self._next_row(), value
        return True

    def _array(self, time: tuple[object, str], *, is_wanted: bool = True) -> Walk:
        window, first_key = self._window, None
        window.at += 1
        while (character := window.next_character()) != "]":
            if not character:
                self._intake.reject(self._next_row(), "the file is cut off: its array is never closed")
                return False
            first_key = first_key or window.first_key()
            if not (yield from self._item(time, first_key, is_wanted=is_wanted)):
                return False
        window.at += 1
        return True

    def _item(self, time: tuple[object, str] | None, first_key: str | None, *, is_wanted: bool = True) -> Walk:
        try:
            value = self._window.value(MAX_BYTES)
        except ValueError as error:
            return self._skip(error, first_key)
        if is_wanted:
            yield self._next_row(), with_time(value, time) if time else value
        return True

    def _members(self, scalars: Json, depth: int) -> Walk:
        window = self._window
        window.at += 1
        while (character := window.next_character()) != "}":
            try:
                key = window.value(WHOLE_CHARS) if character == '"' else None
            except ValueError:
                key = None
            if not isinstance(key, str) or window.next_character() != ":":
                cause = "not valid JSON" if window.next_character() else "the file is cut off"
                if self._skip_member(f"{cause} on line {window.line(window.at)}"):
                    continue
                return False
            window.at += 1
            if not (yield from self._member(key, scalars, depth)):
                return False
        window.at += 1
        # It was large because of a text of its own, and so is a record itself.
        if any(isinstance(value, str) and len(value) > _MEMBER_CHARS for value in scalars.values()):
            yield self._next_row(), Restated(scalars, scalars)
        return True

    def _member(self, key: str, scalars: Json, depth: int) -> Walk:
        window = self._window
        character = window.next_character()
        can_enter = character in ("[", "{") and depth < _DEEPEST and not is_web_url(key)
        try:
            value = window.value(_MEMBER_CHARS if can_enter else MAX_BYTES)
        except ValueError as error:
            if not can_enter:
                return self._skip_member(_cause(error))
            if character == "{":
                return (yield from self._members(_time_among(scalars), depth + 1))
            return (yield from self._array(file_time(scalars), is_wanted=key not in NOT_FETCHED))
        if isinstance(value, str) and not window.is_at_end_of_member():
            return self._skip_member(f"not valid JSON (a stray quote) on line {window.line(window.at)}")
        if isinstance(value, (list, dict)) or is_web_url(key):
            yield self._next_row(), Remainder({key: value} | _time_among(scalars))
        else:
            scalars[key] = value
        return True

    def _skip(self, error: ValueError, first_key: str | None) -> bool:
        return self._rejected(_cause(error), self._window.skip_to_sibling(first_key))

    def _skip_member(self, cause: str) -> bool:
        return self._rejected(cause, self._window.skip_to(_NEXT_MEMBER))

    def _rejected(self, cause: str, can_go_on: bool) -> bool:
        self._intake.reject(
            self._next_row(), cause + "; nothing after it was read" * (not can_go_on), is_many=not can_go_on
        )
        return can_go_on

    def _next_row(self) -> int:
        self._row += 1
        return self._row


def _time_among(scalars: Json) -> Json:
    time, _ = file_time(scalars)
    return {"timestamp": time} if time else {}


def _cause(error: ValueError) -> str:
    return too_large("a JSON value") if isinstance(error, TooLarge) else str(error)


def _claims(opened: Opened) -> bool:
    return lines.looks_like_json(opened) or (bool(opened.start) and opened.suffix in lines.DOCUMENT_SUFFIXES)


READER = Reader("JSON", _claims, lambda opened: _Document(opened).read())
