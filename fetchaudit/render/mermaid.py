"""A run as a Mermaid flowchart, for a postmortem."""

import re

from fetchaudit.render.summary import step_standing
from fetchaudit.render.text import printable, short_url
from fetchaudit.views.rows import Node
from fetchaudit.views.run import Dag

# Mermaid refuses a chart with more than 500 edges.
_MOST_NODES = 200
_MOST_EDGES = 450
_LABEL_CHARS = 70
_EVIDENCE_CHARS = 120
_CLASSES = {
    "unusable": "fill:#b91c1c,color:#fff",
    "poisoned": "fill:#fecaca,color:#000",
    "suspect": "fill:#fde68a,color:#000",
    "unread": "fill:#fff,color:#000,stroke-dasharray:4",
    "unverified": "fill:#fff,color:#000,stroke-dasharray:4",
    "exposed": "fill:#e5e7eb,color:#000",
    "clean": "fill:#bbf7d0,color:#000",
}


def mermaid(dag: Dag) -> str:
    """Write a run's fetches, answers, unread calls and linked steps as a Mermaid flowchart.

    If there are too many, the answers and the steps that were hurt are kept first.
    """
    linked = {node for edge in dag.edges for node in edge}
    nodes = [
        node for node, step in dag.steps.items() if node in linked or step.is_fetch or step.is_answer or step.unread
    ]
    ranked = sorted(nodes, key=lambda n: (n not in dag.answers, n not in dag.to_answer, not dag.steps[n].is_hurt))
    kept = set(ranked[:_MOST_NODES])
    ids = {node: f"n{number}" for number, node in enumerate(filter(kept.__contains__, nodes))}
    edges = [edge for edge in dag.edges if kept.issuperset(edge)][:_MOST_EDGES]
    lines = ["flowchart TD", *(_node(dag, node, name) for node, name in ids.items())]
    for parent, child in edges:
        edge = dag.edges[parent, child]
        arrow = "==>" if {parent, child} <= dag.to_answer else "-->"
        evidence = "" if edge.is_declared else f'|"{_escaped(edge.evidence, _EVIDENCE_CHARS)}"|'
        lines.append(f"{ids[parent]} {arrow}{evidence} {ids[child]}")
    if len(ids) < len(nodes) or len(edges) < len(dag.edges):
        lines.append(f'more["and {len(nodes) - len(ids)} more steps, {len(dag.edges) - len(edges)} more edges"]')
    return "\n    ".join([*lines, *(f"classDef {name} {style}" for name, style in _CLASSES.items())])


def _node(dag: Dag, node: Node, name: str) -> str:
    step = dag.steps[node]
    standing = step_standing(step)
    title = f"{dag.name(node)} {'answer' if step.is_answer else step.kind}: {step.verdict or standing}"
    text = "<br>".join(_escaped(line, _LABEL_CHARS) for line in (title, short_url(step.url) or step.excerpt) if line)
    return f'{name}["{text}"]:::{standing}'


def _escaped(text: str | None, length: int) -> str:
    """Cut a text to a length, and write all but letters, digits and safe punctuation as Mermaid's entities."""
    text = printable(text)
    return re.sub(r"[^\w .,/?=…-]", lambda found: f"#{ord(found[0])};", text[:length] + "…" * (len(text) > length))
