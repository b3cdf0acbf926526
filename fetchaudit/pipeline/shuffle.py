"""How the stages after the gate hand rows to each other, and which rows they hand on.

A channel is a set of Parquet files in the work folder, split into buckets by a stable hash of one column.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from fetchaudit.drift import batch as drift
from fetchaudit.drift import incidents
from fetchaudit.model import tables
from fetchaudit.model.frames import small_hashes
from fetchaudit.model.tables import COUNT, FLAG, OUTLINE, TABLES, TEXT, TIMING, Columns, conform, only
from fetchaudit.pipeline.job import Job
from fetchaudit.pipeline.rows import FETCH_ROW, ORIGIN, STEP_ROW
from fetchaudit.provenance.assembly import ASSEMBLED_STEPS, STEP_FETCH
from fetchaudit.provenance.sources import HELD
from fetchaudit.store import files

# A key column of this name holds the bucket's number itself.
TO_BUCKET = "part"

_VERDICTS = TABLES["verdicts"]
# The other columns are worked out only at the end.
_UNSETTLED = {name: dtype for name, dtype in _VERDICTS.items() if name not in ("_tells", "known", "_is_kept")}
_STEP = only(STEP_ROW, "family", "run_id", "step_id")
# `line` is the position in the shard, from which a fetch can be read again.
_IN_SHARD: Columns = {"shard": TEXT, "line": COUNT, "_item": COUNT}
_HOP = only(FETCH_ROW, "final_url", "redirects_to")
_PLACE = _IN_SHARD | only(_VERDICTS, "fetch_id", "record_id", "source", "position", "url", "page", "host") | TIMING
_RESOLVED = _STEP | STEP_FETCH | only(_VERDICTS, "host") | {"fetch_problem": TEXT, "is_spare": FLAG}


class Counts(NamedTuple):
    """What a task of a stage tells the scan."""

    duplicates: int = 0
    references: int = 0
    redirects: int = 0
    remembered: int = 0
    kept: int = 0


@dataclass(frozen=True)
class Channel:
    """A named stream of rows from one stage to a later one, split into buckets by the column `key`."""

    name: str
    key: str
    columns: Columns

    def send(self, job: Job, sender: str, rows: pl.DataFrame) -> None:
        """Write each row to the bucket of its key.

        A task that is run again, after its worker died, writes the same files again.
        """
        if rows.is_empty():
            return
        rows = conform(rows, self.columns)
        if job.buckets == 1:
            self.send_to(job, 0, rows, sender)
            return
        rows = rows.rechunk()
        keys = rows[self.key]
        buckets = keys if self.key == TO_BUCKET else small_hashes(keys.cast(pl.String)) % job.buckets
        places = pl.DataFrame({"bucket": buckets}).with_row_index().group_by("bucket").agg("index")
        # One bucket's copy of the rows at a time.
        for bucket, index in zip(places["bucket"], places["index"], strict=True):
            self.send_to(job, bucket, rows[index], sender)

    def send_to(self, job: Job, bucket: int, rows: pl.DataFrame, sender: str = "own") -> None:
        """Write rows that are all known to belong in this bucket."""
        if not rows.is_empty():
            _put(job, f"{self.name}/{bucket}/{sender}", conform(rows, self.columns))

    def receive(self, job: Job, bucket: int, names: Sequence[str] | None = None) -> pl.DataFrame:
        """Read all the rows of one bucket, or only these columns of them."""
        frames = [files.read_frame(path, names) for path in files.list_files(f"{job.work}/{self.name}/{bucket}/")]
        return pl.concat(frames, rechunk=True) if frames else pl.DataFrame(schema=self.columns)


def deliver(job: Job, table: str, number: int, rows: pl.DataFrame) -> None:
    """Put down a finished part of one of the tables."""
    if not rows.is_empty():
        _put(job, f"{table}.table/{number:06}", rows)


def delivered(job: Job, table: str) -> list[str]:
    """The paths of a table's finished parts, in order."""
    return files.list_files(f"{job.work}/{table}.table/")


def rewrite(job: Job, table: str, change: Callable[[pl.DataFrame], pl.DataFrame]) -> None:
    """Make a change to each of a table's finished parts."""
    for path in delivered(job, table):
        files.write_bytes(path, files.to_parquet(change(files.read_frame(path)), quickly=True))


def _put(job: Job, name: str, rows: pl.DataFrame) -> None:
    files.write_bytes(f"{job.work}/{name}.parquet", files.to_parquet(rows, quickly=not files.is_remote(job.work)))


LOGGED_STEPS = Channel(
    "logged_steps", "family", STEP_ROW | ORIGIN | TIMING | only(_VERDICTS, "source", "_path", "_root")
)
RUN_FETCHES = Channel(
    "run_fetches",
    "family",
    {name: dtype for name, dtype in FETCH_ROW.items() if name not in (*OUTLINE, "chunks")}
    | ORIGIN
    | TIMING
    | _IN_SHARD
    | only(_STEP, "family")
    | only(_VERDICTS, "fetch_id", "source", "_path", "_root", "_is_page", "_site"),
)
STEPS = Channel("steps", "family", ASSEMBLED_STEPS)
FETCHES = Channel(
    "fetches", "page", _UNSETTLED | _IN_SHARD | _STEP | _HOP | only(FETCH_ROW, "is_retrieved", "logged_verdict")
)
CHUNKS = Channel(
    "chunks",
    "page",
    only(_VERDICTS, "page") | {name: dtype for name, dtype in TABLES["chunks"].items() if name != "verdict"},
)
BASELINE = Channel("baseline", "page", tables.BASELINE)
JUDGED = Channel(
    "judged", "page", _UNSETTLED | only(FETCH_ROW, "is_retrieved") | drift.GIVES | only(_STEP, "family") | _HOP
)
# Steps whose fetch is another, `same_as`: one that a live gate has logged too, or the one that a chunk came from.
SAME_AS = Channel("same_as", "page", _STEP | only(_VERDICTS, "page", "fetch_id") | {"same_as": TEXT})
TEXTS = Channel("texts", "host", drift.TEXTS)
SHARED_TEXTS = Channel("shared_texts", TO_BUCKET, drift.SHARED_TEXTS)
OWNERS = Channel("owners", TO_BUCKET, drift.OWNERS)
DRIFTED_HOSTS = Channel("drifted_hosts", TO_BUCKET, only(drift.TEXTS, TO_BUCKET, "host"))
# Fetches of runs whose verdict is no longer the gate's.
REVISED = Channel(
    "revised", "family", only(_STEP, "family") | only(_VERDICTS, "fetch_id", "verdict") | {"same_as": TEXT}
)

REFERENCES = Channel(
    "references",
    "record_id",
    _STEP
    | only(_VERDICTS, "record_id", "source", "position")
    | {"declared": FLAG, "text_chars": COUNT, "is_spare": FLAG},
)
# Where each fetch with an id stands in the logs. A copy in another file has a place too.
PLACES = Channel("places", "page", _PLACE)
TARGETS = Channel("targets", "record_id", STEP_FETCH | _PLACE)
TO_REREAD = Channel("to_reread", "shard", _RESOLVED | _IN_SHARD)
RESOLVED = Channel("resolved", "family", _RESOLVED | HELD)
USES = Channel("uses", "page", only(_VERDICTS, "page", "fetch_id", "run_id", "step_id"))

TIMELINE = Channel("timeline", "host", incidents.TIMELINE)
# Rows of the last scan: fetches whose logs are gone, and incidents, whose ids stay.
KEPT = Channel("kept", "page", _VERDICTS)
EARLIER_INCIDENTS = Channel("earlier_incidents", "host", TABLES["incidents"])
