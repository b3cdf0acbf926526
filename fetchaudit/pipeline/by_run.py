"""The stages that take one bucket of runs at a time."""

import polars as pl

from fetchaudit import provenance
from fetchaudit.model.frames import digests
from fetchaudit.pipeline import edge_cache, shuffle
from fetchaudit.pipeline.by_id import by_each_name, with_named_fetches
from fetchaudit.pipeline.job import Job
from fetchaudit.pipeline.rows import ORIGIN
from fetchaudit.pipeline.shuffle import Counts, deliver
from fetchaudit.provenance.assembly import assemble
from fetchaudit.provenance.sources import page_key


def assemble_runs(job: Job, bucket: int) -> Counts:
    """Put the steps of each run in order, and send its fetches to the buckets of their pages."""
    logged = shuffle.LOGGED_STEPS.receive(job, bucket)
    if logged.is_empty():
        return Counts()
    fetches = shuffle.RUN_FETCHES.receive(job, bucket)
    steps = assemble(_with_fetches(logged, fetches))
    shuffle.STEPS.send(job, str(bucket), steps)
    made = steps.select(*ORIGIN, "family", "run_id", "step_id", "fetch_id")
    shuffle.FETCHES.send(job, f"runs-{bucket}", fetches.drop("family", "fetch_id").join(made, on=[*ORIGIN]))
    references = steps.filter(pl.col("fetch_ref").is_not_null())
    shuffle.REFERENCES.send(job, str(bucket), by_each_name(references))
    return Counts(_logged_in_full(logged) - _logged_in_full(steps), references.height)


def _logged_in_full(steps: pl.DataFrame) -> int:
    return int((~steps["copy"] & ~steps["incomplete"]).sum())


def _with_fetches(steps: pl.DataFrame, fetches: pl.DataFrame) -> pl.DataFrame:
    own = fetches.select(
        *ORIGIN, "fetch_id", "url", "verdict", "status", page_key=page_key(pl.col("url")), fetched="identity"
    )
    steps = steps.join(own, on=[*ORIGIN], how="left", maintain_order="left")
    if steps["named_url"].count():
        named = steps.with_columns(page_key=pl.coalesce("page_key", page_key(pl.col("named_url"))))
        steps = named.filter(pl.col("named_url").is_null() | pl.col("url").is_null().all().over("family", "page_key"))
    # Two steps that fetch one page at one time are two fetches.
    return steps.with_columns(
        fetch_id=digests(steps["fetch_id"] + steps["identity"]),
        identity=pl.col("identity") + pl.col("fetched").fill_null(""),
    )


def trace_runs(job: Job, bucket: int) -> list[str]:
    """Write the steps, edges and runs tables for one bucket of runs. It returns the files that it put in the cache."""
    steps = shuffle.STEPS.receive(job, bucket)
    if steps.is_empty():
        return []
    revised = shuffle.REVISED.receive(job, bucket).drop("family")
    steps = steps.with_columns(same_as="fetch_id").update(revised, on="fetch_id").with_columns(fetch_id="same_as")
    steps = with_named_fetches(steps, shuffle.RESOLVED.receive(job, bucket))
    edges = edge_cache.BucketEdges(job, bucket)
    for table, rows in provenance.trace(steps, edges.infer).items():
        deliver(job, table, bucket, rows)
    return edges.paths
