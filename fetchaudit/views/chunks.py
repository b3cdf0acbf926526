"""The chunks of unusable pages, which are to be deleted from their indexes, and the answers that they reached."""

import polars as pl
from msgspec import Struct

from fetchaudit.model.enums import Verdict
from fetchaudit.model.tables import IS_JUDGED, IS_UNUSABLE
from fetchaudit.store.audit import Audit
from fetchaudit.views.figures import IS_HARMFUL_RETRIEVAL
from fetchaudit.views.rows import Listing, listing_of, rows_of

_INDEX = ("source", "store", "collection")


class BadChunk(Struct, gc=False):
    """A chunk of an unusable page. `chunk_id` is the store's own, and `position` its row in a dump that has no ids."""

    chunk_id: str | None
    store: str
    collection: str | None
    source: str
    position: int
    url: str
    fetch_id: str
    verdict: Verdict


class IndexHealth(Struct):
    """One index or collection, with its counts of chunks."""

    source: str
    store: str
    collection: str | None
    chunks: int
    unjudged: int
    bad: int


class IndexedPage(Struct):
    """An unusable page in an index, with the runs whose answers rest on that page."""

    url: str
    host: str
    fetch_id: str
    verdict: Verdict
    rule: str
    status: int | None
    reason: str | None
    chunks: int
    runs: list[str]


class IndexView(Struct):
    """The indexes of an audit, and their unusable pages."""

    indexes: list[IndexHealth]
    pages: Listing[IndexedPage]


def bad_chunks(chunks: pl.LazyFrame) -> pl.LazyFrame:
    """The chunks of unusable pages, in the order of their stores."""
    return chunks.filter(IS_UNUSABLE).sort("source", "position", "_item")


def index_view(audit: Audit, most: int) -> IndexView:
    """Sum up each index, and list its bad pages: first those that reached an answer, and then the largest."""
    indexes = audit.chunks.group_by(_INDEX).agg(chunks=pl.len(), unjudged=(~IS_JUDGED).sum(), bad=IS_UNUSABLE.sum())
    reached = audit.steps.filter(IS_HARMFUL_RETRIEVAL).group_by("fetch_id").agg(runs=pl.col("run_id").unique().sort())
    pages = (
        audit.chunks.filter(IS_UNUSABLE)
        .group_by("fetch_id")
        .agg(chunks=pl.len())
        .join(audit.verdicts.select("fetch_id", "url", "host", "verdict", "rule", "status", "reason"), on="fetch_id")
        .join(reached, on="fetch_id", how="left")
        .with_columns(pl.col("runs").fill_null([]))
        # A page that was loaded many times is listed once.
        .sort("fetch_id")
        .group_by("url", "verdict", maintain_order=True)
        .agg(
            pl.col("fetch_id", "host", "rule", "status", "reason").first(),
            pl.col("chunks").sum(),
            pl.col("runs").explode().drop_nulls().unique().sort(),
        )
        .sort(pl.col("runs").list.len(), "chunks", "url", "fetch_id", descending=[True, True, False, False])
    )
    ranked = indexes.sort("bad", *_INDEX, descending=[True, False, False, False]).head(most)
    return IndexView(rows_of(ranked, IndexHealth), listing_of(pages, IndexedPage, most))
