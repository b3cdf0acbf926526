"""Spans that lack content, or keep it under names of their own."""

import json

import pytest
from agent_logs import ANSWER, TASK, A, B, called, said
from logs import column, only

from scripts.synthetic import pages

PAGES = {A: pages.markdown(1), B: pages.challenge()}


def span(number, attributes):
    context = {"trace_id": "ab", "span_id": f"{number:x}"}
    return {
        "name": "span",
        "context": context,
        "parent_id": "f",
        "start_time": f"2026-03-01T00:00:0{number}Z",
        "attributes": attributes,
    }


def tool(number, **attributes):
    return span(number, {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "fetch_page"} | attributes)


def chat(history):
    messages = {"gen_ai.input.messages": history, "gen_ai.output.messages": [said("assistant", ANSWER)]}
    return span(9, {"gen_ai.operation.name": "chat"} | {name: json.dumps(value) for name, value in messages.items()})


HISTORY = [
    said("user", TASK),
    called(*(("fetch_page", {"url": url}, url) for url in PAGES)),
    *(said("tool", page) | {"tool_call_id": url} for url, page in PAGES.items()),
]
TOOL_SPANS = {
    "bare": lambda url, page: {"gen_ai.tool.call.id": url},
    "bare, with no call id": lambda url, page: {},
    "arguments alone": lambda url, page: {"gen_ai.tool.call.arguments": json.dumps({"url": url})},
    "Google ADK": lambda url, page: {
        "gcp.vertex.agent.tool_call_args": json.dumps({"url": url}),
        "gcp.vertex.agent.tool_response": json.dumps({"result": page}),
    },
    "OpenLLMetry": lambda url, page: {
        "traceloop.entity.input": json.dumps({"input_str": repr({"url": url}), "tags": []}),
        "traceloop.entity.output": json.dumps({"output": page, "kwargs": {"name": "fetch_page"}}),
    },
}


@pytest.mark.parametrize("name", TOOL_SPANS)
def test_each_call_counts_once_from_its_fullest_record(scan, name):
    audit = scan([*(tool(n, **TOOL_SPANS[name](*page)) for n, page in enumerate(PAGES.items(), 1)), chat(HISTORY)])
    assert sorted(column(audit.verdicts, "verdict")) == ["BLOCKED", "OK"]
    assert (only(audit.runs)["answer_state"], only(audit.runs)["unread"]) == ("poisoned", 0)


def test_a_bare_span_with_no_copy_is_unread(scan):
    audit = scan([tool(1), chat([said("user", TASK)])])
    assert only(audit.runs)["unread"] == 1
    assert "record each tool's arguments" in column(audit.steps, "unread")[0]


def test_an_empty_output_in_langfuse_is_an_empty_page(scan):
    row = {"id": "o", "traceId": "t", "type": "TOOL", "name": "fetch", "startTime": "2026-03-01T00:00:00Z"}
    assert column(scan([row | {"input": {"url": A}, "output": ""}]).verdicts, "verdict") == ["EMPTY_SHELL"]
