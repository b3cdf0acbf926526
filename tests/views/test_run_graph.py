from logs import fetch, run

from fetchaudit.views.run import run_view
from fetchaudit.views.run_graph import graph_of


def drawn(audit):
    graph = graph_of(run_view(audit, "r"))
    return [(link.parent.step_id, link.steps_between, link.child.step_id) for link in graph.links], graph.hidden_edges


def think(*parents):
    return {"kind": "think", "text": "and so", "depends_on": [f"s{parent}" for parent in parents]}


def test_the_middle_of_a_long_chain_is_counted(scan):
    audit = scan(run(fetch(""), *map(think, range(1, 3000))))
    assert drawn(audit) == ([("s1", 0, "s2"), ("s2", 2996, "s2999"), ("s2999", 0, "s3000")], 2997)


def test_a_wide_run_shows_one_way_to_the_answer(scan):
    audit = scan(run(fetch(""), *[think(1)] * 500, think(*range(2, 502))))
    ((root, _, middle), (same, _, answer)), hidden = drawn(audit)
    assert (root, middle, answer, hidden) == ("s1", same, "s502", 998)


def test_a_small_run_is_drawn_whole(scan):
    good = fetch("The ferry leaves from the north pier at nine, and is back by noon.", "https://b.example/")
    audit = scan(run(fetch(""), good, think(1), think(2), think(3, 4)))
    assert drawn(audit) == ([("s1", 0, "s3"), ("s3", 0, "s5"), ("s2", 0, "s4"), ("s4", 0, "s5")], 0)
