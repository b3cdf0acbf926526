"""A whole scan, from paths to published tables."""

import atexit
import os
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import closing
from itertools import islice
from typing import Any, Literal

import msgspec
import polars as pl

from fetchaudit.model.errors import AuditError, unknown_name
from fetchaudit.model.hashing import small_hashes
from fetchaudit.model.intake import Intake
from fetchaudit.model.tables import TABLES
from fetchaudit.pipeline import hosts, references, runs
from fetchaudit.pipeline.cache import discard_all_but
from fetchaudit.pipeline.cluster import ClusterWorkers
from fetchaudit.pipeline.exchange import delivered
from fetchaudit.pipeline.job import Job
from fetchaudit.pipeline.reading import Reading, read_sources
from fetchaudit.pipeline.rows import RowKind
from fetchaudit.pipeline.sorting import placed_rows, sort_rows, sort_tasks
from fetchaudit.pipeline.totals import summarise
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
    audit, _ = run_scan(
        names,
        os.fspath(out),
        gate=gate,
        config_path=config,
        fields=fields or {},
        cache=cache,
        keep_secrets=keep_secrets,
        client=client,
    )
    return audit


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
    baseline: PathLike | None = None,
    progress: Progress | None = None,
) -> tuple[Audit, Intake]:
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
        reading = read_sources(job, sources, workers)
        intake = summarise(reading.shards)
        intake.gate, intake.config = gate, os.fspath(config_path) if config_path else None
        if not intake.files:
            raise AuditError(_why_nothing(paths, intake, reading))
        intake.duplicates = _audit(job, reading, workers)
        metadata = [(table, intake if table == "rejects" else None) for table in TABLES]
        workers.map(_write_table, job, metadata, "Writing", is_light=True)
        publishing.publish(out, f"{work}/tables")
        discard_all_but(cache_folder(out), reading.entries)
        return open_audit(given_out)


def _audit(job: Job, reading: Reading, workers: Workers) -> int:
    """Runs the stages after the gate. Returns how many records were duplicates."""
    tasks = list(sort_tasks(reading))
    job = msgspec.structs.replace(job, buckets=len(tasks) or 1)
    buckets, is_light = range(job.buckets), job.buckets == 1
    workers.map(sort_rows, job, tasks, "Sorting", is_light=is_light)
    counts = workers.map(runs.assemble_runs, job, buckets, "Rebuilding runs", is_light=is_light)
    any_references = any(count.references for count in counts)
    counts += workers.map(
        hosts.find_drift, job, [(n, any_references) for n in buckets], "Finding drift", is_light=is_light
    )
    if any_references and any(workers.map(references.resolve, job, buckets, "Linking fetches", is_light=is_light)):
        workers.map(references.reread, job, _shards_by_bucket(job, reading), "Reading named fetches", is_light=is_light)
    workers.map(runs.trace_runs, job, buckets, "Tracing runs", is_light=is_light)
    workers.map(hosts.finish_hosts, job, buckets, "Finding incidents", is_light=is_light)
    return sum(count.duplicates for count in counts)


def _shards_by_bucket(job: Job, reading: Reading) -> list[tuple[int, dict[str, Shard]]]:
    buckets: dict[int, dict[str, Shard]] = defaultdict(dict)
    for read, hashed in zip(
        reading.shards, small_hashes(pl.Series([read.key for read in reading.shards])), strict=True
    ):
        buckets[hashed % job.buckets][read.key] = read.shard
    return list(buckets.items())


def _write_table(job: Job, task: tuple[str, Intake | None]) -> None:
    table, intake = task
    metadata = publishing.stamp(table, job.work.rpartition("/")[2], intake)
    publishing.merge(delivered(job, table), publishing.table_path(f"{job.work}/tables", table), table, metadata)


def _why_nothing(paths: list[str], intake: Intake, reading: Reading) -> str:
    lines = [f"no fetch or step found in {', '.join(paths[:5])}"]
    lines += [unknown.advice for unknown in intake.unrecognised[:3]]
    lines += [f"{skipped.example}: {skipped.reason}" for skipped in intake.skipped]
    for task in islice(sort_tasks(reading), 1):
        if (rejects := placed_rows(task, RowKind.REJECTS)) is not None:
            for source, position, reason in rejects.select("source", "position", "reason").head(3).iter_rows():
                lines.append(f"{source}{f':{position}' if position else ''}: {reason}")
    return "\n  ".join(lines)
