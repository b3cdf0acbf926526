"""The stages after the gate. Each task takes one bucket of hosts or of runs, and holds no more than that."""

from typing import NamedTuple

import polars as pl

from fetchaudit import drift, provenance
from fetchaudit.drift.incidents import count_by_day, find_incidents
from fetchaudit.model.enums import Verdict
from fetchaudit.model.hashing import digests
from fetchaudit.model.tables import COUNT, IN_A_RUN, IS_UNUSABLE, TABLES, TEXT, conform
from fetchaudit.pipeline import channels
from fetchaudit.pipeline.exchange import deliver
from fetchaudit.pipeline.job import Job
from fetchaudit.pipeline.references import with_named_fetches
from fetchaudit.provenance.assembly import settle
from fetchaudit.provenance.mentions import page_key
from fetchaudit.store import files

_PLACE = ("source", "position", "item")
is_fetch = pl.col("url").is_not_null()
is_drifted = pl.col("verdict") == Verdict.DRIFTED.value


class Batch(NamedTuple):
    number: int
    segments: list[str]
    # The key, file and preceding lines of each shard that still counts. A segment may hold others too.
    shards: list[tuple[str, str, int]]


class Counts(NamedTuple):
    duplicates: int = 0
    references: int = 0


def scatter(job: Job, batch: Batch) -> int:
    """Give rows their place and id, and send them to their host's or run's bucket. Returns how many there were."""
    shards = pl.DataFrame(batch.shards, {"shard": TEXT, "source": TEXT, "before": COUNT}, orient="row")
    rows = pl.concat(map(files.read_frame, batch.segments)).drop("source").join(shards, on="shard")
    rows = rows.with_columns(line="position", position=pl.col("position") + pl.col("before"))
    rejects = rows.select("source", "position", reason="rejected").drop_nulls("reason")
    deliver(job, "rejects", batch.number, rejects.sort("source", "position", "reason"))
    if not rejects.is_empty():
        rows = rows.filter(pl.col("rejected").is_null())
    # A timed record is known by what it says, and an untimed one by where it stands.
    place = rows.select(pl.when(is_fetch & pl.col("ts").is_null()).then(pl.concat_str(_PLACE, separator=":")))
    rows = rows.with_columns(fetch_id=pl.when(is_fetch).then(pl.coalesce(digests(place.to_series()), "identity")))
    channels.FETCHES.send(job, f"loose-{batch.number}", rows.filter(~IN_A_RUN))
    channels.UNSETTLED.send(job, str(batch.number), rows.filter(IN_A_RUN))
    return rows.height


def settle_runs(job: Job, bucket: int) -> Counts:
    records = channels.UNSETTLED.receive(job, bucket)
    if records.is_empty():
        return Counts()
    steps = settle(records)
    channels.FETCHES.send(job, f"runs-{bucket}", steps.filter(is_fetch))
    channels.STEPS.send(job, str(bucket), steps)
    references = steps.filter(pl.col("fetch_ref").is_not_null()).with_columns(record_id="fetch_ref")
    channels.REFERENCES.send(job, str(bucket), references)
    return Counts(int((~records["copy"]).sum()) - int((~steps["copy"]).sum()), references.height)


def find_drift(job: Job, task: tuple[int, bool]) -> Counts:
    bucket, any_references = task
    records = channels.FETCHES.receive(job, bucket)
    if records.is_empty():
        return Counts()
    fetches = records
    if records["fetch_id"].n_unique() < records.height:
        fetches = records.sort(_PLACE).unique("fetch_id", keep="first")
    duplicates = records.height - fetches.height
    places = records.drop_nulls("record_id").drop("verdict") if any_references else None
    del records
    if not job.classic:
        fetches = drift.detect(fetches, job.config)
    channels.JUDGED.send(job, str(bucket), fetches.sort(_PLACE))
    channels.DRIFTED.send(job, str(bucket), fetches.filter(is_drifted & IN_A_RUN))
    if places is not None:
        targets = places.join(fetches.select("fetch_id", "verdict"), on="fetch_id")
        channels.TARGETS.send(job, str(bucket), targets.with_columns(page_key=page_key(pl.col("url"))))
    return Counts(duplicates)


def trace_runs(job: Job, bucket: int) -> None:
    steps = channels.STEPS.receive(job, bucket)
    if steps.is_empty():
        return
    drifted = pl.col("fetch_id").is_in(channels.DRIFTED.receive(job, bucket)["fetch_id"].implode())
    steps = steps.with_columns(verdict=pl.when(drifted).then(pl.lit(Verdict.DRIFTED.value)).otherwise("verdict"))
    steps = with_named_fetches(steps, channels.RESOLVED.receive(job, bucket))
    # A fetch's own excerpt is in `verdicts`.
    for table, rows in provenance.trace(steps.with_columns(excerpt=pl.when(~is_fetch).then("excerpt"))).items():
        deliver(job, table, bucket, rows)


def finish_hosts(job: Job, bucket: int) -> None:
    fetches, named = channels.JUDGED.receive(job, bucket), channels.USES.receive(job, bucket)
    if fetches.is_empty():
        return
    uses = pl.concat([fetches.filter(IN_A_RUN).select(named.columns), named]).unique(("fetch_id", "run_id"))
    deliver(job, "incidents", bucket, find_incidents(fetches, uses.select("fetch_id", "run_id")))
    deliver(job, "hosts", bucket, count_by_day(fetches))
    if not named.is_empty():
        first_uses = named.sort("run_id", "step_id").unique("fetch_id", keep="first").drop("host")
        fetches = fetches.join(first_uses, on="fetch_id", how="left", maintain_order="left").with_columns(
            pl.coalesce(name, f"{name}_right") for name in ("run_id", "step_id")
        )
    # `suggest` must be able to tell a drifted text from the host's short good pages. No other good text is kept.
    is_evidence = IS_UNUSABLE | is_drifted.any().over("host")
    deliver(
        job,
        "verdicts",
        bucket,
        conform(fetches.with_columns(excerpt=pl.when(is_evidence).then("excerpt")), TABLES["verdicts"]),
    )
