"""Whole-file JSON. Arrays stream; an object that is cut or too large is entered at its list of records."""

import io
import json
import re
from collections.abc import Iterator
from typing import IO

from fetchaudit.model.records import MAX_BYTES
from fetchaudit.readers import lenient
from fetchaudit.readers.shard_intake import ShardIntake
from fetchaudit.readers.sources import Shard

_READ_CHARS = 1 << 20
# A larger object is streamed if it has a list of records.
_WHOLE_CHARS = 16 << 20
_BETWEEN = re.compile(r"[\s,\ufeff\x00\x1a]*")
_RECORD_LIST = re.compile(
    r'"(?:entries|data|results|pages|items|records|documents|spans|resourceSpans|observations)"\s*:\s*\[(?=\s*\{)'
)


class _Text:
    """A window on the file that grows until the next value fits in it."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._reader = io.TextIOWrapper(stream, encoding="utf-8-sig", errors="replace")
        self._lines_dropped = 0
        self.window, self.at, self.ended = "", 0, False

    def grow(self) -> None:
        # A little of what came before stays, to show how the next value is indented.
        drop = max(0, self.at - 100)
        self._lines_dropped += self.window.count("\n", 0, drop)
        more = self._reader.read(max(_READ_CHARS, len(self.window) - self.at))
        self.window, self.at, self.ended = self.window[drop:] + more, self.at - drop, not more

    def next_character(self) -> str:
        while True:
            self.at = _BETWEEN.match(self.window, self.at).end()  # type: ignore[union-attr]
            if self.at < len(self.window) or self.ended:
                return self.window[self.at : self.at + 1]
            self.grow()

    def line(self, index: int) -> int:
        return self._lines_dropped + self.window.count("\n", 0, index) + 1

    def value(self, limit: int) -> object:
        """Raises ValueError with the cause, leaving the window at the start of the value."""
        while True:
            try:
                value, self.at = lenient.DECODER.raw_decode(self.window, self.at)
            except RecursionError:
                raise ValueError(f"the value on line {self.line(self.at)} is {lenient.TOO_DEEP}") from None
            except json.JSONDecodeError as error:
                ran_out = error.msg.startswith("Unterminated") or error.pos >= len(self.window) - 10
                if self.ended or not ran_out:
                    cause = "the file is cut off" if ran_out else f"not valid JSON ({error.msg.lower()})"
                    raise ValueError(f"{cause} on line {self.line(error.pos)}") from None
                if len(self.window) - self.at > limit:
                    raise OverflowError from None
                self.grow()
            else:
                return value

    def skip_to_sibling(self) -> bool:
        """Move to the next value that starts a line at the same indentation as the one in hand."""
        indentation = re.search(r"(?:^|\n)([ \t]*)\[?$", self.window[max(0, self.at - 100) : self.at])
        if not indentation:
            return False
        sibling = f"\n{indentation[1]}{{"
        while (found := self.window.find(sibling, self.at)) < 0 and not self.ended:
            self.at = max(self.at, len(self.window) - len(sibling))
            self.grow()
        self.at = found + 1
        return found >= 0

    def record_list(self) -> int | None:
        found = _RECORD_LIST.search(self.window, self.at, self.at + _READ_CHARS)
        return found.end() if found else None


def read(stream: IO[bytes], shard: Shard, intake: ShardIntake) -> Iterator[tuple[int, object]]:
    text, row, in_array, entered = _Text(stream), 0, False, False
    while character := text.next_character():
        if character == ("]" if in_array else "["):
            text.at += 1
            in_array = not in_array
            if entered:
                return
            continue
        row += 1
        inner_list = None if in_array or row > 1 else text.record_list()
        try:
            yield row, text.value(_WHOLE_CHARS if inner_list else MAX_BYTES)
        except (ValueError, OverflowError) as error:
            if inner_list:
                text.at, row, in_array, entered = text.record_list() or inner_list, 0, True, True
                intake.note(1, "a large or damaged JSON object: only its first list of records was read")
                continue
            cause = str(error) or f"a JSON value is larger than the limit of {MAX_BYTES >> 20} MB"
            if text.skip_to_sibling():
                intake.reject(row, cause)
            else:
                intake.reject(row, f"{cause}; nothing after it was read")
                return
    if in_array:
        intake.reject(row + 1, "the file is cut off: its array is never closed")
