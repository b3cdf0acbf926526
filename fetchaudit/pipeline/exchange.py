"""How tasks hand rows to each other: Parquet files in the work folder, bucketed by a stable hash of one column."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from fetchaudit.model.tables import Columns, conform
from fetchaudit.model.text_columns import small_hashes
from fetchaudit.pipeline.job import Job
from fetchaudit.store import files

# A key column of this name holds the bucket's number itself.
TO_BUCKET = "part"


class Counts(NamedTuple):
    """What a task of a stage tells the scan."""

    duplicates: int = 0
    references: int = 0
    redirects: int = 0


@dataclass(frozen=True)
class Channel:
    name: str
    key: str
    columns: Columns

    def send(self, job: Job, sender: str, rows: pl.DataFrame) -> None:
        """A task that is run again, after its worker died, writes the same files again."""
        if rows.is_empty():
            return
        rows = conform(rows, self.columns)
        if job.buckets == 1:
            self.keep(job, 0, rows, sender)
            return
        rows = rows.rechunk()
        keys = rows[self.key]
        buckets = keys if self.key == TO_BUCKET else small_hashes(keys.cast(pl.String)) % job.buckets
        places = pl.DataFrame({"bucket": buckets}).with_row_index().group_by("bucket").agg("index")
        # One bucket's copy of the rows at a time.
        for bucket, index in zip(places["bucket"], places["index"], strict=True):
            self.keep(job, bucket, rows[index], sender)

    def keep(self, job: Job, bucket: int, rows: pl.DataFrame, sender: str = "own") -> None:
        """For rows that are all known to belong in this bucket."""
        if not rows.is_empty():
            _put(job, f"{self.name}/{bucket}/{sender}", conform(rows, self.columns))

    def receive(self, job: Job, bucket: int, names: Sequence[str] | None = None) -> pl.DataFrame:
        frames = [files.read_frame(path, names) for path in files.list_files(f"{job.work}/{self.name}/{bucket}/")]
        return pl.concat(frames, rechunk=True) if frames else pl.DataFrame(schema=self.columns)


def deliver(job: Job, table: str, number: int, rows: pl.DataFrame) -> None:
    """Put down a finished part of one of the tables."""
    if not rows.is_empty():
        _put(job, f"{table}.table/{number:06}", rows)


def delivered(job: Job, table: str) -> list[str]:
    return files.list_files(f"{job.work}/{table}.table/")


def _put(job: Job, name: str, rows: pl.DataFrame) -> None:
    files.write_bytes(f"{job.work}/{name}.parquet", files.to_parquet(rows, quickly=not files.is_remote(job.work)))
