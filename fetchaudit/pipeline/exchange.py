"""How tasks hand rows to each other: Parquet files in the work folder, bucketed by a stable hash of one column."""

from dataclasses import dataclass

import polars as pl

from fetchaudit import storage
from fetchaudit.hashing import small_hashes
from fetchaudit.pipeline.job import Job
from fetchaudit.schema import Columns, conform

BUCKET_ROWS = 125_000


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
        buckets = (small_hashes(rows[self.key]) % job.buckets) if job.buckets > 1 else pl.lit(0)
        groups = rows.with_columns(bucket=buckets).partition_by("bucket", as_dict=True, include_key=False)
        for (bucket,), group in groups.items():
            storage.write_bytes(f"{job.work}/{self.name}/{bucket}/{sender}.parquet", storage.to_parquet(group))

    def receive(self, job: Job, bucket: int) -> pl.DataFrame:
        frames = [storage.read_frame(path) for path in storage.list_files(f"{job.work}/{self.name}/{bucket}/")]
        return pl.concat(frames, rechunk=True) if frames else pl.DataFrame(schema=self.columns)


def deliver(job: Job, table: str, number: int, rows: pl.DataFrame) -> None:
    """Put down a finished part of one of the tables."""
    if not rows.is_empty():
        storage.write_bytes(f"{job.work}/{table}.table/{number:06}.parquet", storage.to_parquet(rows))


def delivered(job: Job, table: str) -> list[str]:
    return storage.list_files(f"{job.work}/{table}.table/")
