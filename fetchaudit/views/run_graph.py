"""The part of a run that is worth drawing: the paths from its bad fetches to its answer, and what else fits."""

from collections import deque
from collections.abc import Iterator
from itertools import islice, pairwise

from msgspec import Struct

from fetchaudit.model.enums import StepKind
from fetchaudit.views.rows import EdgeRow, Node, StepRow
from fetchaudit.views.run import Dag, RunView

# A drawing with more steps or links than these is hard to follow.
_MOST_STEPS = 12
_MOST_LINKS = 12
# How many sources are drawn: bad fetches first, then sound sources if room is left.
_MOST_SOURCES = 4
# Steps with no link are drawn only while the drawing has fewer steps than this.
_FEW_STEPS = 4
# Of a long path to the answer, this many steps are kept at each end.
_STEPS_AT_EACH_END = 2

# The parent and the child of a link.
Ends = tuple[Node, Node]


class Link(Struct):
    """An arrow between two drawn steps, which stands for one edge or for a path through hidden steps."""

    parent: StepRow
    child: StepRow
    # None if the link stands for a path through `steps_between` steps that are not drawn.
    edge: EdgeRow | None
    steps_between: int = 0

    @property
    def carries_harm(self) -> bool:
        """Whether the link passes poison or suspicion from its parent to its child."""
        return self.parent.is_hurt and self.child.is_hurt and not self.child.is_fetch


class RunGraph(Struct):
    """The steps and links to draw for a run, and an account of the edges that are left out."""

    steps: list[StepRow]
    # The links that carry harm come first.
    links: list[Link]
    hidden_edges: int
    # The hidden edges that carry harm and quote evidence, the answer's first.
    hidden_harm: list[Link]


def graph_of(view: RunView) -> RunGraph:
    """Choose the steps and links to draw: the paths from bad fetches to the answer, then whatever else fits."""
    dag = view.dag
    edges = {ends: Link(dag.steps[ends[0]], dag.steps[ends[1]], edge) for ends, edge in dag.edges.items()}
    links: dict[Ends, Link] = {}
    roots = sorted(view.harmful, key=lambda node: (node not in dag.to_answer, -(dag.steps[node].blast_radius or 0)))
    for root in roots[:_MOST_SOURCES]:
        for ends, between in _shortened(_path_to_answer(view, root)):
            links.setdefault(ends, edges.get(ends) or Link(dag.steps[ends[0]], dag.steps[ends[1]], None, between))
    answer = [view.answer.node] if view.answer else []
    for addition in _additions(edges, {*_nodes(links), *answer}, max(0, _MOST_SOURCES - len(roots))):
        # Part of a group would look like all of it, so each group is drawn whole or not at all.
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
    """Yield groups of links to add if they fit: all harm, then some sound sources of the core, then everything."""
    yield {ends: link for ends, link in edges.items() if link.carries_harm}
    sources = [
        (ends, link)
        for ends, link in edges.items()
        if ends[1] in core and not link.parent.is_hurt and link.parent.kind != StepKind.PROMPT
    ]
    yield dict(sorted(sources, key=lambda source: not source[1].parent.is_fetch)[:most_sources])
    yield edges


def _shortened(path: list[Node]) -> Iterator[tuple[Ends, int]]:
    """Yield the links of a path, each with the number of steps that it skips. A long path loses its middle."""
    stops = list(enumerate(path))
    if len(stops) > 2 * _STEPS_AT_EACH_END + 1:
        del stops[_STEPS_AT_EACH_END:-_STEPS_AT_EACH_END]
    return (((parent, child), end - start - 1) for (start, parent), (end, child) in pairwise(stops))


def _path_to_answer(view: RunView, root: Node) -> list[Node]:
    """Find the shortest path of harm from `root` to an answer, or else to the furthest step that it reaches."""
    came_from = _spread_of_harm(view.dag, root)
    ends = [*([view.answer.node] if view.answer else []), *view.dag.answers]
    path = [next((end for end in ends if end in came_from), next(reversed(came_from)))]
    while path[-1] != root:
        path.append(came_from[path[-1]])
    return path[::-1]


def _spread_of_harm(dag: Dag, root: Node) -> dict[Node, Node]:
    """Map each step that harm reaches from `root`, nearest first, to the step before it."""
    came_from, queue = {root: root}, deque([root])
    while queue:
        node = queue.popleft()
        for child in dag.harm.get(node, ()):
            if child not in came_from:
                came_from[child] = node
                queue.append(child)
    return came_from
