"""The readers, and the choice of one for a source."""

import sys
from collections.abc import Iterator, Set
from contextlib import ExitStack, contextmanager
from functools import partial
from io import BytesIO

from fetchaudit.model.config import Config
from fetchaudit.model.errors import AuditError
from fetchaudit.readers import archives
from fetchaudit.readers.base import Opened, Reader, Values, Way
from fetchaudit.readers.files import delimited, json_documents, json_lines, parquet, warc, xml_feeds
from fetchaudit.readers.indexes import stores as indexes
from fetchaudit.readers.shards import STDIN, Shard, ShardIntake, Source
from fetchaudit.readers.stores import frames, http_caches, saved_pages, sqlite
from fetchaudit.readers.streams import HEAD_BYTES, Stream, file_stream, readable, stream_of
from fetchaudit.store import files

# The first to claim a source reads it, so those that go by a sure sign come before those that go by looks or name.
READERS: tuple[Reader, ...] = (
    frames.READER,
    http_caches.SCRAPY_READER,
    Reader("archive", lambda opened: archives.is_archive(opened.shard.source.name), lambda one: _refuse_archive(one)),
    sqlite.READER,
    *indexes.READERS,
    parquet.READER,
    warc.READER,
    http_caches.CACHE_FILE_READER,
    saved_pages.READER,
    json_lines.READER,
    json_documents.READER,
    xml_feeds.READER,
    delimited.READER,
    json_lines.TEXT_LOG_READER,
    saved_pages.TEXT_READER,
)
# These may well hold logs, which cannot be read as they are.
_WHY_SKIPPED = {
    (".7z", ".rar", ".xlsx", ".xls"): "an archive or workbook of a kind that is not read: unpack it, or save it as CSV",
    (".duckdb", ".ddb"): "a DuckDB database: copy its table to Parquet, and scan that",
    (".db", ".sqlite", ".sqlite3", ".dbm", ".mdb"): "a database, but not SQLite: export it as JSONL or Parquet",
    (".pkl", ".pickle"): "a pickle, which is never loaded: pass its records to scan(), or save them as JSONL",
}


def claims_folder(names: Set[str]) -> bool:
    """Whether a folder with these files is one source, as an entry of Scrapy's cache is."""
    return any(reader.folder_files and reader.folder_files <= names for reader in READERS)


def read(shard: Shard, config: Config, intake: ShardIntake, only: Set[int] | None = None) -> Values:
    """Yield the values of a shard, by the first reader that claims it.

    Whatever goes wrong costs only the rest of this source, and is a reject.
    """
    position = 0
    try:
        with _opened(shard, config, intake, only) as opened:
            if reader := _reader_for(opened):
                intake.container = reader.name
                for position, value in reader.read(opened):
                    yield position, value
            else:
                _skip(opened)
    except AuditError:
        raise
    except Exception as error:
        intake.is_temporary |= isinstance(error, (ImportError, MemoryError)) or bool(getattr(error, "errno", None))
        if shard.share == 0:
            cause = getattr(error, "strerror", None) or str(error).strip() or type(error).__name__
            at = max(position, intake.lines)
            reason = f"cannot read {'the rest of ' if at else ''}the file: {cause}"
            intake.reject(at + 1 if at else None, reason, is_many=not shard.source.is_folder)


def way_to_split(source: Source, config: Config) -> Way | None:
    """How the source's reader lets several workers share it, if it does."""
    with _opened(Shard(source), config, ShardIntake(), None) as opened:
        way = reader.way_to_split if (reader := _reader_for(opened)) else None
        return "shares" if way and not opened.is_plain else way


@contextmanager
def _opened(shard: Shard, config: Config, intake: ShardIntake, only: Set[int] | None) -> Iterator[Opened]:
    with ExitStack() as stack:
        yield Opened(shard, config, intake, *_stream(shard, stack), only)


def _stream(shard: Shard, stack: ExitStack) -> Stream:
    source = shard.source
    # An empty file may be a lock, which opening it would undo.
    if source.is_folder or source.rows or (source.is_stored and not source.size):
        return Stream(BytesIO(), b"", is_plain=False)
    if source.archive:
        return readable(stack.enter_context(archives.open_member(source)))
    file = sys.stdin.buffer if source.path == STDIN else stack.enter_context(files.open_binary(source.path))
    if shard.stop is not None:
        return Stream(file, b"", is_plain=True)
    return readable(file_stream(file) if source.is_stored else stream_of(iter(partial(file.read, HEAD_BYTES), b"")))


def _reader_for(opened: Opened) -> Reader | None:
    if opened.shard.stop is not None:
        return json_lines.READER
    return next((reader for reader in READERS if reader.claims(opened)), None)


def _skip(opened: Opened) -> None:
    name, intake = opened.shard.source.name.lower(), opened.intake
    if opened.start:
        intake.loss = next((why for suffixes, why in _WHY_SKIPPED.items() if name.endswith(suffixes)), None)
    intake.skipped = intake.loss or ("not a log" if opened.start else "empty")


def _refuse_archive(opened: Opened) -> Values:
    """Raise the error that stops an archive from being listed.

    An archive is itself a source only if its members could not all be listed.
    """
    source = opened.shard.source
    if source.archive or not source.is_stored:
        raise ValueError("an archive inside another, or in a pipe, is not read: unpack it")
    for _ in archives.members_of(source):
        pass
    yield from ()
