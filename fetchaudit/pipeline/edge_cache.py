"""The cache of inferred edges, by which a scan walks only through the runs that are new or have changed."""

import polars as pl
from xxhash import xxh3_64_hexdigest

from fetchaudit.model.tables import TEXT, conform
from fetchaudit.pipeline.job import Job
from fetchaudit.pipeline.shuffle import Channel
from fetchaudit.provenance.edges import EDGE
from fetchaudit.provenance.inference import inferred_edges
from fetchaudit.store import files

_SUFFIX = ".edges.parquet"
# `key` is a hash of all that the walk sees of a family, and rows count from its first. A family with no edges has one
# row with no `kind`.
_KNOWN = Channel("known_edges", "family", {"family": TEXT, "key": pl.UInt64(), **EDGE})

row, first, ends = pl.col("row"), pl.col("first"), pl.col("from_row", "to_row")


def stored(job: Job) -> list[str]:
    """The files of edges that earlier scans have left."""
    return [path for path in files.list_files(job.cache) if path.endswith(_SUFFIX)] if job.cache else []


def send_known(job: Job, path: str) -> None:
    """Send the edges in one file to the buckets of their runs, unless it is damaged or other code has made it."""
    try:
        table = files.read_bytes(path)
    except OSError:
        return
    if path.endswith(name := _name_of(job, table)):
        _KNOWN.send(job, name, pl.read_parquet(table))


class BucketEdges:
    """Infers the edges of one bucket's runs through the cache. `paths` then has the file in which they are kept."""

    def __init__(self, job: Job, bucket: int) -> None:
        self._job, self._bucket = job, bucket
        self.paths: list[str] = []

    def infer(self, steps: pl.DataFrame) -> pl.DataFrame:
        """What `inferred_edges` gives for these steps."""
        job = self._job
        if job.cache is None or steps.is_empty():
            return inferred_edges(steps)
        families = _families(steps)
        known = _KNOWN.receive(job, self._bucket).join(families, ["family", "key"], "semi")
        # A scan that was killed may have left a family in two files.
        known = known.unique(["family", "from_row", "to_row"])
        new = families.join(known, "family", "anti")
        every = pl.concat([known, _walked(steps.join(new, "family", "semi", maintain_order="left"), new)])
        table = files.to_parquet(every)
        self.paths.append(f"{job.cache}/{_name_of(job, table)}")
        files.write_bytes(self.paths[-1], table)
        return every.drop_nulls("kind").join(families, "family").with_columns(ends + first).select(*EDGE)


def _name_of(job: Job, table: bytes) -> str:
    """A file's name is a checksum of its content and of the settings that it was made under."""
    return xxh3_64_hexdigest(job.settings_key.encode() + table) + _SUFFIX


def _families(steps: pl.DataFrame) -> pl.DataFrame:
    """The `first` row and the `key` of each family. Only a step's `row` depends on what else is in its bucket."""
    hashes = steps.with_columns(row - row.min().over("family")).hash_rows()
    return steps.with_columns(key=hashes).group_by("family").agg(pl.col("key").bitwise_xor(), first=row.min())


def _walked(steps: pl.DataFrame, families: pl.DataFrame) -> pl.DataFrame:
    """Infer the edges of these families, and give them as they are kept."""
    edges = inferred_edges(steps).join(steps.select("family", to_row=row), "to_row")
    return conform(families.join(edges, "family", "left").with_columns(ends - first), _KNOWN.columns)
