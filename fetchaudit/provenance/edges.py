"""What an edge is, and the edges that a log declares. Steps are named by their `row` in the frame."""

from enum import IntEnum
from typing import NamedTuple

import polars as pl

from fetchaudit.model.tables import TEXT, Columns

ROW = pl.UInt32()
EDGE: Columns = {"from_row": ROW, "to_row": ROW, "kind": TEXT, "evidence": TEXT, "carries": pl.Int8()}


class Carries(IntEnum):
    """The worst state that an edge can pass on."""

    SUSPICION = 1
    POISON = 2


class Edge(NamedTuple):
    from_row: int
    to_row: int
    kind: str
    evidence: str
    carries: Carries


def declared_edges(steps: pl.DataFrame) -> pl.DataFrame:
    """`from_row` is null where the step that is named is not in the log, and `evidence` then has its id."""
    needs = (
        steps.select("run_id", to_row="row", logged_id="depends_on")
        .explode("logged_id")
        .filter(pl.col("logged_id") != "")
        .unique(("to_row", "logged_id"), maintain_order=True)
    )
    named = steps.select("run_id", "logged_id", from_row="row")
    keys = ("run_id", "logged_id")
    edges = needs.join(named.unique(keys, keep="first"), on=keys, how="left", maintain_order="left")
    if (steps["logged_id"] != steps["step_id"]).any():
        # An id that was logged twice means the latest step with it so far.
        latest = edges.join_asof(
            named.rename({"from_row": "latest"}),
            left_on="to_row",
            right_on="latest",
            by=keys,
            allow_exact_matches=False,
            check_sortedness=False,
        )
        edges = latest.with_columns(from_row=pl.coalesce("latest", "from_row"))
    return edges.select(
        "from_row",
        "to_row",
        kind=pl.lit("depends_on"),
        evidence=pl.format("depends_on names {}", "logged_id"),
        carries=pl.lit(Carries.POISON.value, pl.Int8),
    )
