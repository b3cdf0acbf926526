"""The cache: the rows of the shards that have been read, kept under `--out`.

Each reading task writes one entry: its row files, and last an index. Everything is checksummed, and what fails is read
again from the logs.
"""

from collections.abc import Iterable

import msgspec
from xxhash import xxh3_64, xxh3_64_hexdigest

from fetchaudit.model.text import digest
from fetchaudit.pipeline.job import Job
from fetchaudit.pipeline.rows import RowKind, RowMaker, with_envelopes_opened
from fetchaudit.readers import read_batches
from fetchaudit.readers.archives import archives_kept_open
from fetchaudit.readers.shards import Shard, ShardIntake
from fetchaudit.store import files

_ROWS_PER_FILE = 50_000
# A step holds the words of its page, or its own text, and so may be far larger than this.
_STEP_BYTES = 150
# A list of very many sources takes memory too, so their records are judged in smaller batches.
_SHARDS_PER_BATCH = 2000
_BLOCK_BYTES = 1 << 20
_CHECKSUM_BYTES = 16


class ReadShard(msgspec.Struct):
    """A shard that has been read, with what its reader noted and where its rows are."""

    key: str  # the `shard` of its rows
    entry: str  # the name of the entry that has them
    shard: Shard
    intake: ShardIntake
    # A hash of a range of a local file, to know it again when the file has grown.
    content: str | None
    was_cached: bool = False
    # The position and time of its first record that has a time.
    first_timed: tuple[int, int] | None = None


class RowFile(msgspec.Struct, frozen=True):
    """One Parquet file of rows in a cache entry."""

    kind: RowKind
    name: str
    # Its rows, or as many ordinary rows as would take its memory.
    weight: int
    checksum: str


class CacheEntry(msgspec.Struct):
    """What one reading task leaves in the cache: the shards that it read, and the files of their rows."""

    folder: str
    name: str
    settings: str
    shards: list[ReadShard] = []
    row_files: list[RowFile] = []

    @property
    def index(self) -> str:
        """The path of the file that describes this entry."""
        return f"{self.folder}/{self.name}.index"

    def path(self, row_file: RowFile) -> str:
        """The path of one of the entry's row files."""
        return f"{self.folder}/{row_file.name}"


@archives_kept_open()
def make_entry(job: Job, shards: list[Shard]) -> CacheEntry:
    """Read and judge some shards, and write their rows as a cache entry."""
    is_kept = job.cache is not None and all(shard.source.is_stored for shard in shards)
    folder = str(job.cache) if is_kept else f"{job.work}/rows"
    entry, maker = CacheEntry(folder, digest(repr((job.work, shards))), job.settings_key), RowMaker(job)
    for number, shard in enumerate(shards):
        key, intake = f"{entry.name[:8]}{number:x}", ShardIntake()
        read = ReadShard(key, entry.name, shard.masked(), intake, content_of(shard) if is_kept else None)
        entry.shards.append(read)
        with files.explained(shard.source.name):
            serial = 0
            for batch in read_batches(shard, job.config, intake):
                maker.add(key, serial, records := [*with_envelopes_opened(batch)])
                serial += len(records)
                if read.first_timed is None and not shard.source.is_page:
                    read.first_timed = next(
                        ((one.location.position, int(one.ts)) for one in records if one.ts is not None), None
                    )
                if intake.rejects:
                    maker.add_rejects(key, intake.take_rejects())
                if maker.finished_rows >= _ROWS_PER_FILE:
                    _write_rows(entry, maker)
        maker.add_rejects(key, intake.take_rejects())
        if len(entry.shards) % _SHARDS_PER_BATCH == 0:
            maker.flush(has_more=True)
            _share_intakes(entry.shards[-_SHARDS_PER_BATCH:])
    _share_intakes(entry.shards)
    maker.flush()
    _write_rows(entry, maker)
    # A frame's rows are the one thing in an entry that is not plain data, and they are not kept.
    index = msgspec.json.encode(entry, enc_hook=lambda _: None)
    files.write_bytes(entry.index, xxh3_64_hexdigest(index).encode() + index)
    return entry


def _write_rows(entry: CacheEntry, maker: RowMaker) -> None:
    for kind, rows in maker.take().items():
        content = files.to_parquet(rows)
        weight = max(rows.height, int(rows.estimated_size()) // _STEP_BYTES if kind == RowKind.STEPS else 0)
        weight += int(rows["chunks"].list.len().sum()) if kind == RowKind.FETCHES else 0
        row_file = RowFile(kind, f"{entry.name}-{len(entry.row_files)}.parquet", weight, xxh3_64_hexdigest(content))
        files.write_bytes(entry.path(row_file), content)
        entry.row_files.append(row_file)


def load_entry(job: Job, index_path: str) -> CacheEntry | None:
    """Read an entry's index and check its files. None if it is damaged, or was made by other code or settings."""
    try:
        content = files.read_bytes(index_path)
        checksum, index = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        if xxh3_64_hexdigest(index).encode() != checksum:
            return None
        entry = msgspec.json.decode(index, type=CacheEntry)
        entry.folder = index_path.rpartition("/")[0]
        is_sound = entry.settings == job.settings_key and all(
            xxh3_64_hexdigest(files.read_bytes(entry.path(row_file))) == row_file.checksum
            for row_file in entry.row_files
        )
    except (OSError, msgspec.DecodeError):
        return None
    _share_intakes(entry.shards)
    return entry if is_sound else None


def _share_intakes(reads: list[ReadShard]) -> None:
    """Let equal intakes be one object.

    Thousands of saved pages have the same intake, and a copy for each would take most of a scan's memory.
    """
    known: dict[bytes, ShardIntake] = {}
    for read in reads:
        read.intake = known.setdefault(msgspec.json.encode(read.intake), read.intake)


def discard_all_but(folder: str, kept: Iterable[CacheEntry], others: Iterable[str]) -> None:
    """Delete every file of the cache but those of these entries, and these others."""
    used = {path for entry in kept for path in (entry.index, *map(entry.path, entry.row_files))}
    for path in set(files.list_files(folder)).difference(used, others):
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
