"""A finished audit: its seven tables."""

from contextlib import suppress
from dataclasses import dataclass

import polars as pl

from fetchaudit.model.errors import AuditError
from fetchaudit.model.intake import Intake
from fetchaudit.model.tables import TABLES
from fetchaudit.store import files, publishing
from fetchaudit.store.migrations import migrated
from fetchaudit.store.tables import OpenTable, open_table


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
        if not any(map(files.exists, (path for name in TABLES for path in publishing.places_of(folder, _file(name))))):
            raise AuditError(f"no audit in {out}: run `fetchaudit scan PATH` first, or name its folder with --out")
        seen: list[object] = []
        while True:
            tables = {name: table for name in TABLES if (table := _open(folder, name))}
            audits = {name: table.stamp.audit_id for name, table in tables.items()}
            if len(tables) == len(TABLES) and len(set(audits.values())) == 1:
                break
            # A scan may publish between the opening of one table and the next. Only a fault that stays is one.
            if audits in seen:
                raise AuditError(_fault(out, [name for name in TABLES if name not in tables]))
            seen.append(audits)
    intake = next((table.stamp.intake for table in tables.values() if table.stamp.intake), Intake())
    rows = {name: migrated(table.rows, table.stamp.format_version, name) for name, table in tables.items()}
    return Audit(**rows), intake


def _file(table: str) -> str:
    return f"{table}.parquet"


def _open(out: str, name: str) -> OpenTable | None:
    for path in publishing.places_of(out, _file(name)):
        with suppress(FileNotFoundError, IsADirectoryError):
            return open_table(path, name)
    return None


def _fault(out: str, unread: list[str]) -> str:
    for name in unread:
        if not publishing.is_replaceable(files.locate(out), name):
            return f"{publishing.table_path(out, name)} is not fetchaudit's, or is damaged: move it away and scan again"
    if unread:
        return f"{publishing.table_path(out, unread[0])} is missing or damaged: scan again"
    return f"the tables in {out} come from different scans: scan again"
