"""The readers, and the choice of one for a source."""

from collections.abc import Iterator, Set
from contextlib import ExitStack, contextmanager
from io import BytesIO

from fetchaudit.model.config import Config
from fetchaudit.model.errors import AuditError
from fetchaudit.readers.containers import delimited, documents, lines, parquet, text_logs, warc, xml_feeds
from fetchaudit.readers.reader import Opened, Reader, Values, Way
from fetchaudit.readers.shard_intake import ShardIntake
from fetchaudit.readers.shards import Shard, Source
from fetchaudit.readers.stores import cache_files, frames, pages, scrapy_cache, sqlite
from fetchaudit.readers.streams import Stream, open_stream
from fetchaudit.store import files

# The first to claim a source reads it, so those that go by a sure sign come before those that go by looks or name.
READERS: tuple[Reader, ...] = (
    frames.READER,
    scrapy_cache.READER,
    sqlite.READER,
    parquet.READER,
    warc.READER,
    cache_files.READER,
    pages.READER,
    lines.READER,
    documents.READER,
    xml_feeds.READER,
    delimited.READER,
    text_logs.READER,
    pages.TEXT_READER,
)
_WHY_SKIPPED = {
    (".zip", ".wacz", ".tar", ".tgz", ".tar.gz", ".tar.xz", ".7z", ".xlsx"): (
        "an archive or workbook: unpack it, or save it as CSV"
    ),
    (".duckdb", ".ddb"): "a DuckDB database: copy its table to Parquet, and scan that",
    (".db", ".sqlite", ".sqlite3", ".dbm", ".mdb"): "a database, but not SQLite: export it as JSONL or Parquet",
    (".pkl", ".pickle"): "a pickle, which is never loaded: pass its records to scan(), or save them as JSONL",
}


def claims_folder(names: Set[str]) -> bool:
    return any(reader.folder_files and reader.folder_files <= names for reader in READERS)


def read(shard: Shard, config: Config, intake: ShardIntake, only: Set[int] | None = None) -> Values:
    """Whatever goes wrong costs only the rest of this source, and is a reject."""
    position = 0
    try:
        with _opened(shard, config, intake, only) as opened:
            if reader := _reader_for(opened):
                intake.container = reader.name
                for position, value in reader.read(opened):
                    yield position, value
            else:
                intake.skipped = _why_skipped(opened)
    except Exception as error:
        if isinstance(error, AuditError) or (files.is_remote(shard.source.path) and _is_lost_access(error)):
            raise
        intake.is_temporary |= isinstance(error, (ImportError, MemoryError)) or bool(getattr(error, "errno", None))
        if shard.share == 0:
            cause = getattr(error, "strerror", None) or str(error).strip() or type(error).__name__
            at = max(position, intake.lines)
            intake.reject(at + 1 if at else None, f"cannot read {'the rest of ' if at else ''}the file: {cause}")


def way_to_split(source: Source, config: Config) -> Way | None:
    with _opened(Shard(source), config, ShardIntake(), None) as opened:
        way = reader.way_to_split if (reader := _reader_for(opened)) else None
        return "shares" if way and not opened.is_plain else way


@contextmanager
def _opened(shard: Shard, config: Config, intake: ShardIntake, only: Set[int] | None) -> Iterator[Opened]:
    with ExitStack() as stack:
        is_file = not (shard.source.is_folder or shard.source.rows)
        stream = open_stream(shard, stack) if is_file else Stream(BytesIO(), b"", is_plain=False)
        yield Opened(shard, config, intake, *stream, only)


def _reader_for(opened: Opened) -> Reader | None:
    if opened.shard.stop is not None:
        return lines.READER
    return next((reader for reader in READERS if reader.claims(opened)), None)


def _why_skipped(opened: Opened) -> str:
    if not opened.start:
        return "empty"
    name = opened.shard.source.name.lower()
    return next((why for suffixes, why in _WHY_SKIPPED.items() if name.endswith(suffixes)), "not a log")


def _is_lost_access(error: Exception) -> bool:
    is_from_client = type(error).__module__.startswith(("botocore", "aiobotocore"))
    return is_from_client or isinstance(error, (PermissionError, ConnectionError, TimeoutError))
