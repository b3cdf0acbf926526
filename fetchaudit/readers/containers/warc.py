"""WARC archives, and the WET files that hold the text of one."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any

from fetchaudit.model.errors import missing_extra
from fetchaudit.model.records import MAX_BYTES
from fetchaudit.readers.http import split_message
from fetchaudit.readers.reader import Opened, Reader, Values, too_large
from fetchaudit.readers.responses import Response

# The version line, the blank lines around a record, and padding in its header.
_SLACK_BYTES = 64
_FETCHES = ("response", "revisit", "resource", "conversion")
_LONGEST_METHOD = 10


@dataclass
class _Capture:
    number: int
    url: str
    headers: dict[str, str]
    # None if it is for another share to read, or was rejected.
    block: bytes | None
    method: str | None = None

    def values(self, opened: Opened, absence: str | None = None) -> Values:
        if self.block is None:
            return
        kind, content_type = self.headers["warc-type"], self.headers.get("content-type", "")
        status, headers, payload = (None, {}, self.block) if kind == "conversion" else split_message(self.block)
        try:
            response = Response(
                store="text of pages" if kind == "conversion" else "HTTP responses",
                url=self.url,
                body=payload,
                status=status,
                headers=headers if status else {"content-type": content_type},
                method=self.method,
                record_id=self.headers.get("warc-record-id"),
                body_field="text" if kind == "conversion" else None,
                time=(self.headers.get("warc-date"), "WARC-Date"),
            )
        except ValueError as error:
            opened.intake.reject(self.number, str(error))
            return
        if kind == "revisit":
            response.absence = "a revisit: its body is stored in another record"
        elif absence:
            response.absence = absence
        elif cause := self.headers.get("warc-truncated"):
            response.cut = f"warc_truncated: {cause}"[:60]
        yield self.number, response


def _read(opened: Opened) -> Values:
    # A request stands just before or just after its response, and only it has the method.
    waiting: _Capture | None = None
    request: tuple[str, str] | None = None
    segmented: dict[str | None, _Capture] = {}
    try:
        for number, headers, record in _records(opened):
            kind, url = headers.get("warc-type"), headers.get("warc-target-uri", "").strip("<>")
            if kind == "request":
                request = url, record.reader.read(_LONGEST_METHOD).partition(b" ")[0].decode("latin-1")
                if waiting and waiting.url == url:
                    waiting.method, request = request[1], None
            if waiting:
                yield from waiting.values(opened)
                waiting = None
            if kind == "continuation" and (origin := headers.get("warc-segment-origin-id")) in segmented:
                if _is_complete_with(segmented[origin], number, headers, record, opened):
                    yield from segmented.pop(origin).values(opened)
            elif kind not in _FETCHES or not url.startswith("http"):
                opened.intake.irrelevant += opened.wants(number)
            else:
                capture = _Capture(
                    number, url, headers, _block(number, record, opened) if opened.wants(number) else None
                )
                capture.method, request = request[1] if request and request[0] == url else None, None
                if "warc-segment-number" in headers and "warc-segment-total-length" not in headers:
                    segmented[headers.get("warc-record-id")] = capture
                elif capture.method:
                    yield from capture.values(opened)
                else:
                    waiting = capture
    except Exception:
        yield from waiting.values(opened) if waiting else ()
        raise
    yield from waiting.values(opened) if waiting else ()
    for capture in segmented.values():
        yield from capture.values(opened, "it is stored in segments, and the rest are not in this file")


def _is_complete_with(capture: _Capture, number: int, headers: dict[str, str], record: Any, opened: Opened) -> bool:
    if capture.block is not None:
        more = _block(number, record, opened, len(capture.block))
        capture.block = None if more is None else capture.block + more
    if "warc-truncated" in headers:
        capture.headers["warc-truncated"] = headers["warc-truncated"]
    return "warc-segment-total-length" in headers


def _block(number: int, record: Any, opened: Opened, size_so_far: int = 0) -> bytes | None:
    if size_so_far + record.content_length > MAX_BYTES:
        opened.intake.reject(number, too_large("the record"))
        return None
    block: bytes = record.reader.read()
    if len(block) < record.content_length:
        cause = f"the archive is cut off: {len(block)} of the record's {record.content_length} bytes"
        opened.intake.reject(number, cause)
        return None
    return block


def _records(opened: Opened) -> Iterator[tuple[int, dict[str, str], Any]]:
    try:
        from fastwarc.warc import ArchiveIterator
    except ImportError:
        raise ImportError(missing_extra("WARC", "warc")) from None

    def check_gap(number: int, start: int) -> None:
        # FastWARC steps over what it cannot parse, and says nothing.
        if start - end > _SLACK_BYTES:
            opened.reject_once(number, f"{start - end} bytes from offset {end} are damaged, or no WARC record")

    counted, end = _Counted(opened.stream), 0
    archive = ArchiveIterator(counted, parse_http=False, stream_detect=False, quirks_mode=True)
    for number, record in enumerate(archive, 1):
        opened.intake.lines = number
        check_gap(number, record.stream_pos)
        fields = list(record.headers)
        header_bytes = sum(len(f"{name}: {value}\r\n".encode(errors="replace")) for name, value in fields)
        end = record.stream_pos + header_bytes + record.content_length
        headers = {name.lower(): value for name, value in fields}
        if "warc-type" in headers and "content-length" in headers:
            yield number, headers, record
        else:
            opened.reject_once(number, "the record is cut off or damaged: it has no WARC-Type or Content-Length")
    if not opened.intake.lines:
        raise OSError("it holds no WARC record")
    check_gap(opened.intake.lines + 1, counted.tell())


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


def _claims(opened: Opened) -> bool:
    return opened.start.startswith(b"WARC/") or (opened.suffix in ("warc", "wet") and bool(opened.start))


READER = Reader("WARC", _claims, _read, "shares")
