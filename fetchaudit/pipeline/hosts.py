"""The stages that take one bucket of hosts at a time."""

import polars as pl

from fetchaudit import drift
from fetchaudit.drift.incidents import count_by_day, find_incidents
from fetchaudit.model.enums import Verdict
from fetchaudit.model.tables import IN_A_RUN, IS_UNUSABLE, TABLES, conform
from fetchaudit.pipeline import channels
from fetchaudit.pipeline.exchange import Counts, deliver
from fetchaudit.pipeline.job import Job
from fetchaudit.provenance.mentions import page_key

_PLACE = ("source", "position", "_item", "fetch_id")
is_drifted = pl.col("verdict") == Verdict.DRIFTED.value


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
    channels.REVISED.send(job, str(bucket), fetches.filter(is_drifted & IN_A_RUN))
    if places is not None:
        targets = places.join(fetches.select("fetch_id", "verdict"), on="fetch_id")
        channels.TARGETS.send(job, str(bucket), targets.with_columns(page_key=page_key(pl.col("url"))))
    return Counts(duplicates)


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
