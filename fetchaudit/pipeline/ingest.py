"""The reading stage: cuts the logs into shards, reads those that the cache lacks, and adds up what was read."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import groupby, pairwise
from math import ceil

from msgspec.structs import replace

from fetchaudit.model.intake import Doubt, Format, Intake, Skipped, UnreadLog, Unrecognised
from fetchaudit.model.records import EPOCH
from fetchaudit.model.secrets import masked_path
from fetchaudit.model.text import digest
from fetchaudit.pipeline.cache import CacheEntry, ReadShard, content_of, load_entry, make_entry
from fetchaudit.pipeline.job import Job
from fetchaudit.pipeline.workers import Workers
from fetchaudit.readers import way_to_split
from fetchaudit.readers.shards import Shard, ShardIntake, Source
from fetchaudit.store import files

RANGE_BYTES = 16 << 20
SPLIT_FROM_BYTES = 2 << 20
# Less than this is read sooner than worker processes start.
PARALLEL_FROM_BYTES = 24 << 20
# Every share decompresses the whole file, so more would not pay.
_MOST_SHARES = 4
_LEAST_ROUNDS = 12
_MOST_TASK_BYTES = 256 << 20
_FILE_OVERHEAD_BYTES = 8 << 10
_INFLATION = 5
# Fewer are looked at sooner than worker processes start.
_FEW_FILES = 300

_MOST_GROUPS = 100
_END_OF_TIME = datetime(9999, 1, 1, tzinfo=UTC)


@dataclass
class Reading:
    """Every shard of every source, in order, and the cache entries that have their rows."""

    shards: list[ReadShard]
    entries: list[CacheEntry]


def read_sources(job: Job, sources: list[Source], workers: Workers) -> Reading:
    """Get the rows of every source: from the cache where it has them, and otherwise by reading."""
    indexes = [path for path in files.list_files(job.cache) if path.endswith(".index")] if job.cache else []
    loaded = workers.map(load_entry, job, indexes, "Checking", is_light=len(indexes) < _FEW_FILES)
    entries = [entry for entry in loaded if entry]
    reads, unread = _match_with_cache(job, sources, entries, workers)

    def read(shards: list[Shard]) -> list[ReadShard]:
        entries.extend(made := _make_entries(job, shards, workers))
        return [read for entry in made for read in entry.shards]

    reads += read(unread)
    # A conversation may turn up deep in a file that began as something else.
    wrongly_split = {
        one.shard.source for one in reads if one.intake.needs_whole_file and one.shard != Shard(one.shard.source)
    }
    reads = [one for one in reads if one.shard.source not in wrongly_split] + read([*map(Shard, wrongly_split)])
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
    same, maybe_same, unread = [], [], []
    for source, planned in _plan(job, sources, cached, workers):
        known = {_place(read.shard): read for read in cached.get(_name(source), ()) if not read.intake.is_temporary}
        for shard in planned:
            old = known.get(_place(shard))
            if old and old.shard == shard.masked():
                same.append(old if old.shard == shard else replace(old, shard=shard))
                same[-1].was_cached = True
            elif old and old.content and old.shard.source.root == source.masked().root:
                maybe_same.append(replace(old, shard=shard, was_cached=True))
            else:
                unread.append(shard)
    shards = [read.shard for read in maybe_same]
    contents = workers.map(
        _content, job, shards, "Checking", is_light=len(shards) < _FEW_FILES, opens=[one.source for one in shards]
    )
    for read, content in zip(maybe_same, contents, strict=True):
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
    pipes = [[shard] for shard in shards if not shard.source.is_stored]
    stored = sorted((shard for shard in shards if shard.source.is_stored), key=_reading_order)
    total = sum(map(_effort, stored))
    # A task has a fixed cost, so there are only enough for the workers to end at about the same time.
    rounds = max(_LEAST_ROUNDS, ceil(total / (workers.count * _MOST_TASK_BYTES)))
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
    """Make an entry, and blank out its shards.

    The caller has them already, and a second copy of very many would fill its memory.
    """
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


def with_first_lines(reads: list[ReadShard]) -> Iterator[tuple[ReadShard, int]]:
    """Each shard, with the number of lines of its file that come before it."""
    lines = 0
    for read in reads:
        lines = lines if read.shard.start else 0
        yield read, lines
        lines += read.intake.lines


def summarise(reads: list[ReadShard]) -> Intake:
    """Add up what the readers noted of each shard."""
    total = Intake(cached_bytes=sum(read.shard.size for read in reads if read.was_cached))
    formats: dict[tuple[str, ...], Format] = {}
    skipped: dict[str, Skipped] = {}
    unrecognised: dict[tuple[str, ...], Unrecognised] = {}
    for source, group in groupby(reads, key=lambda read: read.shard.source):
        intakes = [read.intake for read in group]
        total.irrelevant += sum(intake.irrelevant for intake in intakes)
        name, dialects = masked_path(source.name), _by_dialect(intakes)
        if loss := _loss(intakes, sum(counts.total() for counts in dialects.values())):
            modified = EPOCH + timedelta(microseconds=source.modified) if source.modified else None
            total.unread_logs.append(UnreadLog(name, loss, modified))
        if reason := intakes[0].skipped:
            skipped.setdefault(reason, Skipped(reason, name)).files += 1
            continue
        if unknown_records := [intake for intake in intakes if intake.unrecognised]:
            keys = unknown_records[0].unrecognised_keys
            unknown = unrecognised.setdefault(tuple(keys), Unrecognised(keys, name))
            unknown.files += 1
            unknown.records += sum(intake.unrecognised for intake in unknown_records)
        total.files += bool(dialects)
        total.bytes += source.size if dialects else 0
        for dialect, counts in sorted(dialects.items()):
            # Records of one file may each lack a field or two. The fullest set of fields stands for them.
            key = (intakes[0].container, dialect, max(sorted(counts), key=len))
            found = formats.setdefault(key, Format(*key, name))
            found.files += 1
            found.records += counts.total()
    total.formats = sorted(formats.values(), key=lambda found: -found.records)[:_MOST_GROUPS]
    total.skipped = list(skipped.values())
    total.unrecognised = sorted(unrecognised.values(), key=lambda unknown: -unknown.records)[:_MOST_GROUPS]
    total.unread_logs = sorted(total.unread_logs, key=lambda log: -(log.modified or _END_OF_TIME).timestamp())[
        :_MOST_GROUPS
    ]
    total.doubts = _doubts(reads)
    return total


def _loss(intakes: list[ShardIntake], records: int) -> str | None:
    """Why a file counts as a log that was not read. One bad line, such as a half-written last one, is no reason."""
    rejected = sum(intake.rejected for intake in intakes)
    mostly_rejected = f"{rejected:,} of its records were rejected" if rejected > max(1, records) else None
    return next((intake.loss for intake in intakes if intake.loss), mostly_rejected)


def _by_dialect(intakes: list[ShardIntake]) -> dict[str, Counter[str]]:
    dialects: dict[str, Counter[str]] = defaultdict(Counter)
    for intake in intakes:
        for dialect, counts in intake.formats.items():
            dialects[dialect].update(counts)
    return dialects


def _doubts(reads: list[ReadShard]) -> list[Doubt]:
    doubts: dict[str, Doubt] = {}
    for read, lines in with_first_lines(reads):
        for message, note in read.intake.notes.items():
            first = Doubt(message, masked_path(read.shard.source.name), lines + note.position, note.example)
            doubts.setdefault(message, first).records += note.count
    return list(doubts.values())
