"""Appends native records to a JSONL file that other threads and processes may be appending to."""

import os
import sys
import time
from collections.abc import Iterable
from datetime import datetime, timedelta
from pathlib import Path
from typing import IO

import msgspec

from fetchaudit.live.lock import LOCK
from fetchaudit.model.errors import AuditError
from fetchaudit.model.loose_json import Json
from fetchaudit.model.records import EPOCH, whole_characters
from fetchaudit.model.secrets import masked
from fetchaudit.settings import PathLike

if sys.platform != "win32":
    import fcntl

_latest_microsecond = 0


def next_time() -> datetime:
    """Never the same twice, because a scan orders records by time, and takes equal records for copies."""
    global _latest_microsecond
    with LOCK:
        _latest_microsecond = max(_latest_microsecond + 1, time.time_ns() // 1000)
        return EPOCH + timedelta(microseconds=_latest_microsecond)


def logged_url(url: str) -> str:
    """A record needs a URL. One that has none gets a host of its own, so that drift compares it with nothing."""
    return masked(url) if url.strip() else f"no-url-{os.urandom(6).hex()}"


def local_path(given: PathLike) -> Path:
    if "://" in os.fspath(given):
        raise AuditError(f"{given}: only a local file can be appended to")
    return Path(given).expanduser().absolute()


def append(path: Path, records: Iterable[Json]) -> None:
    """Opens the file anew, so that nothing is left in a buffer, shared with a fork, or written to a rotated log."""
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
