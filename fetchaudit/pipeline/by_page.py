"""The stages that take one bucket of pages at a time: they drop copies, apply marks and drift, and write verdicts."""

from collections import defaultdict, deque
from collections.abc import Iterator
from datetime import timedelta
from http import HTTPStatus
from typing import Any

import polars as pl

from fetchaudit.drift.baseline import history_before
from fetchaudit.drift.batch import texts_of, with_host_drift, with_url_drift
from fetchaudit.drift.incidents import timeline_of
from fetchaudit.model.enums import Verdict
from fetchaudit.model.frames import digests
from fetchaudit.model.judgement import PASSED, REVIEW_SCORE
from fetchaudit.model.marks import MARKED
from fetchaudit.model.records import INDEX_TOOL
from fetchaudit.model.tables import (
    HISTORY,
    IN_A_RUN,
    IS_JUDGED,
    IS_OK,
    IS_UNUSABLE,
    TABLES,
    TELLS_OF_PAGE,
    TEXT,
    conform,
    in_fetch_order,
    pages_of,
)
from fetchaudit.pipeline import redirects, shuffle
from fetchaudit.pipeline.history import Departures, take_over
from fetchaudit.pipeline.job import Job
from fetchaudit.pipeline.marking import with_known, with_marks
from fetchaudit.pipeline.retrieval import places_of_chunks, with_origins
from fetchaudit.pipeline.shuffle import Counts, deliver
from fetchaudit.provenance.sources import page_key

_PLACE = ("source", "position", "_item", "fetch_id")
_IS_REVISED = (
    (pl.col("verdict") == Verdict.DRIFTED.value) | (pl.col("rule") == MARKED) | pl.col("redirects_to").is_not_null()
)

# A trace may give all its steps the time of its start or end.
_FARTHEST_APART = timedelta(hours=6)
_IS_FROM_A_GATE = ~IN_A_RUN & pl.col("logged_verdict").is_not_null() & pl.col("ts").is_not_null()
_COLUMNS = ("fetch_id", "page", "ts", "run_id", "tool", "verdict", "logged_verdict", "_body_digest")

Row = dict[str, Any]


def replay_pages(job: Job, task: tuple[int, bool, Departures]) -> Counts:
    """Count each fetch once, apply the marks, and hold each fetch against its page's history."""
    bucket, any_references, departures = task
    fetches, baseline = shuffle.FETCHES.receive(job, bucket), shuffle.BASELINE.receive(job, bucket)
    records = fetches.height
    fetches = fetches.sort(_PLACE)
    if has_repeats := fetches["fetch_id"].n_unique() < records:
        fetches = _with_repeats_apart(fetches)
    if any_references:
        shuffle.PLACES.send_to(job, bucket, fetches.drop_nulls("record_id"))
        shuffle.PLACES.send_to(job, bucket, places_of_chunks(shuffle.CHUNKS.receive(job, bucket), fetches), "chunks")
    if has_repeats:
        fetches = fetches.filter(pl.col("fetch_id").is_first_distinct())
    history, kept = take_over(job, bucket, fetches, departures)
    if not (logged_twice := _logged_twice(fetches)).is_empty():
        shuffle.SAME_AS.send_to(job, bucket, logged_twice)
        fetches = fetches.join(logged_twice, on="fetch_id", how="anti", maintain_order="left")
    fetches, baseline = with_marks(fetches, job.marks), history_before(baseline, fetches)
    # A baseline has learnt the same earlier logs, so where it knows a page, the history would count them twice.
    own_samples = history.join(baseline, on=("page", "_view"), how="anti", maintain_order="left")
    samples = pl.concat(
        [conform(baseline.with_columns(fetch_id=None, _when=None, is_crawled=False), HISTORY), own_samples]
    )
    duplicates = records - fetches.height
    if job.classic:
        fetches = fetches.with_columns(left_text=None)
    else:
        fetches = with_url_drift(fetches, samples, job.config)
        shuffle.TEXTS.send(job, str(bucket), texts_of(fetches, samples, bucket))
    if fetches["is_retrieved"].any():
        retrieved = with_origins(fetches, shuffle.KEPT.receive(job, bucket), shuffle.CHUNKS.receive(job, bucket))
        shuffle.SAME_AS.send_to(job, bucket, retrieved, "retrieved")
        fetches = fetches.join(retrieved, on="fetch_id", how="anti", maintain_order="left")
    shuffle.JUDGED.send_to(job, bucket, fetches)
    hops = fetches.select(redirects.IS_HOP.sum()).item()
    return Counts(duplicates, redirects=hops, remembered=history.height, kept=kept)


def send_landings(job: Job, bucket: int) -> None:
    """Offer the fetches to the redirects that may have led to them."""
    redirects.send_landings(job, bucket, _judged(job, bucket))


def send_targets(job: Job, bucket: int) -> None:
    """Offer the fetches to the steps that name them by their id."""
    targets = shuffle.PLACES.receive(job, bucket).join(
        _judged(job, bucket).select("fetch_id", "verdict", "status"), on="fetch_id"
    )
    shuffle.TARGETS.send(job, str(bucket), targets.with_columns(page_key=page_key(pl.col("url"))))


def finish_pages(job: Job, bucket: int) -> int:
    """Write the verdicts of one bucket of pages, and pass them on to runs and hosts.

    Returns how many verdicts a mark changed.
    """
    fetches, named = _judged(job, bucket), shuffle.USES.receive(job, bucket)
    if (kept := shuffle.KEPT.receive(job, bucket)).is_empty() and fetches.is_empty():
        return 0
    fetches = _with_tells(redirects.with_outcomes(job, bucket, fetches), kept)
    made, logged_twice = fetches.filter(IN_A_RUN), shuffle.SAME_AS.receive(job, bucket)
    shuffle.REVISED.send(job, str(bucket), made.filter(_IS_REVISED).with_columns(same_as="fetch_id"))
    origins = pl.concat(rows.select("verdict", same_as="fetch_id") for rows in (fetches, kept))
    shuffle.REVISED.send(job, f"twice-{bucket}", logged_twice.join(origins, on="same_as"))
    named = pl.concat([named, logged_twice.with_columns(fetch_id="same_as").select(named.columns)])
    uses = pl.concat(rows.select(named.columns) for rows in (made, named, kept.filter(IN_A_RUN)))
    if not named.is_empty():
        first_uses = named.sort("run_id", "step_id").unique("fetch_id", keep="first").drop("page")
        fetches = fetches.join(first_uses, on="fetch_id", how="left", maintain_order="left").with_columns(
            pl.coalesce(name, f"{name}_right") for name in ("run_id", "step_id")
        )
    # `suggest` must be able to tell a drifted text from the host's short good pages. Close calls can be reviewed.
    drifted_hosts = shuffle.DRIFTED_HOSTS.receive(job, bucket)["host"]
    is_evidence = (
        IS_UNUSABLE
        | (pl.col("rule") == MARKED)
        | (pl.col("score") >= REVIEW_SCORE)
        | pl.col("host").is_in(drifted_hosts.implode())
    )
    verdicts = fetches.with_columns(
        excerpt=pl.when(is_evidence).then("excerpt"),
        doubtful=pl.col("doubtful") & (pl.col("rule") == PASSED),
        known=False,
        _is_kept=False,
    )
    verdicts = with_known(pl.concat([kept, conform(verdicts, TABLES["verdicts"])]), job.marks)
    shuffle.TIMELINE.send(job, str(bucket), timeline_of(verdicts, uses))
    deliver(job, "verdicts", bucket, verdicts)
    chunks = shuffle.CHUNKS.receive(job, bucket).join(verdicts.select("fetch_id", "verdict"), on="fetch_id")
    deliver(job, "chunks", bucket, conform(chunks, TABLES["chunks"]).sort("_path", "position", "_item"))
    deliver(job, "pages", bucket, pages_of(verdicts.lazy()).collect())
    return int(fetches["overruled"].sum())


def _with_tells(fetches: pl.DataFrame, kept: pl.DataFrame) -> pl.DataFrame:
    """Add `_tells`, which says whether a fetch shows how its page stands."""
    # A 304 says that the last body which was sent is still the page, unless that was garbage.
    is_unchanged = ~IS_JUDGED & pl.col("status").eq_missing(HTTPStatus.NOT_MODIFIED.value)
    asked_again = in_fetch_order(fetches.join(fetches.filter(is_unchanged).select("page"), on="page", how="semi"))
    last_body_was_good = pl.when(IS_OK | pl.col("silent")).then(IS_OK).forward_fill().over("page").fill_null(True)
    confirming = asked_again.filter(is_unchanged & last_body_was_good)["fetch_id"]
    fetches = fetches.with_columns(_tells=IS_JUDGED | pl.col("works") | pl.col("fetch_id").is_in(confirming.implode()))
    is_indexed = pl.col("tool").eq_missing(INDEX_TOOL)
    is_copy = is_indexed | pl.col("is_retrieved")
    if not fetches.select(is_copy.any()).item():
        return fetches
    # A good copy in an index may be of any age, so it does not mend a page that a fetch found broken.
    fetched = pl.concat([fetches.filter(TELLS_OF_PAGE, ~is_copy)["page"], kept.filter(~is_indexed)["page"]])
    return fetches.with_columns(TELLS_OF_PAGE & ~(is_copy & IS_OK & pl.col("page").is_in(fetched.implode())))


def _with_repeats_apart(fetches: pl.DataFrame) -> pl.DataFrame:
    """Give an id of its own to each repeat of a record within one file.

    Under coarse times, one file holds the same record for several fetches. A copy in another file keeps its id.
    """
    # An id, or a time finer than a second, shows that it is one fetch that was written twice.
    is_coarse = pl.col("record_id").is_null() & (pl.col("ts").dt.microsecond() == 0)
    earlier = pl.int_range(pl.len()).over("fetch_id", "_path")
    repeats = fetches.select(
        pl.when((earlier > 0) & ~IN_A_RUN & is_coarse).then(pl.format("{}:{}", "fetch_id", earlier))
    )
    return fetches.with_columns(fetch_id=pl.coalesce(digests(repeats.to_series()), "fetch_id"))


def _judged(job: Job, bucket: int) -> pl.DataFrame:
    shared, owners = shuffle.SHARED_TEXTS.receive(job, bucket), shuffle.OWNERS.receive(job, bucket)
    return with_host_drift(shuffle.JUDGED.receive(job, bucket), shared, owners, job.config)


def _logged_twice(fetches: pl.DataFrame) -> pl.DataFrame:
    """The fetches of runs that a gate has logged too, each with the `fetch_id` of the gate's record as `same_as`."""
    pairs: list[tuple[str, str]] = []
    if fetches["logged_verdict"].count() and fetches["run_id"].count():
        both = fetches.filter(_IS_FROM_A_GATE | IN_A_RUN, ~pl.col("is_retrieved")).filter(
            (IN_A_RUN.any() & _IS_FROM_A_GATE.any()).over("page")
        )
        # From the latest back, since a gate's log outlives the traces.
        rows = in_fetch_order(both).select(_COLUMNS).reverse().rows(named=True)
        logged = [row for row in rows if row["run_id"] is None]
        # A trace names the tool and a ledger does not, and both may tell of one fetch.
        for has_tool in (True, False):
            pairs += _paired(logged, [row for row in rows if row["run_id"] and bool(row["tool"]) == has_tool])
    same = pl.DataFrame(pairs, {"fetch_id": TEXT, "same_as": TEXT}, orient="row")
    return fetches.join(same, on="fetch_id")


def _paired(logged: list[Row], steps: list[Row]) -> Iterator[tuple[str, str]]:
    waiting: dict[object, deque[Row]] = defaultdict(deque)
    for row in logged:
        for key in (("said", row["logged_verdict"]), *_keys_of_a_body(row)):
            waiting[row["page"], key].append(row)
    taken: set[str] = set()
    for step in steps:
        for key in _keys_of_a_body(step) if step["_body_digest"] else [("said", step["logged_verdict"])]:
            queue = waiting[step["page"], key]
            while queue and (queue[0]["fetch_id"] in taken or _lead(queue[0], step) > _FARTHEST_APART):
                queue.popleft()
            if queue and -_lead(queue[0], step) <= _FARTHEST_APART:
                taken.add(queue[0]["fetch_id"])
                yield step["fetch_id"], queue[0]["fetch_id"]
                break


def _keys_of_a_body(row: Row) -> list[tuple[object, ...]]:
    """What a gate's record and a step may be matched by.

    A framework may reformat what a guarded tool returns, so the same verdict from the same tool will do too.
    """
    by_tool = [("tool", row["tool"].partition("#")[0], row["verdict"])] if row["tool"] else []
    return [("body", row["_body_digest"]), *by_tool]


def _lead(logged: Row, step: Row) -> timedelta:
    return logged["ts"] - step["ts"] if step["ts"] else timedelta(0)
