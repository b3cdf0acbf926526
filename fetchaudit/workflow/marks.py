"""Changes the marks of a folder, and makes its audit again under them."""

from collections.abc import Callable, Sequence
from contextlib import closing
from typing import NamedTuple

import polars as pl
from msgspec.structs import replace

from fetchaudit.model.errors import AuditError
from fetchaudit.model.marks import Mark
from fetchaudit.model.secrets import MASK
from fetchaudit.pipeline.cache import load_entry
from fetchaudit.pipeline.history import open_past
from fetchaudit.pipeline.ingest import Reading, read_sources
from fetchaudit.pipeline.job import Job
from fetchaudit.pipeline.scan import job_for, publish_audit, staging_of
from fetchaudit.pipeline.workers import Progress, Workers
from fetchaudit.pipeline.workspace import LastScan, load_last_scan, starting_baseline, workspace
from fetchaudit.readers import SourceFinder
from fetchaudit.readers.archives import is_in_archive
from fetchaudit.readers.shards import Source
from fetchaudit.store import files
from fetchaudit.store.audit import open_audit
from fetchaudit.store.marks import read_marks, write_marks


class Remarked(NamedTuple):
    """The outcome of a change of marks."""

    marks: Sequence[Mark]
    # How many verdicts are other than they were.
    changed: int = 0
    # Why the tables lag behind the marks, if they do.
    lag: str | None = None


def change_marks(
    given_out: str, change: Callable[[Sequence[Mark]], Sequence[Mark]], progress: Progress | None
) -> Remarked:
    """Change the marks of a folder, and make its audit again under them.

    The marks and the tables change together. If the tables cannot be made again, the marks are saved alone.
    """
    out = files.locate(given_out)
    with files.explained(given_out), workspace(out, progress) as work, closing(Workers(progress)) as workers:
        marks = tuple(change(read_marks(out)))
        try:
            if (last := load_last_scan(out)) is None:
                raise AuditError("the settings of the last scan are not in this folder")
            job, before = replace(job_for(last.settings, out, work), marks=marks), _verdicts(out)
            reading = _from_the_cache(job, last) or _from_the_logs(job, last, workers)
            write_marks(staging_of(job), marks)
            publish_audit(out, job, last.settings, reading, starting_baseline(out), open_past(out, None, None), workers)
        except AuditError as error:
            write_marks(out, marks)
            return Remarked(marks, lag=str(error))
        both = before.join(_verdicts(out), on="fetch_id")
        return Remarked(marks, both.filter(pl.col("verdict") != pl.col("verdict_right")).height)


def _verdicts(out: str) -> pl.DataFrame:
    return open_audit(out)[0].verdicts.select(pl.col("fetch_id", "verdict").hash()).collect(engine="streaming")


def _from_the_cache(job: Job, last: LastScan) -> Reading | None:
    """The rows that the last scan read, if the cache still has them all, whatever has become of the logs."""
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
    # To read a fetch again takes its source's real name, or its archive.
    is_whole = all(MASK not in file.path and not is_in_archive(file.path) for file in last.files)
    return Reading(ordered, entries) if is_whole else None


def _from_the_logs(job: Job, last: LastScan, workers: Workers) -> Reading:
    finder, sources = SourceFinder(), dict[str, Source]()
    for file in last.files:
        found = finder.find(file.name, file.path, file.root, is_page=file.is_page)
        if all(source.size < file.size for source in found):
            raise AuditError(f"{file.name} has been cut or rotated since the scan")
        sources |= {source.path: source for source in found}
    return read_sources(job, [*sources.values()], workers)
