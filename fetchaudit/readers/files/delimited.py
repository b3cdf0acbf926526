"""CSV and TSV, with any of the usual separators, title rows above the header and a total below the rows."""

import csv
import io
import re
from collections import deque
from collections.abc import Iterator
from itertools import chain, count, islice
from typing import IO

from fetchaudit.model.records import MAX_BYTES
from fetchaudit.model.text import STRAY_BYTES
from fetchaudit.readers.base import Opened, Reader, Values, too_large
from fetchaudit.readers.files import json_lines
from fetchaudit.readers.shards import BLANK, STDIN, ShardIntake

_SEPARATORS = ",;\t|"
_TITLE_ROWS = 20
_URL_COLUMN = re.compile(r"(?i)\s*(?:[\w./ -]{0,20}(?:url|uri)|link|address|source|(?:run|trace)_?id)\s*")
# What a total or a remark below the table is made of.
_LABEL = re.compile(r"(?:[^./]|\.(?![a-zA-Z]))*")
_LONGEST_LABEL = 80

_WEB_URL = re.compile(r'(?i)[ "]*https?://')
_NEVER_CLOSED = "a quoted cell is never closed"

# A line with its number. Its text is None if it is longer than the limit.
Line = tuple[int, str | None]


class _CsvRows:
    """Splits CSV into rows so that a quote which is never closed costs only its own row."""

    def __init__(self, lines: Iterator[Line], separator: str, intake: ShardIntake) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), MAX_BYTES))
        self._lines, self._separator, self._intake = lines, separator, intake
        self._put_back: deque[Line] = deque()
        between = re.escape(separator)
        self._leaves_open = re.compile(rf'(?:(?: *+"[^"]*+"|(?! *"))[^{between}]*+{between})* *+"[^"]*+\Z').match
        self._written_cells = re.compile(rf'(?:\A|{between}) *+("(?:[^"]++|"")*+"|[^{between}\r\n]*+)').findall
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
        """Add lines until the quote closes. Returns why it does not, if so."""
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
        return len(cells) > max(self.url_column, self.width > 1) and bool(_WEB_URL.match(cells[self.url_column]))

    def _swallowed_rows(self, taken: list[str], cells: list[str]) -> bool:
        """Whether an open quote has taken in later rows.

        A stray quote in a later row can close the cell as if all were well. That line then looks like a row too.
        """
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


def _claims(opened: Opened) -> bool:
    if opened.suffix in ("csv", "tsv"):
        return bool(opened.start)
    source = opened.shard.source
    if source.name != STDIN and opened.suffix != "txt":
        return False
    top = opened.head.decode("utf-8-sig", "replace").splitlines()[:_TITLE_ROWS]
    if (header := _find_header(top, named_only=True)) is None:
        return False
    # A saved page may have "Address" or "Source" on a line.
    return not source.is_page or any(header[1] in row and "://" in row for row in top[header[0] + 1 :][:1])


def _read(opened: Opened) -> Values:
    intake, lines = opened.intake, _lines(opened.stream)
    top = list(islice(lines, _TITLE_ROWS))
    texts = [text or "" for _, text in top]
    skipped, separator = _find_header(texts, named_only=True) or _find_header(texts, named_only=False) or (0, ",")
    intake.irrelevant += sum(bool(text.strip(f"{separator}\r\n ")) for text in texts[:skipped])
    rows, has_web_urls = _CsvRows(chain(top[skipped:], lines), separator, intake), False
    header: list[str] = []
    for line, cells in rows:
        if not header and any(map(_WEB_URL.match, cells)):
            intake.reject(
                line,
                "the table has no header row, so none of it was read; add one such as url,status,body",
                is_many=True,
            )
            return
        if not header:
            header = _distinct([cell.strip() for cell in cells], line, intake)
            rows.width = len(header)
            rows.url_column = next((n for n, name in enumerate(header) if _URL_COLUMN.fullmatch(name[:40])), 0)
            continue
        url_column = next((n for n, cell in enumerate(cells) if _WEB_URL.match(cell)), None)
        if url_column is not None:
            rows.url_column, has_web_urls = url_column, True
        elif not any(cell.strip() for cell in cells):
            continue
        elif [cell.strip() for cell in cells] == header or _is_remark(cells, rows, has_web_urls):
            intake.irrelevant += 1
            continue
        if any(cells[len(header) :]):
            cause = "a separator in a cell is not quoted"
            intake.reject(line, f"{len(cells)} cells under a header of {len(header)}: {cause}")
        elif len(cells) < len(header) and not rows.is_line_ended:
            intake.reject(line, f"the file is cut off: its last row has {len(cells)} of {len(header)} cells")
        else:
            yield line, dict(zip(header, chain(cells, [BLANK] * len(header)), strict=False))
    if header and line == skipped + 1 and not intake.rejects:
        intake.skipped = "a table with a header and no rows"


def _is_remark(cells: list[str], rows: _CsvRows, has_web_urls: bool) -> bool:
    """Whether a row is a Markdown fence, a comment, or a line such as "Total" where the others have a URL."""
    if json_lines.FENCE.fullmatch(cells[0]) or (cells[0].startswith("#") and not any(cells[1:])):
        return True
    url = cells[rows.url_column].strip() if rows.url_column < len(cells) else ""
    is_label = (
        _LABEL.fullmatch(url[:_LONGEST_LABEL]) if url else re.match(r"(?i)\s*(?:grand )?(?:total|sum)\b", cells[0])
    )
    is_cut_url = bool(url) and "https://".startswith(url.replace("http:", "https:"))
    return has_web_urls and bool(is_label) and not is_cut_url and max(map(len, cells)) <= _LONGEST_LABEL


def _lines(stream: IO[bytes]) -> Iterator[Line]:
    text = io.TextIOWrapper(stream, encoding="utf-8-sig", errors=STRAY_BYTES, newline="")
    for number in count(1):
        if not (line := text.readline(MAX_BYTES + 1)):
            return
        is_too_long = len(line) > MAX_BYTES
        while is_too_long and line and not line.endswith(("\n", "\r")):
            line = text.readline(1 << 20)
        yield number, None if is_too_long else line


def _find_header(top: list[str], *, named_only: bool) -> tuple[int, str] | None:
    """The first row with a column that is named like a URL's, or else the first with several cells."""
    for index, line in enumerate(top):
        line = line[:10_000].strip("\r\n")
        separator = max(_SEPARATORS, key=line.count)
        cells = [cell.strip('"') for cell in line.split(separator)]
        if any(map(_URL_COLUMN.fullmatch, cells)) if named_only else sum(map(bool, cells)) > 1:
            return index, separator
    return None


def _distinct(header: list[str], line: int, intake: ShardIntake) -> list[str]:
    for index, name in enumerate(header):
        if name and name in header[:index]:
            intake.note(line, "two columns share a name, and the first was used", name)
            header[index] = f"{name} ({index + 1})"
    return header


READER = Reader("CSV", _claims, _read)
