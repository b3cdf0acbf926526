"""The layout of a run's graph in rows, and its drawing as boxes and SVG curves."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

from fetchaudit.views.rows import StepRow
from fetchaudit.views.run_graph import Link, RunGraph

BOX_WIDTH = 236
BOX_HEIGHT = 74
_GAP = 18
_SWEEPS = 5
_ROW_HEIGHT = 130
_MARGIN = 4
_ARROW = 8
# Curves that meet one box end up to this far apart, so that each can be followed.
_PORT_GAP = 36

# The numbers of a parent's box and its child's.
Edge = tuple[int, int]


class Place(NamedTuple):
    """A point of a layout: a horizontal position in a row."""

    x: float  # of the centre
    row: int


class Layout(NamedTuple):
    """The places of a graph's boxes, and the routes of its edges."""

    width: float
    boxes: list[Place]
    # Where each edge crosses the rows, from its parent to its child. An edge that closes a cycle has no route.
    routes: dict[Edge, list[Place]]


class Box(NamedTuple):
    """A step in a drawing, with the top left corner of its box."""

    step: StepRow
    x: float
    y: float


class Curve(NamedTuple):
    """A link in a drawing, with its SVG path and the positions of its arrowhead and its label."""

    link: Link
    # The link's place among the graph's, from 1.
    number: int
    path: str
    end: tuple[float, float]
    label_at: tuple[float, float]


class Drawing(NamedTuple):
    """A run's graph as boxes and curves, with the size that they take."""

    width: float
    height: float
    boxes: list[Box]
    # An edge that closes a cycle has no curve.
    curves: list[Curve]


def lay_out(boxes: int, edges: Sequence[Edge], columns: int, last: Sequence[int] = ()) -> Layout:
    """Place boxes in rows of at most `columns`, parents above their children, and route the edges.

    Boxes are numbered from 0, the most important first. Those in `last` with no child go to the bottom.
    """
    order, edges = _without_cycles(boxes, edges)
    row_of = _assign_rows(order, edges, columns, last)
    # An edge gets a point of its own, with no width, in each row that it passes.
    chains: dict[Edge, list[int]] = {}
    for parent, child in edges:
        chains[parent, child] = [parent]
        for row in range(row_of[parent] + 1, row_of[child]):
            chains[parent, child].append(len(row_of))
            row_of[len(row_of)] = row
        chains[parent, child].append(child)
    half_width = {point: BOX_WIDTH / 2 if point < boxes else 0 for point in row_of}
    x_of = _assign_x(row_of, [pair for chain in chains.values() for pair in pairwise(chain)], half_width)
    if columns == 1:
        # The boxes form a straight line, and edges pass on either side.
        box_x = {row_of[box]: x_of[box] for box in range(boxes)}
        x_of = {point: x - box_x[row_of[point]] for point, x in x_of.items()}
    left = min((x - half_width[point] for point, x in x_of.items()), default=0) - _GAP / 2
    places = {point: Place(round(x - left), row_of[point]) for point, x in x_of.items()}
    return Layout(
        max((place.x + half_width[point] for point, place in places.items()), default=0) + _GAP / 2,
        [places[box] for box in range(boxes)],
        {edge: [places[point] for point in chain] for edge, chain in chains.items()},
    )


def draw(graph: RunGraph, columns: int) -> Drawing:
    """Lay out a run's graph with at most `columns` boxes in a row, and work out its boxes and curves."""
    index = {step.node: number for number, step in enumerate(graph.steps)}
    edges = [(index[link.parent.node], index[link.child.node]) for link in graph.links]
    layout = lay_out(len(index), edges, columns, last=[index[step.node] for step in graph.steps if step.is_answer])
    curves = []
    for number, (link, edge) in enumerate(zip(graph.links, edges, strict=True), start=1):
        if route := layout.routes.get(edge):
            incoming = sorted((other[-2].x, ends) for ends, other in layout.routes.items() if ends[1] == edge[1])
            gap = min(_PORT_GAP, BOX_WIDTH // (len(incoming) + 1))
            port = (incoming.index((route[-2].x, edge)) - (len(incoming) - 1) / 2) * gap
            curves.append(_curve(link, number, [*route[:-1], Place(route[-1].x + port, route[-1].row)]))
    boxes = [Box(step, at.x - BOX_WIDTH / 2, _top(at)) for step, at in zip(graph.steps, layout.boxes, strict=True)]
    height = max((box.y for box in boxes), default=0) + BOX_HEIGHT + _MARGIN
    return Drawing(layout.width, height, sorted(boxes, key=lambda box: (box.y, box.x)), curves[::-1])


def _without_cycles(boxes: int, edges: Sequence[Edge]) -> tuple[list[int], list[Edge]]:
    """Order the boxes with parents first, and drop the edges that go against that order."""
    order: list[int] = []
    while waiting := [box for box in range(boxes) if box not in order]:
        held = {child for parent, child in edges if parent not in order}
        order.append(next((box for box in waiting if box not in held), waiting[0]))
    return order, [(parent, child) for parent, child in edges if order.index(parent) < order.index(child)]


def _assign_rows(order: list[int], edges: Sequence[Edge], columns: int, last: Sequence[int]) -> dict[int, int]:
    """Give each box a row below its parents, with at most `columns` boxes in a row."""
    linked = {box for edge in edges for box in edge}
    row_of: dict[int, int] = {}
    taken: Counter[int] = Counter()
    at_bottom = set(last) - {parent for parent, _ in edges}
    for box in sorted(order, key=lambda box: (box in at_bottom, box not in linked)):
        row = max((row_of[parent] + 1 for parent, child in edges if child == box), default=0)
        if box in at_bottom:
            row = max((above + 1 for other, above in row_of.items() if other not in at_bottom), default=0)
        while taken[row] >= columns:
            row += 1
        row_of[box] = row
        taken[row] += 1
    # A box moves down to just above its first child, so that its edges are short.
    for box in reversed(order):
        lowest = min((row_of[child] - 1 for parent, child in edges if parent == box), default=0)
        for row in range(lowest, row_of[box], -1):
            if taken[row] < columns and taken[row_of[box]] > 1:
                taken.update({row: 1, row_of[box]: -1})
                row_of[box] = row
                break
    return row_of


def _assign_x(row_of: dict[int, int], segments: list[Edge], half_width: dict[int, float]) -> dict[int, float]:
    """Give each point an x, by sweeping down and up and moving it towards its neighbours in the row before."""
    rows = [sorted(point for point in row_of if row_of[point] == row) for row in sorted(set(row_of.values()))]
    above, below = defaultdict(list), defaultdict(list)
    for upper, lower in segments:
        above[lower].append(upper)
        below[upper].append(lower)
    x_of: dict[int, float] = {}
    for row in rows:
        x_of |= _pack_row(dict.fromkeys(row, 0.0), half_width)
    for sweep in range(_SWEEPS):
        neighbours, in_turn = (below, rows[::-1]) if sweep % 2 else (above, rows)
        for row in in_turn:
            row.sort(key=x_of.__getitem__)
            wanted = {point: fmean(x_of[other] for other in neighbours[point] or [point]) for point in row}
            x_of |= _pack_row(wanted, half_width)
    return x_of


def _pack_row(wanted: dict[int, float], half_width: dict[int, float]) -> dict[int, float]:
    """Set a row's points side by side, centred on where they want to be. No spare gap keeps the drawing narrow."""
    x_of, edge = {}, 0.0
    for point in sorted(wanted, key=wanted.__getitem__):
        x_of[point] = edge + half_width[point]
        edge += 2 * half_width[point] + _GAP
    shift = fmean(wanted.values()) - fmean(x_of.values())
    return {point: x + shift for point, x in x_of.items()}


def _top(place: Place) -> float:
    return _MARGIN + place.row * _ROW_HEIGHT


def _curve(link: Link, number: int, route: list[Place]) -> Curve:
    """Draw a link along its route, as a curve that bends between rows and goes straight down through them."""
    path, middles = f"M{route[0].x:g} {_top(route[0]) + BOX_HEIGHT:g}", []
    for upper, lower in pairwise(route):
        start, end = _top(upper) + BOX_HEIGHT, _top(lower) - _ARROW
        middle = (start + end) / 2
        path += f"V{start:g}C{upper.x:g} {middle:g} {lower.x:g} {middle:g} {lower.x:g} {end:g}"
        middles.append(((upper.x + lower.x) / 2, middle))
    # Words need more room than a number, and curves run close together as they arrive.
    return Curve(link, number, path, (route[-1].x, end), middles[-1 if link.edge else 0])
