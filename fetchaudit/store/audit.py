"""A finished audit: its seven tables."""

from dataclasses import dataclass

import polars as pl

from fetchaudit.model.errors import AuditError
from fetchaudit.model.intake import Intake
from fetchaudit.model.tables import TABLES
from fetchaudit.store import files, publishing
from fetchaudit.store.migrations import migrated
from fetchaudit.store.tables import OpenTable, open_table

# A scan may publish between the opening of one table and the next.
_ATTEMPTS = 3


@dataclass(frozen=True, repr=False, eq=False)
class Audit:
    """The tables as polars LazyFrames. `docs/tables.md` describes their columns."""

    verdicts: pl.LazyFrame
    steps: pl.LazyFrame
    edges: pl.LazyFrame
    runs: pl.LazyFrame
    hosts: pl.LazyFrame
    incidents: pl.LazyFrame
    rejects: pl.LazyFrame


def open_audit(out: str) -> tuple[Audit, Intake]:
    """The audit stays as it is now, even if another scan replaces it."""
    folder = files.locate(out)
    with files.explained(out):
        if not any(map(files.exists, publishing.current_paths(folder).values())):
            raise AuditError(f"no audit in {out}: run `fetchaudit scan PATH` first, or name its folder with --out")
        for _ in range(_ATTEMPTS):
            paths = publishing.current_paths(folder)
            tables = {name: table for name, path in paths.items() if (table := _open(path, name))}
            if len(tables) == len(TABLES) and len({table.stamp.audit_id for table in tables.values()}) == 1:
                break
        else:
            raise AuditError(_fault(out, [name for name in TABLES if name not in tables]))
    intake = next((table.stamp.intake for table in tables.values() if table.stamp.intake), Intake())
    rows = {name: migrated(table.rows, table.stamp.format_version, TABLES[name]) for name, table in tables.items()}
    return Audit(**rows), intake


def _open(path: str, name: str) -> OpenTable | None:
    try:
        return open_table(path, name)
    except (FileNotFoundError, IsADirectoryError):
        return None


def _fault(out: str, unread: list[str]) -> str:
    for name in unread:
        if not publishing.is_replaceable(files.locate(out), name):
            return f"{publishing.table_path(out, name)} is not fetchaudit's, or is damaged: move it away and scan again"
    if unread:
        return f"{publishing.table_path(out, unread[0])} is missing or damaged: scan again"
    return f"the tables in {out} come from different scans: scan again"
