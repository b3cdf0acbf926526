"""Whole-file JSON. Arrays stream, and an object of many records that is large or damaged is read member by member."""

import codecs
import json
import re
from collections import deque
from collections.abc import Generator
from typing import IO

from fetchaudit.model.loose_json import Json
from fetchaudit.model.records import MAX_BYTES
from fetchaudit.model.text import STRAY_BYTES
from fetchaudit.model.urls import is_web_url
from fetchaudit.readers.base import Opened, Reader, Values, too_large
from fetchaudit.readers.crawls.nested import NOT_FETCHED, file_time, with_time
from fetchaudit.readers.files import json_lines
from fetchaudit.readers.shards import RebuiltRecord, StreamedMember
from fetchaudit.readers.streams import blocks_of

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

_READ_CHARS = 1 << 20
# Python counts the lines before every error that it raises, so the window is made small after one.
_CHARS_AFTER_ERROR = 1 << 14
# A little of what came before stays, to show how the next value is indented.
_CONTEXT_CHARS = 100
_LONGEST_TOKEN = 10
_BETWEEN = re.compile(r"(?:[\s,\ufeff\x00\x1a]+|```\w*)*")
_END_OF_MEMBER = re.compile(r'\s*(?:,\s*(?:["}]|\Z)|}|\Z)')
_FIRST_KEY = re.compile(r'\{\s*("[^"\\]{1,80}"\s*:)')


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
            yield self._next_row(), RebuiltRecord(scalars, scalars)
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
            yield self._next_row(), StreamedMember({key: value} | _time_among(scalars))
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
    return json_lines.looks_like_json(opened) or (bool(opened.start) and opened.suffix in json_lines.DOCUMENT_SUFFIXES)


READER = Reader("JSON", _claims, lambda opened: _Document(opened).read())


class TooLarge(ValueError):
    """A JSON value is longer than the limit that it was read under."""


class Window:
    """A window on a JSON file, which grows until the next value fits in it."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._blocks = codecs.iterdecode(blocks_of(stream), "utf-8-sig", STRAY_BYTES)
        self._put_back: deque[str] = deque()
        self._lines_dropped, self._read_chars = 0, _READ_CHARS
        self.text, self.at, self._ended = "", 0, False
        # Kept until all that came before it has been read.
        self.stream_error: Exception | None = None

    def next_character(self) -> str:
        """Skip blanks and commas, and return the character after them, or "" at the end."""
        while True:
            self.at = _BETWEEN.match(self.text, self.at).end()  # type: ignore[union-attr]
            if self.at + _CONTEXT_CHARS < len(self.text) or self._ended:
                return self.text[self.at : self.at + 1]
            self._grow()

    def is_at_end_of_member(self) -> bool:
        """Whether a member ends here. If not, a stray quote ended the string that was just read."""
        return bool(_END_OF_MEMBER.match(self.text, self.at))

    def holds(self, pattern: re.Pattern[str]) -> bool:
        """Whether a pattern is in the top-level value in hand, which ends where another starts a line."""
        end = self.text.find("\n{", self.at)
        if end > 0 and self.text[:end].rstrip().endswith("["):
            end = -1
        return bool(pattern.search(self.text, self.at, len(self.text) if end < 0 else end))

    def first_key(self) -> str | None:
        """The first key of the object in hand, as it is written."""
        found = _FIRST_KEY.match(self.text, self.at)
        return found[1] if found else None

    def value(self, limit: int) -> object:
        """Read the value in hand, and move past it.

        Raises ValueError with the cause, leaving the window at the start of the value.
        """
        while True:
            try:
                value, self.at = json_lines.LENIENT_DECODER.raw_decode(self.text, self.at)
            except RecursionError:
                raise ValueError(f"the value on line {self.line(self.at)} is {json_lines.TOO_DEEP}") from None
            except json.JSONDecodeError as error:
                ran_out = error.msg.startswith("Unterminated") or error.pos >= len(self.text) - _LONGEST_TOKEN
                if self._ended or not ran_out:
                    cause = "the file is cut off" if ran_out else f"not valid JSON ({error.msg.lower()})"
                    raise ValueError(f"{cause} on line {self._lines_dropped + error.lineno}") from None
            else:
                return value
            if (size := len(self.text) - self.at) > limit:
                raise TooLarge
            self._grow(min(size, limit - size))

    def line(self, index: int) -> int:
        """The number of the line that an index of the window is on."""
        return self._lines_dropped + self.text.count("\n", 0, index) + 1

    def skip_to_sibling(self, first_key: str | None) -> bool:
        """Move to the next object that starts a line as the one in hand does, or else that starts with this key."""
        before = self.text[max(0, self.at - _CONTEXT_CHARS) : self.at]
        if indentation := re.search(r"\n([ \t]*)\[?$", before):
            sibling = rf"\n{indentation[1]}(?=\{{)"
        elif first_key:
            sibling = rf"\}}[\s,]{{0,20}}(?=\{{\s{{0,20}}{re.escape(first_key)})"
        else:
            sibling = r"\n(?=[{\[])"
        return self.skip_to(re.compile(sibling))

    def skip_to(self, pattern: re.Pattern[str]) -> bool:
        """Move past the next match of a pattern. False if the file has none."""
        self._shrink()
        while (found := pattern.search(self.text, self.at)) is None and not self._ended:
            self.at = max(self.at, len(self.text) - 2 * _CONTEXT_CHARS)
            self._grow()
        self.at = found.end() if found else len(self.text)
        return found is not None

    def _shrink(self) -> None:
        self._read_chars = step = _CHARS_AFTER_ERROR
        if len(self.text) - self.at > 4 * step:
            starts = range(self.at + step, len(self.text), step)
            self._put_back.extendleft(self.text[start : start + step] for start in reversed(starts))
            self.text, self._ended = self.text[: self.at + step], False
        if self.at > step:
            self.text = self._without_the_past()

    def _grow(self, wanted: int = 0) -> None:
        parts, size = [self._without_the_past()], 0
        while size < max(wanted, self._read_chars) and (block := self._next_block()):
            parts.append(block)
            size += len(block)
        self.text, self._ended = "".join(parts), not size

    def _without_the_past(self) -> str:
        drop = max(0, self.at - _CONTEXT_CHARS)
        self._lines_dropped += self.text.count("\n", 0, drop)
        self.at -= drop
        return self.text[drop:]

    def _next_block(self) -> str:
        try:
            return self._put_back.popleft() if self._put_back else next(self._blocks, "")
        except Exception as error:
            self.stream_error = error
            return ""
