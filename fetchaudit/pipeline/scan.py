"""A whole scan, from paths to published tables."""

import atexit
import os
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from typing import Any, Literal

import msgspec
import polars as pl

from fetchaudit.model.errors import AuditError, unknown_name
from fetchaudit.model.hashing import small_hashes
from fetchaudit.model.intake import Intake
from fetchaudit.model.tables import TABLES
from fetchaudit.pipeline import references, stages
from fetchaudit.pipeline.cache import Part, Segment, discard_all_but
from fetchaudit.pipeline.cluster import ClusterWorkers
from fetchaudit.pipeline.exchange import BUCKET_ROWS, delivered
from fetchaudit.pipeline.job import Job
from fetchaudit.pipeline.reading import Read, read_sources
from fetchaudit.pipeline.totals import summarise, with_first_lines
from fetchaudit.pipeline.workers import Progress, Workers
from fetchaudit.pipeline.workspace import cache_folder, workspace
from fetchaudit.readers.dialects.crawls.layouts import FIELDS
from fetchaudit.readers.sources import Shard, find_sources
from fetchaudit.settings import PathLike, load_config
from fetchaudit.store import files, publishing
from fetchaudit.store.audit import Audit, open_audit


def scan(
    paths: PathLike | Iterable[PathLike],
    *,
    out: PathLike | None = None,
    gate: Literal["default", "classic"] = "default",
    config: PathLike | None = None,
    fields: Mapping[str, str] | None = None,
    cache: bool = True,
    keep_secrets: bool = False,
    client: Any = None,
) -> Audit:
    """Audit the logs under `paths`, as `fetchaudit scan` does. Raises `AuditError` if there is nothing to audit.

    Without `out`, the tables go to a temporary folder that lasts until Python exits. `client` is a Dask client or a
    scheduler's address.
    """
    if out is None:
        out, cache = tempfile.mkdtemp(prefix="fetchaudit-"), False
        atexit.register(shutil.rmtree, out, ignore_errors=True)
    names = [os.fspath(path) for path in ([paths] if isinstance(paths, (str, os.PathLike)) else paths)]
    run_scan(
        names,
        os.fspath(out),
        gate=gate,
        config_path=config,
        fields=fields or {},
        cache=cache,
        keep_secrets=keep_secrets,
        client=client,
    )
    return open_audit(os.fspath(out))[0]


def run_scan(
    paths: list[str],
    given_out: str,
    *,
    gate: str,
    config_path: PathLike | None,
    fields: Mapping[str, str],
    cache: bool,
    keep_secrets: bool,
    client: Any,
    progress: Progress | None = None,
) -> None:
    if gate not in ("default", "classic"):
        raise AuditError(unknown_name("gate", gate, ("default", "classic")))
    config = load_config(config_path)
    config = msgspec.structs.replace(config, fields={**config.fields, **fields})
    if unknown := config.fields.keys() - FIELDS.keys():
        raise AuditError(unknown_name("field", min(unknown), FIELDS))
    out = files.locate(given_out)
    own_tables = {publishing.table_path(out, table) for table in TABLES}
    sources = [source for source in find_sources(paths) if source.path not in own_tables]
    with (
        closing(Workers(progress) if client is None else ClusterWorkers(client, progress)) as workers,
        files.explained(given_out),
        workspace(out, progress) as work,
    ):
        job = Job(config, gate == "classic", keep_secrets, cache_folder(out) if cache else None, work)
        shared = [source.path for source in sources if source.version]
        workers.check_access([f"{work}/started", *shared[:: 1 + len(shared) // 20]])
        reads = read_sources(job, sources, workers)
        intake = summarise(reads)
        intake.gate = gate
        if not intake.files:
            raise AuditError(_why_nothing(paths, intake, reads))
        intake.duplicates = _audit(job, reads, workers)
        metadata = [(table, intake if table == "rejects" else None) for table in TABLES]
        workers.map(_write_table, job, metadata, "Writing", is_light=True)
        publishing.publish(out, f"{work}/tables")
        discard_all_but(cache_folder(out), (read.part for read in reads))


def _audit(job: Job, reads: list[Read], workers: Workers) -> int:
    """Runs the stages after the gate. Returns how many records were duplicates."""
    batches = list(_batches(reads))
    job = msgspec.structs.replace(job, buckets=len(batches) or 1)
    buckets, is_light = range(job.buckets), job.buckets == 1
    workers.map(stages.scatter, job, batches, "Sorting", is_light=is_light)
    counts = workers.map(stages.settle_runs, job, buckets, "Rebuilding runs", is_light=is_light)
    any_references = any(count.references for count in counts)
    counts += workers.map(
        stages.find_drift, job, [(n, any_references) for n in buckets], "Finding drift", is_light=is_light
    )
    if any_references and any(workers.map(references.resolve, job, buckets, "Linking fetches", is_light=is_light)):
        workers.map(references.reread, job, _shards_by_bucket(job, reads), "Reading named fetches", is_light=is_light)
    workers.map(stages.trace_runs, job, buckets, "Tracing runs", is_light=is_light)
    workers.map(stages.finish_hosts, job, buckets, "Finding incidents", is_light=is_light)
    return sum(count.duplicates for count in counts)


def _batches(reads: list[Read]) -> Iterator[stages.Batch]:
    parts = {read.part.name: read.part for read in reads}
    live = defaultdict(list)
    for read, lines in with_first_lines(reads):
        live[read.part.name].append((read.entry.key, read.shard.source.name, lines))
    groups: list[list[tuple[Part, Segment]]] = []
    rows = BUCKET_ROWS
    for part in parts.values():
        for segment in part.segments:
            if rows + segment.rows // 2 >= BUCKET_ROWS:
                groups.append([])
                rows = 0
            groups[-1].append((part, segment))
            rows += segment.rows
    for number, chosen in enumerate(groups):
        shards = [shard for name in {part.name for part, _ in chosen} for shard in live[name]]
        yield stages.Batch(number, [f"{part.folder}/{segment.name}" for part, segment in chosen], shards)


def _shards_by_bucket(job: Job, reads: list[Read]) -> list[tuple[int, dict[str, Shard]]]:
    buckets: dict[int, dict[str, Shard]] = defaultdict(dict)
    for read, hashed in zip(reads, small_hashes(pl.Series([read.entry.key for read in reads])), strict=True):
        buckets[hashed % job.buckets][read.entry.key] = read.shard
    return list(buckets.items())


def _write_table(job: Job, task: tuple[str, Intake | None]) -> None:
    table, intake = task
    metadata = publishing.stamp(table, job.work.rpartition("/")[2], intake)
    publishing.merge(delivered(job, table), publishing.table_path(f"{job.work}/tables", table), table, metadata)


def _why_nothing(paths: list[str], intake: Intake, reads: list[Read]) -> str:
    lines = [f"no fetch or step found in {', '.join(paths[:5])}"]
    lines += [unknown.advice for unknown in intake.unrecognised[:3]]
    lines += [f"{skipped.example}: {skipped.reason}" for skipped in intake.skipped]
    names = {read.entry.key: read.shard.source.name for read in reads}
    segments = dict.fromkeys(path for read in reads for path in read.part.files[1:])
    for path in list(segments)[:3]:
        rejects = files.read_frame(path).select("shard", "position", "rejected")
        for key, position, reason in rejects.head(3).iter_rows():
            if key in names and reason:
                lines.append(f"{names[key]}{f':{position}' if position else ''}: {reason}")
    return "\n  ".join(lines)
