"""Copies the usable fetches, or the others, out of the logs."""

from datetime import timedelta
from pathlib import Path, PurePosixPath

import polars as pl
from msgspec import Struct

from fetchaudit.model.errors import AuditError
from fetchaudit.model.loose_json import Json
from fetchaudit.model.records import EPOCH, Fetch
from fetchaudit.model.tables import IS_OK, TABLES, latest_of_each_page
from fetchaudit.pipeline.bodies import fetches_again, reading_config
from fetchaudit.pipeline.last_scan import load_last_scan
from fetchaudit.store import files, publishing
from fetchaudit.store.records import WRITERS

_NATIVE_FIELDS = ("url", "status", "method", "final_url", "content_type", "error", "tool", "body")


class Exported(Struct):
    kept: int
    size: int
    # How many fetches were left out for each verdict, the most first.
    dropped: dict[str, int]
    # Left out only because their page has a later one.
    older: int


def export(given: str, verdicts: pl.LazyFrame, out: str, *, latest: bool, unusable: bool) -> Exported:
    """The file appears whole or not at all."""
    path = files.locate(given)
    if (write := WRITERS.get(PurePosixPath(path).suffix.lower())) is None:
        raise AuditError(f"{given}: the name has to end in .jsonl or .parquet, which chooses the format")
    is_chosen = ~IS_OK if unusable else IS_OK
    is_wanted = (
        is_chosen & pl.col("fetch_id").hash().is_in(_latest(verdicts.filter(is_chosen))) if latest else is_chosen
    )
    fetches = fetches_again(verdicts, is_wanted, reading_config(out))
    with files.explained(given):
        with files.replacing(path) as draft, files.filesystem(draft).open(draft, "wb") as file:
            write((_record(fetch, as_text=write is not WRITERS[".parquet"]) for fetch in fetches), file)
        size = files.filesystem(path).size(path)
    counts = verdicts.group_by("verdict").agg(chosen=is_chosen.sum(), kept=is_wanted.sum(), all=pl.len())
    totals = counts.sort("all", "verdict", descending=[True, False]).collect(engine="streaming")
    dropped = dict(totals.filter(chosen=0).select("verdict", "all").iter_rows())
    kept = int(totals["kept"].sum())
    return Exported(kept, size, dropped, int(totals["chosen"].sum()) - kept)


def check_target(given: str, verdicts: pl.LazyFrame, out: str) -> None:
    """An earlier export may be replaced, but never a log or a table of this audit."""
    path, folder = _real(files.locate(given)), files.locate(out)
    last = load_last_scan(folder)
    logs = [file.path for file in last.files] if last else []
    logs += verdicts.select("_path").unique().drop_nulls().collect(engine="streaming")["_path"].to_list()
    if any(path == log or path.startswith(f"{log}/") or _is_same_file(path, log) for log in logs):
        raise AuditError(f"{given} is among the scanned logs, which export never overwrites; choose another name")
    if path in (_real(publishing.table_path(folder, table)) for table in TABLES):
        raise AuditError(f"{given} is a table of this audit; choose another name")


def _real(path: str) -> str:
    return path if files.is_remote(path) else Path(path).resolve().as_posix()


def _is_same_file(path: str, other: str) -> bool:
    """Some disks ignore the case of a name."""
    return path.lower() == other.lower() and Path(path).exists() and Path(other).exists() and Path(path).samefile(other)


def _latest(verdicts: pl.LazyFrame) -> pl.Series:
    """A hash of the id of each page's last fetch."""
    narrow = verdicts.select("ts", pl.col("source").cast(pl.Categorical), "position", pl.col("page", "fetch_id").hash())
    return latest_of_each_page(narrow.collect(engine="streaming"))["fetch_id"].implode()


def _record(fetch: Fetch, *, as_text: bool) -> Json:
    """JSON has no bytes, so a record with a binary body takes the native form there."""
    logged = fetch.logged
    if isinstance(logged, dict) and not (as_text and any(isinstance(value, bytes) for value in logged.values())):
        return dict(logged)
    time = None if fetch.ts is None else (EPOCH + timedelta(microseconds=fetch.ts)).isoformat().replace("+00:00", "Z")
    native = {"id": fetch.record_id, "ts": time} | {name: getattr(fetch, name) for name in _NATIVE_FIELDS}
    return {name: value for name, value in native.items() if value is not None}
