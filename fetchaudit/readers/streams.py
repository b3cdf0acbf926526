"""Opens a file or a pipe as a stream of plain bytes: inflated, and in UTF-8 if it was in UTF-16."""

import bz2
import codecs
import gzip
import json
import lzma
import re
import struct
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from io import BufferedReader, RawIOBase
from itertools import chain, islice
from typing import IO, Any, NamedTuple, cast

import pyarrow as pa

from fetchaudit.model.records import MAX_BYTES

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

HEAD_BYTES = 1 << 16
_DICTIONARY_FRAME, _FRAME_HEAD = b"\x5d\x2a\x4d\x18", struct.Struct("<II")
# That of `zstd --long=31`.
_LONGEST_WINDOW_BITS = 31
_BUFFER_BYTES = 1 << 20
# Arrow's decompressors drop all of the read in hand when they meet damage.
_ARROW_READ_BYTES = 1 << 13
# A log that is emptied while its writer has it open, as by logrotate's copytruncate, starts with NULs.
_HOLE = bytes(16)
_WIDE_TEXT = re.compile(rb"\xff\xfe|\xfe\xff|\0\0\xfe\xff|(?:[\t-~]\0){4}|(?:\0[\t-~]){4}")

Blocks = Iterator[bytes]


class Stream(NamedTuple):
    """The bytes of a source, with a copy of their start."""

    content: IO[bytes]
    head: bytes
    # The content is the file's own bytes, so it can be sought in.
    is_plain: bool


def _by_gzip(packed: IO[bytes]) -> Blocks:
    return iter(partial(gzip.open(packed).read1, HEAD_BYTES), b"")


def _by_streams(new_inflater: Callable[[], Any], packed: IO[bytes]) -> Blocks:
    """Inflate streams in a row. Python's own readers take a damaged later stream for trailing garbage, and drop it."""
    inflater = None
    for block in blocks_of(packed):
        # xz allows NULs between streams.
        while block := block if inflater else block.lstrip(b"\0"):
            inflater = inflater or new_inflater()
            yield from filter(None, [inflater.decompress(block, HEAD_BYTES)])
            while not (inflater.eof or inflater.needs_input):
                yield from filter(None, [inflater.decompress(b"", HEAD_BYTES)])
            block, inflater = (inflater.unused_data, None) if inflater.eof else (b"", inflater)
    if inflater:
        raise EOFError("the compressed stream is cut off")


def _by_zstd(packed: IO[bytes]) -> Blocks:
    """Inflate zstd.

    A WARC file may start with a dictionary, itself perhaps compressed, in a frame that other readers skip.
    """
    dictionary = None
    if cast(BufferedReader, packed).peek(_FRAME_HEAD.size).startswith(_DICTIONARY_FRAME):
        content = packed.read(min(MAX_BYTES, _FRAME_HEAD.unpack(packed.read(_FRAME_HEAD.size))[1]))
        with suppress(ValueError, zstd.ZstdError):
            dictionary = zstd.ZstdDict(inflated(stream_of(iter([content]))).content.read(MAX_BYTES))
    options = {int(zstd.DecompressionParameter.window_log_max): _LONGEST_WINDOW_BITS}
    return _by_streams(partial(zstd.ZstdDecompressor, dictionary, options), packed)


def _by_lz4(packed: IO[bytes]) -> Blocks:
    return iter(partial(pa.CompressedInputStream(packed, "lz4").read, _ARROW_READ_BYTES), b"")


_CODECS: dict[re.Pattern[bytes], Callable[[IO[bytes]], Blocks]] = {
    re.compile(rb"\x1f\x8b"): _by_gzip,
    re.compile(rb"BZh[1-9](?:1AY|\x17rE)"): partial(_by_streams, bz2.BZ2Decompressor),
    re.compile(rb"\xfd7zXZ"): partial(_by_streams, lzma.LZMADecompressor),
    re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18"): _by_zstd,
    re.compile(rb"\x04\x22\x4d\x18"): _by_lz4,
}


def file_stream(file: IO[bytes]) -> Stream:
    """The stream of a file that can be sought in."""
    head = file.read(HEAD_BYTES)
    file.seek(0)
    return Stream(file, head, is_plain=True)


def inflated(stream: Stream) -> Stream:
    """What a compressed stream holds, or else the stream itself."""
    inflate = next((inflate for magic, inflate in _CODECS.items() if magic.match(stream.head)), None)
    return stream_of(inflate(stream.content)) if inflate else stream


def readable(stream: Stream) -> Stream:
    """The stream's content: inflated, without a hole at its start, and in UTF-8 if it was in UTF-16."""
    stream = inflated(stream)
    if stream.head.startswith(_HOLE):
        stream = stream_of(_after_the_hole(blocks_of(stream.content)))
    if _WIDE_TEXT.match(stream.head):
        text = codecs.iterdecode(blocks_of(stream.content), json.detect_encoding(stream.head), "replace")
        stream = stream_of(map(str.encode, text))
    return stream


def _after_the_hole(blocks: Blocks) -> Blocks:
    yield from islice(filter(None, (block.lstrip(b"\0") for block in blocks)), 1)
    yield from blocks


def blocks_of(content: IO[bytes]) -> Blocks:
    """Read a stream in blocks. All that lies before any damage is given before the error is raised."""
    return iter(partial(cast(BufferedReader, content).read1, HEAD_BYTES), b"")


def stream_of(blocks: Blocks) -> Stream:
    """The stream of blocks that can be read only once."""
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
