"""The cache of inferred edges, by which a scan walks only through the runs that are new or have changed."""

import polars as pl

from fetchaudit.model.tables import TEXT, conform
from fetchaudit.pipeline.cache import read_sealed, write_sealed
from fetchaudit.pipeline.job import Job
from fetchaudit.pipeline.shuffle import Channel
from fetchaudit.provenance.edges import EDGE
from fetchaudit.provenance.inference import inferred_edges
from fetchaudit.store import files

_SUFFIX = ".edges"
# `key` is a hash of all that the walk sees of a family, and rows count from its first. A family with no edges has one
# row with no `kind`.
_KNOWN = Channel("known_edges", "family", {"family": TEXT, "key": pl.UInt64(), **EDGE})

row, first, ends = pl.col("row"), pl.col("first"), pl.col("from_row", "to_row")


def path_of(job: Job, bucket: int) -> str:
    """The file that has the edges of one bucket's runs."""
    return f"{job.cache}/{bucket}{_SUFFIX}"


def stored(job: Job) -> list[str]:
    """The files of edges that earlier scans have left."""
    return [path for path in files.list_files(job.cache) if path.endswith(_SUFFIX)] if job.cache else []


def send_known(job: Job, path: str) -> None:
    """Send the edges in one file to the buckets of their runs, if the file is sound."""
    if table := read_sealed(job, path):
        _KNOWN.send(job, path.rpartition("/")[2], pl.read_parquet(table))


def edges_of(job: Job, bucket: int, steps: pl.DataFrame) -> pl.DataFrame:
    """What `inferred_edges` gives for these steps. The edges of every family are kept for the next scan."""
    families = _families(steps)
    known = _KNOWN.receive(job, bucket).join(families, ["family", "key"], "semi")
    # A scan that was killed may have left a family in two files.
    known = known.unique(["family", "from_row", "to_row"])
    new = families.join(known, "family", "anti")
    walked = _walked(steps.join(new, "family", "semi", maintain_order="left"), new)
    every = pl.concat([known, walked])
    write_sealed(job, path_of(job, bucket), files.to_parquet(every))
    return every.drop_nulls("kind").join(families, "family").with_columns(ends + first).select(*EDGE)


def _families(steps: pl.DataFrame) -> pl.DataFrame:
    """The `first` row and the `key` of each family. Only a step's `row` depends on what else is in its bucket."""
    hashes = steps.with_columns(row - row.min().over("family")).hash_rows()
    return steps.with_columns(key=hashes).group_by("family").agg(pl.col("key").bitwise_xor(), first=row.min())


def _walked(steps: pl.DataFrame, families: pl.DataFrame) -> pl.DataFrame:
    """Infer the edges of these families, and give them as they are kept."""
    edges = inferred_edges(steps).join(steps.select("family", to_row=row), "to_row")
    return conform(families.join(edges, "family", "left").with_columns(ends - first), _KNOWN.columns)
