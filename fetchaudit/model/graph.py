"""Walking a graph of steps."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

Node = TypeVar("Node")


def reached(roots: Iterable[Node], children: Mapping[Node, Sequence[Node]]) -> set[Node]:
    """The roots, and every node below them."""
    found = set(roots)
    frontier = list(found)
    while frontier:
        new = [child for child in children.get(frontier.pop(), ()) if child not in found]
        found.update(new)
        frontier += new
    return found
