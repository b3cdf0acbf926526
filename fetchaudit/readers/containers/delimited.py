"""CSV and TSV, with any of the usual separators and with title rows above the header."""

import csv
import io
import re
from collections import deque
from collections.abc import Iterator
from itertools import chain, islice
from typing import IO

from fetchaudit.model.records import MAX_BYTES
from fetchaudit.readers.shard_intake import ShardIntake
from fetchaudit.readers.sources import Shard

_SEPARATORS = ",;\t|"
_TITLE_ROWS = 20
_URL_COLUMN = re.compile(r"(?i)\s*(?:[\w./ -]{0,20}(?:url|uri)|link|address|source|(?:run|trace)_?id)\s*")
_WEB_URL = re.compile(r'(?i)[ "]*https?://')


def has_header(head: bytes) -> bool:
    return _find_header(head.decode("utf-8-sig", "replace").splitlines()[:_TITLE_ROWS], named_only=True) is not None


def read(stream: IO[bytes], shard: Shard, intake: ShardIntake) -> Iterator[tuple[int, object]]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_BYTES))
    text = io.TextIOWrapper(stream, encoding="utf-8-sig", errors="replace", newline="")
    lines = iter(lambda: text.readline(MAX_BYTES), "")
    top = list(islice(lines, _TITLE_ROWS))
    skipped, separator = _find_header(top, named_only=True) or _find_header(top, named_only=False) or (0, ",")
    intake.irrelevant += sum(bool(line.strip(f"{separator}\r\n ")) for line in top[:skipped])
    header: list[str] = []
    for line, cells in _rows(enumerate(chain(top[skipped:], lines), skipped + 1), separator, intake):
        if not header and any(map(_WEB_URL.match, cells)):
            intake.reject(line, "the table has no header row, so none of it was read; add one such as url,status,body")
            return
        if not header:
            header = _distinct([cell.strip() for cell in cells], line, intake)
        elif not any(cell.strip() for cell in cells):
            continue
        elif [cell.strip() for cell in cells] == header:
            intake.irrelevant += 1
        elif any(cells[len(header) :]):
            intake.reject(
                line, f"{len(cells)} cells under a header of {len(header)}: a separator in a cell is not quoted"
            )
        else:
            yield line, dict(zip(header, chain(cells, [""] * len(header)), strict=False))


def _rows(lines: Iterator[tuple[int, str]], separator: str, intake: ShardIntake) -> Iterator[tuple[int, list[str]]]:
    """A cell whose quote is never closed takes the lines after it, so those are put back."""
    taken: list[tuple[int, str]] = []
    put_back: deque[tuple[int, str]] = deque()
    url_column = 0

    def feed() -> Iterator[str]:
        while line := put_back.popleft() if put_back else next(lines, None):
            taken.append(line)
            yield line[1]

    def starts_a_row(line: str) -> bool:
        cells = line.split(separator, url_column + 1)
        return len(cells) > url_column and bool(_WEB_URL.match(cells[url_column]))

    while True:
        try:
            for cells in csv.reader(feed(), delimiter=separator, skipinitialspace=True, strict=True):
                url_column = next(
                    (n for n, cell in enumerate(cells) if _WEB_URL.match(cell) or _URL_COLUMN.fullmatch(cell[:40])),
                    url_column,
                )
                yield taken[0][0], cells
                taken.clear()
            return
        except csv.Error as error:
            lost = next((n for n in range(1, len(taken)) if starts_a_row(taken[n][1])), len(taken))
            is_open = "end of data" in str(error) or lost < len(taken)
            cause = "a quoted cell is never closed" if is_open else f"not valid CSV: {error}"
            intake.reject(taken[0][0], cause + f" (to line {taken[lost - 1][0]})" * (lost > 1))
            put_back.extendleft(reversed(taken[lost:]))
            taken.clear()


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
