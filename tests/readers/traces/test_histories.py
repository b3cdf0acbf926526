"""A log of requests gives one run for each conversation, however they are mixed."""

import pytest
from logs import chat, column, verdicts

from scripts.synthetic import pages


def requests(body, call_id):
    question, call, result, answer = chat("How much?", body)["messages"]
    call["tool_calls"][0]["id"] = result["tool_call_id"] = call_id
    turns = [([question], call), ([question, call, result], answer)]
    return [{"request": {"messages": asked}, "response": {"choices": [{"message": reply}]}} for asked, reply in turns]


@pytest.mark.parametrize("ids", [("a", "b"), ("call_0", "call_0")])
@pytest.mark.parametrize("order", [(0, 1, 2, 3), (0, 2, 1, 3), (0, 2, 3, 1)])
def test_trials_of_one_question_at_one_time(scan, ids, order):
    records = requests(pages.challenge(), ids[0]) + requests(pages.article(1), ids[1])
    runs = scan([records[place] for place in order]).runs.collect()
    assert sorted(runs.select("answer_state", "fetches", "unread").rows()) == [("clean", 1, 0), ("poisoned", 1, 0)]


def test_a_request_that_is_sent_again_after_an_error(scan):
    first, second = requests(pages.challenge(), "a")
    failed = second | {"response": {"error": {"message": "Slow down"}}}
    audit = scan([first, failed, failed, second])
    assert (column(audit.runs, "answer_state"), verdicts(audit)) == (["poisoned"], ["BLOCKED"])
