"""WARC archives, and the WET files that hold the text of one."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any, NamedTuple

from fetchaudit.model.errors import missing_extra
from fetchaudit.model.records import MAX_BYTES
from fetchaudit.readers.base import Opened, Reader, Values, too_large
from fetchaudit.readers.http import Message, Response, split_message

# The version line, the blank lines around a record, and padding in its header.
_SLACK_BYTES = 64
_FETCHES = ("response", "revisit", "resource", "conversion")
_LONGEST_METHOD, _REQUEST_BYTES = 10, 1 << 14
_MOST_REQUESTS, _MOST_WAITING, _MOST_WAITING_BYTES = 500, 32, 8 << 20


class _Request(NamedTuple):
    url: str
    method: str
    body: bytes


@dataclass
class _Capture:
    number: int
    url: str
    headers: dict[str, str]
    # None if it is for another share to read, or was rejected.
    block: bytes | None
    request: _Request | None = None

    def values(self, opened: Opened, absence: str | None = None) -> Values:
        if self.block is None:
            return
        kind, content_type = self.headers["warc-type"], self.headers.get("content-type", "")
        is_bare = kind == "conversion" or (kind == "resource" and "application/http" not in content_type)
        status, headers, payload, cut = Message(None, {}, self.block) if is_bare else split_message(self.block)
        try:
            response = Response(
                store="text of pages" if kind == "conversion" else "HTTP responses",
                url=self.url,
                body=payload,
                status=status,
                headers=headers if status else {"content-type": content_type},
                method=self.request and self.request.method,
                request_body=self.request and self.request.body,
                cut=cut,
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
    # Only the request has the method. It stands shortly before or after its response, and one may name the other.
    waiting: deque[_Capture] = deque()
    requests: dict[str, _Request] = {}
    segmented: dict[str | None, _Capture] = {}
    try:
        for number, headers, record in _records(opened):
            kind, url = headers.get("warc-type"), headers.get("warc-target-uri", "").strip("<>")
            if kind == "request":
                _pair(_request(url, record), headers, waiting, requests)
            if kind == "continuation" and (origin := headers.get("warc-segment-origin-id")) in segmented:
                if _is_complete_with(segmented[origin], number, headers, record, opened):
                    waiting.append(segmented.pop(origin))
            elif kind not in _FETCHES or not url.startswith("http"):
                opened.intake.irrelevant += opened.wants(number)
            else:
                capture = _Capture(
                    number, url, headers, _block(number, record, opened) if opened.wants(number) else None
                )
                names = (headers.get("warc-concurrent-to"), headers.get("warc-record-id"), url)
                capture.request = next((requests.pop(name) for name in names if name in requests), None)
                requests.pop(url, None)
                if "warc-segment-number" in headers and "warc-segment-total-length" not in headers:
                    segmented[headers.get("warc-record-id")] = capture
                else:
                    waiting.append(capture)
            while waiting and (waiting[0].request or len(waiting) > _MOST_WAITING or _is_heavy(waiting)):
                yield from waiting.popleft().values(opened)
    except Exception:
        yield from (value for capture in waiting for value in capture.values(opened))
        raise
    yield from (value for capture in waiting for value in capture.values(opened))
    for capture in segmented.values():
        yield from capture.values(opened, "it is stored in segments, and the rest are not in this file")


def _request(url: str, record: Any) -> _Request:
    message = record.reader.read(_REQUEST_BYTES)
    return _Request(
        url, message[:_LONGEST_METHOD].partition(b" ")[0].decode("latin-1"), message.partition(b"\r\n\r\n")[2]
    )


def _pair(request: _Request, headers: dict[str, str], waiting: deque[_Capture], requests: dict[str, _Request]) -> None:
    """Give a request to its response, or keep it for one that is yet to come."""
    own_id, named = headers.get("warc-record-id"), headers.get("warc-concurrent-to")
    for capture in reversed(waiting):
        theirs = capture.headers.get("warc-concurrent-to")
        is_named = named == capture.headers.get("warc-record-id") or theirs == own_id
        if capture.request is None and (is_named if named or theirs else capture.url == request.url):
            capture.request = request
            return
    requests.update(dict.fromkeys(filter(None, (named or own_id, request.url)), request))
    while len(requests) > _MOST_REQUESTS:
        del requests[next(iter(requests))]


def _is_heavy(waiting: deque[_Capture]) -> bool:
    return len(waiting) > 1 and sum(len(capture.block or b"") for capture in waiting) > _MOST_WAITING_BYTES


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
    """A stream that counts its bytes. FastWARC asks a stream where it is, which a decompressor cannot say."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self._offset = stream, 0

    def read(self, size: int = -1) -> bytes:
        block = self._stream.read(size)
        self._offset += len(block)
        return block

    def close(self) -> None:
        """Do nothing, since whoever opened the stream closes it."""

    def tell(self) -> int:
        return self._offset

    def seek(self, offset: int, whence: int = 0) -> int:
        self.read(offset if whence else offset - self._offset)
        return self._offset


def _claims(opened: Opened) -> bool:
    return opened.start.startswith(b"WARC/") or (opened.suffix in ("warc", "wet") and bool(opened.start))


READER = Reader("WARC", _claims, _read, "shares")
