"""JSON that stands a value a line: JSON Lines, and programs' logs with JSON in them. A bad line costs only itself."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import IO

import msgspec

from fetchaudit.model.records import MAX_BYTES, LoggedLine
from fetchaudit.model.text import decoded
from fetchaudit.readers.base import Opened, Reader, Values, too_large
from fetchaudit.readers.shards import RebuiltRecord, ShardIntake

SUFFIXES = ("jsonl", "ndjson", "jl")
DOCUMENT_SUFFIXES = ("json", "har")
_JSON_START = re.compile(rb'\{\s*["}]|\[\s*(?:[\[{"\]]|$)')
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


def _read(opened: Opened) -> Values:
    for number, line in _numbered_lines(opened):
        try:
            value = _decode(line)
        except (ValueError, RecursionError):
            yield from _second_try(number, line, opened.intake)
        else:
            yield number, LoggedLine(value, line) if type(value) is dict else value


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
        try:
            value, _ = _after_prefix(text)
        except (ValueError, RecursionError) as error:
            if _RECORD_KEY.search(text) or _MCP_LINE.match(text):
                intake.reject(number, _why_invalid(error))
            else:
                intake.irrelevant += 1
        else:
            mcp = _MCP_LINE.match(text)
            yield number, value | {"timestamp": mcp[1], "from": mcp[2]} if mcp and isinstance(value, dict) else value
    if not has_json:
        intake.skipped, intake.irrelevant = "a text log with no JSON in it", 0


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
