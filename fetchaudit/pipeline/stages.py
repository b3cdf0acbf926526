"""The stages after the gate, in their order: from the cached rows to the staged tables."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import polars as pl
from msgspec.structs import replace

from fetchaudit.model.intake import Intake
from fetchaudit.model.tables import BASELINE, TABLES
from fetchaudit.model.text_columns import small_hashes
from fetchaudit.pipeline import channels, hosts, pages, redirects, references, runs
from fetchaudit.pipeline.exchange import delivered
from fetchaudit.pipeline.job import Job
from fetchaudit.pipeline.reading import Reading
from fetchaudit.pipeline.sorting import sort_rows, sort_tasks
from fetchaudit.pipeline.workers import Outcome, Task, Workers
from fetchaudit.readers.sources import Shard
from fetchaudit.store import publishing, stamps
from fetchaudit.store.tables import merge


def stage_tables(
    job: Job, reading: Reading, baseline: dict[str, list[Any]] | None, intake: Intake, workers: Workers
) -> str:
    """Completes `intake`, and returns the folder that the tables are in."""
    tasks = list(sort_tasks(reading))
    job = replace(job, buckets=len(tasks) or 1)
    buckets = range(job.buckets)

    def run(stage: str, work: Callable[[Job, Task], Outcome], tasks: Sequence[Task]) -> list[Outcome]:
        return workers.map(work, job, tasks, stage, is_light=job.buckets == 1)

    if baseline:
        channels.BASELINE.send(job, "baseline", pl.DataFrame(baseline, schema_overrides=BASELINE))
    run("Sorting", sort_rows, tasks)
    counts = run("Rebuilding runs", runs.assemble_runs, buckets)
    any_references = any(count.references for count in counts)
    counts += run("Finding drift", pages.replay_pages, [(bucket, any_references) for bucket in buckets])
    run("Comparing pages", hosts.survey_hosts, buckets)
    if any_references:
        run("Linking fetches", pages.send_targets, buckets)
        if any(run("Linking fetches", references.resolve, buckets)):
            wanted, sources = _shards_by_bucket(job, reading), [read.shard.source for read in reading.shards]
            workers.map(
                references.reread, job, wanted, "Reading named fetches", is_light=job.buckets == 1, opens=sources
            )
    if any(count.redirects for count in counts):
        run("Following redirects", pages.send_landings, buckets)
        for hop in range(redirects.MOST_HOPS):
            if not any(run("Following redirects", redirects.follow, [(bucket, hop) for bucket in buckets])):
                break
    intake.duplicates = sum(count.duplicates for count in counts)
    intake.overruled = sum(run("Collecting verdicts", pages.finish_pages, buckets))
    run("Tracing runs", runs.trace_runs, buckets)
    run("Finding incidents", hosts.finish_hosts, buckets)
    tables = [(table, intake if table == "rejects" else None) for table in TABLES]
    workers.map(_write_table, job, tables, "Writing", is_light=True)
    return staging_of(job)


def _shards_by_bucket(job: Job, reading: Reading) -> list[tuple[int, dict[str, Shard]]]:
    buckets: dict[int, dict[str, Shard]] = defaultdict(dict)
    hashes = small_hashes(pl.Series([read.key for read in reading.shards]))
    for read, hashed in zip(reading.shards, hashes, strict=True):
        buckets[hashed % job.buckets][read.key] = read.shard
    return list(buckets.items())


def _write_table(job: Job, task: tuple[str, Intake | None]) -> None:
    table, intake = task
    metadata = stamps.stamp(table, job.work.rpartition("/")[2], intake)
    merge(delivered(job, table), publishing.table_path(staging_of(job), table), table, metadata)


def staging_of(job: Job) -> str:
    """The folder whose files are moved into `--out` when the audit is published."""
    return f"{job.work}/tables"
