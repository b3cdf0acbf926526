"""Splits CSV into rows so that a quote which is never closed costs only its own row."""

import csv
import re
from collections import deque
from collections.abc import Iterator

from fetchaudit.model.records import MAX_BYTES
from fetchaudit.readers.reader import too_large
from fetchaudit.readers.restated import BLANK
from fetchaudit.readers.shard_intake import ShardIntake

WEB_URL = re.compile(r'(?i)[ "]*https?://')
_NEVER_CLOSED = "a quoted cell is never closed"

# A line with its number. Its text is None if it is longer than the limit.
Line = tuple[int, str | None]


class Rows:
    def __init__(self, lines: Iterator[Line], separator: str, intake: ShardIntake) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), MAX_BYTES))
        self._lines, self._separator, self._intake = lines, separator, intake
        self._put_back: deque[Line] = deque()
        mark = re.escape(separator)
        self._leaves_open = re.compile(rf'(?:(?: *+"[^"]*+"|(?! *"))[^{mark}]*+{mark})* *+"[^"]*+\Z').match
        self._written_cells = re.compile(rf'(?:\A|{mark}) *+("(?:[^"]++|"")*+"|[^{mark}\r\n]*+)').findall
        # The columns that have had a value.
        self._filled: set[int] = set()
        # Whoever knows the header sets these.
        self.url_column, self.width = 0, 0
        self.is_line_ended = True

    def __iter__(self) -> Iterator[tuple[int, list[str]]]:
        while line := self._next():
            number, text = line
            if text is None:
                self._intake.reject(number, too_large("the line"))
                continue
            taken = [text]
            fault = self._take_open_cell(number, taken) if '"' in text and self._is_open(text) else None
            try:
                cells = [] if fault else self._cells(taken, strict=True)
            except csv.Error as error:
                fault = f"not valid CSV: {error}"
            if fault or (len(taken) > 1 and self._swallowed_rows(taken, cells)):
                self._give_up(number, taken, fault)
            else:
                self.is_line_ended = taken[-1].endswith(("\n", "\r"))
                if self.width > len(self._filled):
                    self._filled.update(column for column, cell in enumerate(cells) if cell)
                yield number, self._with_blanks(cells, taken) if "" in cells else cells

    def _with_blanks(self, cells: list[str], lines: list[str]) -> list[str]:
        """Tell `""`, an empty text, from a cell with nothing in it. Some writers quote everything, nulls too."""
        written = self._written_cells("".join(lines))
        quotes_all = all(cell.startswith('"') for cell in written)
        texts = {n for n, cell in enumerate(written) if cell == '""' and (not quotes_all or n in self._filled)}
        return [cell if cell or column in texts else BLANK for column, cell in enumerate(cells)]

    def _next(self) -> Line | None:
        return self._put_back.popleft() if self._put_back else next(self._lines, None)

    def _is_open(self, text: str, before: str = "") -> bool:
        return bool(self._leaves_open(before + text.replace('""', "")))

    def _take_open_cell(self, number: int, taken: list[str]) -> str | None:
        """Adds lines until the quote closes. Returns why it does not."""
        size = len(taken[0])
        while True:
            # These were read once already, inside a quote that never closed. Doing so again would be quadratic.
            is_second_reading = bool(self._put_back)
            if (line := self._next()) is None:
                return _NEVER_CLOSED
            if (text := line[1]) is None or (size := size + len(text)) > MAX_BYTES:
                self._put_back.appendleft(line)
                if not any(map(self._starts_a_row, taken[1:])):
                    self._skip_to_a_row()
                return too_large("the row")
            if is_second_reading and self._starts_a_row(text):
                self._put_back.appendleft(line)
                return _NEVER_CLOSED
            taken.append(text)
            if '"' in text and not self._is_open(text, '"'):
                return None

    def _skip_to_a_row(self) -> None:
        while line := self._next():
            if line[1] and self._starts_a_row(line[1]):
                self._put_back.appendleft(line)
                return

    def _cells(self, lines: list[str], *, strict: bool) -> list[str]:
        return next(csv.reader(lines, delimiter=self._separator, skipinitialspace=True, strict=strict), [])

    def _starts_a_row(self, line: str) -> bool:
        cells = line[:100_000].split(self._separator, self.url_column + 1)
        return len(cells) > max(self.url_column, self.width > 1) and bool(WEB_URL.match(cells[self.url_column]))

    def _swallowed_rows(self, taken: list[str], cells: list[str]) -> bool:
        """A stray quote in a later row can close the cell as if all were well. That line then looks like a row too."""
        if not self._starts_a_row(taken[-1]):
            return False
        own, last = self._cells(taken[:1], strict=False), self._cells(taken[-1:], strict=False)
        is_alike = all(one.isdigit() == other.isdigit() for one, other in zip(own[:-1], last, strict=False))
        return len(own) > self.url_column + 1 and is_alike and (len(last) == self.width or len(cells) != self.width)

    def _give_up(self, number: int, taken: list[str], fault: str | None) -> None:
        lost = next((n for n in range(1, len(taken)) if self._starts_a_row(taken[n])), len(taken))
        cause = _NEVER_CLOSED if fault is None or lost < len(taken) else fault
        self._intake.reject(number, cause + f" (to line {number + lost - 1})" * (lost > 1))
        self._put_back.extendleft(reversed([*enumerate(taken[lost:], number + lost)]))
