"""Tells from its first bytes what kind of file a shard is, and yields the values in it with their positions."""

import json
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from io import BufferedReader, RawIOBase
from typing import IO, Any, cast

import pyarrow as pa

from fetchaudit.readers.containers import delimited, documents, lines, parquet, warc
from fetchaudit.readers.shard_intake import ShardIntake
from fetchaudit.readers.sources import STDIN, Shard
from fetchaudit.store import files

Values = Iterator[tuple[int, object]]

_READERS: dict[str, Callable[[IO[bytes], Shard, ShardIntake], Values]] = {
    "JSONL": lines.read,
    "text log": lines.read_text_log,
    "JSON": documents.read,
    "CSV": delimited.read,
    "Parquet": parquet.read,
    "WARC": warc.read,
}
SPLITTABLE = ("JSONL", "Parquet", "WARC")

_CODECS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd", b"BZh91AY": "bz2", b"\x04\x22\x4d\x18": "lz4"}
_HEAD_BYTES = 1 << 16
_SUFFIX = re.compile(r"\.(jsonl|ndjson|jl|json|har|csv|tsv|parquet|warc)(?:[.-][\d.-]+)?(?:\.(?:gz|zstd?|bz2|lz4))?$")
_ARCHIVES = (".zip", ".wacz", ".tar", ".tgz", ".tar.gz", ".xz", ".7z", ".xlsx")


class _Replay(RawIOBase):
    """A stream whose first bytes were read to identify it, with those bytes put back."""

    def __init__(self, head: bytes, rest: IO[bytes]) -> None:
        self._head, self._rest = head, rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        # Small reads, because a decompressor that meets damage drops all of the read in hand.
        block = self._head[: len(buffer)] or self._rest.read(min(len(buffer), _HEAD_BYTES))
        self._head = self._head[len(block) :]
        buffer[: len(block)] = block
        return len(block)


def read(shard: Shard, intake: ShardIntake) -> Values:
    position = 0
    try:
        with ExitStack() as stack:
            stream, head = _open(shard, stack)
            kind = "JSONL" if shard.stop is not None else _identify(shard.source.name.lower(), head, intake)
            if kind:
                intake.container = kind
                for position, value in _READERS[kind](stream, shard, intake):
                    yield position, value
    except (OSError, ImportError, EOFError, zlib.error, pa.ArrowException) as error:
        if files.is_remote(shard.source.path) and isinstance(error, (PermissionError, ConnectionError, TimeoutError)):
            raise
        intake.is_temporary = isinstance(error, ImportError) or getattr(error, "errno", None) is not None
        if shard.share == 0:
            cause = getattr(error, "strerror", None) or str(error).strip()
            at = max(position, intake.lines)
            intake.reject(at + 1 if at else None, f"cannot read {'the rest of ' if at else ''}the file: {cause}")


def is_plain(path: str) -> bool:
    """Whether the lines of the file can be found by seeking in it."""
    with files.open_binary(path) as stream:
        head = stream.read(8)
    return not head.startswith(tuple(_CODECS)) and json.detect_encoding(head).startswith("utf-8")


def _open(shard: Shard, stack: ExitStack) -> tuple[IO[bytes], bytes]:
    path = shard.source.path
    stream = sys.stdin.buffer if path == STDIN else stack.enter_context(files.open_binary(path))
    if shard.stop is not None:
        return (BufferedReader(cast(RawIOBase, stream), 1 << 20) if files.is_remote(path) else stream), b""
    stream, head = _peek(stream, shard.source.version is not None and not files.is_remote(path))
    if head.startswith(b"PAR1") and files.is_remote(path):
        return stack.enter_context(files.open_binary(path)), head
    if codec := next((name for magic, name in _CODECS.items() if head.startswith(magic)), None):
        stream, head = _peek(pa.CompressedInputStream(stream, codec), False, 4096)
    if head.startswith((b"\xff\xfe", b"\xfe\xff")):
        stream, head = _peek(pa.transcoding_input_stream(pa.PythonFile(stream, "r"), "utf-16", "utf-8"), False)
    return stream, head


def _peek(stream: IO[bytes], can_seek: bool, size: int = _HEAD_BYTES) -> tuple[IO[bytes], bytes]:
    head = stream.read(size)
    if can_seek:
        stream.seek(0)
        return stream, head
    return BufferedReader(_Replay(head, stream), 1 << 20), head


def _identify(name: str, head: bytes, intake: ShardIntake) -> str | None:
    match = _SUFFIX.search(name)
    suffix = match[1] if match else None
    start = head.lstrip(b"\xef\xbb\xbf \t\r\n")
    if not start:
        intake.skipped = "empty"
    elif head.startswith(b"PAR1") or suffix == "parquet":
        return "Parquet"
    elif start.startswith(b"WARC/") or suffix == "warc":
        return "WARC"
    elif re.match(rb'\{\s*["}]|\[\s*(?:[\[{"\]]|$)', start) and suffix not in ("csv", "tsv"):
        return "JSONL" if _is_line_by_line(start, suffix) else "JSON"
    elif suffix in ("jsonl", "ndjson", "jl", "json", "har"):
        return "JSON" if suffix in ("json", "har") else "JSONL"
    elif suffix in ("csv", "tsv") or ((name == STDIN or name.endswith(".txt")) and delimited.has_header(head)):
        return "CSV"
    elif name.endswith(_ARCHIVES):
        intake.skipped = "an archive or workbook: unpack it, or save it as CSV"
    elif re.search(rb'(?m)^\{"|Message from (?:client|server): \{', head) and re.search(r"^-$|\.(?:log|txt|out)", name):
        return "text log"
    elif name.endswith((".html", ".htm")):
        intake.skipped = "a saved page, not a log: `fetchaudit check FILE` judges one"
    else:
        intake.skipped = "not a log"
    return None


def _is_line_by_line(start: bytes, suffix: str | None) -> bool:
    first, _, rest = start.partition(b"\n")
    if first.strip() in (b"{", b"[") or (rest.startswith((b" ", b"\t")) and not first.rstrip().endswith((b"}", b"]"))):
        return False
    if suffix in ("json", "har") or first.startswith(b"["):
        return first.rstrip().endswith((b"}", b"]")) and rest.lstrip()[:1] == first[:1]
    return True
