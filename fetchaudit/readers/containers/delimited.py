"""CSV and TSV, with any of the usual separators, title rows above the header and a total below the rows."""

import io
import re
from collections.abc import Iterator
from itertools import chain, count, islice
from typing import IO

from fetchaudit.model.decoding import STRAY_BYTES
from fetchaudit.model.records import MAX_BYTES
from fetchaudit.readers import lenient
from fetchaudit.readers.containers.csv_rows import WEB_URL, Line, Rows
from fetchaudit.readers.reader import Opened, Reader, Values
from fetchaudit.readers.restated import BLANK
from fetchaudit.readers.shard_intake import ShardIntake
from fetchaudit.readers.shards import STDIN

_SEPARATORS = ",;\t|"
_TITLE_ROWS = 20
_URL_COLUMN = re.compile(r"(?i)\s*(?:[\w./ -]{0,20}(?:url|uri)|link|address|source|(?:run|trace)_?id)\s*")
# What a total or a remark below the table is made of.
_LABEL = re.compile(r"(?:[^./]|\.(?![a-zA-Z]))*")
_LONGEST_LABEL = 80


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
    rows, has_web_urls = Rows(chain(top[skipped:], lines), separator, intake), False
    header: list[str] = []
    for line, cells in rows:
        if not header and any(map(WEB_URL.match, cells)):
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
        url_column = next((n for n, cell in enumerate(cells) if WEB_URL.match(cell)), None)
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


def _is_remark(cells: list[str], rows: Rows, has_web_urls: bool) -> bool:
    """A Markdown fence, a comment, or a row such as "Total" where the others have a URL."""
    if lenient.FENCE.fullmatch(cells[0]) or (cells[0].startswith("#") and not any(cells[1:])):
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
