"""Which roots lie behind each step of a graph, and how many steps lie below each root."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from heapq import heapify, heappop, heappush

Graph = Mapping[int, Sequence[int]]

# Roots are followed this many at a time, one bit each, which bounds the memory for a step.
_ROOTS_AT_ONCE = 8192


def spread(roots: Sequence[int], children: Graph) -> Iterator[tuple[Sequence[int], dict[int, int]]]:
    """For each batch of roots, a bit mask of those behind every step that they reach, the roots included."""
    for start in range(0, len(roots), _ROOTS_AT_ONCE):
        batch = roots[start : start + _ROOTS_AT_ONCE]
        behind = {root: 1 << bit for bit, root in enumerate(batch)}
        # In this order a step is done in one visit, unless it is on a cycle.
        rank = _ranks(batch, children)
        queue, waiting = [(rank[root], root) for root in batch], set(batch)
        heapify(queue)
        while queue:
            _, step = heappop(queue)
            waiting.remove(step)
            mask = behind[step]
            for child in children.get(step, ()):
                known = behind.get(child, 0)
                if (merged := known | mask if known else mask) != known:
                    behind[child] = merged
                    if child not in waiting:
                        waiting.add(child)
                        heappush(queue, (rank[child], child))
        yield batch, behind


def _ranks(roots: Sequence[int], children: Graph) -> dict[int, int]:
    """Reverse post-order: parents rank before their children."""
    ranks: dict[int, int] = {}
    seen: set[int] = set()
    stack = [(-1, iter(roots))]
    while stack:
        step, rest = stack[-1]
        child = next((child for child in rest if child not in seen), None)
        if child is None:
            ranks[step] = -len(ranks)
            stack.pop()
        else:
            seen.add(child)
            stack.append((child, iter(children.get(child, ()))))
    return ranks


def count_bits(masks: Iterable[int], width: int) -> list[int]:
    """How many masks have each bit set. The counters are added in binary, all bits at once."""
    planes: list[int] = []
    for carry in masks:
        for place, plane in enumerate(planes):
            planes[place], carry = plane ^ carry, plane & carry
            if not carry:
                break
        if carry:
            planes.append(carry)
    return [sum((plane >> bit & 1) << place for place, plane in enumerate(planes)) for bit in range(width)]


def lowest_bit(mask: int) -> int:
    return (mask & -mask).bit_length() - 1
