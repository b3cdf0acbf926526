"""Changes the marks of a folder, and makes its audit again under them."""

from collections.abc import Callable, Sequence
from contextlib import closing

from msgspec.structs import replace

from fetchaudit.model.errors import AuditError
from fetchaudit.model.marks import Mark
from fetchaudit.pipeline.cache import load_entry
from fetchaudit.pipeline.job import Job
from fetchaudit.pipeline.last_scan import LastScan, baseline_copy, load_last_scan
from fetchaudit.pipeline.reading import Reading, read_sources
from fetchaudit.pipeline.scan import job_for, publish_audit
from fetchaudit.pipeline.workers import Progress, Workers
from fetchaudit.pipeline.workspace import workspace
from fetchaudit.readers import source_at
from fetchaudit.store import files
from fetchaudit.store.baselines import read_baseline
from fetchaudit.store.marks import read_marks, write_marks


def change_marks(
    given_out: str, change: Callable[[Sequence[Mark]], Sequence[Mark]], progress: Progress | None
) -> str | None:
    """The marks are saved first, and stay whatever happens next. Returns why the tables lag behind them, if they do."""
    out = files.locate(given_out)
    with files.explained(given_out), workspace(out, progress) as work, closing(Workers(progress)) as workers:
        write_marks(out, change(read_marks(out)))
        if (last := load_last_scan(out)) is None:
            return "the settings of the last scan are not in this folder"
        job = job_for(last.settings, out, work)
        try:
            reading = _from_the_cache(job, last) or _from_the_logs(job, last, workers)
            baseline = read_baseline(baseline_copy(out)) if last.settings.has_baseline else None
            publish_audit(out, job, last.settings, reading, baseline, workers)
        except AuditError as error:
            return str(error)
    return None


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
