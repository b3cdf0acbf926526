"""JSON Lines: one value a line, and a bad line costs only itself."""

import json
import re
from collections.abc import Iterator
from typing import IO

import msgspec

from fetchaudit.model.records import MAX_BYTES
from fetchaudit.readers import lenient
from fetchaudit.readers.shard_intake import ShardIntake
from fetchaudit.readers.sources import Shard

_STEP_BYTES = 1 << 20
_decode = msgspec.json.Decoder().decode
_MCP_LINE = re.compile(rb"(\S+) (?:\[[^\]]*\] ?){1,2}Message from (client|server): (?=\{)")


def read(stream: IO[bytes], shard: Shard, intake: ShardIntake) -> Iterator[tuple[int, object]]:
    for number, line in _lines(stream, shard, intake):
        try:
            value = _decode(line)
        except RecursionError:
            intake.reject(number, lenient.TOO_DEEP)
        except ValueError:
            yield from _second_try(number, line, intake)
        else:
            yield number, value


def read_text_log(stream: IO[bytes], shard: Shard, intake: ShardIntake) -> Iterator[tuple[int, object]]:
    """A program's log, with JSON on some of its lines. Claude Desktop writes MCP traffic this way."""
    for number, line in _lines(stream, shard, intake):
        if mcp := _MCP_LINE.match(line):
            try:
                message, _ = lenient.DECODER.raw_decode(line[mcp.end() :].decode(errors="replace"))
            except (ValueError, RecursionError):
                intake.reject(number, "the MCP message is cut off or not valid JSON")
            else:
                yield number, message | {"timestamp": mcp[1].decode(errors="replace"), "from": mcp[2].decode()}
        elif line.lstrip(b"\xef\xbb\xbf").startswith(b'{"'):
            yield from _second_try(number, line, intake)
        elif line.strip():
            intake.irrelevant += 1


def _second_try(number: int, line: bytes, intake: ShardIntake) -> Iterator[tuple[int, object]]:
    try:
        values = lenient.decode_line(line)
    except RecursionError:
        intake.reject(number, lenient.TOO_DEEP)
    except json.JSONDecodeError as error:
        is_cut = error.pos >= len(error.doc) or error.msg.startswith("Unterminated")
        cause = f"{error.msg.removesuffix(' at').lower()} at column {error.pos + 1}"
        intake.reject(number, "the line is cut off before its JSON ends" if is_cut else f"not valid JSON: {cause}")
    except ValueError as error:
        intake.reject(number, f"not valid JSON: {error}")
    else:
        yield from ((number, value) for value in values)


def skip_to_line_end(stream: IO[bytes]) -> int:
    skipped = 0
    while block := stream.readline(_STEP_BYTES):
        skipped += len(block)
        if block.endswith(b"\n"):
            break
    return skipped


def _lines(stream: IO[bytes], shard: Shard, intake: ShardIntake) -> Iterator[tuple[int, bytes]]:
    offset = 0
    if shard.start:
        stream.seek(shard.start - 1)
        offset = shard.start - 1 + skip_to_line_end(stream)
    while (shard.stop is None or offset < shard.stop) and (line := stream.readline(MAX_BYTES + 1)):
        intake.lines += 1
        is_mine = offset // _STEP_BYTES % shard.shares == shard.share
        offset += len(line)
        if len(line) > MAX_BYTES and not line.endswith(b"\n"):
            offset += skip_to_line_end(stream)
            if is_mine:
                intake.reject(intake.lines, f"the line is longer than the limit of {MAX_BYTES >> 20} MB")
        elif is_mine:
            yield intake.lines, line
