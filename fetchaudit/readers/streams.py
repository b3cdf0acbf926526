"""Opens a file or a pipe as a stream of plain bytes: inflated, and in UTF-8 if it was in UTF-16."""

import bz2
import codecs
import gzip
import json
import lzma
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from io import BufferedReader, RawIOBase
from itertools import chain
from typing import IO, Any, NamedTuple, cast

import pyarrow as pa

from fetchaudit.readers.shards import STDIN, Shard, plain_path
from fetchaudit.store import files

HEAD_BYTES = 1 << 16
_BUFFER_BYTES = 1 << 20
# Arrow's decompressors drop all of the read in hand when they meet damage.
_ARROW_READ_BYTES = 1 << 13
_WIDE_TEXT = re.compile(rb"\xff\xfe|\xfe\xff|\0\0\xfe\xff|(?:[\t-~]\0){4}|(?:\0[\t-~]){4}")

Blocks = Iterator[bytes]


class Stream(NamedTuple):
    content: IO[bytes]
    head: bytes
    # The content is the file's own bytes, so it can be sought in.
    is_plain: bool


def _by_python(opener: Callable[[IO[bytes]], Any], packed: IO[bytes]) -> Blocks:
    return iter(partial(opener(packed).read1, HEAD_BYTES), b"")


def _by_arrow(codec: str, packed: IO[bytes]) -> Blocks:
    return iter(partial(pa.CompressedInputStream(packed, codec).read, _ARROW_READ_BYTES), b"")


_CODECS: dict[re.Pattern[bytes], Callable[[IO[bytes]], Blocks]] = {
    re.compile(rb"\x1f\x8b"): partial(_by_python, gzip.open),
    re.compile(rb"BZh[1-9](?:1AY|\x17rE)"): partial(_by_python, bz2.open),
    re.compile(rb"\xfd7zXZ"): partial(_by_python, lzma.open),
    re.compile(rb"\x28\xb5\x2f\xfd|\x50\x2a\x4d\x18"): partial(_by_arrow, "zstd"),
    re.compile(rb"\x04\x22\x4d\x18"): partial(_by_arrow, "lz4"),
}


def open_stream(shard: Shard, stack: ExitStack) -> Stream:
    path = plain_path(shard.source.path)
    file = sys.stdin.buffer if path == STDIN else stack.enter_context(files.open_binary(path))
    if files.is_remote(path):
        file = BufferedReader(cast(RawIOBase, file), _BUFFER_BYTES)
    if shard.stop is not None:
        return Stream(file, b"", is_plain=True)
    if shard.source.version is None:
        stream = _from_blocks(iter(partial(file.read, HEAD_BYTES), b""))
    else:
        stream = Stream(file, file.read(HEAD_BYTES), is_plain=True)
        file.seek(0)
    if inflate := next((inflate for magic, inflate in _CODECS.items() if magic.match(stream.head)), None):
        stream = _from_blocks(inflate(stream.content))
    if _WIDE_TEXT.match(stream.head):
        text = codecs.iterdecode(blocks_of(stream.content), json.detect_encoding(stream.head), "replace")
        stream = _from_blocks(map(str.encode, text))
    return stream


def blocks_of(content: IO[bytes]) -> Blocks:
    """All that lies before any damage is given before the error is raised."""
    return iter(partial(cast(BufferedReader, content).read1, HEAD_BYTES), b"")


def _from_blocks(blocks: Blocks) -> Stream:
    head = b""
    try:
        while len(head) < HEAD_BYTES and (block := next(blocks, b"")):
            head += block
    except Exception as error:
        if not head:
            raise
        blocks = _failing(error)
    return Stream(BufferedReader(_Joined(chain([head], blocks)), _BUFFER_BYTES), head[:HEAD_BYTES], is_plain=False)


def _failing(error: Exception) -> Blocks:
    yield from ()
    raise error


class _Joined(RawIOBase):
    def __init__(self, blocks: Blocks) -> None:
        self._blocks, self._left = blocks, b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        block = self._left or next(self._blocks, b"")
        size = min(len(block), len(buffer))
        buffer[:size], self._left = block[:size], block[size:]
        return size
