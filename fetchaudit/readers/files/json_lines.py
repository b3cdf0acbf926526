"""JSON that stands a value a line: JSON Lines, and programs' logs with JSON in them. A bad line costs only itself."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import repeat
from typing import IO

import msgspec
import pyarrow as pa
from xxhash import xxh3_64_intdigest

from fetchaudit.model.records import MAX_BYTES, LoggedLine
from fetchaudit.model.text import decoded
from fetchaudit.readers.base import Block, Opened, Reader, Values, too_large
from fetchaudit.readers.shards import RebuiltRecord, ShardIntake

SUFFIXES = ("jsonl", "ndjson", "jl")
DOCUMENT_SUFFIXES = ("json", "har")
_JSON_START = re.compile(rb'\{\s*["}]|\[\s*(?:[\[{"\]]|$)')
_BLOCK_BYTES, _BLOCK_LINES = 2 << 20, 4096
# Arrow refuses a line of a megabyte.
_LONGEST_FOR_ARROW = 900_000
_MOST_FAILURES, _RETRY_EVERY = 3, 20
_ARROW_TYPES = {str: pa.string(), int: pa.int64(), float: pa.float64(), type(None): pa.string()}
_STEP_BYTES = 1 << 20
_decode = msgspec.json.Decoder().decode

_TEXT_LOG_SUFFIXES = ("log", "out", "err")
# Claude Desktop writes MCP traffic this way.
_MCP_LINE = re.compile(r"(\S+) (?:\[[^\]]*\] ?){1,2}Message from (client|server): (?=\{)")
_JSON_LINE = re.compile(rb'(?m)^(?:\{"|[^"\n]{0,300}\{".*\}\r?$)|Message from (?:client|server): \{')
_RECORD_KEY = re.compile(r'(?i)"\w*(?:url|uri|run_id|jsonrpc)" ?:')

# Accepts NaN, half a surrogate pair and raw control characters.
LENIENT_DECODER = json.JSONDecoder(strict=False)
TOO_DEEP = "nested deeper than the limit of about 1,000 levels"
# As left by pasting from a chat or a README.
FENCE = re.compile(r"\s*```\w*\s*")
_PREFIX_TIME = re.compile(r"\W{0,2}(\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z| ?[+-]\d\d:?\d\d)?)")


def looks_like_json(opened: Opened) -> bool:
    """Whether a source starts as JSON does."""
    return bool(_JSON_START.match(opened.start)) and opened.suffix not in ("csv", "tsv", "md")


def _claims(opened: Opened) -> bool:
    if not looks_like_json(opened):
        return bool(opened.start) and opened.suffix in SUFFIXES
    first, _, rest = opened.start.partition(b"\n")
    is_closed = first.rstrip().endswith((b"}", b"]"))
    if first.strip() in (b"{", b"[") or (rest.startswith((b" ", b"\t")) and not is_closed):
        return False
    if opened.suffix in DOCUMENT_SUFFIXES or first.startswith(b"["):
        return is_closed and rest.lstrip()[:1] == first[:1]
    return True


@dataclass
class _Attempts:
    """How reading as columns has gone in one shard, so that a log which does not allow it costs next to nothing."""

    intake: ShardIntake
    schema: pa.Schema | None = None
    failures: int = 0

    def skips(self) -> bool:
        self.failures += 1
        return bool(self.failures % _RETRY_EVERY)


class _Lines(Block):
    """Lines of JSON. Arrow reads them as columns, and refuses any that are not strictly valid or not alike."""

    def __init__(self, lines: list[tuple[int, bytes]], shared: _Attempts) -> None:
        self.positions, self._lines = zip(*lines, strict=True)
        self._shared = shared

    def values(self, start: int, stop: int) -> Values:
        for number, line in zip(self.positions[start:stop], self._lines[start:stop], strict=True):
            try:
                value = _decode(line)
            except (ValueError, RecursionError):
                yield from _second_try(number, line, self._shared.intake)
            else:
                yield number, LoggedLine(value, line) if type(value) is dict else value

    def columns(self, wanted: Callable[[tuple[str, ...]], Sequence[str]]) -> pa.RecordBatch | None:
        shared = self._shared
        if len(self._lines[0]) > _LONGEST_FOR_ARROW or (shared.failures >= _MOST_FAILURES and shared.skips()):
            return None
        with suppress(ValueError, RecursionError, KeyError, pa.ArrowException):
            if shared.schema is None and type(first := _decode(self._lines[0])) is dict:
                shared.schema = pa.schema({key: _ARROW_TYPES[type(first[key])] for key in wanted(tuple(first))})
            if shared.schema and all(map(bytes.startswith, self._lines, repeat(b"{"))):
                table = _by_arrow(b"".join(self._lines), shared.schema)
                # Arrow would guess at the type of any other key, and may take a text for a time.
                if table.num_rows == len(self._lines) and {*wanted(tuple(table.schema.names))} == {
                    *shared.schema.names
                }:
                    shared.failures = 0
                    return table.combine_chunks().to_batches()[0]
        shared.schema, shared.failures = None, shared.failures + 1
        return None

    def line_digests(self) -> Sequence[int | None]:
        return [*map(xxh3_64_intdigest, map(bytes.strip, self._lines))]


def _by_arrow(content: bytes, schema: pa.Schema) -> pa.Table:
    from pyarrow import json as arrow_json

    options = arrow_json.ReadOptions(use_threads=False, block_size=len(content) + 1)
    return arrow_json.read_json(pa.BufferReader(content), options, arrow_json.ParseOptions(schema))


def _read(opened: Opened) -> Values:
    block: list[tuple[int, bytes]] = []
    size, attempts = 0, _Attempts(opened.intake)
    try:
        for numbered in _numbered_lines(opened):
            is_long = len(numbered[1]) > _LONGEST_FOR_ARROW
            if block and (is_long or size >= _BLOCK_BYTES or len(block) >= _BLOCK_LINES):
                yield block[-1][0], _Lines(block, attempts)
                block, size = [], 0
            block.append(numbered)
            size += _BLOCK_BYTES if is_long else len(numbered[1])
    except Exception:
        # The lines before the damage are sound.
        yield from [(block[-1][0], _Lines(block, attempts))] if block else ()
        raise
    yield from [(block[-1][0], _Lines(block, attempts))] if block else ()


def _second_try(number: int, line: bytes, intake: ShardIntake) -> Values:
    try:
        values = _decode_line(line)
    except (ValueError, RecursionError) as error:
        text = decoded(line).lstrip("\ufeff")
        values = _behind_prefix(text)
        if FENCE.fullmatch(text):
            intake.irrelevant += 1
        elif not values:
            intake.reject(number, _why_invalid(error))
    # Several may share the line, so they are for the router to number, and must not pass for plain records.
    yield from ((number, RebuiltRecord(value, value) if type(value) is dict else value) for value in values)


def _behind_prefix(line: str) -> list[object]:
    # A quote before the object would make it part of a damaged record.
    with suppress(ValueError, RecursionError):
        value, rest = _after_prefix(line)
        if not rest.strip() and line.index('"') > line.index('{"'):
            return [value]
    return []


def _numbered_lines(opened: Opened) -> Iterator[tuple[int, bytes]]:
    stream, shard, intake, only = opened.stream, opened.shard, opened.intake, opened.only
    offset, stop, share, shares = 0, shard.stop, shard.share, shard.shares
    if shard.start:
        stream.seek(shard.start - 1)
        offset = shard.start - 1 + _skip_to_line_end(stream)
    while (stop is None or offset < stop) and (line := stream.readline(MAX_BYTES + 1)):
        intake.lines += 1
        is_mine = (shares == 1 or offset // _STEP_BYTES % shares == share) and (only is None or intake.lines in only)
        offset += len(line)
        if len(line) > MAX_BYTES and not line.endswith(b"\n"):
            offset += _skip_to_line_end(stream)
            if is_mine:
                intake.reject(intake.lines, too_large("the line"))
        elif is_mine:
            yield intake.lines, line


def _skip_to_line_end(stream: IO[bytes]) -> int:
    skipped = 0
    while block := stream.readline(_STEP_BYTES):
        skipped += len(block)
        if block.endswith(b"\n"):
            break
    return skipped


READER = Reader("JSONL", _claims, _read, "ranges")


def _is_text_log(opened: Opened) -> bool:
    if opened.suffix in _TEXT_LOG_SUFFIXES:
        return bool(opened.start)
    # A saved page may quote JSON too.
    is_page = opened.shard.source.is_page and not _RECORD_KEY.search(opened.head.decode("latin-1"))
    may_be_log = not opened.suffix or bool(re.search(r"(?i)\.(?:log|out|txt)\b[^/]*$", opened.shard.source.name))
    return may_be_log and not is_page and bool(_JSON_LINE.search(opened.head))


def _read_text_log(opened: Opened) -> Values:
    intake, has_json = opened.intake, False
    for number, line in _numbered_lines(opened):
        if b'{"' not in line:
            intake.irrelevant += bool(line.strip())
            continue
        has_json, text = True, decoded(line).lstrip("\ufeff")
        if text.startswith('{"'):
            yield from _second_try(number, line, intake)
            continue
        yield from _values_in_log_line(number, text, intake)
    if not has_json:
        intake.skipped, intake.irrelevant = "a text log with no JSON in it", 0


def _values_in_log_line(number: int, text: str, intake: ShardIntake) -> Values:
    """The object after a logger's prefix, and any further record that a lost line end has left behind it."""
    try:
        value, rest = _after_prefix(text)
    except (ValueError, RecursionError) as error:
        if _RECORD_KEY.search(text) or _MCP_LINE.match(text):
            intake.reject(number, _why_invalid(error))
        else:
            intake.irrelevant += 1
        return
    mcp = _MCP_LINE.match(text)
    yield number, value | {"timestamp": mcp[1], "from": mcp[2]} if mcp and isinstance(value, dict) else value
    if '{"' in rest and _RECORD_KEY.search(rest):
        yield from _values_in_log_line(number, rest, intake)


TEXT_LOG_READER = Reader("text log", _is_text_log, _read_text_log)


def _decode_line(line: bytes) -> list[object]:
    """The values on a damaged line: usually one, more if a line end was lost. Raises ValueError."""
    text = decoded(line).strip("\ufeff\x00\x1a\x1e, \t\r\n")
    values, end = [], 0
    while end < len(text):
        value, end = LENIENT_DECODER.raw_decode(text, end)
        values.append(value)
        while end < len(text) and text[end] in "\ufeff, \t\r":
            end += 1
    return values


def _why_invalid(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return TOO_DEEP
    if not isinstance(error, json.JSONDecodeError):
        return f"not valid JSON: {error}"
    if error.pos >= len(error.doc.rstrip()) or error.msg.startswith("Unterminated"):
        return "the line is cut off before its JSON ends"
    return f"not valid JSON: {error.msg.removesuffix(' at').lower()} at column {error.pos + 1}"


def _after_prefix(line: str) -> tuple[object, str]:
    """The object that follows a logger's prefix, and the text after it. Raises ValueError."""
    value, end = LENIENT_DECODER.raw_decode(line, line.index('{"'))
    if isinstance(value, dict) and (time := _PREFIX_TIME.match(line)):
        value = RebuiltRecord(value, value, time[1], "the line's prefix")
    return value, line[end:]
