"""Cuts the logs into shards, takes from the cache those that it has, and has the rest read."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from math import ceil

from msgspec.structs import replace

from fetchaudit.model.hashing import digest
from fetchaudit.pipeline.cache import CacheEntry, ReadShard, content_of, load_entry, make_entry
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
_MOST_TASK_BYTES = 256 << 20
_FILE_OVERHEAD_BYTES = 8 << 10
_INFLATION = 5
# Fewer are looked at sooner than worker processes start.
_FEW_FILES = 300


@dataclass
class Reading:
    """Every shard of every source, in order, and the cache entries that have their rows."""

    shards: list[ReadShard]
    entries: list[CacheEntry]


def read_sources(job: Job, sources: list[Source], workers: Workers) -> Reading:
    indexes = [path for path in files.list_files(job.cache) if path.endswith(".index")] if job.cache else []
    loaded = workers.map(load_entry, job, indexes, "Checking", is_light=len(indexes) < _FEW_FILES)
    entries = [entry for entry in loaded if entry]
    reads, unread = _match_with_cache(job, sources, entries, workers)

    def read(shards: list[Shard]) -> list[ReadShard]:
        entries.extend(made := _make_entries(job, shards, workers))
        return [read for entry in made for read in entry.shards]

    reads += read(unread)
    # A conversation may turn up deep in a file that began as something else.
    torn = {one.shard.source for one in reads if one.intake.needs_whole_file and one.shard != Shard(one.shard.source)}
    reads = [one for one in reads if one.shard.source not in torn] + read([*map(Shard, torn)])
    if followed := {path for one in reads for path in one.intake.followed}:
        reads = [one for one in reads if digest(one.shard.source.path) not in followed]
    used = {one.entry for one in reads}
    return Reading(sorted(reads, key=lambda one: _order(one.shard)), [entry for entry in entries if entry.name in used])


def _match_with_cache(
    job: Job, sources: list[Source], entries: list[CacheEntry], workers: Workers
) -> tuple[list[ReadShard], list[Shard]]:
    """The shards that the cache has, and those that it lacks."""
    cached = defaultdict(list)
    for read in (read for entry in entries for read in entry.shards):
        cached[_name(read.shard.source)].append(read)
    same, doubtful, unread = [], [], []
    for source, planned in _plan(job, sources, cached, workers):
        known = {_place(read.shard): read for read in cached.get(_name(source), ()) if not read.intake.is_temporary}
        for shard in planned:
            old = known.get(_place(shard))
            if old and old.shard == shard.masked():
                same.append(old if old.shard == shard else replace(old, shard=shard))
                same[-1].was_cached = True
            elif old and old.content and old.shard.source.root == source.masked().root:
                doubtful.append(replace(old, shard=shard, was_cached=True))
            else:
                unread.append(shard)
    shards = [read.shard for read in doubtful]
    contents = workers.map(
        _content, job, shards, "Checking", is_light=len(shards) < _FEW_FILES, opens=[one.source for one in shards]
    )
    for read, content in zip(doubtful, contents, strict=True):
        if content == read.content:
            same.append(read)
        else:
            unread.append(read.shard)
    return same, unread


def _plan(
    job: Job, sources: list[Source], cached: dict[tuple[str, str], list[ReadShard]], workers: Workers
) -> Iterator[tuple[Source, list[Shard]]]:
    large = []
    for source in sources:
        if source.size < SPLIT_FROM_BYTES or any(
            read.shard == Shard(source).masked() for read in cached.get(_name(source), ())
        ):
            yield source, [Shard(source)]
        else:
            large.append(source)
    total = sum(source.size for source in large)
    for source, way in zip(
        large, workers.map(_way, job, large, "Checking", is_light=len(large) < _FEW_FILES, opens=large), strict=True
    ):
        before = [read.shard for read in cached[_name(source)]]
        if way == "ranges":
            # Where the file ended last time, if that left a shard worth keeping.
            ends = {shard.stop for shard in before if shard.stop and shard.size >= SPLIT_FROM_BYTES // 2}
            cuts = sorted(cut for cut in {*range(0, source.size, RANGE_BYTES), *ends} if cut < source.size)
            yield source, [Shard(source, start, stop) for start, stop in pairwise([*cuts, source.size])]
        else:
            fair_share = round(workers.count * source.size / total) if _INFLATION * total >= PARALLEL_FROM_BYTES else 1
            earlier = (shard.shares for shard in before if shard.source == source.masked())
            shares = next(earlier, max(1, min(_MOST_SHARES, fair_share))) if way else 1
            yield source, [Shard(source, share=share, shares=shares) for share in range(shares)]


def _make_entries(job: Job, shards: list[Shard], workers: Workers) -> list[CacheEntry]:
    pipes = [[shard] for shard in shards if shard.source.version is None]
    stored = sorted((shard for shard in shards if shard.source.version), key=_reading_order)
    total = sum(map(_effort, stored))
    # A task has a fixed cost, so there are few: at least two for each worker, and equally many for each.
    rounds = max(2, ceil(total / (workers.count * _MOST_TASK_BYTES)))
    tasks = _tasks(stored, max(total / (rounds * workers.count), PARALLEL_FROM_BYTES / 2))
    # The longest first, so that no worker is left alone with one at the end.
    tasks.sort(key=lambda task: -sum(map(_effort, task)))
    entries = [
        *workers.map(_entry_without_shards, job, pipes, "Reading", only_here=True),
        *workers.map(
            _entry_without_shards,
            job,
            tasks,
            "Reading",
            is_light=total < PARALLEL_FROM_BYTES,
            opens=[one.source for one in stored],
        ),
    ]
    for entry, task in zip(entries, pipes + tasks, strict=True):
        for read, shard in zip(entry.shards, task, strict=True):
            read.shard = shard
    return entries


def _entry_without_shards(job: Job, shards: list[Shard]) -> CacheEntry:
    """The caller has them already, and a second copy of very many would fill its memory."""
    entry, blank = make_entry(job, shards), Shard(Source("", ""))
    for read in entry.shards:
        read.shard = blank
    return entry


def _tasks(shards: list[Shard], effort: float) -> list[list[Shard]]:
    tasks, before = defaultdict(list), 0
    for shard in shards:
        tasks[(before + _effort(shard) / 2) // effort].append(shard)
        before += _effort(shard)
    return list(tasks.values())


def _effort(shard: Shard) -> int:
    is_packed = shard.source.name.lower().endswith((".gz", ".zst", ".zstd", ".bz2", ".lz4", ".xz", ".parquet"))
    return _FILE_OVERHEAD_BYTES + shard.size * (_INFLATION if is_packed else 1)


def _place(shard: Shard) -> tuple[int, int | None, int, int]:
    return shard.start, shard.stop, shard.share, shard.shares


def _order(shard: Shard) -> tuple[str, int, int]:
    return shard.source.name, shard.start, shard.share


def _reading_order(shard: Shard) -> tuple[str, int, int, int]:
    source = shard.source
    return (source.archive or source).name, source.offset, shard.start, shard.share


def _name(source: Source) -> tuple[str, str]:
    stored = source.masked()
    return stored.name, stored.path


def _content(job: Job, shard: Shard) -> str | None:
    return content_of(shard)


def _way(job: Job, source: Source) -> str | None:
    with files.explained(source.name):
        return way_to_split(source, job.config)
