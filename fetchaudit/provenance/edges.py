"""The edges that a log declares, and the faults in them. Steps are named by their `row` in the frame."""

from enum import IntEnum
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

import polars as pl

from fetchaudit.model.tables import TEXT, Columns

ROW = pl.UInt32()
EDGE: Columns = {"from_row": ROW, "to_row": ROW, "kind": TEXT, "evidence": TEXT, "carries": pl.Int8()}

step_id = pl.col("step_id")
_SHOWN = 5
_SHOWN_OF_A_CYCLE = 8


class Carries(IntEnum):
    """The worst state that an edge can pass on."""

    NOTHING = 0
    SUSPICION = 1
    POISON = 2


class Edge(NamedTuple):
    """A dependency of one step on another, with its evidence."""

    from_row: int
    to_row: int
    kind: str
    evidence: str
    carries: Carries


def declared_edges(steps: pl.DataFrame) -> pl.DataFrame:
    """The edges of `depends_on`.

    `from_row` is null where the step that is named is not in the log, and `evidence` then has its id.
    """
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
        evidence=pl.format("the log says that it depends on step {}", "logged_id"),
        carries=pl.lit(Carries.POISON.value, pl.Int8),
    )


def find_problems(steps: pl.DataFrame, edges: pl.DataFrame) -> pl.DataFrame:
    """A `problem` for each `run_id` that has any."""
    edges = edges.hstack(steps.select("run_id", "step_id")[edges["to_row"]])
    found = [
        edges.filter(pl.col("from_row").is_null()).select(
            "run_id", problem=pl.format("{}: {}, which is not in the logs", step_id, "evidence")
        ),
        steps.filter(pl.col("fetch_problem").is_not_null()).select(
            "run_id", problem=pl.format("{}: {}", step_id, "fetch_problem")
        ),
        steps.filter(step_id != pl.col("logged_id")).select(
            "run_id", problem=pl.format("{} is logged again with other content, here {}", "logged_id", step_id)
        ),
        _cycles(steps, edges),
    ]
    problem = pl.col("problem")
    more = pl.when(pl.len() > _SHOWN).then(pl.format("; and {} more", pl.len() - _SHOWN)).otherwise(pl.lit(""))
    return pl.concat(found).group_by("run_id").agg(problem.head(_SHOWN).str.join("; ") + more)


def _cycles(steps: pl.DataFrame, edges: pl.DataFrame) -> pl.DataFrame:
    points_back = pl.col("from_row") >= pl.col("to_row")
    candidates = (
        edges.filter(pl.col("kind") == "depends_on").drop_nulls("from_row").filter(points_back.any().over("run_id"))
    )
    cycles = []
    for run_id, parents, children in candidates.group_by("run_id").agg("from_row", "to_row").iter_rows():
        sorter: TopologicalSorter[int] = TopologicalSorter()
        for parent, child in zip(parents, children, strict=True):
            sorter.add(child, parent)
        try:
            sorter.prepare()
        except CycleError as error:
            cycle = steps["step_id"].gather(error.args[1]).to_list()
            cycles.append(
                (
                    run_id,
                    "a cycle: "
                    + " → ".join(cycle[:_SHOWN_OF_A_CYCLE])
                    + (" → …" if len(cycle) > _SHOWN_OF_A_CYCLE else ""),
                )
            )
    return pl.DataFrame(cycles, {"run_id": TEXT, "problem": TEXT}, orient="row")
