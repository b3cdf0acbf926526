"""A finished audit: writes its tables with a checksum, and opens them so that a later scan cannot swap them."""

import io
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, NamedTuple

import polars as pl
from xxhash import xxh3_64

from fetchaudit.model.errors import AuditError
from fetchaudit.model.intake import Intake
from fetchaudit.model.tables import FORMAT_VERSION, TABLES, Columns
from fetchaudit.store import files, publishing
from fetchaudit.store.formats import FIRST_FORMATS, Stamp, migrated, stamp_in, with_later_tables

# Its value is the number of bytes before the footer, and their hash.
# A dictionary for these would take time, and save no room.
_SELDOM_REPEATED = frozenset(
    {"fetch_id", "record_id", "position", "ts", "fingerprint", "excerpt", "_when", "_latest", "_sketch"}
    | {"_text_digest", "_body_digest", "_record_digest", "last_fetched", "last_good", "chunk_id", "_digest"}
)
_CHECKSUM_KEY = "fetchaudit.checksum"
_BLOCK_BYTES = 1 << 20
# A smaller file is held in memory, which spares a file descriptor.
_SMALL_BYTES = 4 << 20


@dataclass(frozen=True, repr=False, eq=False)
class Audit:
    """A finished audit: its tables as polars LazyFrames. `docs/tables.md` describes their columns."""

    verdicts: pl.LazyFrame
    steps: pl.LazyFrame
    edges: pl.LazyFrame
    runs: pl.LazyFrame
    hosts: pl.LazyFrame
    incidents: pl.LazyFrame
    rejects: pl.LazyFrame
    pages: pl.LazyFrame
    chunks: pl.LazyFrame


class OpenTable(NamedTuple):
    """A table's stamp and its rows."""

    stamp: Stamp
    rows: pl.LazyFrame


def open_audit(out: str) -> tuple[Audit, Intake]:
    """Open the audit in a folder, with its intake. The audit stays as it is now, even if another scan replaces it."""
    folder = files.locate(out)
    with files.explained(out):
        if not any(map(files.exists, (path for name in TABLES for path in publishing.places_of(folder, _file(name))))):
            raise AuditError(f"no audit in {out}: run `fetchaudit scan PATH` first, or name its folder with --out")
        seen: list[object] = []
        while True:
            tables = {name: table for name in TABLES if (table := _open(folder, name))}
            formats = [table.stamp.format_version for table in tables.values()]
            due = [name for name in TABLES if FIRST_FORMATS.get(name, 1) <= min(formats, default=FORMAT_VERSION)]
            audits = {name: tables[name].stamp.audit_id for name in due if name in tables}
            if len(audits) == len(due) and len(set(audits.values())) == 1:
                break
            # A scan may publish between the opening of one table and the next. Only a fault that stays is one.
            if audits in seen:
                raise AuditError(_fault(out, [name for name in due if name not in tables]))
            seen.append(audits)
    intake = next((table.stamp.intake for table in tables.values() if table.stamp.intake), Intake())
    rows = {name: migrated(tables[name].rows, tables[name].stamp.format_version, name) for name in due}
    return Audit(**with_later_tables(rows)), intake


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


class _Hashing(io.RawIOBase):
    def __init__(self, file: IO[bytes]) -> None:
        self._file, self.hasher, self.size = file, xxh3_64(), 0

    def writable(self) -> bool:
        return True

    def write(self, content: bytes) -> int:  # type: ignore[override]
        self.hasher.update(content)
        self.size += len(content)
        return self._file.write(content)


def write_table(parts: Iterable[str], target: str, columns: Columns, metadata: dict[str, str]) -> None:
    """Write one table from its parts, a part at a time, with a checksum."""
    import pyarrow.parquet as pq

    schema = pl.DataFrame(schema=columns).to_arrow().schema.with_metadata(metadata)
    repetitive = [name for name in schema.names if name not in _SELDOM_REPEATED]
    with (
        files.filesystem(target).open(target, "wb") as file,
        pq.ParquetWriter(written := _Hashing(file), schema, compression="zstd", use_dictionary=repetitive) as writer,
    ):
        for part in parts:
            writer.write_table(files.read_frame(part).to_arrow())
        writer.add_key_value_metadata({_CHECKSUM_KEY: f"{written.size} {written.hasher.hexdigest()}"})


def open_table(path: str, table: str) -> OpenTable | None:
    """Open one table. None if it is damaged, or is not that table of ours."""
    with files.open_binary(path) as stream:
        if (stamp := stamp_in(stream, path, table)) is None:
            return None
        is_small = stream.seek(0, os.SEEK_END) <= _SMALL_BYTES
        stream.seek(0)
        if is_small:
            content = stream.read()
            return OpenTable(stamp, pl.scan_parquet(content)) if _is_whole(io.BytesIO(content)) else None
        # A bucket checks its objects itself.
        if files.is_remote(path):
            return OpenTable(stamp, files.scan_frame(path))
        if not _is_whole(stream):
            return None
        # polars keeps its own handle. On Windows, that would stop the next scan from replacing the file.
        return OpenTable(stamp, pl.scan_parquet(stream) if os.name == "posix" else files.scan_frame(path))


def _is_whole(stream: IO[bytes]) -> bool:
    import pyarrow as pa
    import pyarrow.parquet as pq

    file = pq.ParquetFile(stream)
    if (checksum := file.metadata.metadata.get(_CHECKSUM_KEY.encode())) is None:
        # Format 1 has no checksum, so the test is to read it.
        try:
            return bool(sum(batch.num_rows for batch in file.iter_batches()) == file.metadata.num_rows)
        except (pa.ArrowException, OSError):
            return False
    size, _, expected = checksum.partition(b" ")
    hasher, left = xxh3_64(), int(size) if size.isdigit() else 0
    stream.seek(0)
    while block := stream.read(min(left, _BLOCK_BYTES)):
        hasher.update(block)
        left -= len(block)
    stream.seek(0)
    return bool(hasher.hexdigest().encode() == expected)
