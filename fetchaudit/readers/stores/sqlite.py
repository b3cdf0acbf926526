"""Somebody's own table in SQLite, whose columns are found as the fields of JSON are."""

import sqlite3
from collections.abc import Callable
from typing import NamedTuple

from fetchaudit.model.errors import unknown_name
from fetchaudit.readers.base import Opened, Reader, Values
from fetchaudit.readers.crawls.layouts import STORED_TIMES, plain_name, plans_for
from fetchaudit.readers.indexes.stores import read_chroma, read_qdrant
from fetchaudit.readers.shards import RebuiltRecord
from fetchaudit.readers.stores import agent_stores, http_caches
from fetchaudit.readers.stores.database import Database, Row, is_busy, open_database, quoted

_MOST_NAMED = 6
_HINT = "pass --field table=NAME --field url=COLUMN --field body=COLUMN"

_MAGIC = b"SQLite format 3\0"
# hishel 1 ends a body with an empty chunk of this number.
_LAST_CHUNK = -1
# A file cache of requests-cache keeps these beside its responses.
_BOOKKEEPING = {"redirects", "lru", "total_size"}


def _read_own_table(database: Database, chosen: str | None) -> Values:
    opened = database.opened
    candidates = [chosen] if chosen in database.columns else _likeliest(database)
    if chosen is not None and chosen not in database.columns:
        opened.reject_once(None, unknown_name("table", chosen, database.columns))
    elif not candidates:
        opened.intake.skipped = f"an SQLite database with no table of URLs ({_described(database)}): {_HINT}"
    elif len(candidates) > 1:
        names = ", ".join(map(str, candidates[:_MOST_NAMED]))
        opened.reject_once(None, f"several tables could hold the pages ({names}): choose one with --field table=NAME")
    else:
        table = str(candidates[0])
        opened.intake.container = f"SQLite table {table}"
        columns = {plain_name(name): name for name in database.columns[table]}
        time = next((columns[plain_name(name)] for name in STORED_TIMES if plain_name(name) in columns), None)

        def record(row: Row) -> object:
            return RebuiltRecord(row, row, row[time], time) if time else row

        yield from database.read(table, record)


def _likeliest(database: Database) -> list[str | None]:
    """The tables that have most of what a fetch has. One that is empty does not count."""
    # A view counts for less than a table with the same fields, and one that may never end for nothing.
    ranks = {
        table: _rank(database, table) - (table in database.views) / 2
        for table in database.columns
        if table not in database.endless
    }
    best = max(ranks.values(), default=0)
    tables = [table for table, rank in ranks.items() if rank == best > 0]
    if len(tables) > 1:
        return [table for table in tables if database.query(f"SELECT 1 FROM {quoted(table)} LIMIT 1")] or [tables[0]]
    return [*tables]


def _rank(database: Database, table: str) -> int:
    chosen = tuple(database.opened.config.fields.items())
    found = {name for plan in plans_for(tuple(database.columns[table]), chosen) for name in plan.routes}
    has_url = "url" in found
    has_content = (has_url and not found.isdisjoint(("body", "base64"))) or found >= {"run_id", "step_id"}
    return max(3 * has_content, 2 * (has_url and "status" in found), has_url)


def _described(database: Database) -> str:
    tables = [*database.columns.items()][:_MOST_NAMED]
    return "; ".join(f"{table}: {', '.join(columns[:_MOST_NAMED])}" for table, columns in tables) or "it has no tables"


class _Schema(NamedTuple):
    table: str
    columns: tuple[str, ...]
    read: Callable[[Database], Values]


def _requests_cache(database: Database) -> Values:
    return database.read("responses", lambda row: http_caches.of_requests_cache(row["value"]))


def _early_hishel(database: Database) -> Values:
    return database.read("cache", lambda row: http_caches.of_early_hishel(row["data"]))


def _hishel(database: Database) -> Values:
    def response(row: Row) -> object:
        statement = "SELECT chunk_number, chunk_data FROM streams WHERE entry_id = ? ORDER BY chunk_number"
        chunks = dict(database.query(statement, row["id"]))
        is_whole = chunks.pop(_LAST_CHUNK, None) is not None or row.get("chunk_count") == len(chunks)
        body = b"".join(chunks.values()) if is_whole else None
        return http_caches.of_hishel(row["data"], body, last_used=row.get("last_accessed_at"))

    return database.read("entries", response)


_SCHEMAS = (
    _Schema("responses", ("key", "value"), _requests_cache),
    _Schema("streams", ("entry_id", "chunk_number", "chunk_data"), _hishel),
    _Schema("cache", ("key", "data", "date_created"), _early_hishel),
    _Schema("checkpoints", ("thread_id", "checkpoint_id", "checkpoint"), agent_stores.read_langgraph),
    _Schema("embeddings_queue", (), read_chroma),
    _Schema("points", ("id", "point"), read_qdrant),
    _Schema("agent_messages", ("session_id", "message_data"), agent_stores.read_openai_sessions),
)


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
                yield from _read_own_table(database, chosen)
    except sqlite3.Error as error:
        opened.intake.is_temporary |= is_busy(error)
        raise


READER = Reader("SQLite", lambda opened: opened.head.startswith(_MAGIC), _read, "shares")
