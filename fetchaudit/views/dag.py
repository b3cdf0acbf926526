"""A run and its sub-agents as a graph."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from fetchaudit.model.graph import reached
from fetchaudit.store.audit import Audit
from fetchaudit.views.rows import EdgeRow, Node, RunRow, StepRow, rows_of

_SUB_AGENT_NAME_CHARS = 8


@dataclass
class Dag:
    run: RunRow
    steps: dict[Node, StepRow]
    edges: dict[tuple[Node, Node], EdgeRow]

    def __post_init__(self) -> None:
        self.own = [step for step in self.steps.values() if step.run_id == self.run.run_id]
        self.answers = [step.node for step in self.own if step.is_answer]
        self.bad = [node for node, step in self.steps.items() if step.is_unusable]
        self.has_unread = any(step.unread for step in self.steps.values())
        # Harm follows only these edges, and what is sound only the others. A fetch inherits neither.
        self.harm: dict[Node, list[Node]] = defaultdict(list)
        self.sound: dict[Node, list[Node]] = defaultdict(list)
        causes: dict[Node, list[Node]] = defaultdict(list)
        for parent, child in self.edges:
            if self.steps[child].is_fetch:
                continue
            hurt = [self.steps[node].is_hurt for node in (parent, child)]
            if not any(hurt):
                self.sound[parent].append(child)
            elif all(hurt):
                self.harm[parent].append(child)
                causes[child].append(parent)
        self.to_answer = reached((node for node in self.answers if self.steps[node].is_hurt), causes)

    def name(self, node: Node) -> str:
        run_id, step_id = node
        if run_id == self.run.run_id:
            return step_id
        return f"{run_id.rpartition('/')[2][:_SUB_AGENT_NAME_CHARS]}:{step_id}"


def load_dags(audit: Audit, run_ids: list[str]) -> Iterator[Dag]:
    """In the order given. The tables are read once, however many runs there are."""
    runs = rows_of(audit.runs.filter(pl.any_horizontal(pl.col("run_id", "parent_run_id").is_in(run_ids))), RunRow)
    is_wanted = pl.col("run_id").is_in([run.run_id for run in runs])
    steps = audit.steps.filter(is_wanted).collect()
    fetches = audit.verdicts.filter(pl.col("fetch_id").is_in(steps["fetch_id"].drop_nulls().implode()))
    steps = steps.join(fetches.select("fetch_id", "rule", "reason", "status").collect(), on="fetch_id", how="left")
    steps_of: dict[str, list[StepRow]] = defaultdict(list)
    for step in rows_of(steps.sort("order"), StepRow):
        steps_of[step.run_id].append(step)
    edges_of: dict[str, list[EdgeRow]] = defaultdict(list)
    for edge in rows_of(audit.edges.filter(is_wanted), EdgeRow):
        edges_of[edge.run_id].append(edge)
    by_id = {run.run_id: run for run in runs}
    for run_id in run_ids:
        family = sorted(run.run_id for run in runs if run_id in (run.run_id, run.parent_run_id))
        nodes = {step.node: step for member in family for step in steps_of[member]}
        links = {
            ((edge.from_run, edge.from_step), (edge.run_id, edge.to_step)): edge
            for member in family
            for edge in edges_of[member]
        }
        yield Dag(by_id[run_id], nodes, {ends: edge for ends, edge in links.items() if nodes.keys() >= set(ends)})
