"""One run: what it was asked, what went wrong, what still stands, and what quarantine would have cost."""

from collections import Counter

from msgspec import Struct

from fetchaudit.model.enums import Quarantine, State, StepKind
from fetchaudit.store.audit import Audit
from fetchaudit.views.dag import Dag, load_dags
from fetchaudit.views.lookup import by_prefix
from fetchaudit.views.rows import Node, StepRow


class Replay(Struct):
    """The run's own steps, had every unusable fetch been quarantined."""

    quarantined: int
    unconfirmed: int
    confirmed: int
    blocked: list[StepRow]

    @property
    def answers_withheld(self) -> int:
        return sum(step.is_answer for step in self.blocked)


class RunView(Struct):
    dag: Dag
    task: str | None
    answer: StepRow | None
    # Unusable fetches that steps were built on, and the others.
    harmful: list[Node]
    harmless: list[Node]
    sound_sources: list[Node]
    unread: list[StepRow]
    replay: Replay
    to_refetch: list[StepRow]


def run_view(audit: Audit, given: str) -> RunView:
    return run_views(audit, [by_prefix(audit.runs, "run_id", given, "run")])[0]


def run_views(audit: Audit, run_ids: list[str]) -> list[RunView]:
    return [_view(dag) for dag in load_dags(audit, run_ids)]


def _view(dag: Dag) -> RunView:
    outcomes = Counter(step.quarantine for step in dag.own)
    answers = (dag.steps[node] for node in reversed(dag.answers))
    answer = max(answers, key=lambda step: list(State).index(step.state), default=None)
    return RunView(
        dag,
        task=_question(dag, answer),
        answer=answer,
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


def _question(dag: Dag, answer: StepRow | None) -> str | None:
    """The last prompt before the answer, or before any work. A system prompt comes earlier."""
    end = answer.order if answer else next((step.order for step in dag.own if step.kind != StepKind.PROMPT), 0)
    prompts = [step.excerpt for step in dag.own if step.kind == StepKind.PROMPT and step.order < end]
    return prompts[-1] if prompts else None


def _sound_sources(dag: Dag) -> list[Node]:
    has_parent = {child for children in dag.sound.values() for child in children}
    roots = [step for node, step in dag.steps.items() if not (step.is_hurt or step.unread) and node not in has_parent]
    sources = [step for step in roots if step.is_fetch or (dag.sound.get(step.node) and step.kind != StepKind.PROMPT)]
    return [step.node for step in sorted(sources, key=lambda step: (not step.is_fetch, not dag.sound.get(step.node)))]


def _to_refetch(dag: Dag) -> list[StepRow]:
    wanted = [dag.steps[node] for node in dag.bad if dag.harm.get(node) or not dag.steps[node].recovered]
    by_url: dict[str | None, StepRow] = {}
    for step in sorted(wanted, key=lambda step: (step.node not in dag.to_answer, -(step.blast_radius or 0))):
        by_url.setdefault(step.url, step)
    return list(by_url.values())
