"""The cache of inferred edges, by which a scan walks only through the runs that are new or have changed."""

import polars as pl
from xxhash import xxh3_64_hexdigest

from fetchaudit.model.tables import TEXT, conform
from fetchaudit.pipeline.job import Job
from fetchaudit.pipeline.shuffle import Channel
from fetchaudit.provenance.edges import EDGE
from fetchaudit.provenance.inference import inferred_edges
from fetchaudit.store import files

_SUFFIX = ".edges"
_CHECKSUM_BYTES = 16
# `key` is a hash of all that the walk sees of a family, and rows count from its first. A row with no `kind` says that
# the family has been walked, whether or not it has edges.
_KNOWN = Channel("known_edges", "family", {"family": TEXT, "key": pl.UInt64(), **EDGE})

row, first, ends = pl.col("row"), pl.col("first"), pl.col("from_row", "to_row")


def path_of(job: Job, bucket: int) -> str:
    """The file that has the edges of one bucket's runs."""
    return f"{job.cache}/{bucket}{_SUFFIX}"


def stored(job: Job) -> list[str]:
    """The files of edges that earlier scans have left."""
    return [path for path in files.list_files(job.cache) if path.endswith(_SUFFIX)] if job.cache else []


def send_known(job: Job, path: str) -> None:
    """Send the edges in one file to the buckets of their runs, unless it is damaged or other code has made it."""
    content = files.read_bytes(path)
    checksum, table = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
    if checksum == _checksum(job, table):
        _KNOWN.send(job, path.rpartition("/")[2], pl.read_parquet(table))


def edges_of(job: Job, bucket: int, steps: pl.DataFrame) -> pl.DataFrame:
    """What `inferred_edges` gives for these steps. The edges of every family are kept for the next scan."""
    placed = steps.select("family", "row", first=row.min().over("family"))
    hashes = steps.with_columns(row=placed["row"] - placed["first"]).hash_rows()
    families = placed.with_columns(key=hashes).group_by("family", "first").agg(pl.col("key").bitwise_xor())
    # A scan that was killed may have left a family in two files.
    known = _KNOWN.receive(job, bucket).unique(["family", "key", "from_row", "to_row"])
    known = known.join(families, ["family", "key"], "semi")
    new = families.join(known, "family", "anti")
    found = inferred_edges(steps.join(new, "family", "semi", maintain_order="left"))
    found = found.join(placed, left_on="to_row", right_on="row").join(new, "family").with_columns(ends - first)
    every = conform(pl.concat([known, found, new], how="diagonal"), _KNOWN.columns)
    table = files.to_parquet(every)
    files.write_bytes(path_of(job, bucket), _checksum(job, table) + table)
    return every.drop_nulls("kind").join(families, "family").with_columns(ends + first).select(*EDGE)


def _checksum(job: Job, table: bytes) -> bytes:
    return xxh3_64_hexdigest(job.settings_key.encode() + table).encode()
