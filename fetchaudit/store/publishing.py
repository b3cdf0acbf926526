"""The output folder: which files in it are ours, and how a new audit replaces the old one as a whole.

New tables are written to a staging folder, a pointer file names that folder, and only then are they moved into place.
Whoever finds the pointer file takes the tables that are still staged, so a scan can die at any moment.
"""

import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from fetchaudit.model.errors import AuditError
from fetchaudit.model.tables import TABLES
from fetchaudit.store import files
from fetchaudit.store.formats import has_footer, not_ours, read_stamp

PRIVATE_FOLDER = ".fetchaudit"
_PARQUET_START = b"PAR1"

# In a bucket the holder rewrites the lock this often. One that stays the same for `LEASE_SECONDS` has lost its holder.
RENEWAL_SECONDS, LEASE_SECONDS = 5.0, 30.0
_POLL_SECONDS = 0.5


def is_replaceable(out: str, table: str) -> bool:
    """Whether a table may be written: no file is there, or only an earlier one of ours."""
    path = table_path(out, table)
    return not files.exists(path) or read_stamp(path, table) is not None or _has_lost_its_end(out, table)


def make_room(out: str) -> None:
    """Set aside damaged tables, and raise an error if a table would take the place of a stranger's file."""
    if strangers := [table for table in TABLES if not is_replaceable(out, table)]:
        raise AuditError(not_ours(table_path(out, strangers[0]), strangers[0]))
    for table in TABLES:
        if files.exists(path := table_path(out, table)) and read_stamp(path, table) is None:
            # Its stamp went with its end, so it is kept, in case it was not ours after all.
            files.move(path, f"{out}/{PRIVATE_FOLDER}/damaged-{table}-{int(time.time())}")


def _has_lost_its_end(out: str, table: str) -> bool:
    """Whether it is what remains of a Parquet file, in a folder that has had tables of ours."""
    path = table_path(out, table)
    if files.filesystem(path).isdir(path):
        return False
    with files.open_binary(path) as stream:
        if not _PARQUET_START.startswith(stream.read(len(_PARQUET_START)).rstrip(b"\0")) or has_footer(stream):
            return False
    others = ((table_path(out, other), other) for other in TABLES)
    return files.exists(last_scan_path(out)) or any(
        files.exists(path) and read_stamp(path, name) for path, name in others
    )


def last_scan_path(out: str) -> str:
    """Where the record of the last scan is."""
    return f"{out}/{PRIVATE_FOLDER}/last-scan.json"


def table_path(folder: str, table: str) -> str:
    """Where a table is in a folder."""
    return f"{folder}/{table}.parquet"


def publish(out: str, staging: str) -> None:
    """Put the staged files in the place of the audit, as one change."""
    files.write_bytes(f"{staging}/ready", staging.removeprefix(out).encode())
    files.move(f"{staging}/ready", _pointer_path(out))
    finish_publishing(out)


def finish_publishing(out: str) -> None:
    """Move into place whatever a scan has left staged."""
    if staging := staging_folder(out):
        for path in files.list_files(staging):
            files.move(path, out + path.removeprefix(staging))
        files.remove(_pointer_path(out))


def staging_folder(out: str) -> str | None:
    """The folder of the audit that is being moved into place, if one is."""
    try:
        return out + files.read_bytes(_pointer_path(out)).decode()
    except (FileNotFoundError, NotADirectoryError):
        return None


def places_of(out: str, name: str) -> list[str]:
    """Where to look in turn for the current version of a file of the audit. It may move at any moment."""
    return [f"{folder}/{name}" for folder in (staging_folder(out), out) if folder]


def _pointer_path(out: str) -> str:
    return f"{out}/{PRIVATE_FOLDER}/staged"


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
