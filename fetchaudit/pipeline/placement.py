"""The first stage after the gate: gives each row its source, time and id, and sends it to its bucket."""

import time
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import polars as pl

from fetchaudit.model.frames import digests
from fetchaudit.model.tables import COUNT, FLAG, TEXT, TIME, Columns
from fetchaudit.pipeline import by_site, shuffle
from fetchaudit.pipeline.cache import CacheEntry, RowFile
from fetchaudit.pipeline.ingest import Reading, with_first_lines
from fetchaudit.pipeline.job import Job
from fetchaudit.pipeline.rows import RowKind
from fetchaudit.pipeline.shuffle import deliver
from fetchaudit.readers.sources import file_places
from fetchaudit.store import files

BUCKET_ROWS = 75_000
_NO_STEP = dict.fromkeys(("run_id", "step_id"), pl.lit(None, TEXT))
# Of a record's file: its rank, the time that stands for it in sorting, when it was last written, and the position and
# time of its first timed record.
_FILE_TIMES: Columns = {
    "_file": pl.UInt32(),
    "file_time": TIME,
    "modified": TIME,
    "first_timed": COUNT,
    "first_time": TIME,
}

_SHARDS = {
    "shard": TEXT,
    "source": TEXT,
    "_path": TEXT,
    "_root": TEXT,
    "_is_page": FLAG,
    "lines_before": COUNT,
    **_FILE_TIMES,
}


class SortTask(NamedTuple):
    """The row files that one task places, and the shards that they came from."""

    number: int
    row_files: list[tuple[RowKind, str]]
    # The `_SHARDS` columns of each shard that still counts. A row file may hold others too.
    shards: list[tuple[object, ...]]


def sort_tasks(reading: Reading) -> Iterator[SortTask]:
    """Divide the cached rows among tasks."""
    current = defaultdict(list)
    by_source = [[*reads] for _, reads in groupby(with_first_lines(reading.shards), lambda one: one[0].shard.source)]
    now = time.time_ns() // 1000
    sources = [reads[0][0].shard.source for reads in by_source]
    for source, place, reads in zip(sources, file_places(sources, now), by_source, strict=True):
        stored = source.masked()
        names = stored.name, stored.path, stored.root, source.is_page
        timed = [(lines + read.first_timed[0], read.first_timed[1]) for read, lines in reads if read.first_timed]
        times = *place, source.modified or now, *min(timed, default=(None, None))
        for read, lines in reads:
            current[read.entry].append((read.key, *names, lines, *times))
    groups: list[list[tuple[CacheEntry, RowFile]]] = []
    rows = 0
    by_name = {entry.name: entry for entry in reading.entries}
    for entry in map(by_name.__getitem__, current):
        for row_file in entry.row_files:
            if not groups or rows + row_file.weight > BUCKET_ROWS:
                groups.append([])
                rows = 0
            groups[-1].append((entry, row_file))
            rows += row_file.weight
    for number, group in enumerate(groups):
        shards = [shard for name in {entry.name for entry, _ in group} for shard in current[name]]
        yield SortTask(number, [(row_file.kind, entry.path(row_file)) for entry, row_file in group], shards)


def count_buckets(reading: Reading, tasks: int, earlier_rows: int) -> int:
    """How many buckets the rows are split into. Each task has one of its own, for what is sent back to it."""
    weight = sum(row_file.weight for entry in reading.entries for row_file in entry.row_files)
    return max(1, tasks, round((weight + earlier_rows) / BUCKET_ROWS))


def sample_sites(job: Job, task: SortTask) -> None:
    """Send a sample of each site's pages among one task's rows."""
    paths = [path for kind, path in task.row_files if kind == RowKind.FETCHES]
    if frames := [files.read_frame(path, by_site.SAMPLED_COLUMNS) for path in paths]:
        shards = [shard[0] for shard in task.shards]
        by_site.send_samples(job, task.number, pl.concat(frames).filter(pl.col("shard").is_in(shards)))


def sort_rows(job: Job, task: SortTask) -> None:
    """Give one task's rows their source, time and id, and send them on."""
    sender = str(task.number)
    if (rejects := placed_rows(task, RowKind.REJECTS)) is not None:
        deliver(job, "rejects", task.number, rejects.select("source", "position", "reason").sort(pl.all()))
    if (steps := placed_rows(task, RowKind.STEPS)) is not None:
        shuffle.LOGGED_STEPS.send(job, sender, _with_timing(steps))
    if (fetches := placed_rows(task, RowKind.FETCHES)) is not None:
        fetches = by_site.with_site_findings(job, task.number, fetches)
        fetches, is_loose = _with_timing(_with_ids(fetches)), pl.col("family").is_null()
        if fetches["chunks"].count():
            pages = fetches.drop_nulls("chunks").select("page", "url", "host", "source", "_path", "fetch_id", "chunks")
            shuffle.CHUNKS.send(job, sender, pages.explode("chunks").unnest("chunks"))
        shuffle.FETCHES.send(job, f"loose-{sender}", fetches.filter(is_loose).with_columns(**_NO_STEP))
        shuffle.RUN_FETCHES.send(job, sender, fetches.filter(~is_loose))


def placed_rows(task: SortTask, kind: RowKind) -> pl.DataFrame | None:
    """One task's rows of one kind, each with its source and its position there."""
    frames = [files.read_frame(path) for its_kind, path in task.row_files if its_kind == kind]
    if not frames:
        return None
    rows = pl.concat(frames).join(pl.DataFrame(task.shards, _SHARDS, orient="row"), on="shard", maintain_order="left")
    return rows.with_columns(line="position", position=pl.col("position") + pl.col("lines_before"))


def _with_ids(fetches: pl.DataFrame) -> pl.DataFrame:
    """Add `fetch_id`.

    A record with a time of its own is known by what it says, and any other also by where it stands.
    """
    # A saved page has its date below the scanned folder, and so keeps its id when that moves.
    path = pl.coalesce(
        pl.when("ts_from_path", "_is_page").then(pl.col("_path").str.strip_prefix(pl.col("_root"))), "_path"
    )
    place = pl.concat_str(path, "position", "_item", "identity", separator=":")
    places = fetches.select(pl.when(pl.col("ts").is_null() | pl.col("ts_from_path")).then(place)).to_series()
    return fetches.with_columns(fetch_id=pl.coalesce(digests(places), "identity"))


def _with_timing(records: pl.DataFrame) -> pl.DataFrame:
    """Add `_when` and `_latest`. The records of each shard are in the order of their file."""
    ts, span, modified = pl.col("ts"), pl.col("ts_span"), pl.col("modified")
    if not records["ts"].null_count() and not records["ts_span"].count():
        return records.with_columns(_when=ts, _latest=ts)
    exact = pl.when(span.is_null()).then(ts)
    end = ts + pl.duration(microseconds=span)
    # Nothing happened after its file was last written, unless a clock was wrong.
    end = pl.when(modified >= ts).then(pl.min_horizontal(end, modified)).otherwise(end)
    exact_before = exact.forward_fill().over("shard")
    timed_after = pl.coalesce(exact, end).backward_fill().over("shard")
    timed_before = ts.forward_fill().over("shard")
    first_time = pl.when(pl.col("position") < pl.col("first_timed")).then("first_time")
    return records.with_columns(
        _when=pl.when(ts.is_null())
        .then(pl.coalesce(timed_before, ts.backward_fill().over("shard"), first_time, "file_time"))
        .when(span.is_not_null() & exact_before.is_between(ts, ts + pl.duration(microseconds=span)))
        .then(exact_before)
        .otherwise(ts),
        _latest=pl.coalesce(
            exact, end, pl.max_horizontal(pl.coalesce(timed_after, first_time, modified), timed_before)
        ),
    )
