"""JSON Lines: one value a line, and a bad line costs only itself."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import IO

import msgspec

from fetchaudit.model.decoding import decoded
from fetchaudit.model.records import MAX_BYTES, LoggedLine
from fetchaudit.readers import lenient
from fetchaudit.readers.reader import Opened, Reader, Values, too_large
from fetchaudit.readers.restated import Restated
from fetchaudit.readers.shard_intake import ShardIntake

SUFFIXES = ("jsonl", "ndjson", "jl")
DOCUMENT_SUFFIXES = ("json", "har")
_JSON_START = re.compile(rb'\{\s*["}]|\[\s*(?:[\[{"\]]|$)')
_STEP_BYTES = 1 << 20
_decode = msgspec.json.Decoder().decode


def looks_like_json(opened: Opened) -> bool:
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
    for number, line in numbered_lines(opened):
        try:
            value = _decode(line)
        except (ValueError, RecursionError):
            yield from second_try(number, line, opened.intake)
        else:
            yield number, LoggedLine(value, line) if type(value) is dict else value


def second_try(number: int, line: bytes, intake: ShardIntake) -> Values:
    try:
        values = lenient.decode_line(line)
    except (ValueError, RecursionError) as error:
        text = decoded(line).lstrip("\ufeff")
        values = _behind_prefix(text)
        if lenient.FENCE.fullmatch(text):
            intake.irrelevant += 1
        elif not values:
            intake.reject(number, lenient.why_invalid(error))
    # Several may share the line, so they are for the router to number, and must not pass for plain records.
    yield from ((number, Restated(value, value) if type(value) is dict else value) for value in values)


def _behind_prefix(line: str) -> list[object]:
    # A quote before the object would make it part of a damaged record.
    with suppress(ValueError, RecursionError):
        value, rest = lenient.after_prefix(line)
        if not rest.strip() and line.index('"') > line.index('{"'):
            return [value]
    return []


def numbered_lines(opened: Opened) -> Iterator[tuple[int, bytes]]:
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
