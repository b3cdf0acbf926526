"""CSV and TSV, with any of the usual separators and with title rows above the header."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import IO

from fetchaudit.readers.sources import Piece
from fetchaudit.readers.tally import Tally

MAX_CELL_CHARS = 128 << 20
_SEPARATORS = ",;\t|"
_TITLE_ROWS = 20
_URL_COLUMN = re.compile(r"(?i)\s*(?:[\w./ -]{0,20}(?:url|uri)|link|address|source|(?:run|trace)_?id)\s*")


def has_header(head: bytes) -> bool:
    return _find_header(head.decode("utf-8-sig", "replace").splitlines()[:_TITLE_ROWS], named_only=True) is not None


def read(stream: IO[bytes], piece: Piece, tally: Tally) -> Iterator[tuple[int, object]]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARS))
    text = io.TextIOWrapper(stream, encoding="utf-8-sig", errors="replace", newline="")
    lines = iter(lambda: text.readline(MAX_CELL_CHARS), "")
    top = list(islice(lines, _TITLE_ROWS))
    skipped, separator = _find_header(top, named_only=True) or _find_header(top, named_only=False) or (0, ",")
    tally.irrelevant += sum(bool(line.strip(f"{separator}\r\n ")) for line in top[:skipped])
    rows = csv.reader(chain(top[skipped:], lines), delimiter=separator, skipinitialspace=True, strict=True)
    header: list[str] = []
    while True:
        line = skipped + rows.line_num + 1
        try:
            cells = next(rows)
        except StopIteration:
            return
        except csv.Error as error:
            is_cut = "end of data" in str(error)
            tally.reject(line, "the file ends inside a quoted cell" if is_cut else f"not valid CSV: {error}")
            continue
        if not header:
            header = _distinct([cell.strip() for cell in cells], line, tally)
        elif not any(cell.strip() for cell in cells):
            continue
        elif [cell.strip() for cell in cells] == header:
            tally.irrelevant += 1
        elif any(cells[len(header) :]):
            tally.reject(
                line, f"{len(cells)} cells under a header of {len(header)}: a separator in a cell is not quoted"
            )
        else:
            yield line, dict(zip(header, chain(cells, [""] * len(header)), strict=False))


def _find_header(top: list[str], *, named_only: bool) -> tuple[int, str] | None:
    """The first row with a column that is named like a URL's, or else the first with several cells."""
    for index, line in enumerate(top):
        line = line[:10_000].strip("\r\n")
        separator = max(_SEPARATORS, key=line.count)
        cells = [cell.strip('"') for cell in line.split(separator)]
        if any(map(_URL_COLUMN.fullmatch, cells)) if named_only else sum(map(bool, cells)) > 1:
            return index, separator
    return None


def _distinct(header: list[str], line: int, tally: Tally) -> list[str]:
    for index, name in enumerate(header):
        if name and name in header[:index]:
            tally.note(line, "two columns share a name, and the first was used", name)
            header[index] = f"{name} ({index + 1})"
    return header
