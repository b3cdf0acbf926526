"""Opens an SQLite file so that it stays as it was."""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from fetchaudit.model.decoding import decoded
from fetchaudit.model.records import MAX_BYTES
from fetchaudit.readers.reader import Opened
from fetchaudit.readers.stores.database import Database, is_busy
from fetchaudit.store import files

_PATIENCE_SECONDS = 10
# Fields of the file's header.
_PAGE_SIZE, _VERSIONS = slice(16, 18), slice(18, 20)
_WRITE_AHEAD = b"\x02\x02"
_SMALLEST_PAGE = 512


@contextmanager
def open_database(opened: Opened) -> Iterator[Database]:
    with ExitStack() as stack:
        connection = sqlite3.connect(_address(opened, stack), _PATIENCE_SECONDS, uri=True, check_same_thread=False)
        stack.enter_context(closing(connection))
        connection.text_factory = decoded
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_BYTES)
        # This lets a file that was cut short be read as far as it goes.
        connection.execute("PRAGMA writable_schema = ON")
        yield Database(connection, opened)


def _needs_recovery(path: str) -> bool:
    """Whether a writer has crashed and left its journal, which only a connection that may write can roll back."""
    if not Path(f"{path}-journal").exists():
        return False
    try:
        with closing(sqlite3.connect(f"{Path(path).as_uri()}?mode=ro", _PATIENCE_SECONDS, uri=True)) as connection:
            connection.execute("PRAGMA schema_version")
    except sqlite3.Error as error:
        return not is_busy(error)
    return False


def _address(opened: Opened, stack: ExitStack) -> str:
    """SQLite makes -wal and -shm files even to read. It must not, so it gets a copy or is told to do without."""
    path = opened.shard.source.path
    page_bytes = max(_SMALLEST_PAGE, int.from_bytes(opened.head[_PAGE_SIZE]))
    page_bytes = 1 << 16 if opened.head[_PAGE_SIZE] == b"\0\1" else page_bytes
    if (
        opened.is_plain
        and not files.is_remote(path)
        and opened.shard.source.size % page_bytes == 0
        and not _needs_recovery(path)
    ):
        has_log = Path(f"{path}-wal").exists()
        if opened.head[_VERSIONS] != _WRITE_AHEAD or (has_log and Path(f"{path}-shm").exists()):
            return f"{Path(path).as_uri()}?mode=ro"
        if not has_log:
            return f"{Path(path).as_uri()}?immutable=1"
    copy = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="fetchaudit-"))) / "copy"
    with copy.open("wb") as target:
        shutil.copyfileobj(opened.stream, target)
        # SQLite would fill a cut page with zeros, and read those as data.
        target.truncate(target.tell() // page_bytes * page_bytes)
        if target.tell() < page_bytes:
            raise ValueError("the database is cut off in its first page")
    for ending, side_file in opened.parts("-wal", "-journal"):
        with Path(f"{copy}{ending}").open("wb") as target:
            shutil.copyfileobj(side_file, target)
    return copy.as_uri()
