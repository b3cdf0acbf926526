from agent_logs import PAGES, TASK, A, B, bodies, called, said, steps_of, unread

BOTH = called(("fetch", {"url": A}), ("fetch", {"url": B}))


def chat(*messages):
    return steps_of([said("user", TASK), *messages, said("assistant", "Done.")])


def test_parallel_calls_with_no_ids_go_in_order():
    assert bodies(chat(BOTH, said("tool", PAGES[A]), said("tool", PAGES[B]))) == PAGES


def test_a_result_that_names_its_url_or_tool_goes_by_that():
    assert bodies(chat(BOTH, *(said("tool", f"Contents of {url}:\n{PAGES[url]}") for url in (B, A)))) == PAGES
    mixed = called(("search", {"query": "port"}), ("fetch", {"url": A}))
    results = said("tool", PAGES[A]) | {"name": "fetch"}, said("tool", "Ten hits") | {"name": "search"}
    assert bodies(chat(mixed, *results)) == {A: PAGES[A]}


def test_one_result_for_two_calls_is_given_to_neither():
    steps = chat(BOTH, said("tool", PAGES[B]))
    assert (bodies(steps), len(unread(steps))) == ({A: None, B: None}, 2)
    assert steps[-1].kind == "answer"


def test_a_call_that_was_never_answered_takes_no_later_result():
    steps = chat(
        called(("fetch", {"url": A})), said("user", "Skip it."), called(("fetch", {"url": B})), said("tool", PAGES[B])
    )
    assert bodies(steps) == {A: None, B: PAGES[B]}


def test_a_late_result_finds_its_call_by_id():
    early, late = (said("tool", PAGES[url]) | {"tool_call_id": url} for url in (B, A))
    steps = chat(called(("fetch", {"url": A}, A), ("fetch", {"url": B}, B)), early, called(("wait", {}, "w")), late)
    assert bodies(steps) == PAGES


def test_one_observation_of_a_search_and_a_fetch_is_not_taken_for_the_page():
    calls = called(("web_search", {"query": "port"}, "a"), ("visit_webpage", {"url": A}, "b"))["tool_calls"]
    steps = steps_of({"task": TASK}, {"tool_calls": calls, "observations": f"Ten hits\n{PAGES[A]}"})
    assert (bodies(steps), len(unread(steps))) == ({A: None}, 1)
