"""What a scan takes over from the last scan of the same paths: the history of logs that are gone, and kept rows.

The last scan's tables say what its logs held. So nothing is saved until a log goes, and its rows are then taken from
those tables. The history file is published with the tables, so a kill leaves both as they were or both new.
"""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from math import ceil
from typing import NamedTuple

import polars as pl

from fetchaudit.drift.history import remembered, within_room
from fetchaudit.model.errors import AuditError
from fetchaudit.model.frames import digests, masked_column
from fetchaudit.model.secrets import masked_path
from fetchaudit.model.tables import BASELINE, COUNT, HISTORY, IN_A_RUN, IS_SAMPLE, TABLES, TEXT, conform
from fetchaudit.pipeline import by_site, shuffle
from fetchaudit.pipeline.ingest import Reading, with_first_lines
from fetchaudit.pipeline.job import Job
from fetchaudit.pipeline.rows import ADDRESSES
from fetchaudit.pipeline.shuffle import Channel, deliver
from fetchaudit.pipeline.workspace import ScannedFile, load_last_scan
from fetchaudit.store import files, formats, publishing
from fetchaudit.store.audit import Audit, open_audit
from fetchaudit.store.formats import Retention
from fetchaudit.store.history import open_history

# How many samples are remembered of pages that no current log has.
MOST_ABSENT_SAMPLES = 500_000
ROWS_AT_ONCE, _SAMPLES_A_ROW = 100_000, 3

_SAMPLES = Channel("history", "page", HISTORY)
# The last scan's rows from files that have changed since, and those that it had kept.
_EARLIER = Channel("earlier_fetches", "page", TABLES["verdicts"])
_SAME_RECORD = ("page", "position", "_item", "_body_digest", "_record_digest")
is_kept = pl.col("_is_kept")


@dataclass(frozen=True)
class Past:
    """What the output folder knows of the logs from before this scan."""

    retention: Retention
    history: pl.LazyFrame
    audit: Audit | None = None
    # The last scan's sources, if they are known.
    files: list[ScannedFile] | None = None
    # The memory that the history and the kept rows need, counted in fetch rows.
    weight: int = 0


class Departures(NamedTuple):
    """Which rows of the last scan have left the logs, and which of those stay in the tables."""

    # Files that have only grown, or been renamed or compressed.
    still_there: list[str]
    keep_since: datetime | None


def open_past(out: str, paths: Sequence[str] | None, keep: timedelta | None, *, forget: bool = False) -> Past:
    """The past of these paths, or for None of the last scan's. An earlier `keep` holds until it is changed."""
    stored = None if forget else open_history(out)
    before = (stored and stored.stamp.retention) or Retention([])
    located = before.paths if paths is None else sorted({masked_path(files.locate(path)) for path in paths})
    if not (stored and are_the_same_logs(before.paths, located)):
        if before.keep:
            raise AuditError(
                f"{out} keeps the rows of other logs ({before.paths[0]}): use another --out, or pass --forget"
            )
        return Past(Retention(located, keep if located else None), pl.LazyFrame(schema=HISTORY))
    retention = Retention(located, before.keep if keep is None else keep)
    weight = ceil(stored.rows.select(pl.len()).collect().item() / _SAMPLES_A_ROW)
    with suppress(AuditError, FileNotFoundError):
        stamp = formats.read_stamp(publishing.table_path(out, "verdicts"), "verdicts")
        if stamp and stamp.audit_id == stored.stamp.audit_id:
            last, (audit, intake) = load_last_scan(out), open_audit(out)
            return Past(retention, stored.rows, audit, last.files if last else None, weight + intake.kept)
    if before.keep and retention.keep:
        raise AuditError(
            f"{out} keeps the rows of deleted logs, but a table is missing or damaged: restore it, or pass --forget"
        )
    return Past(retention, stored.rows, weight=weight)


def are_the_same_logs(before: list[str], now: list[str]) -> bool:
    """Whether two lists of paths mean the same logs. A shell spells `logs/*.jsonl` differently every night."""
    return not set(before).isdisjoint(now) and not any(map(files.exists, set(before) - set(now)))


def history_as_baseline(out: str) -> pl.DataFrame:
    """The samples of a folder's history, with the columns of a baseline."""
    stored = open_history(out)
    samples = (stored.rows if stored else pl.LazyFrame(schema=HISTORY)).filter(IS_SAMPLE).sort("page", "_view", "_when")
    return conform(samples.with_columns(last_fetch_id=None, last_when=None, is_earlier=False).collect(), BASELINE)


def changed_files(past: Past, reading: Reading) -> dict[str, int]:
    """The path of each file of either scan that is not as it was, and how many of its first lines are the same."""
    if not past.audit:
        return {}
    before = {file.path: file for file in past.files or ()}
    same_lines: dict[str, int] = dict.fromkeys(
        before.keys() - {one.shard.source.masked().path for one in reading.shards}, 0
    )
    for read, lines in with_first_lines(reading.shards):
        source = read.shard.source.masked()
        old = before.get(source.path)
        if not old or (old.version != source.version and (read.entry, read.key) not in old.shards):
            same_lines.setdefault(source.path, lines)
        elif old.size > source.size:
            same_lines[source.path] = 0
    return same_lines


def send_past(job: Job, past: Past, changed: dict[str, int]) -> bool:
    """Send the history, and the last scan's rows that may have left the logs. Returns whether any may have."""
    if not (past.audit or past.weight):
        return False
    earlier = past.audit.verdicts if past.audit else pl.LazyFrame(schema=TABLES["verdicts"])
    if past.files is not None:
        same_lines = pl.col("_path").replace_strict(changed, default=0, return_dtype=COUNT)
        earlier = earlier.filter(is_kept | pl.col("_path").is_in([*changed]))
        earlier = earlier.filter(is_kept | (pl.col("position") > same_lines))
    sites, any_earlier = [], False
    for channel, rows in ((_SAMPLES, past.history), (_EARLIER, earlier)):
        for number, batch in enumerate(rows.collect_batches(chunk_size=ROWS_AT_ONCE)):
            channel.send(job, f"{number:06}", batch)
            sites.append(batch.drop_nulls("_site").select(*by_site.KNOWN_SITES.columns, "_when"))
            any_earlier |= channel is _EARLIER and not batch.is_empty()
    if sites:
        by_site.KNOWN_SITES.send(job, "1-history", pl.concat(sites).sort("_when"))
    if past.audit:
        shuffle.EARLIER_INCIDENTS.send(job, "all", past.audit.incidents.collect())
    return any_earlier


def count_copies(job: Job, task: tuple[int, list[str]]) -> Counter[tuple[str, str | None]]:
    """Count the last scan's rows by their file and the changed file that repeats them. None stands for all rows."""
    bucket, changed = task
    earlier = _EARLIER.receive(job, bucket, (*_SAME_RECORD, "ts", "_path", "_is_kept")).filter(~is_kept)
    now = shuffle.FETCHES.receive(job, bucket, (*_SAME_RECORD, "ts", "_path")).filter(pl.col("_path").is_in(changed))
    copies = earlier.join(now.rename({"_path": "copy"}).unique(), on=_SAME_RECORD, nulls_equal=True)
    # A file may gain a date in its name as it is rotated, but with another date it is another night's.
    copies = copies.filter((pl.col("ts") == pl.col("ts_right")).fill_null(True))
    rows = pl.concat([copies.select("_path", "copy"), earlier.select("_path", copy=pl.lit(None, TEXT))])
    return Counter({(path, copy): count for path, copy, count in rows.group_by("_path", "copy").len().iter_rows()})


def departures(past: Past, copies: Sequence[Counter[tuple[str, str | None]]]) -> Departures:
    """Work out from `count_copies` which files are still there: those of which one file has every row."""
    total, keep = sum(copies, Counter[tuple[str, str | None]]()), past.retention.keep
    still_there = {path for (path, copy), count in total.items() if copy and count == total[path, None]}
    now = datetime.now(UTC)
    return Departures(sorted(still_there), now - min(keep, now - datetime.min.replace(tzinfo=UTC)) if keep else None)


def take_over(job: Job, bucket: int, fetches: pl.DataFrame, left: Departures) -> tuple[pl.DataFrame, int]:
    """Bring one bucket's history up to date. Returns its samples, and how many rows are kept for the tables."""
    history, earlier = _SAMPLES.receive(job, bucket), _EARLIER.receive(job, bucket)
    if history.is_empty() and earlier.is_empty():
        return history, 0
    earlier = earlier.filter(is_kept | ~pl.col("_path").is_in(left.still_there))
    # A fetch with no time is known by its place in its file, which an overwritten file gives to another.
    was_overwritten = pl.col("ts").is_null() & ~IN_A_RUN & ~is_kept
    new_ids = digests(
        earlier.select(pl.when(was_overwritten).then(pl.format("{} {}", "fetch_id", "_when"))).to_series()
    )
    earlier = earlier.with_columns(fetch_id=pl.coalesce(new_ids, "fetch_id"))
    gone, history = (
        rows.join(fetches, on="fetch_id", how="anti", maintain_order="left") for rows in (earlier, history)
    )
    history = remembered(history, gone.filter(~is_kept), job.config)
    history = within_room(history, fetches, MOST_ABSENT_SAMPLES // job.buckets)
    deliver(job, "history", bucket, history)
    kept = gone.filter(pl.col("_latest") >= left.keep_since) if left.keep_since else gone.clear()
    shuffle.KEPT.send_to(job, bucket, as_masked(job, kept).with_columns(_is_kept=True))
    return history.filter(IS_SAMPLE), kept.height


def as_masked(job: Job, rows: pl.DataFrame) -> pl.DataFrame:
    """Rows of an earlier scan, which may have kept secrets, as this scan would store them."""
    names = () if job.keep_secrets else (name for name in ADDRESSES if name in rows.columns)
    return rows.with_columns(masked_column(rows[name]) for name in names)
