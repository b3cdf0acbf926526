"""Parts: the narrow rows of some pieces of logs, on disk. Kept under `--out`, they are the cache.

A part is its Parquet segments and an index that is written last. Everything is checksummed, and what fails is read
again from the logs.
"""

from collections.abc import Iterable

import msgspec
import polars as pl
from xxhash import xxh3_64, xxh3_64_hexdigest

from fetchaudit import storage
from fetchaudit.hashing import digest
from fetchaudit.pipeline.job import Job
from fetchaudit.pipeline.narrow import ROW, Narrower
from fetchaudit.readers import read_piece
from fetchaudit.readers.sources import Piece
from fetchaudit.readers.tally import Tally
from fetchaudit.schema import conform
from fetchaudit.urls import mask_secrets

SEGMENT_ROWS = 50_000
_BLOCK_BYTES = 1 << 20


class Entry(msgspec.Struct):
    key: str
    piece: Piece
    tally: Tally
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


def make_part(job: Job, pieces: list[Piece]) -> Part:
    is_kept = job.cache is not None and all(piece.source.version for piece in pieces)
    part = Part(str(job.cache) if is_kept else f"{job.work}/parts", digest(repr((job.work, pieces))), job.settings_key)
    narrower = Narrower(job)
    rejects: list[tuple[str, int | None, str]] = []

    def save(least_rows: int) -> None:
        if len(rejects) + sum(frame.height for frame in narrower.rows) >= least_rows:
            _add_segment(part, [*narrower.rows, _reject_rows(rejects)])
            narrower.rows.clear()
            rejects.clear()

    for number, piece in enumerate(pieces):
        entry = Entry(f"{part.name[:8]}{number:x}", piece, Tally(), content_of(piece) if is_kept else None)
        with storage.explained(piece.source.name):
            records = read_piece(piece, job.config, entry.tally)
            for count, record in enumerate(records, 1):
                record.piece = entry.key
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
    storage.write_bytes(part.files[0], xxh3_64_hexdigest(index).encode() + index)
    return part


def _take_rejects(entry: Entry) -> list[tuple[str, int | None, str]]:
    taken, entry.tally.rejects = entry.tally.rejects, []
    return [(entry.key, *reject) for reject in taken]


def _reject_rows(rejects: list[tuple[str, int | None, str]]) -> pl.DataFrame:
    rows = pl.DataFrame(rejects, {name: ROW[name] for name in ("piece", "position", "rejected")}, orient="row")
    return conform(rows.with_columns(mask_secrets(pl.col("rejected")).str.head(300)), ROW)


def _add_segment(part: Part, frames: list[pl.DataFrame]) -> None:
    rows = pl.concat(frames, rechunk=True)
    content = storage.to_parquet(rows)
    segment = Segment(f"{part.name}-{len(part.segments)}.parquet", rows.height, xxh3_64_hexdigest(content))
    storage.write_bytes(f"{part.folder}/{segment.name}", content)
    part.segments.append(segment)


def load_part(job: Job, index_path: str) -> Part | None:
    """None if it is damaged, or was made by other code or settings."""
    try:
        content = storage.read_bytes(index_path)
        if xxh3_64_hexdigest(content[16:]).encode() != content[:16]:
            return None
        part = msgspec.json.decode(content[16:], type=Part)
        part.folder = index_path.rpartition("/")[0]
        checksums = (xxh3_64_hexdigest(storage.read_bytes(path)) for path in part.files[1:])
        is_sound = part.settings == job.settings_key and list(checksums) == [s.checksum for s in part.segments]
    except (OSError, msgspec.DecodeError):
        return None
    return part if is_sound else None


def discard_all_but(folder: str, kept: Iterable[Part]) -> None:
    for path in set(storage.list_files(folder)) - {path for part in kept for path in part.files}:
        storage.remove(path)


def content_of(piece: Piece) -> str | None:
    """A hash of the lines that start in the piece's range. Objects in a bucket do not grow, and get none."""
    if piece.stop is None or storage.is_remote(piece.source.path):
        return None
    hasher, last = xxh3_64(), b""
    try:
        with storage.open_binary(piece.source.path) as stream:
            left = piece.stop - stream.seek(max(0, piece.start - 1))
            while block := stream.read(min(left, _BLOCK_BYTES)):
                hasher.update(last := block)
                left -= len(block)
            while not last.endswith(b"\n") and (last := stream.readline(_BLOCK_BYTES)):
                hasher.update(last)
    except OSError:
        return None
    return hasher.hexdigest()
