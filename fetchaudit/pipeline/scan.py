"""A whole scan, stage by stage, from paths to published tables."""

import atexit
import os
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from datetime import timedelta
from itertools import chain, groupby, islice
from pathlib import Path
from typing import Any, Literal

import polars as pl
from msgspec.structs import replace

from fetchaudit.model.config import Config, Thresholds
from fetchaudit.model.errors import AuditError, unknown_name
from fetchaudit.model.frames import small_hashes
from fetchaudit.model.intake import Intake
from fetchaudit.model.tables import BASELINE, HISTORY, TABLES
from fetchaudit.model.text import age_in
from fetchaudit.pipeline import by_host, by_id, by_page, by_run, by_site, edge_cache, history, redirects, shuffle
from fetchaudit.pipeline.cache import discard_all_but
from fetchaudit.pipeline.cluster import ClusterWorkers
from fetchaudit.pipeline.ingest import Reading, read_sources, summarise
from fetchaudit.pipeline.job import Job
from fetchaudit.pipeline.kept_runs import keep_runs
from fetchaudit.pipeline.placement import count_buckets, placed_rows, sample_sites, sort_rows, sort_tasks
from fetchaudit.pipeline.rows import RowKind
from fetchaudit.pipeline.shuffle import delivered
from fetchaudit.pipeline.workers import Outcome, Progress, Task, Workers
from fetchaudit.pipeline.workspace import (
    LastScan,
    ScannedFile,
    Settings,
    baseline_copy,
    cache_folder,
    save_last_scan,
    workspace,
)
from fetchaudit.readers.crawls.layouts import FIELDS
from fetchaudit.readers.shards import STDIN, Shard, Source
from fetchaudit.readers.sources import find_sources, with_paths_listed
from fetchaudit.settings import PathLike, load_config
from fetchaudit.store import files, formats, publishing
from fetchaudit.store.audit import Audit, open_audit, write_table
from fetchaudit.store.baselines import read_baseline, write_baseline
from fetchaudit.store.exports import KnownExports
from fetchaudit.store.history import HISTORY_FILE
from fetchaudit.store.marks import MARKS_FILE, marks_digest, read_marks

_GATES = ("default", "classic")
_ACCESS_PROBES = 20
_MOST_NAMED, _MOST_EXAMPLES = 5, 3


class NothingToAudit(AuditError):
    """The logs hold no fetch or step, or none yet."""


def scan(
    paths: Any,
    *,
    out: PathLike | None = None,
    gate: Literal["default", "classic"] = "default",
    config: PathLike | None = None,
    fields: Mapping[str, str] | None = None,
    cache: bool = True,
    keep_secrets: bool = False,
    client: Any = None,
    baseline: PathLike | None = None,
    keep: str | timedelta | None = None,
    forget: bool = False,
) -> Audit:
    """Audit the logs under `paths`, as `fetchaudit scan` does. Raises `AuditError` if there is nothing to audit.

    `paths` is one path or several, or else the records themselves: a polars or pandas frame, an Arrow table, or dicts.
    Without `out`, the tables go to a temporary folder that lasts until Python exits. `client` is a Dask client or a
    scheduler's address. Drift starts from the history in the file `baseline`.

    A scan of the same paths into the same `out` remembers the logs that are gone, unless you say `forget`. With `keep`,
    an age such as "90d", their rows stay in the tables too.
    """
    if out is None:
        out, cache = tempfile.mkdtemp(prefix="fetchaudit-"), False
        atexit.register(shutil.rmtree, out, ignore_errors=True)
    audit, _ = run_scan(
        paths,
        os.fspath(out),
        gate=gate,
        config_path=config,
        fields=fields or {},
        cache=cache,
        keep_secrets=keep_secrets,
        client=client,
        baseline=baseline,
        keep=keep,
        forget=forget,
        is_guest=True,
    )
    return audit


def run_scan(
    paths: Any,
    given_out: str,
    *,
    gate: str,
    config_path: PathLike | None,
    fields: Mapping[str, str],
    cache: bool,
    keep_secrets: bool,
    client: Any,
    baseline: PathLike | None = None,
    keep: str | timedelta | None = None,
    forget: bool = False,
    progress: Progress | None = None,
    is_guest: bool = False,
) -> tuple[Audit, Intake]:
    """Scan as `scan` does, and return the intake too. `is_guest` says that this process is somebody else's program."""
    if gate not in _GATES:
        raise AuditError(unknown_name("gate", gate, _GATES))
    config = config_with(config_path, fields)
    if (age := age_in(keep) if isinstance(keep, str) else keep) is None and keep is not None:
        raise AuditError(f"--keep {keep}: give an age, such as 90d or 52w")
    samples = None if baseline is None else read_baseline(os.fspath(baseline))
    name = os.fspath(config_path) if config_path else None
    settings = Settings(gate, config, name, cache, keep_secrets)
    out = files.locate(given_out)
    paths = with_paths_listed(paths)
    sources = logs_under(paths, out)
    with (
        closing(
            Workers(progress, is_guest=is_guest) if client is None else ClusterWorkers(client, progress)
        ) as workers,
        files.explained(given_out),
        workspace(out, progress) as work,
    ):
        job, past = job_for(settings, out, work), history.open_past(out, _names(paths), age, forget=forget)
        shared = [(source.archive or source).path for source in sources if source.is_stored]
        workers.check_access([f"{work}/started", *shared[:: 1 + len(shared) // _ACCESS_PROBES]])
        reading = read_sources(job, sources, workers)
        if not summarise(reading.shards).files:
            raise NothingToAudit(_why_nothing(paths, reading))
        publish_audit(out, job, settings, reading, samples, past, workers)
        # While the lock is held, these are still this scan's files.
        return open_audit(given_out)


def config_with(path: PathLike | None, fields: Mapping[str, str]) -> Config:
    """The config in a file, with these places of fields added to its own."""
    config = load_config(path)
    config = replace(config, fields={**config.fields, **fields})
    if unknown := config.fields.keys() - FIELDS.keys():
        raise AuditError(unknown_name("field", min(unknown), FIELDS))
    return config


def _names(paths: Any) -> list[str]:
    """The paths among what a scan was given. Pipes and frames have none."""
    given = paths if isinstance(paths, list) else ()
    return [os.fspath(path) for path in given if isinstance(path, (str, os.PathLike)) and path != STDIN]


def logs_under(paths: Any, out: str) -> list[Source]:
    """The sources, without what fetchaudit itself has written among them."""
    folder = out if files.is_remote(out) else Path(out).resolve().as_posix()
    own_tables = {publishing.table_path(folder, table) for table in TABLES}
    sources = [
        source
        for source in find_sources(paths)
        if source.path not in own_tables and not source.path.endswith(f"/{MARKS_FILE}")
    ]
    # Our own exports are skipped, unless they are the only sources.
    with files.explained(out):
        exports = KnownExports(out)
        return [source for source in sources if not exports.has(source.path, source.size)] or sources


def job_for(settings: Settings, out: str, work: str) -> Job:
    """The job of a scan with these settings, under the marks of its output folder."""
    cache = cache_folder(out) if settings.cache else None
    return Job(settings.config, settings.gate == "classic", settings.keep_secrets, cache, work, read_marks(out))


def publish_audit(
    out: str,
    job: Job,
    settings: Settings,
    reading: Reading,
    baseline: dict[str, list[Any]] | None,
    past: history.Past,
    workers: Workers,
) -> None:
    """Run the stages after the gate, and put the new tables in the place of the old."""
    intake = summarise(reading.shards)
    intake.gate, intake.config = settings.gate, settings.config_name
    intake.score_threshold = settings.config.thresholds.get("score", Thresholds().score)
    intake.marks = marks_digest(job.marks)
    edge_files = run_stages(job, reading, baseline, past, intake, workers)
    workers.map(
        _write_table, job, [(table, intake, past.retention) for table in (*TABLES, "history")], "Writing", is_light=True
    )
    if baseline is None:
        files.remove(baseline_copy(out))
    else:
        write_baseline(baseline_copy(out), baseline)
    scanned = [
        ScannedFile(
            one.name, one.path, one.size, [(read.entry, read.key) for read in reads], one.root, one.is_page, one.version
        )
        for one, reads in groupby(reading.shards, lambda read: read.shard.source.masked())
    ]
    save_last_scan(staging_of(job), LastScan(settings, scanned))
    publishing.publish(out, staging_of(job))
    discard_all_but(cache_folder(out), reading.entries, edge_files)


def _why_nothing(paths: Any, reading: Reading) -> str:
    intake, where = summarise(reading.shards), ", ".join(_names(paths)[:_MOST_NAMED])
    lines = [f"no fetch or step found in {where or 'what was given'}"]
    lines += [unknown.advice for unknown in intake.unrecognised[:_MOST_EXAMPLES]]
    lines += [f"{skipped.example}: {skipped.reason}" for skipped in intake.skipped]
    for task in islice(sort_tasks(reading), 1):
        if (rejects := placed_rows(task, RowKind.REJECTS)) is not None:
            for source, position, reason in rejects.select("source", "position", "reason").head(_MOST_EXAMPLES).rows():
                lines.append(f"{source}{f':{position}' if position else ''}: {reason}")
    return "\n  ".join(lines)


def run_stages(
    job: Job,
    reading: Reading,
    baseline: dict[str, list[Any]] | None,
    past: history.Past,
    intake: Intake,
    workers: Workers,
) -> list[str]:
    """Run the stages after the gate, which deliver the parts of the tables, and complete `intake`.

    It returns the paths of the files of edges that it has put in the cache.
    """
    tasks = list(sort_tasks(reading))
    job = replace(job, buckets=count_buckets(reading, len(tasks), past.weight))
    buckets = range(job.buckets)

    def run(stage: str, work: Callable[[Job, Task], Outcome], tasks: Sequence[Task]) -> list[Outcome]:
        return workers.map(work, job, tasks, stage, is_light=job.buckets == 1)

    if baseline:
        samples = pl.DataFrame(baseline, schema_overrides=BASELINE)
        shuffle.BASELINE.send(job, "baseline", samples)
        by_site.KNOWN_SITES.send(job, "2-baseline", samples.drop_nulls("_site"))
    changed = history.changed_files(past, reading)
    any_earlier = history.send_past(job, past, changed)
    if not job.classic:
        run("Learning sites", sample_sites, tasks)
        run("Learning sites", by_site.learn_sites, buckets)
    run("Sorting", sort_rows, tasks)
    counts = run("Rebuilding runs", by_run.assemble_runs, buckets)
    any_references = any(count.references for count in counts)
    copies = run("Comparing logs", history.count_copies, [(bucket, [*changed]) for bucket in buckets if any_earlier])
    left = history.departures(past, copies)
    counts += run("Finding drift", by_page.replay_pages, [(bucket, any_references, left) for bucket in buckets])
    run("Comparing pages", by_host.survey_hosts, buckets)
    if any_references:
        run("Linking fetches", by_page.send_targets, buckets)
        if any(run("Linking fetches", by_id.resolve, buckets)):
            wanted, sources = _shards_by_bucket(job, reading), [read.shard.source for read in reading.shards]
            workers.map(
                by_id.read_named_fetches, job, wanted, "Reading named fetches", is_light=job.buckets == 1, opens=sources
            )
    if any(count.redirects for count in counts):
        run("Following redirects", by_page.send_landings, buckets)
        for hop in range(redirects.MOST_HOPS):
            if not any(run("Following redirects", redirects.follow, [(bucket, hop) for bucket in buckets])):
                break
    total = shuffle.Counts(*map(sum, zip(*counts, strict=True)))
    intake.duplicates, intake.remembered, intake.kept = total.duplicates, total.remembered, total.kept
    intake.overruled = sum(run("Collecting verdicts", by_page.finish_pages, buckets))
    run("Tracing runs", edge_cache.send_known, edge_cache.stored(job))
    edge_files = run("Tracing runs", by_run.trace_runs, buckets)
    keep_runs(job, past, left, changed)
    run("Finding incidents", by_host.finish_hosts, buckets)
    return [*chain.from_iterable(edge_files)]


def _shards_by_bucket(job: Job, reading: Reading) -> list[tuple[int, dict[str, Shard]]]:
    buckets: dict[int, dict[str, Shard]] = defaultdict(dict)
    hashes = small_hashes(pl.Series([read.key for read in reading.shards]))
    for read, hashed in zip(reading.shards, hashes, strict=True):
        buckets[hashed % job.buckets][read.key] = read.shard
    return list(buckets.items())


def _write_table(job: Job, task: tuple[str, Intake, formats.Retention]) -> None:
    (table, intake, retention), audit_id, staging = task, job.work.rpartition("/")[2], staging_of(job)
    if table == "history":
        path, columns = f"{staging}/{HISTORY_FILE}", HISTORY
        metadata = formats.stamp(table, audit_id, retention=retention)
    else:
        path, columns = publishing.table_path(staging, table), TABLES[table]
        metadata = formats.stamp(table, audit_id, intake if table == "rejects" else None)
    write_table(delivered(job, table), path, columns, metadata)


def staging_of(job: Job) -> str:
    """The folder whose files are moved into `--out` when the audit is published."""
    return f"{job.work}/tables"
