"""The view of one run: its graph of steps, which fetches harmed it, and what quarantine would have cost."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl
from msgspec import Struct

from fetchaudit.model.enums import Quarantine, State, StepKind
from fetchaudit.model.graph import reached
from fetchaudit.store.audit import Audit
from fetchaudit.views.rows import EdgeRow, Node, RunRow, StepRow, find_run, rows_of

_SUB_AGENT_NAME_CHARS = 8
_MOST_EXCHANGES = 5


@dataclass
class Dag:
    """The steps of a run and its sub-agents, and the edges between them."""

    run: RunRow
    steps: dict[Node, StepRow]
    edges: dict[tuple[Node, Node], EdgeRow]

    def __post_init__(self) -> None:
        self.own = [step for step in self.steps.values() if step.run_id == self.run.run_id]
        self.answers = [step.node for step in self.own if step.is_answer]
        self.bad = [node for node, step in self.steps.items() if step.is_unusable]
        # Each step's children: `harm` joins two hurt steps, and `sound` two unhurt ones. A fetch inherits neither.
        self.harm: dict[Node, list[Node]] = defaultdict(list)
        self.sound: dict[Node, list[Node]] = defaultdict(list)
        causes: dict[Node, list[Node]] = defaultdict(list)
        for parent, child in self.edges:
            if self.steps[child].is_fetch:
                continue
            hurt = [self.steps[node].is_hurt for node in (parent, child)]
            if not any(hurt):
                self.sound[parent].append(child)
            elif all(hurt) and self.edges[parent, child].carries != 0:
                self.harm[parent].append(child)
                causes[child].append(parent)
        # The hurt answers, and the steps through which harm reaches them.
        self.to_answer = reached((node for node in self.answers if self.steps[node].is_hurt), causes)

    @property
    def hurt_answers(self) -> int:
        """How many of the run's own answers are poisoned or suspect."""
        return sum(self.steps[node].is_hurt for node in self.answers)

    def name(self, node: Node) -> str:
        """Name a step for display: its id, after a short name of its sub-agent if it belongs to one."""
        run_id, step_id = node
        if run_id == self.run.run_id:
            return step_id
        return f"{run_id.rpartition('/')[2][:_SUB_AGENT_NAME_CHARS]}:{step_id}"


class Replay(Struct):
    """What would have become of the run's own steps, had every unusable fetch been quarantined."""

    quarantined: int
    unconfirmed: int
    confirmed: int
    blocked: list[StepRow]

    @property
    def answers_withheld(self) -> int:
        """The number of answers among the blocked steps."""
        return sum(step.is_answer for step in self.blocked)


class Exchange(Struct):
    """An answer, the question that it followed, and the edge that accuses it, which quotes the sentence."""

    question: str | None
    answer: StepRow
    accusation: EdgeRow | None


class RunView(Struct):
    """One run's graph, task and worst answer, with its fetches sorted by the harm that they did."""

    dag: Dag
    # The first prompt, for a run that has no answer.
    task: str | None
    answer: StepRow | None
    # The accused answers, the worst and latest first, or else the one answer that stands for the run.
    exchanges: list[Exchange]
    # Unusable fetches that steps were built on, and the others.
    harmful: list[Node]
    harmless: list[Node]
    sound_sources: list[Node]
    unread: list[StepRow]
    replay: Replay
    to_refetch: list[StepRow]


def run_view(audit: Audit, given: str) -> RunView:
    """Build the view of the run that a user named by its id or by its log."""
    return run_views(audit, [find_run(audit, given)])[0]


def run_views(audit: Audit, run_ids: list[str]) -> list[RunView]:
    """Build the view of each run, in the order given."""
    return [_run_view_of(dag) for dag in _load_dags(audit, run_ids)]


def _load_dags(audit: Audit, run_ids: list[str]) -> Iterator[Dag]:
    """Yield the graph of each run, in the order given. The tables are read once, however many runs there are."""
    runs = rows_of(audit.runs.filter(pl.any_horizontal(pl.col("run_id", "parent_run_id").is_in(run_ids))), RunRow)
    is_wanted = pl.col("run_id").is_in([run.run_id for run in runs])
    steps = audit.steps.filter(is_wanted).collect()
    fetches = audit.verdicts.filter(pl.col("fetch_id").is_in(steps["fetch_id"].drop_nulls().implode()))
    steps = steps.join(
        fetches.select("fetch_id", "rule", "reason", "status", "host", page_excerpt="excerpt").collect(),
        on="fetch_id",
        how="left",
    )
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


def _run_view_of(dag: Dag) -> RunView:
    outcomes = Counter(step.quarantine for step in dag.own)
    answers = [dag.steps[node] for node in reversed(dag.answers)]
    # What the agent said comes before a file that it wrote.
    answers.sort(key=lambda step: (list(State).index(step.state), step.kind != StepKind.WRITE), reverse=True)
    answer, shown = next(iter(answers), None), [step for step in answers if step.is_hurt] or answers[:1]
    # Of the edges into a step, the last to be put here is the strongest, and of those the first.
    harmful = [(parent, child) for parent, children in reversed(dag.harm.items()) for child in children]
    harmful.sort(key=lambda pair: (dag.edges[pair].carries or 0, dag.steps[pair[0]].state != State.SUSPECT))
    accusations = {child: dag.edges[parent, child] for parent, child in harmful}
    return RunView(
        dag,
        task=_task(dag, None),
        answer=answer,
        exchanges=[Exchange(_task(dag, step), step, accusations.get(step.node)) for step in shown[:_MOST_EXCHANGES]],
        harmful=sorted((node for node in dag.bad if dag.harm.get(node)), key=lambda node: node not in dag.to_answer),
        harmless=[node for node in dag.bad if not dag.harm.get(node)],
        sound_sources=_sound_sources(dag),
        unread=[step for step in dag.steps.values() if step.unread],
        replay=Replay(
            quarantined=outcomes[Quarantine.QUARANTINED],
            unconfirmed=outcomes[Quarantine.UNKNOWN],
            confirmed=outcomes[Quarantine.CONFIRMED],
            blocked=[step for step in dag.own if step.quarantine == Quarantine.BLOCKED],
        ),
        to_refetch=_to_refetch(dag),
    )


def _task(dag: Dag, answer: StepRow | None) -> str | None:
    """Find the run's task: the last prompt before the answer, or before any work. A system prompt comes earlier."""
    end = answer.order if answer else next((step.order for step in dag.own if step.kind != StepKind.PROMPT), 0)
    prompts = [step.excerpt for step in dag.own if step.kind == StepKind.PROMPT and step.order < end]
    return prompts[-1] if prompts else None


def _sound_sources(dag: Dag) -> list[Node]:
    """List the unharmed steps at which sound work starts, fetches first."""
    has_parent = {child for children in dag.sound.values() for child in children}
    roots = [step for node, step in dag.steps.items() if not (step.is_hurt or step.unread) and node not in has_parent]
    sources = [step for step in roots if step.is_fetch or (dag.sound.get(step.node) and step.kind != StepKind.PROMPT)]
    return [step.node for step in sorted(sources, key=lambda step: (not step.is_fetch, not dag.sound.get(step.node)))]


def _to_refetch(dag: Dag) -> list[StepRow]:
    """Pick one bad fetch for each URL that did harm or was never recovered, the most harmful first."""
    wanted = [dag.steps[node] for node in dag.bad if dag.harm.get(node) or not dag.steps[node].recovered]
    by_url: dict[str | None, StepRow] = {}
    for step in sorted(wanted, key=lambda step: (step.node not in dag.to_answer, -(step.blast_radius or 0))):
        by_url.setdefault(step.url, step)
    return list(by_url.values())
