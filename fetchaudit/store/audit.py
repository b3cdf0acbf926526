"""A finished audit: its seven tables."""

from dataclasses import dataclass

import polars as pl

from fetchaudit.model.errors import AuditError
from fetchaudit.model.intake import Intake
from fetchaudit.model.tables import TABLES
from fetchaudit.store import files, publishing
from fetchaudit.store.migrations import migrated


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
    with files.explained(out):
        paths = publishing.current_paths(files.locate(out))
        if not any(map(files.exists, paths.values())):
            raise AuditError(f"no audit in {out}: run `fetchaudit scan PATH` first, or name its folder with --out")
        stamps = {
            name: publishing.read_stamp(path, name) if files.exists(path) else None for name, path in paths.items()
        }
        if damaged := [name for name, stamp in stamps.items() if stamp is None]:
            raise AuditError(f"{publishing.table_path(out, damaged[0])} is missing or damaged: scan again")
        if len({stamp.audit_id for stamp in stamps.values() if stamp}) > 1:
            raise AuditError(f"the tables in {out} come from different scans: scan again")
        intake = next((stamp.intake for stamp in stamps.values() if stamp and stamp.intake), Intake())
        version = min(stamp.format_version for stamp in stamps.values() if stamp)
        tables = {name: migrated(files.scan_frame(path), version, TABLES[name]) for name, path in paths.items()}
        return Audit(**tables), intake
