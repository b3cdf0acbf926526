"""Infers edges, each with quoted evidence, for runs that declare none. One pass over each run."""

from collections.abc import Iterator
from itertools import groupby

import polars as pl

from fetchaudit.model.tables import IS_OK, IS_UNUSABLE
from fetchaudit.provenance.edges import EDGE, Edge
from fetchaudit.provenance.walk import RunStep, Walk


def inferred_edges(steps: pl.DataFrame) -> pl.DataFrame:
    edges: list[Edge] = []
    for _, family in groupby(_prepared(steps), key=lambda step: step.family):
        finished: dict[str, Walk] = {}
        for run_id, run in groupby(family, key=lambda step: step.run_id):
            walk = Walk(finished)
            edges += (edge for step in run for edge in walk.take(step))
            finished[run_id] = walk
    return pl.DataFrame(edges, EDGE, orient="row")


def _prepared(steps: pl.DataFrame) -> Iterator[RunStep]:
    """Sub-agents come before their parent, and each source keeps only the values that some step states."""
    stated = steps.select("family", pl.col("mentions").list.eval(pl.element().struct.field("key")).alias("key"))
    held = (
        steps.select(
            "row",
            "family",
            key=pl.when(IS_UNUSABLE).then(pl.coalesce("visible_values", "given_values")).otherwise("given_values"),
        )
        .explode("key")
        .join(stated.explode("key"), on=("family", "key"), how="semi")
        .group_by("row")
        .agg(values="key")
    )
    prepared = (
        steps.drop("given_values", "visible_values")
        .join(held, on="row", how="left")
        .with_columns(
            page="page_key",
            declares=pl.col("depends_on").is_not_null(),
            is_read=IS_OK.any().over("family", "page_key"),
            is_retried=pl.col("row") < pl.col("row").max().over("run_id", "page_key"),
        )
        .sort("family", pl.col("parent_run_id").is_null(), "row")
    )
    return map(RunStep._make, prepared.select(RunStep._fields).iter_rows())
