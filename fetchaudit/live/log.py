"""The log that a gate or a ledger writes: native records, with no credential, in a file that others may append to."""

import os
import re
import sys
import time
import warnings
from collections.abc import Iterable
from datetime import datetime, timedelta
from itertools import starmap
from pathlib import Path
from typing import IO

import msgspec

from fetchaudit.live.lock import LOCK
from fetchaudit.model.enums import Verdict
from fetchaudit.model.errors import AuditError
from fetchaudit.model.loose_json import Json
from fetchaudit.model.records import EPOCH, Fetch
from fetchaudit.model.secrets import MASK, masked
from fetchaudit.model.text import digest, whole_characters
from fetchaudit.settings import PathLike

if sys.platform != "win32":
    import fcntl

# What `curl -i` prints before the body, once for each hop.
_HEADER_BLOCKS = re.compile(r"(?:HTTP/[\d.]+ \d{3}.*\n(?:[\w-]+:.*\n?)*\s*)+")
_COOKIE = re.compile(r"(?im)^(set-cookie:)[^\r\n]*")
_KEY = os.urandom(16).hex()

_latest_microsecond = 0


class FetchLog:
    """A gate's log. Each check is a native record, with what a scan needs for the same verdict."""

    def __init__(self, path: PathLike) -> None:
        self._path = local_path(path)
        self._is_failing = False

    def write(self, checks: Iterable[tuple[Fetch, Verdict, datetime]]) -> None:
        """Append checks.

        A crawl matters more than its log, so a failure is a warning, once until the log works again.
        """
        try:
            append(self._path, starmap(_entry, checks))
        except OSError as error:
            was_failing, self._is_failing = self._is_failing, True
            if not was_failing:
                message = f"cannot write the log {self._path}: {error.strerror or error}; checks go on unlogged"
                warnings.warn(f"fetchaudit {message}", RuntimeWarning, stacklevel=4)
        else:
            self._is_failing = False


def _entry(fetch: Fetch, verdict: Verdict, time: datetime) -> Json:
    body, final_url = fetch.body, fetch.final_url if fetch.final_url != fetch.url else None
    entry: Json = {
        "ts": time,
        "url": logged_url(fetch.url),
        "final_url": final_url and masked(final_url),
        "method": fetch.method,
        # It tells one request from another. What was sent may be a password, so the hash has a key that is not kept.
        "request_body": fetch.part and digest(_KEY + fetch.part),
        "status": fetch.status or fetch.envelope_status,
        "headers": _headers_that_count(fetch, verdict) or None,
        "truncated": True if fetch.logged_cut else None,
        "error": fetch.error and masked(fetch.error),
        "tool": fetch.tool,
        "verdict": verdict.value,
    }
    if body:
        # Walls and reader services quote the URL that was asked for.
        for given in filter(None, (final_url, fetch.url.strip(), fetch.redirects_to)):
            if (hidden := masked(given)) != given:
                body = body.replace(given, hidden).replace(given.replace("&", "&amp;"), hidden.replace("&", "&amp;"))
        if head := _HEADER_BLOCKS.match(body):
            body = masked(_COOKIE.sub(rf"\1 {MASK}", head[0])) + body[head.end() :]
    return {name: value for name, value in (entry | {"body": body}).items() if value is not None}


def _headers_that_count(fetch: Fetch, verdict: Verdict) -> dict[str, str]:
    """The headers that a scan would keep of a fetch."""
    # Decoding and masking change a body's size, so beside a whole body the length would make a scan see a cut.
    length = fetch.content_length if verdict == Verdict.TRUNCATED else None
    location = fetch.redirects_to and masked(fetch.redirects_to)
    kept = {"content-type": fetch.content_type, "content-length": length, "location": location}
    challenges = (line.partition(": ") for line in (fetch.headers or "").splitlines())
    return {name: str(value) for name, value in kept.items() if value is not None} | {
        name: value for name, _, value in challenges
    }


def next_time() -> datetime:
    """The time now, and never the same twice. A scan orders records by time, and takes equal records for copies."""
    global _latest_microsecond
    with LOCK:
        _latest_microsecond = max(_latest_microsecond + 1, time.time_ns() // 1000)
        return EPOCH + timedelta(microseconds=_latest_microsecond)


def logged_url(url: str) -> str:
    """A URL as it is logged. A fetch with none gets a host of its own, so that drift compares it with nothing."""
    return masked(url) if url.strip() else f"no-url-{os.urandom(6).hex()}"


def local_path(given: PathLike) -> Path:
    """The absolute path of a log, which has to be on a local disk."""
    if "://" in os.fspath(given):
        raise AuditError(f"{given}: only a local file can be appended to")
    return Path(given).expanduser().absolute()


def append(path: Path, records: Iterable[Json]) -> None:
    """Append records to a JSONL file.

    Opens the file anew, so that nothing is left in a buffer, shared with a fork, or written to a rotated log.
    """
    lines = b"".join(map(_line, records))
    try:
        _append_lines(path, lines)
    except FileNotFoundError:
        path.parent.mkdir(parents=True, exist_ok=True)
        _append_lines(path, lines)


def _append_lines(path: Path, lines: bytes) -> None:
    with path.open("a+b", buffering=0) as file:
        _lock(file, held=True)
        try:
            # A writer that was killed or ran out of disk leaves half a line, which must not cost this one too.
            if file.seekable() and file.tell():
                file.seek(-1, os.SEEK_END)
                if file.read(1) != b"\n":
                    lines = b"\n" + lines
            while lines:
                lines = lines[file.write(lines) :]
        finally:
            # Closing is not enough if a fork has copied the descriptor.
            _lock(file, held=False)


def _lock(file: IO[bytes], *, held: bool) -> None:
    if sys.platform != "win32":
        fcntl.flock(file, fcntl.LOCK_EX if held else fcntl.LOCK_UN)
    elif held:
        # Windows has no flock, so there only threads take turns.
        LOCK.acquire()
    else:
        LOCK.release()


def _line(record: Json) -> bytes:
    try:
        return msgspec.json.encode(record) + b"\n"
    except UnicodeEncodeError:
        return _line({name: _encodable(value) for name, value in record.items()})


def _encodable(value: object) -> object:
    if isinstance(value, dict):
        return {name: _encodable(inner) for name, inner in value.items()}
    if isinstance(value, list):
        return list(map(_encodable, value))
    return whole_characters(value) if isinstance(value, str) else value
