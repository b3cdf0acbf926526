"""A run's graph as boxes and curves, in pixels."""

from itertools import pairwise
from typing import NamedTuple

from fetchaudit.render.html.layout import BOX_WIDTH, Place, lay_out
from fetchaudit.views.rows import StepRow
from fetchaudit.views.run_graph import Link, RunGraph

BOX_HEIGHT = 74
_ROW_HEIGHT = 130
_MARGIN = 4
_ARROW = 8
# Curves that meet one box end up to this far apart, so that each can be followed.
_PORT_GAP = 36


class Box(NamedTuple):
    step: StepRow
    x: float
    y: float


class Curve(NamedTuple):
    link: Link
    # The link's place among the graph's, from 1.
    number: int
    path: str
    end: tuple[float, float]
    label_at: tuple[float, float]


class Drawing(NamedTuple):
    width: float
    height: float
    boxes: list[Box]
    # An edge that closes a cycle has none.
    curves: list[Curve]


def draw(graph: RunGraph, columns: int) -> Drawing:
    index = {step.node: number for number, step in enumerate(graph.steps)}
    edges = [(index[link.parent.node], index[link.child.node]) for link in graph.links]
    layout = lay_out(len(index), edges, columns, last=[index[step.node] for step in graph.steps if step.is_answer])
    curves = []
    for number, (link, edge) in enumerate(zip(graph.links, edges, strict=True), start=1):
        if route := layout.routes.get(edge):
            rivals = sorted((other[-2].x, ends) for ends, other in layout.routes.items() if ends[1] == edge[1])
            gap = min(_PORT_GAP, BOX_WIDTH // (len(rivals) + 1))
            port = (rivals.index((route[-2].x, edge)) - (len(rivals) - 1) / 2) * gap
            curves.append(_curve(link, number, [*route[:-1], Place(route[-1].x + port, route[-1].row)]))
    boxes = [Box(step, at.x - BOX_WIDTH / 2, _top(at)) for step, at in zip(graph.steps, layout.boxes, strict=True)]
    height = max((box.y for box in boxes), default=0) + BOX_HEIGHT + _MARGIN
    return Drawing(layout.width, height, sorted(boxes, key=lambda box: (box.y, box.x)), curves[::-1])


def _top(place: Place) -> float:
    return _MARGIN + place.row * _ROW_HEIGHT


def _curve(link: Link, number: int, route: list[Place]) -> Curve:
    """It bends between rows, and goes straight down through them."""
    path, middles = f"M{route[0].x:g} {_top(route[0]) + BOX_HEIGHT:g}", []
    for upper, lower in pairwise(route):
        start, end = _top(upper) + BOX_HEIGHT, _top(lower) - _ARROW
        middle = (start + end) / 2
        path += f"V{start:g}C{upper.x:g} {middle:g} {lower.x:g} {middle:g} {lower.x:g} {end:g}"
        middles.append(((upper.x + lower.x) / 2, middle))
    # Words need more room than a number, and curves crowd together as they arrive.
    return Curve(link, number, path, (route[-1].x, end), middles[-1 if link.edge else 0])
