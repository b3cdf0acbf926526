"""Parts: the narrow rows of some shards of logs, on disk. Kept under `--out`, they are the cache.

A part is its Parquet segments and an index that is written last. Everything is checksummed, and what fails is read
again from the logs.
"""

from collections.abc import Iterable

import msgspec
import polars as pl
from xxhash import xxh3_64, xxh3_64_hexdigest

from fetchaudit.model.hashing import digest
from fetchaudit.model.tables import conform
from fetchaudit.model.urls import mask_secrets
from fetchaudit.pipeline.job import Job
from fetchaudit.pipeline.rows import ROW, Narrower
from fetchaudit.readers import read_shard
from fetchaudit.readers.shard_intake import ShardIntake
from fetchaudit.readers.sources import Shard
from fetchaudit.store import files

SEGMENT_ROWS = 50_000
_BLOCK_BYTES = 1 << 20


class Entry(msgspec.Struct):
    key: str
    shard: Shard
    intake: ShardIntake
    # Of a range of a local file, to know it again when the file has grown.
    content: str | None


class Segment(msgspec.Struct, frozen=True):
    name: str
    rows: int
    checksum: str


class Part(msgspec.Struct):
    folder: str
    name: str
    settings: str
    entries: list[Entry] = []
    segments: list[Segment] = []

    @property
    def files(self) -> list[str]:
        return [f"{self.folder}/{name}" for name in (f"{self.name}.index", *(s.name for s in self.segments))]


def make_part(job: Job, shards: list[Shard]) -> Part:
    is_kept = job.cache is not None and all(shard.source.version for shard in shards)
    part = Part(str(job.cache) if is_kept else f"{job.work}/parts", digest(repr((job.work, shards))), job.settings_key)
    narrower = Narrower(job)
    rejects: list[tuple[str, int | None, str]] = []

    def save(least_rows: int) -> None:
        if len(rejects) + sum(frame.height for frame in narrower.rows) >= least_rows:
            _add_segment(part, [*narrower.rows, _reject_rows(rejects)])
            narrower.rows.clear()
            rejects.clear()

    for number, shard in enumerate(shards):
        entry = Entry(f"{part.name[:8]}{number:x}", shard, ShardIntake(), content_of(shard) if is_kept else None)
        with files.explained(shard.source.name):
            records = read_shard(shard, job.config, entry.intake)
            for count, record in enumerate(records, 1):
                record.shard = entry.key
                narrower.add(record)
                if count % 1000 == 0:
                    rejects += _take_rejects(entry)
                    save(SEGMENT_ROWS)
        rejects += _take_rejects(entry)
        part.entries.append(entry)
        save(SEGMENT_ROWS)
    narrower.flush()
    save(1)
    index = msgspec.json.encode(part)
    files.write_bytes(part.files[0], xxh3_64_hexdigest(index).encode() + index)
    return part


def _take_rejects(entry: Entry) -> list[tuple[str, int | None, str]]:
    taken, entry.intake.rejects = entry.intake.rejects, []
    return [(entry.key, *reject) for reject in taken]


def _reject_rows(rejects: list[tuple[str, int | None, str]]) -> pl.DataFrame:
    rows = pl.DataFrame(rejects, {name: ROW[name] for name in ("shard", "position", "rejected")}, orient="row")
    return conform(rows.with_columns(mask_secrets(pl.col("rejected")).str.head(300)), ROW)


def _add_segment(part: Part, frames: list[pl.DataFrame]) -> None:
    rows = pl.concat(frames, rechunk=True)
    content = files.to_parquet(rows)
    segment = Segment(f"{part.name}-{len(part.segments)}.parquet", rows.height, xxh3_64_hexdigest(content))
    files.write_bytes(f"{part.folder}/{segment.name}", content)
    part.segments.append(segment)


def load_part(job: Job, index_path: str) -> Part | None:
    """None if it is damaged, or was made by other code or settings."""
    try:
        content = files.read_bytes(index_path)
        if xxh3_64_hexdigest(content[16:]).encode() != content[:16]:
            return None
        part = msgspec.json.decode(content[16:], type=Part)
        part.folder = index_path.rpartition("/")[0]
        checksums = (xxh3_64_hexdigest(files.read_bytes(path)) for path in part.files[1:])
        is_sound = part.settings == job.settings_key and list(checksums) == [s.checksum for s in part.segments]
    except (OSError, msgspec.DecodeError):
        return None
    return part if is_sound else None


def discard_all_but(folder: str, kept: Iterable[Part]) -> None:
    for path in set(files.list_files(folder)) - {path for part in kept for path in part.files}:
        files.remove(path)


def content_of(shard: Shard) -> str | None:
    """A hash of the lines that start in the shard's range. Objects in a bucket do not grow, and get none."""
    if shard.stop is None or files.is_remote(shard.source.path):
        return None
    hasher, last = xxh3_64(), b""
    try:
        with files.open_binary(shard.source.path) as stream:
            left = shard.stop - stream.seek(max(0, shard.start - 1))
            while block := stream.read(min(left, _BLOCK_BYTES)):
                hasher.update(last := block)
                left -= len(block)
            while not last.endswith(b"\n") and (last := stream.readline(_BLOCK_BYTES)):
                hasher.update(last)
    except OSError:
        return None
    return hasher.hexdigest()
