"""Cuts the logs into pieces, takes from the cache those that it has, and has the rest read."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from math import ceil

from fetchaudit import storage
from fetchaudit.pipeline.job import Job
from fetchaudit.pipeline.parts import Entry, Part, content_of, load_part, make_part
from fetchaudit.pipeline.workers import Workers
from fetchaudit.readers import way_to_split
from fetchaudit.readers.sources import Piece, Source

RANGE_BYTES = 16 << 20
SPLIT_FROM_BYTES = 2 << 20
# Less than this is read sooner than worker processes start.
PARALLEL_FROM_BYTES = 24 << 20
# Every stripe decompresses the whole file, so more would not pay.
_MOST_STRIPES = 4
_MOST_BUNDLE_BYTES = 256 << 20
_FILE_OVERHEAD_BYTES = 8 << 10
_INFLATION = 5


@dataclass
class Read:
    """A piece that is in a part."""

    piece: Piece
    entry: Entry
    part: Part
    was_cached: bool = False


def read_sources(job: Job, sources: list[Source], workers: Workers) -> list[Read]:
    """Every piece of every source, in order."""
    cached = _cached(job, workers)
    reads, pieces = [], []
    for source, planned in _plan(job, sources, cached, workers):
        known = {_place(read.piece): read for read in cached[source.name, source.path]}
        for piece in planned:
            if (old := known.get(_place(piece))) and _may_be_same(old, piece):
                reads.append(Read(piece, old.entry, old.part, was_cached=True))
            else:
                pieces.append(piece)
    doubtful = [read for read in reads if read.piece != read.entry.piece]
    contents = workers.map(_content, job, [read.piece for read in doubtful], "Checking", is_light=len(doubtful) < 500)
    changed = {read.piece for read, content in zip(doubtful, contents, strict=True) if content != read.entry.content}
    reads = [read for read in reads if read.piece not in changed] + _read(job, [*pieces, *changed], workers)

    # A conversation may turn up deep in a file that began as something else.
    torn = {
        read.piece.source for read in reads if read.entry.tally.has_memory and read.piece != Piece(read.piece.source)
    }
    reads = [read for read in reads if read.piece.source not in torn] + _read(job, [*map(Piece, torn)], workers)
    return sorted(reads, key=lambda read: _order(read.piece))


def _cached(job: Job, workers: Workers) -> dict[tuple[str, str], list[Read]]:
    by_file = defaultdict(list)
    indexes = [path for path in storage.list_files(job.cache) if path.endswith(".index")] if job.cache else []
    for part in filter(None, workers.map(load_part, job, indexes, "Checking", is_light=len(indexes) < 500)):
        for entry in part.entries:
            by_file[entry.piece.source.name, entry.piece.source.path].append(Read(entry.piece, entry, part))
    return by_file


def _plan(
    job: Job, sources: list[Source], cached: dict[tuple[str, str], list[Read]], workers: Workers
) -> Iterator[tuple[Source, list[Piece]]]:
    large = []
    for source in sources:
        if source.size < SPLIT_FROM_BYTES or any(
            read.piece == Piece(source) for read in cached[source.name, source.path]
        ):
            yield source, [Piece(source)]
        else:
            large.append(source)
    total = sum(source.size for source in large)
    for source, way in zip(large, workers.map(_way, job, large, "Checking", is_light=len(large) < 200), strict=True):
        before = [read.piece for read in cached[source.name, source.path]]
        if way == "ranges":
            # Where the file ended last time, if that left a piece worth keeping.
            ends = {piece.stop for piece in before if piece.stop and piece.size >= SPLIT_FROM_BYTES // 2}
            cuts = sorted(cut for cut in {*range(0, source.size, RANGE_BYTES), *ends} if cut < source.size)
            yield source, [Piece(source, start, stop) for start, stop in pairwise([*cuts, source.size])]
        else:
            fair_share = round(workers.count * source.size / total) if _INFLATION * total >= PARALLEL_FROM_BYTES else 1
            earlier = (piece.stripes for piece in before if piece.source == source)
            stripes = next(earlier, max(1, min(_MOST_STRIPES, fair_share))) if way else 1
            yield source, [Piece(source, stripe=stripe, stripes=stripes) for stripe in range(stripes)]


def _read(job: Job, pieces: list[Piece], workers: Workers) -> list[Read]:
    pipes = [[piece] for piece in pieces if piece.source.version is None]
    files = sorted((piece for piece in pieces if piece.source.version), key=_order)
    total = sum(map(_effort, files))
    # A bundle has a fixed cost, so there are few: at least two for each worker, and equally many for each.
    rounds = max(2, ceil(total / (workers.count * _MOST_BUNDLE_BYTES)))
    bundles = _bundles(files, max(total / (rounds * workers.count), PARALLEL_FROM_BYTES / 2))
    # The longest first, so that no worker is left alone with one at the end.
    bundles.sort(key=lambda bundle: -sum(map(_effort, bundle)))
    parts = [
        *workers.map(make_part, job, pipes, "Reading", only_here=True),
        *workers.map(make_part, job, bundles, "Reading", is_light=total < PARALLEL_FROM_BYTES),
    ]
    return [Read(entry.piece, entry, part) for part in parts for entry in part.entries]


def _bundles(pieces: list[Piece], effort: float) -> list[list[Piece]]:
    bundles, before = defaultdict(list), 0
    for piece in pieces:
        bundles[(before + _effort(piece) / 2) // effort].append(piece)
        before += _effort(piece)
    return list(bundles.values())


def _effort(piece: Piece) -> int:
    is_packed = piece.source.name.lower().endswith((".gz", ".zst", ".zstd", ".bz2", ".lz4", ".parquet"))
    return _FILE_OVERHEAD_BYTES + piece.size * (_INFLATION if is_packed else 1)


def _may_be_same(old: Read, piece: Piece) -> bool:
    return not old.entry.tally.may_pass and (old.piece == piece or old.entry.content is not None)


def _place(piece: Piece) -> tuple[int, int | None, int, int]:
    return piece.start, piece.stop, piece.stripe, piece.stripes


def _order(piece: Piece) -> tuple[str, int, int]:
    return piece.source.name, piece.start, piece.stripe


def _content(job: Job, piece: Piece) -> str | None:
    return content_of(piece)


def _way(job: Job, source: Source) -> str | None:
    with storage.explained(source.name):
        return way_to_split(source, job.config)
