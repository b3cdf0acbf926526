"""Cuts the logs into shards, takes from the cache those that it has, and has the rest read."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from math import ceil

from fetchaudit.pipeline.cache import Entry, Part, content_of, load_part, make_part
from fetchaudit.pipeline.job import Job
from fetchaudit.pipeline.workers import Workers
from fetchaudit.readers import way_to_split
from fetchaudit.readers.sources import Shard, Source
from fetchaudit.store import files

RANGE_BYTES = 16 << 20
SPLIT_FROM_BYTES = 2 << 20
# Less than this is read sooner than worker processes start.
PARALLEL_FROM_BYTES = 24 << 20
# Every share decompresses the whole file, so more would not pay.
_MOST_SHARES = 4
_MOST_BUNDLE_BYTES = 256 << 20
_FILE_OVERHEAD_BYTES = 8 << 10
_INFLATION = 5


@dataclass
class Read:
    """A shard that is in a part."""

    shard: Shard
    entry: Entry
    part: Part
    was_cached: bool = False


def read_sources(job: Job, sources: list[Source], workers: Workers) -> list[Read]:
    """Every shard of every source, in order."""
    cached = _cached(job, workers)
    reads, shards = [], []
    for source, planned in _plan(job, sources, cached, workers):
        known = {_place(read.shard): read for read in cached[source.name, source.path]}
        for shard in planned:
            if (old := known.get(_place(shard))) and _may_be_same(old, shard):
                reads.append(Read(shard, old.entry, old.part, was_cached=True))
            else:
                shards.append(shard)
    doubtful = [read for read in reads if read.shard != read.entry.shard]
    contents = workers.map(_content, job, [read.shard for read in doubtful], "Checking", is_light=len(doubtful) < 500)
    changed = {read.shard for read, content in zip(doubtful, contents, strict=True) if content != read.entry.content}
    reads = [read for read in reads if read.shard not in changed] + _read(job, [*shards, *changed], workers)

    # A conversation may turn up deep in a file that began as something else.
    torn = {
        read.shard.source
        for read in reads
        if read.entry.intake.needs_whole_file and read.shard != Shard(read.shard.source)
    }
    reads = [read for read in reads if read.shard.source not in torn] + _read(job, [*map(Shard, torn)], workers)
    return sorted(reads, key=lambda read: _order(read.shard))


def _cached(job: Job, workers: Workers) -> dict[tuple[str, str], list[Read]]:
    by_file = defaultdict(list)
    indexes = [path for path in files.list_files(job.cache) if path.endswith(".index")] if job.cache else []
    for part in filter(None, workers.map(load_part, job, indexes, "Checking", is_light=len(indexes) < 500)):
        for entry in part.entries:
            by_file[entry.shard.source.name, entry.shard.source.path].append(Read(entry.shard, entry, part))
    return by_file


def _plan(
    job: Job, sources: list[Source], cached: dict[tuple[str, str], list[Read]], workers: Workers
) -> Iterator[tuple[Source, list[Shard]]]:
    large = []
    for source in sources:
        if source.size < SPLIT_FROM_BYTES or any(
            read.shard == Shard(source) for read in cached[source.name, source.path]
        ):
            yield source, [Shard(source)]
        else:
            large.append(source)
    total = sum(source.size for source in large)
    for source, way in zip(large, workers.map(_way, job, large, "Checking", is_light=len(large) < 200), strict=True):
        before = [read.shard for read in cached[source.name, source.path]]
        if way == "ranges":
            # Where the file ended last time, if that left a shard worth keeping.
            ends = {shard.stop for shard in before if shard.stop and shard.size >= SPLIT_FROM_BYTES // 2}
            cuts = sorted(cut for cut in {*range(0, source.size, RANGE_BYTES), *ends} if cut < source.size)
            yield source, [Shard(source, start, stop) for start, stop in pairwise([*cuts, source.size])]
        else:
            fair_share = round(workers.count * source.size / total) if _INFLATION * total >= PARALLEL_FROM_BYTES else 1
            earlier = (shard.shares for shard in before if shard.source == source)
            shares = next(earlier, max(1, min(_MOST_SHARES, fair_share))) if way else 1
            yield source, [Shard(source, share=share, shares=shares) for share in range(shares)]


def _read(job: Job, shards: list[Shard], workers: Workers) -> list[Read]:
    pipes = [[shard] for shard in shards if shard.source.version is None]
    stored = sorted((shard for shard in shards if shard.source.version), key=_order)
    total = sum(map(_effort, stored))
    # A bundle has a fixed cost, so there are few: at least two for each worker, and equally many for each.
    rounds = max(2, ceil(total / (workers.count * _MOST_BUNDLE_BYTES)))
    bundles = _bundles(stored, max(total / (rounds * workers.count), PARALLEL_FROM_BYTES / 2))
    # The longest first, so that no worker is left alone with one at the end.
    bundles.sort(key=lambda bundle: -sum(map(_effort, bundle)))
    parts = [
        *workers.map(make_part, job, pipes, "Reading", only_here=True),
        *workers.map(make_part, job, bundles, "Reading", is_light=total < PARALLEL_FROM_BYTES),
    ]
    return [Read(entry.shard, entry, part) for part in parts for entry in part.entries]


def _bundles(shards: list[Shard], effort: float) -> list[list[Shard]]:
    bundles, before = defaultdict(list), 0
    for shard in shards:
        bundles[(before + _effort(shard) / 2) // effort].append(shard)
        before += _effort(shard)
    return list(bundles.values())


def _effort(shard: Shard) -> int:
    is_packed = shard.source.name.lower().endswith((".gz", ".zst", ".zstd", ".bz2", ".lz4", ".parquet"))
    return _FILE_OVERHEAD_BYTES + shard.size * (_INFLATION if is_packed else 1)


def _may_be_same(old: Read, shard: Shard) -> bool:
    return not old.entry.intake.is_temporary and (old.shard == shard or old.entry.content is not None)


def _place(shard: Shard) -> tuple[int, int | None, int, int]:
    return shard.start, shard.stop, shard.share, shard.shares


def _order(shard: Shard) -> tuple[str, int, int]:
    return shard.source.name, shard.start, shard.share


def _content(job: Job, shard: Shard) -> str | None:
    return content_of(shard)


def _way(job: Job, source: Source) -> str | None:
    with files.explained(source.name):
        return way_to_split(source, job.config)
