import json

import pytest
from agent_logs import called, said
from logs import column, fetch, history, only, run

from scripts.synthetic import pages

GOOD_URL, BAD_URL = "https://good.example/a", "https://bad.example/b"
GOOD = fetch(pages.article(1, fact="The lamp costs $1,299.00."), GOOD_URL)
WALL = fetch(pages.challenge(), BAD_URL)


def uses(*steps, **fields):
    return {"kind": "think", "text": "", "depends_on": list(steps)} | fields


def test_cycles_and_missing_steps_are_reported(scan):
    audit = scan(run(uses("s2"), uses("s1"), uses("gone")))
    assert "a cycle: s" in only(audit.runs)["problem"]
    assert "depends on step gone, which is not in the logs" in only(audit.runs)["problem"]
    assert column(audit.steps, "quarantine") == ["unknown"] * 3


def test_a_run_may_span_files_and_name_a_drifted_fetch_in_another(scan):
    crawl = [*history([pages.article(1)] * 3), fetch(pages.STUB, hour=4, id="f")]
    first, second = run({"fetch": "f"}, uses("s1"))
    audit = scan({"a.jsonl": [first], "b.jsonl": [second], "crawl.jsonl": crawl})
    assert only(audit.runs)["answer_state"] == "poisoned"
    assert only(audit.incidents)["runs"] == 1


def test_a_named_fetch_is_read_again_for_its_values(scan):
    audit = scan({"crawl.jsonl": [GOOD | {"id": "f"}], "run.jsonl": run(WALL, {"fetch": "f"}, "It costs 1299.")})
    assert only(audit.runs)["answer_state"] == "exposed"


def test_one_id_for_two_different_runs(scan):
    audit = scan(
        {"a.jsonl": run(WALL, uses("s1")), "b.jsonl": run(GOOD, uses("s1")), "copy.jsonl": run(WALL, uses("s1"))}
    )
    assert column(audit.runs, "answer_state") == ["poisoned", "clean"]
    assert column(audit.runs, "run_id")[1].endswith("b.jsonl")


def test_a_fetch_with_no_body_is_unread_until_its_page_is_read(scan):
    blank = {"url": GOOD_URL}
    log = [*run(blank, run_id="a"), *run(blank, GOOD, run_id="b"), *run({"fetch": "gone"}, run_id="c")]
    log += run(blank | {"status": 304}, run_id="d")
    assert column(scan(log).runs, "unread") == [1, 0, 1, 0]


def test_a_declared_step_rests_on_every_page_in_a_result(scan):
    result = {"data": [{"url": one["url"], "markdown": one["body"]} for one in (GOOD, WALL)]}
    audit = scan(run(fetch(json.dumps(result), GOOD_URL, tool="crawl", depends_on=[]), uses("s1")))
    assert (only(audit.runs)["fetches"], only(audit.runs)["answer_state"]) == (2, "poisoned")


def test_only_what_rests_on_a_cycle_is_unconfirmed(scan):
    audit = scan(run(uses("s2"), uses("s1"), uses("s1"), uses("s5"), uses()))
    assert column(audit.steps, "quarantine") == ["unknown"] * 3 + ["confirmed"] * 2


@pytest.mark.parametrize("declaring", [0, 1, 2, 3])
def test_a_declared_edge_clears_no_citation_of_a_wall(scan, declaring):
    answer = {"kind": "answer", "text": "It costs 41.90, says https://site.example/page"}
    steps = [{"kind": "prompt", "text": "How much?"}, fetch(""), {"kind": "think"}, answer]
    steps[declaring] |= {"depends_on": ["s1"] * bool(declaring)}
    assert only(scan(run(*steps)).runs)["answer_state"] == "poisoned"


def test_the_pages_of_one_result_keep_their_order(scan):
    urls = [f"https://a.example/{number}" for number in range(300)]
    result = json.dumps({"results": [{"url": url, "raw_content": "Some text."} for url in urls]})
    messages = [
        said("user", "Read them"),
        called(("extract", {"urls": urls}, "c")),
        said("tool", result) | {"tool_call_id": "c"},
    ]
    steps = scan([{"messages": messages}]).steps.collect().sort("order")
    assert steps["url"].drop_nulls().to_list() == urls
