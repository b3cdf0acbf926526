"""Faults in a run's own structure. They are reported, and never stop the run from being audited."""

from graphlib import CycleError, TopologicalSorter

import polars as pl

from fetchaudit.model.tables import TEXT

step_id = pl.col("step_id")
_SHOWN = 5
_SHOWN_OF_A_CYCLE = 8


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
    doubtful = (
        edges.filter(pl.col("kind") == "depends_on").drop_nulls("from_row").filter(points_back.any().over("run_id"))
    )
    cycles = []
    for run_id, parents, children in doubtful.group_by("run_id").agg("from_row", "to_row").iter_rows():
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
