"""Somebody's own table in SQLite, whose columns are found as the fields of JSON are."""

from fetchaudit.model.errors import unknown_name
from fetchaudit.readers.dialects.crawls.names import STORED_TIMES
from fetchaudit.readers.dialects.crawls.paths import plain, plans_for
from fetchaudit.readers.reader import Values
from fetchaudit.readers.restated import Restated
from fetchaudit.readers.stores.database import Database, Row, quoted

_MOST_NAMED = 6
_HINT = "pass --field table=NAME --field url=COLUMN --field body=COLUMN"


def read_own_table(database: Database, chosen: str | None) -> Values:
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
        columns = {plain(name): name for name in database.columns[table]}
        time = next((columns[plain(name)] for name in STORED_TIMES if plain(name) in columns), None)

        def record(row: Row) -> object:
            return Restated(row, row, row[time], time) if time else row

        yield from database.read(table, record)


def _likeliest(database: Database) -> list[str | None]:
    """The tables that have most of what a fetch has. One that is empty is no rival."""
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
