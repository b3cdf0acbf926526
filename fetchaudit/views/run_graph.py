"""The part of a run that is worth drawing: the ways from its bad fetches to its answer, and what fits beside them."""

from collections import deque
from collections.abc import Iterator
from itertools import islice, pairwise

from msgspec import Struct

from fetchaudit.model.enums import StepKind
from fetchaudit.views.rows import EdgeRow, Node, StepRow
from fetchaudit.views.run import Dag, RunView

# Beyond these, a drawing is a tangle.
_MOST_STEPS = 12
_MOST_LINKS = 12
# Bad fetches, and sound sources where those leave room.
_MOST_SOURCES = 4
# Steps with no link are drawn only while the drawing has fewer steps than this.
_FEW_STEPS = 4
# Of a long way to the answer, this many steps are kept at each end.
_STEPS_AT_EACH_END = 2

Ends = tuple[Node, Node]


class Link(Struct):
    parent: StepRow
    child: StepRow
    # None if the link stands for a way through `steps_between` steps that are not drawn.
    edge: EdgeRow | None
    steps_between: int = 0

    @property
    def carries_harm(self) -> bool:
        return self.parent.is_hurt and self.child.is_hurt and not self.child.is_fetch


class RunGraph(Struct):
    steps: list[StepRow]
    # Those that carry harm come first.
    links: list[Link]
    hidden_edges: int
    # Those of the hidden edges that carry harm and quote evidence, the answer's first.
    hidden_harm: list[Link]


def graph_of(view: RunView) -> RunGraph:
    dag = view.dag
    edges = {ends: Link(dag.steps[ends[0]], dag.steps[ends[1]], edge) for ends, edge in dag.edges.items()}
    links: dict[Ends, Link] = {}
    roots = sorted(view.harmful, key=lambda node: (node not in dag.to_answer, -(dag.steps[node].blast_radius or 0)))
    for root in roots[:_MOST_SOURCES]:
        for ends, between in _shortened(_way_to_answer(view, root)):
            links.setdefault(ends, edges.get(ends) or Link(dag.steps[ends[0]], dag.steps[ends[1]], None, between))
    answer = [view.answer.node] if view.answer else []
    for addition in _additions(edges, {*_nodes(links), *answer}, max(0, _MOST_SOURCES - len(roots))):
        # A part of a kind would look like the whole of it, so each is drawn whole or not at all.
        if len(links | addition) <= _MOST_LINKS and len(_nodes(links | addition)) <= _MOST_STEPS:
            links |= addition
    nodes = dict.fromkeys([*_nodes(links), *answer])
    unlinked = (node for node in (*view.harmless, *(step.node for step in view.unread)) if node not in nodes)
    hidden = [link for ends, link in edges.items() if ends not in links]
    hidden_harm = [link for link in hidden if link.carries_harm and link.edge and not link.edge.is_declared]
    return RunGraph(
        [dag.steps[node] for node in dict.fromkeys([*nodes, *islice(unlinked, max(0, _FEW_STEPS - len(nodes)))])],
        sorted(links.values(), key=lambda link: (not link.carries_harm, link.child.order, link.parent.order)),
        len(hidden),
        sorted(hidden_harm, key=lambda link: not link.child.is_answer),
    )


def _nodes(links: dict[Ends, Link]) -> list[Node]:
    return list(dict.fromkeys(node for ends in links for node in ends))


def _additions(edges: dict[Ends, Link], core: set[Node], most_sources: int) -> Iterator[dict[Ends, Link]]:
    """The other harm, then some of the sound sources of the core, then everything."""
    yield {ends: link for ends, link in edges.items() if link.carries_harm}
    sources = [
        (ends, link)
        for ends, link in edges.items()
        if ends[1] in core and not link.parent.is_hurt and link.parent.kind != StepKind.PROMPT
    ]
    yield dict(sorted(sources, key=lambda source: not source[1].parent.is_fetch)[:most_sources])
    yield edges


def _shortened(way: list[Node]) -> Iterator[tuple[Ends, int]]:
    """Its links, each with the number of steps that it skips."""
    stops = list(enumerate(way))
    if len(stops) > 2 * _STEPS_AT_EACH_END + 1:
        del stops[_STEPS_AT_EACH_END:-_STEPS_AT_EACH_END]
    return (((parent, child), end - start - 1) for (start, parent), (end, child) in pairwise(stops))


def _way_to_answer(view: RunView, root: Node) -> list[Node]:
    """The shortest one. If the harm reaches no answer, the way to the step that is furthest from the root."""
    came_from = _spread_of_harm(view.dag, root)
    ends = [*([view.answer.node] if view.answer else []), *view.dag.answers]
    way = [next((end for end in ends if end in came_from), next(reversed(came_from)))]
    while way[-1] != root:
        way.append(came_from[way[-1]])
    return way[::-1]


def _spread_of_harm(dag: Dag, root: Node) -> dict[Node, Node]:
    """Each step that it reaches, nearest first, with the one before it."""
    came_from, queue = {root: root}, deque([root])
    while queue:
        node = queue.popleft()
        for child in dag.harm.get(node, ()):
            if child not in came_from:
                came_from[child] = node
                queue.append(child)
    return came_from
