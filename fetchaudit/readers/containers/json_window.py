"""A window on a JSON file, which grows until the next value fits in it."""

import codecs
import json
import re
from collections import deque
from typing import IO

from fetchaudit.model.decoding import STRAY_BYTES
from fetchaudit.readers import lenient
from fetchaudit.readers.streams import blocks_of

_READ_CHARS = 1 << 20
# Python counts the lines before every error that it raises, so the window is made small after one.
_CHARS_AFTER_ERROR = 1 << 14
# A little of what came before stays, to show how the next value is indented.
_CONTEXT_CHARS = 100
_LONGEST_TOKEN = 10
_BETWEEN = re.compile(r"(?:[\s,\ufeff\x00\x1a]+|```\w*)*")
_END_OF_MEMBER = re.compile(r'\s*(?:,\s*(?:["}]|\Z)|}|\Z)')
_FIRST_KEY = re.compile(r'\{\s*("[^"\\]{1,80}"\s*:)')


class TooLarge(ValueError):
    pass


class Window:
    def __init__(self, stream: IO[bytes]) -> None:
        self._blocks = codecs.iterdecode(blocks_of(stream), "utf-8-sig", STRAY_BYTES)
        self._put_back: deque[str] = deque()
        self._lines_dropped, self._read_chars = 0, _READ_CHARS
        self.text, self.at, self._ended = "", 0, False
        # Kept until all that came before it has been read.
        self.stream_error: Exception | None = None

    def next_character(self) -> str:
        while True:
            self.at = _BETWEEN.match(self.text, self.at).end()  # type: ignore[union-attr]
            if self.at + _CONTEXT_CHARS < len(self.text) or self._ended:
                return self.text[self.at : self.at + 1]
            self._grow()

    def is_at_end_of_member(self) -> bool:
        """If not, a stray quote ended the string that was just read."""
        return bool(_END_OF_MEMBER.match(self.text, self.at))

    def holds(self, pattern: re.Pattern[str]) -> bool:
        """Whether the top-level value in hand does, which ends where another starts a line."""
        end = self.text.find("\n{", self.at)
        if end > 0 and self.text[:end].rstrip().endswith("["):
            end = -1
        return bool(pattern.search(self.text, self.at, len(self.text) if end < 0 else end))

    def first_key(self) -> str | None:
        found = _FIRST_KEY.match(self.text, self.at)
        return found[1] if found else None

    def value(self, limit: int) -> object:
        """Raises ValueError with the cause, leaving the window at the start of the value."""
        while True:
            try:
                value, self.at = lenient.DECODER.raw_decode(self.text, self.at)
            except RecursionError:
                raise ValueError(f"the value on line {self.line(self.at)} is {lenient.TOO_DEEP}") from None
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
