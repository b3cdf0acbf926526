"""The first stage after the gate: rows get their place and id, and go to the bucket of their host or run."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from fetchaudit.model.tables import COUNT, TEXT
from fetchaudit.model.text_columns import digests
from fetchaudit.pipeline import channels
from fetchaudit.pipeline.cache import CacheEntry, RowFile
from fetchaudit.pipeline.exchange import deliver
from fetchaudit.pipeline.job import Job
from fetchaudit.pipeline.reading import Reading
from fetchaudit.pipeline.rows import RowKind
from fetchaudit.pipeline.totals import with_first_lines
from fetchaudit.store import files

BUCKET_ROWS = 100_000

_SHARDS = {"shard": TEXT, "source": TEXT, "_path": TEXT, "lines_before": COUNT}
_NO_STEP = dict.fromkeys(("run_id", "step_id"), pl.lit(None, TEXT))


class SortTask(NamedTuple):
    number: int
    row_files: list[tuple[RowKind, str]]
    # The `_SHARDS` columns of each shard that still counts. A row file may hold others too.
    shards: list[tuple[str, str, str, int]]


def sort_tasks(reading: Reading) -> Iterator[SortTask]:
    """There are as many buckets as tasks."""
    current = defaultdict(list)
    for read, lines in with_first_lines(reading.shards):
        current[read.entry].append((read.key, read.shard.source.name, read.shard.source.path, lines))
    groups: list[list[tuple[CacheEntry, RowFile]]] = []
    rows = BUCKET_ROWS
    by_name = {entry.name: entry for entry in reading.entries}
    for entry in map(by_name.__getitem__, current):
        for row_file in entry.row_files:
            if rows + row_file.rows // 2 >= BUCKET_ROWS:
                groups.append([])
                rows = 0
            groups[-1].append((entry, row_file))
            rows += row_file.rows
    for number, group in enumerate(groups):
        shards = [shard for name in {entry.name for entry, _ in group} for shard in current[name]]
        yield SortTask(number, [(row_file.kind, entry.path(row_file)) for entry, row_file in group], shards)


def sort_rows(job: Job, task: SortTask) -> None:
    sender = str(task.number)
    if (rejects := placed_rows(task, RowKind.REJECTS)) is not None:
        deliver(job, "rejects", task.number, rejects.select("source", "position", "reason").sort(pl.all()))
    if (steps := placed_rows(task, RowKind.STEPS)) is not None:
        channels.LOGGED_STEPS.send(job, sender, steps)
    if (fetches := placed_rows(task, RowKind.FETCHES)) is not None:
        fetches, is_loose = _with_ids(fetches), pl.col("family").is_null()
        channels.FETCHES.send(job, f"loose-{sender}", fetches.filter(is_loose).with_columns(**_NO_STEP))
        channels.RUN_FETCHES.send(job, sender, fetches.filter(~is_loose))


def placed_rows(task: SortTask, kind: RowKind) -> pl.DataFrame | None:
    frames = [files.read_frame(path) for its_kind, path in task.row_files if its_kind == kind]
    if not frames:
        return None
    rows = pl.concat(frames).join(pl.DataFrame(task.shards, _SHARDS, orient="row"), on="shard", maintain_order="left")
    return rows.with_columns(line="position", position=pl.col("position") + pl.col("lines_before"))


def _with_ids(fetches: pl.DataFrame) -> pl.DataFrame:
    """A timed record is known by what it says, and an untimed one also by where it stands."""
    place = pl.concat_str("_path", "position", "_item", "identity", separator=":")
    places = fetches.select(pl.when(pl.col("ts").is_null()).then(place)).to_series()
    return fetches.with_columns(fetch_id=pl.coalesce(digests(places), "identity"))
