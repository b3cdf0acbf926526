"""The lock that lets one command at a time change an output folder, on a disk or in a bucket."""

import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from fetchaudit.model.errors import AuditError
from fetchaudit.store import files

# In a bucket the holder rewrites the lock this often. One that stays the same for `LEASE_SECONDS` has lost its holder.
RENEWAL_SECONDS, LEASE_SECONDS = 5.0, 30.0
_POLL_SECONDS = 0.5


@contextmanager
def locked(path: str) -> Iterator[None]:
    """Wait for the lock at this path, and hold it."""
    if not files.is_remote(path):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path):
            yield
        return
    _take(path)
    released = threading.Event()
    renewing = threading.Thread(target=_renew, args=(path, released), daemon=True)
    renewing.start()
    try:
        yield
    finally:
        released.set()
        renewing.join()
        files.remove(path)


def _take(path: str) -> None:
    bucket, version, since = files.filesystem(path), None, 0.0
    while not _write_if(path, IfNoneMatch="*"):
        with suppress(FileNotFoundError):
            if (found := bucket.info(path, refresh=True)["ETag"]) != version:
                version, since = found, time.monotonic()
            elif time.monotonic() - since > LEASE_SECONDS and _write_if(path, IfMatch=found):
                return
            time.sleep(_POLL_SECONDS)


def _write_if(path: str, **condition: str) -> bool:
    try:
        files.filesystem(path).pipe_file(path, secrets.token_hex().encode(), **condition)
    except OSError as error:
        code = getattr(error.__cause__, "response", {}).get("Error", {}).get("Code")
        if isinstance(error, FileExistsError) or code in ("PreconditionFailed", "ConditionalRequestConflict"):
            return False
        raise
    return True


def _renew(path: str, released: threading.Event) -> None:
    while not released.wait(RENEWAL_SECONDS):
        # The next renewal may work, and the command itself reports a bucket that is gone.
        with suppress(AuditError), files.explained(path):
            _write_if(path)
