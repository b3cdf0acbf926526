"""The stages that take one bucket of pages at a time. They hold whole rows, which a bucket of hosts could not."""

from http import HTTPStatus

import polars as pl

from fetchaudit.drift.baseline import history_before
from fetchaudit.drift.chunks import with_chunks_named
from fetchaudit.drift.collapse import texts_of, with_host_drift
from fetchaudit.drift.incidents import timeline_of
from fetchaudit.drift.replay import with_url_drift
from fetchaudit.model.enums import Verdict
from fetchaudit.model.judgement import REVIEW_SCORE
from fetchaudit.model.marks import MARKED
from fetchaudit.model.tables import IN_A_RUN, IS_JUDGED, IS_OK, IS_UNUSABLE, TABLES, conform, in_fetch_order
from fetchaudit.model.text_columns import digests
from fetchaudit.pipeline import channels, redirects
from fetchaudit.pipeline.echoes import find_echoes
from fetchaudit.pipeline.exchange import Counts, deliver
from fetchaudit.pipeline.job import Job
from fetchaudit.pipeline.marking import with_marks
from fetchaudit.provenance.mentions import page_key

_PLACE = ("source", "position", "_item", "fetch_id")
_IS_REVISED = (
    (pl.col("verdict") == Verdict.DRIFTED.value) | (pl.col("rule") == MARKED) | pl.col("redirects_to").is_not_null()
)


def replay_pages(job: Job, task: tuple[int, bool]) -> Counts:
    """Counts each fetch once, applies the marks, and holds each fetch against its URL's history."""
    bucket, any_references = task
    fetches, baseline = channels.FETCHES.receive(job, bucket), channels.BASELINE.receive(job, bucket)
    records = fetches.height
    fetches = fetches.sort(_PLACE)
    if has_repeats := fetches["fetch_id"].n_unique() < records:
        fetches = _with_repeats_apart(fetches)
    if any_references:
        channels.PLACES.keep(job, bucket, fetches.drop_nulls("record_id"))
    if has_repeats:
        fetches = fetches.filter(pl.col("fetch_id").is_first_distinct())
    if not (echoes := find_echoes(fetches)).is_empty():
        channels.ECHOES.keep(job, bucket, echoes)
        fetches = fetches.join(echoes, on="fetch_id", how="anti", maintain_order="left")
    fetches, baseline = with_marks(fetches, job.marks), history_before(baseline, fetches)
    fetches = with_chunks_named(fetches)
    if job.classic:
        fetches = fetches.with_columns(left_text=None)
    else:
        fetches = with_url_drift(fetches, baseline, job.config)
        channels.TEXTS.send(job, str(bucket), texts_of(fetches, baseline, bucket))
    channels.JUDGED.keep(job, bucket, fetches)
    return Counts(records - fetches.height, redirects=fetches.select(redirects.IS_HOP.sum()).item())


def send_landings(job: Job, bucket: int) -> None:
    """Offer the fetches to the redirects that may have led to them."""
    redirects.send_landings(job, bucket, _judged(job, bucket))


def send_targets(job: Job, bucket: int) -> None:
    """Offers the fetches to the steps that name them by their id."""
    targets = channels.PLACES.receive(job, bucket).join(
        _judged(job, bucket).select("fetch_id", "verdict"), on="fetch_id"
    )
    channels.TARGETS.send(job, str(bucket), targets.with_columns(page_key=page_key(pl.col("url"))))


def finish_pages(job: Job, bucket: int) -> int:
    """Returns how many verdicts a mark changed."""
    fetches, named = _judged(job, bucket), channels.USES.receive(job, bucket)
    if fetches.is_empty():
        return 0
    fetches = _with_confirmations(redirects.with_outcomes(job, bucket, fetches))
    made, echoes = fetches.filter(IN_A_RUN), channels.ECHOES.receive(job, bucket)
    channels.REVISED.send(job, str(bucket), made.filter(_IS_REVISED).with_columns(same_as="fetch_id"))
    channels.REVISED.send(
        job, f"echoes-{bucket}", echoes.join(fetches.select("verdict", same_as="fetch_id"), on="same_as")
    )
    named = pl.concat([named, echoes.with_columns(fetch_id="same_as").select(named.columns)])
    channels.TIMELINE.send(job, str(bucket), timeline_of(fetches, pl.concat([made.select(named.columns), named])))
    if not named.is_empty():
        first_uses = named.sort("run_id", "step_id").unique("fetch_id", keep="first").drop("page")
        fetches = fetches.join(first_uses, on="fetch_id", how="left", maintain_order="left").with_columns(
            pl.coalesce(name, f"{name}_right") for name in ("run_id", "step_id")
        )
    # `suggest` must be able to tell a drifted text from the host's short good pages. Close calls can be reviewed.
    doubted = channels.DOUBTED_HOSTS.receive(job, bucket)["host"]
    is_evidence = (
        IS_UNUSABLE
        | (pl.col("rule") == MARKED)
        | (pl.col("score") >= REVIEW_SCORE)
        | pl.col("host").is_in(doubted.implode())
    )
    verdicts = conform(fetches.with_columns(excerpt=pl.when(is_evidence).then("excerpt")), TABLES["verdicts"])
    deliver(job, "verdicts", bucket, verdicts)
    return int(fetches["overruled"].sum())


def _with_confirmations(fetches: pl.DataFrame) -> pl.DataFrame:
    """Add `_confirms`. A 304 says that the last body which was sent is still the page, unless that was garbage."""
    is_unchanged = ~IS_JUDGED & pl.col("status").eq_missing(HTTPStatus.NOT_MODIFIED.value)
    asked_again = in_fetch_order(fetches.join(fetches.filter(is_unchanged).select("page"), on="page", how="semi"))
    last_body_was_good = pl.when(IS_OK | pl.col("silent")).then(IS_OK).forward_fill().over("page").fill_null(True)
    confirming = asked_again.filter(is_unchanged & last_body_was_good)["fetch_id"]
    return fetches.with_columns(_confirms=pl.col("works") | pl.col("fetch_id").is_in(confirming.implode()))


def _with_repeats_apart(fetches: pl.DataFrame) -> pl.DataFrame:
    """Under coarse times, one file holds the same record for several fetches. A copy in another file keeps its id."""
    # An id, or a time finer than a second, shows that it is one fetch that was written twice.
    is_coarse = pl.col("record_id").is_null() & (pl.col("ts").dt.microsecond() == 0)
    earlier = pl.int_range(pl.len()).over("fetch_id", "_path")
    repeats = fetches.select(
        pl.when((earlier > 0) & ~IN_A_RUN & is_coarse).then(pl.format("{}:{}", "fetch_id", earlier))
    )
    return fetches.with_columns(fetch_id=pl.coalesce(digests(repeats.to_series()), "fetch_id"))


def _judged(job: Job, bucket: int) -> pl.DataFrame:
    crowds, owners = channels.CROWDS.receive(job, bucket), channels.OWNERS.receive(job, bucket)
    return with_host_drift(channels.JUDGED.receive(job, bucket), crowds, owners, job.config)
