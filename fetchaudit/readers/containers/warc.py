"""WARC archives, as native records with bodies in bytes."""

import re
from collections.abc import Iterator
from typing import IO, Any

from fetchaudit.model.errors import missing_extra
from fetchaudit.model.records import MAX_BYTES
from fetchaudit.readers.shard_intake import ShardIntake
from fetchaudit.readers.sources import Shard

# The version line, the blank lines around a record, and padding in its header.
_SLACK_BYTES = 64
_CHUNK_SIZE = re.compile(rb"([0-9a-fA-F]{1,8})(?:;[^\r\n]*)? *\r?\n")


def read(stream: IO[bytes], shard: Shard, intake: ShardIntake) -> Iterator[tuple[int, object]]:
    try:
        from fastwarc.warc import ArchiveIterator
    except ImportError:
        raise ImportError(missing_extra("WARC", "warc")) from None

    def check_gap(number: int, start: int) -> None:
        # FastWARC steps over what it cannot parse, and says nothing.
        if start - end > _SLACK_BYTES and shard.share == 0:
            intake.reject(number, f"{start - end} bytes from offset {end} are damaged, or no WARC record")

    counted, end = _Counted(stream), 0
    for number, record in enumerate(
        ArchiveIterator(counted, parse_http=False, stream_detect=False, quirks_mode=True), 1
    ):
        intake.lines = number
        check_gap(number, record.stream_pos)
        header_bytes = sum(len(f"{name}: {value}\r\n".encode(errors="replace")) for name, value in record.headers)
        end = record.stream_pos + header_bytes + record.content_length
        if number % shard.shares != shard.share:
            continue
        kind, url = record.headers.get("WARC-Type"), (record.headers.get("WARC-Target-URI") or "").strip("<>")
        if kind not in ("response", "revisit", "resource") or not url.startswith("http"):
            intake.irrelevant += 1
        elif record.content_length > MAX_BYTES:
            intake.reject(number, f"the record is larger than the limit of {MAX_BYTES >> 20} MB")
        elif len(block := record.reader.read()) < record.content_length:
            intake.reject(number, f"the archive is cut off: {len(block)} of the record's {record.content_length} bytes")
        else:
            yield number, _fetch(kind, url, record.headers, block)
    if not intake.lines:
        raise OSError("it holds no WARC record")
    check_gap(intake.lines + 1, counted.tell())


class _Counted:
    """FastWARC asks a stream where it is, which a decompressor cannot say."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self._offset = stream, 0

    def read(self, size: int = -1) -> bytes:
        block = self._stream.read(size)
        self._offset += len(block)
        return block

    def close(self) -> None:
        """Whoever opened the stream closes it."""

    def tell(self) -> int:
        return self._offset

    def seek(self, offset: int, whence: int = 0) -> int:
        self.read(offset if whence else offset - self._offset)
        return self._offset


def _fetch(kind: str, url: str, warc_headers: Any, block: bytes) -> dict[str, object]:
    fetch: dict[str, object] = {
        "url": url,
        "id": warc_headers.get("WARC-Record-ID"),
        "ts": warc_headers.get("WARC-Date"),
    }
    headers = {"content-type": warc_headers.get("Content-Type")}
    if status := re.match(rb"HTTP/[\d.]+ +(\d{3})", block):
        head, block = [*re.split(rb"\r?\n\r?\n", block, maxsplit=1), b""][:2]
        fields = (line.decode("latin-1").partition(":") for line in head.splitlines()[1:])
        headers = {name.strip().lower(): value.strip() for name, _, value in fields}
        fetch["status"] = int(status[1])
    if kind == "revisit":
        return fetch | {"headers": headers, "warc_absence": "a revisit: its body is stored in another record"}
    if "chunked" in headers.get("transfer-encoding", "").lower():
        block = _unchunked(block)
    return fetch | {"headers": headers, "body": block, "warc_truncated": warc_headers.get("WARC-Truncated")}


def _unchunked(payload: bytes) -> bytes:
    """Some writers keep the header on a payload that they have already joined."""
    chunks, at = [], 0
    while (size := _CHUNK_SIZE.match(payload, at)) is not None:
        end = size.end() + int(size[1], 16)
        chunks.append(payload[size.end() : end])
        at = end + (2 if payload[end : end + 1] == b"\r" else 1)
    return b"".join(chunks) if chunks else payload
