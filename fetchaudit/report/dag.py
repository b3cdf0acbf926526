"""One run and its sub-agents, loaded from the tables as a graph."""

from collections import defaultdict
from dataclasses import dataclass

import polars as pl

from fetchaudit.model.enums import UNUSABLE, State
from fetchaudit.model.graph import reached
from fetchaudit.report.figures import Row
from fetchaudit.report.lookup import by_prefix
from fetchaudit.store.audit import Audit

# A run id and a step id.
Node = tuple[str, str]

HURT = (State.POISONED, State.SUSPECT)


@dataclass
class Dag:
    run: Row
    steps: dict[Node, Row]
    edges: dict[tuple[Node, Node], Row]

    def __post_init__(self) -> None:
        self.own = [step for step in self.steps.values() if step["run_id"] == self.run["run_id"]]
        self.answers = [node_of(step) for step in self.own if step["is_answer"]]
        self.bad = [node for node, step in self.steps.items() if step["verdict"] in UNUSABLE]
        # Harm follows only these edges, and what is sound only the others. A fetch inherits neither.
        self.harm: dict[Node, list[Node]] = defaultdict(list)
        self.sound: dict[Node, list[Node]] = defaultdict(list)
        causes: dict[Node, list[Node]] = defaultdict(list)
        for parent, child in self.edges:
            if self.steps[child]["kind"] == "fetch":
                continue
            hurt = [self.steps[node]["state"] in HURT for node in (parent, child)]
            if not any(hurt):
                self.sound[parent].append(child)
            elif all(hurt):
                self.harm[parent].append(child)
                causes[child].append(parent)
        self.to_answer = reached((node for node in self.answers if self.steps[node]["state"] in HURT), causes)

    def name(self, node: Node) -> str:
        return node[1] if node[0] == self.run["run_id"] else f"{node[0].rpartition('/')[2][:8]}:{node[1]}"


def node_of(step: Row) -> Node:
    return step["run_id"], step["step_id"]


def load_dag(audit: Audit, given: str) -> Dag:
    run_id = by_prefix(audit.runs, "run_id", given, "run")
    family = audit.runs.filter((pl.col("run_id") == run_id) | (pl.col("parent_run_id") == run_id)).collect()
    in_family = pl.col("run_id").is_in(family["run_id"].implode())
    steps = audit.steps.filter(in_family).collect()
    fetches = audit.verdicts.filter(pl.col("fetch_id").is_in(steps["fetch_id"].drop_nulls().implode()))
    steps = steps.join(fetches.select("fetch_id", "rule", "reason", "status").collect(), on="fetch_id", how="left")
    edges = audit.edges.filter(in_family & pl.col("from_run").is_in(family["run_id"].implode())).collect()
    return Dag(
        family.filter(run_id=run_id).row(0, named=True),
        {node_of(step): step for step in steps.sort("run_id", "order").iter_rows(named=True)},
        {
            ((edge["from_run"], edge["from_step"]), (edge["run_id"], edge["to_step"])): edge
            for edge in edges.iter_rows(named=True)
        },
    )
