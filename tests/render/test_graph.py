from itertools import combinations, pairwise

from hypothesis import given
from hypothesis import strategies as st

from fetchaudit.render.html.graph import BOX_WIDTH, lay_out

BOXES = 9
EDGES = st.lists(st.tuples(st.integers(0, BOXES - 1), st.integers(0, BOXES - 1)), max_size=14, unique=True)


@given(EDGES, st.sampled_from([1, 4]))
def test_nothing_overlaps_and_every_edge_runs_down_between_the_boxes(edges, columns):
    layout = lay_out(BOXES, edges, columns, last=[BOXES - 1])
    assert all(BOX_WIDTH / 2 <= box.x <= layout.width - BOX_WIDTH / 2 for box in layout.boxes)
    assert all(one.row != other.row or abs(one.x - other.x) > BOX_WIDTH for one, other in combinations(layout.boxes, 2))
    for (parent, child), route in layout.routes.items():
        assert (route[0], route[-1]) == (layout.boxes[parent], layout.boxes[child])
        assert all(lower.row == upper.row + 1 for upper, lower in pairwise(route))
        passed = [(point, box) for point in route[1:-1] for box in layout.boxes if box.row == point.row]
        assert all(abs(point.x - box.x) > BOX_WIDTH / 2 for point, box in passed)


@given(EDGES)
def test_only_an_edge_of_a_cycle_is_left_out(edges):
    forward = [(parent, child) for parent, child in edges if parent > child]
    assert list(lay_out(BOXES, forward, 4).routes) == forward
