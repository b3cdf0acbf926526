"""The rows of an SQLite database, read so that its owner can go on writing and damage costs only the rows it hit."""

import shutil
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from fetchaudit.model.records import MAX_BYTES
from fetchaudit.model.text import decoded
from fetchaudit.readers.base import Opened, Values, too_large
from fetchaudit.store import files

Row = dict[str, Any]

_BATCH_ROWS = 1000
_MOST_CHECKED_BYTES = 256 << 20
_FIRST_ROWID, _LAST_ROWID = -(1 << 63), (1 << 63) - 1

_PATIENCE_SECONDS = 10
# Fields of the file's header.
_PAGE_SIZE, _VERSIONS = slice(16, 18), slice(18, 20)
_WRITE_AHEAD = b"\x02\x02"
_SMALLEST_PAGE = 512


def quoted(name: str) -> str:
    """A name as SQL spells it."""
    return '"' + name.replace('"', '""') + '"'


class Database:
    """An open SQLite database. Every query is short, since a long one would lock out the owner."""

    def __init__(self, connection: sqlite3.Connection, opened: Opened) -> None:
        self._connection, self.opened = connection, opened
        listed = self.query("SELECT name, type, sql FROM sqlite_master WHERE type IN ('table', 'view') ORDER BY name")
        self.views = {name for name, kind, _ in listed if kind == "view"}
        self.endless = {name for name, kind, sql in listed if kind == "view" and "with" in str(sql).lower()}
        self.columns = {name: self._columns_of(name) for name, *_ in listed if not name.startswith("sqlite_")}

    def query(self, statement: str, *parameters: object) -> list[Any]:
        """Run a statement, and return all its rows."""
        return self._connection.execute(statement, parameters).fetchall()

    def has(self, table: str, *columns: str) -> bool:
        """Whether there is a table with all these columns."""
        return table in self.columns and set(columns) <= set(self.columns[table])

    def read(self, table: str, make: Callable[[Row], object]) -> Values:
        """A value for each row, at its rowid. `make` raises ValueError for a damaged row."""
        names, select = self.columns[table], f"SELECT * FROM {quoted(table)}"
        if not self._has_rowids(table):
            for number, cells in enumerate(self._connection.execute(select), 1):
                if self.opened.wants(number):
                    yield from self.guarded(number, lambda row: make(dict(zip(names, row, strict=True))), cells)
            return

        def at(rowid: int) -> object:
            found = self.query(f"{select} WHERE _rowid_ = ?", rowid)
            return make(dict(zip(names, found[0], strict=True))) if found else None

        for rowid in sorted(self.opened.only) if self.opened.only else self._rowids(table):
            if self.opened.wants(rowid):
                yield from self.guarded(rowid, at, rowid)

    def guarded(self, position: int, make: Callable[[Any], object], given: object) -> Values:
        """Yield what `make` gives for one row, or else reject that row."""
        try:
            value = make(given)
        except sqlite3.DataError:
            self.opened.intake.reject(position, too_large("a value of the row"))
        except (sqlite3.DatabaseError, ValueError, TypeError, RecursionError) as error:
            if is_busy(error):
                raise
            self.opened.intake.reject(position, f"the row cannot be read: {error}")
        else:
            yield from [(position, value)] if value is not None else ()

    def _columns_of(self, table: str) -> list[str]:
        try:
            return [
                column[0] for column in self._connection.execute(f"SELECT * FROM {quoted(table)} LIMIT 0").description
            ]
        except sqlite3.DatabaseError as error:
            if is_busy(error):
                raise
            # A virtual table whose extension is not loaded.
            return []

    def _has_rowids(self, table: str) -> bool:
        try:
            self.query(f"SELECT _rowid_ FROM {quoted(table)} LIMIT 0")
        except sqlite3.OperationalError:
            return False
        return table not in self.views

    def _rowids(self, table: str) -> Iterator[int]:
        start, size, is_damage_known = _FIRST_ROWID, _BATCH_ROWS, False
        while start <= _LAST_ROWID and (batch := self._rowids_from(table, start, size)) != []:
            if batch:
                yield from batch
                start = batch[-1] + 1
            elif size > 1:
                size //= 2
            else:
                first = max(start, 1)
                after = self._past_damage(table, first)
                rows = f"rows {first} to {after - 1}" if after else f"the rows from {first}"
                self.opened.reject_once(first, f"{rows} of {table} are on damaged or missing pages")
                start, size, is_damage_known = after or _LAST_ROWID + 1, _BATCH_ROWS, True
        if not is_damage_known and self.opened.shard.share == 0 and (fault := self._hidden_damage(table)):
            self.opened.reject_once(1, f"rows of {table} may be missing, since a page is damaged: {fault}")

    def _hidden_damage(self, table: str) -> str | None:
        """SQLite's own word on damage that drops rows with no error, such as a wrong count of them on a page."""
        # The check is one long query, which only in WAL mode holds up no writer.
        is_quick = self.opened.shard.source.size <= _MOST_CHECKED_BYTES
        if not (is_quick or self.query("PRAGMA journal_mode") == [("wal",)]):
            return None
        try:
            lines = [
                line for (text,) in self.query(f"PRAGMA quick_check({quoted(table)})") for line in text.split("\n")
            ]
        except sqlite3.DatabaseError as error:
            return None if is_busy(error) else str(error)
        # It reports broken constraints too, which cost no row.
        return lines[1] if lines[0].startswith("*** in database") else None

    def _rowids_from(self, table: str, start: int, size: int) -> list[int] | None:
        """The next rowids of a table, or None if the pages there are damaged."""
        statement = f"SELECT _rowid_ FROM {quoted(table)} NOT INDEXED WHERE _rowid_ >= ? ORDER BY _rowid_ LIMIT ?"
        try:
            rowids = [rowid for (rowid,) in self.query(statement, start, size)]
        except sqlite3.DatabaseError as error:
            if is_busy(error):
                raise
            return None
        return rowids if rowids == sorted(set(rowids)) and all(rowid >= start for rowid in rowids) else None

    def _past_damage(self, table: str, start: int) -> int | None:
        """The first rowid from which reading works again."""
        bad, good = start, start + 1
        while self._rowids_from(table, good, 1) is None:
            if (next_try := good + 2 * (good - bad)) > _LAST_ROWID:
                return None
            bad, good = good, next_try
        while good - bad > 1:
            middle = (bad + good) // 2
            bad, good = (middle, good) if self._rowids_from(table, middle, 1) is None else (bad, middle)
        return good


def is_busy(error: Exception) -> bool:
    """Whether SQLite failed only because another connection holds a lock."""
    return getattr(error, "sqlite_errorname", "").startswith(("SQLITE_BUSY", "SQLITE_LOCKED"))


@contextmanager
def open_database(opened: Opened) -> Iterator[Database]:
    """Open an SQLite file so that it stays as it was."""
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
    """The URI by which to open a database.

    SQLite makes -wal and -shm files even to read. It must not, so it gets a copy or is told to do without.
    """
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
