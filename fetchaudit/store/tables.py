"""One table's file: written with a checksum, and opened so that a later scan cannot swap it under its reader."""

import io
import os
from collections.abc import Iterable
from typing import IO, NamedTuple

import polars as pl
from xxhash import xxh3_64

from fetchaudit.model.tables import TABLES
from fetchaudit.store import files
from fetchaudit.store.stamps import Stamp, stamp_in

# Its value is the number of bytes before the footer, and their hash.
_CHECKSUM_KEY = "fetchaudit.checksum"
_BLOCK_BYTES = 1 << 20
# A smaller file is held in memory, which spares a file descriptor.
_SMALL_BYTES = 4 << 20


class OpenTable(NamedTuple):
    stamp: Stamp
    rows: pl.LazyFrame


class _Hashing(io.RawIOBase):
    def __init__(self, file: IO[bytes]) -> None:
        self._file, self.hasher, self.size = file, xxh3_64(), 0

    def writable(self) -> bool:
        return True

    def write(self, content: bytes) -> int:  # type: ignore[override]
        self.hasher.update(content)
        self.size += len(content)
        return self._file.write(content)


def merge(parts: Iterable[str], target: str, table: str, metadata: dict[str, str]) -> None:
    """One file from many, a part at a time."""
    import pyarrow.parquet as pq

    schema = pl.DataFrame(schema=TABLES[table]).to_arrow().schema.with_metadata(metadata)
    with (
        files.filesystem(target).open(target, "wb") as file,
        pq.ParquetWriter(written := _Hashing(file), schema, compression="zstd") as writer,
    ):
        for part in parts:
            writer.write_table(files.read_frame(part).to_arrow())
        writer.add_key_value_metadata({_CHECKSUM_KEY: f"{written.size} {written.hasher.hexdigest()}"})


def open_table(path: str, table: str) -> OpenTable | None:
    """None if it is damaged, or is not that table of ours."""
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
