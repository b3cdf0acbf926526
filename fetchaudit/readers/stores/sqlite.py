"""SQLite: the caches and agent stores that are known by their tables, or else any table with a URL and a body."""

import sqlite3
from collections.abc import Callable
from typing import NamedTuple

from fetchaudit.readers.reader import Opened, Reader, Values
from fetchaudit.readers.stores import agent_stores, cached_responses
from fetchaudit.readers.stores.connections import open_database
from fetchaudit.readers.stores.database import Database, Row, is_busy
from fetchaudit.readers.stores.own_tables import read_own_table

_MAGIC = b"SQLite format 3\0"
# hishel 1 ends a body with an empty chunk of this number.
_LAST_CHUNK = -1


class _Schema(NamedTuple):
    table: str
    columns: tuple[str, ...]
    read: Callable[[Database], Values]


def _requests_cache(database: Database) -> Values:
    return database.read("responses", lambda row: cached_responses.of_requests_cache(row["value"]))


def _early_hishel(database: Database) -> Values:
    return database.read("cache", lambda row: cached_responses.of_early_hishel(row["data"]))


def _hishel(database: Database) -> Values:
    def response(row: Row) -> object:
        statement = "SELECT chunk_number, chunk_data FROM streams WHERE entry_id = ? ORDER BY chunk_number"
        chunks = dict(database.query(statement, row["id"]))
        is_whole = chunks.pop(_LAST_CHUNK, None) is not None or row.get("chunk_count") == len(chunks)
        body = b"".join(chunks.values()) if is_whole else None
        return cached_responses.of_hishel(row["data"], body, last_used=row.get("last_accessed_at"))

    return database.read("entries", response)


_SCHEMAS = (
    _Schema("responses", ("key", "value"), _requests_cache),
    _Schema("streams", ("entry_id", "chunk_number", "chunk_data"), _hishel),
    _Schema("cache", ("key", "data", "date_created"), _early_hishel),
    _Schema("checkpoints", ("thread_id", "checkpoint_id", "checkpoint"), agent_stores.read_langgraph),
    _Schema("agent_messages", ("session_id", "message_data"), agent_stores.read_openai_sessions),
)
# A file cache of requests-cache keeps these beside its responses.
_BOOKKEEPING = {"redirects", "lru", "total_size"}


def _read(opened: Opened) -> Values:
    try:
        with open_database(opened) as database:
            known = [schema for schema in _SCHEMAS if database.has(schema.table, *schema.columns)]
            chosen = opened.config.fields.get("table")
            if chosen in database.columns:
                known = [schema for schema in known if schema.table == chosen]
            if known:
                yield from known[0].read(database)
            elif database.columns and database.columns.keys() <= _BOOKKEEPING:
                opened.intake.skipped = "a cache's own bookkeeping"
            else:
                yield from read_own_table(database, chosen)
    except sqlite3.Error as error:
        opened.intake.is_temporary |= is_busy(error)
        raise


READER = Reader("SQLite", lambda opened: opened.head.startswith(_MAGIC), _read, "shares")
