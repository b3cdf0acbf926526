"""Changes the marks of a folder, and makes its audit again under them."""

from collections.abc import Callable, Sequence
from contextlib import closing
from typing import NamedTuple

import polars as pl
from msgspec.structs import replace

from fetchaudit.model.errors import AuditError
from fetchaudit.model.marks import Mark
from fetchaudit.pipeline.cache import load_entry
from fetchaudit.pipeline.job import Job
from fetchaudit.pipeline.last_scan import LastScan, load_last_scan, starting_baseline
from fetchaudit.pipeline.reading import Reading, read_sources
from fetchaudit.pipeline.scan import job_for, publish_audit
from fetchaudit.pipeline.workers import Progress, Workers
from fetchaudit.pipeline.workspace import workspace
from fetchaudit.readers import source_at
from fetchaudit.store import files
from fetchaudit.store.audit import open_audit
from fetchaudit.store.marks import read_marks, write_marks


class Remarked(NamedTuple):
    # How many verdicts are other than they were.
    changed: int = 0
    # Why the tables lag behind the marks, if they do.
    lag: str | None = None


def change_marks(
    given_out: str, change: Callable[[Sequence[Mark]], Sequence[Mark]], progress: Progress | None
) -> Remarked:
    """The marks are saved first, and stay whatever happens next."""
    out = files.locate(given_out)
    with files.explained(given_out), workspace(out, progress) as work, closing(Workers(progress)) as workers:
        write_marks(out, change(read_marks(out)))
        if (last := load_last_scan(out)) is None:
            return Remarked(lag="the settings of the last scan are not in this folder")
        try:
            job, before = job_for(last.settings, out, work), _verdicts(out)
            reading = _from_the_cache(job, last) or _from_the_logs(job, last, workers)
            publish_audit(out, job, last.settings, reading, starting_baseline(out), workers)
        except AuditError as error:
            return Remarked(lag=str(error))
        both = before.join(_verdicts(out), on="fetch_id")
        return Remarked(both.filter(pl.col("verdict") != pl.col("verdict_right")).height)


def _verdicts(out: str) -> pl.DataFrame:
    return open_audit(out)[0].verdicts.select(pl.col("fetch_id", "verdict").hash()).collect(engine="streaming")


def _from_the_cache(job: Job, last: LastScan) -> Reading | None:
    """Exactly what the last scan read, whatever has become of the logs since."""
    shards = [shard for file in last.files for shard in file.shards]
    entries = []
    for name in dict.fromkeys(name for name, _ in shards):
        if not job.cache or (entry := load_entry(job, f"{job.cache}/{name}.index")) is None:
            return None
        entries.append(entry)
    reads = {(entry.name, read.key): read for entry in entries for read in entry.shards}
    ordered = []
    for file in last.files:
        # The shards of a file that has grown were cached under several of its versions.
        source = reads[file.shards[-1]].shard.source
        ordered += [
            replace(reads[shard], shard=replace(reads[shard].shard, source=source), was_cached=True)
            for shard in file.shards
        ]
    return Reading(ordered, entries)


def _from_the_logs(job: Job, last: LastScan, workers: Workers) -> Reading:
    sources = [source_at(file.name, file.path) for file in last.files]
    for source, file in zip(sources, last.files, strict=True):
        if source.size < file.size:
            raise AuditError(f"{file.name} has been cut or rotated since the scan")
    return read_sources(job, sources, workers)
