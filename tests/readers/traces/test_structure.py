"""Logs that no dialect is written for, read by their structure."""

import copy
import json
import random

import pytest
from agent_logs import ANSWER, PAGES, TASK, A, B, bodies, called, records_of, said, steps_of, unread
from logs import DATA, column

from fetchaudit.model.records import Step
from fetchaudit.readers.shards import ShardIntake


def each(make):
    return [item for n, (url, page) in enumerate(PAGES.items()) for item in make(f"c{n}", url, page)]


def chat(make):
    return [{"messages": [said("user", TASK), *each(make), said("assistant", ANSWER)]}]


def written(call, result=lambda page: page):
    return chat(lambda _, url, page: [said("assistant", call.replace("URL", url)), said("user", result(page))])


def event(kind, **fields):
    return {"type": kind, "processed_at": "2026-03-01T00:00:00Z"} | fields


def surfer(url, page):
    return (
        f"I clicked.\n\nHere is a screenshot of [Port]({url}).\nOCR has detected the following text:\n{page}\n<Image>"
    )


LOGS = {
    "managed agents": [
        event("session.status_running"),
        event("user.message", content=[{"type": "text", "text": TASK}]),
        *each(
            lambda id, url, page: [
                event("agent.tool_use", id=id, name="web_fetch", input={"url": url}),
                event("agent.tool_result", id="e", tool_use_id=id, content=[{"type": "text", "text": page}]),
            ]
        ),
        event("agent.message", content=[{"type": "text", "text": ANSWER}]),
    ],
    "a team with a web surfer": [
        {
            "history": [
                said("human", TASK),
                said("WebSurfer", surfer("https://www.bing.com/search?q=port", "Ten results for the port")),
                *each(
                    lambda _, url, page: [said("Lead (-> WebSurfer)", "Open it."), said("WebSurfer", surfer(url, page))]
                ),
                said("Lead (thought)", ANSWER),
            ]
        }
    ],
    "ReAct": written("Thought: look.\nAction: fetch_page\nAction Input: URL", "Observation: {}".format),
    "ReAct with brackets": written("Thought 1: look.\nAction 1: Visit[URL]", "Observation 1: {}".format),
    "ReAct with JSON": written('Action:\n```json\n{"action": "fetch", "action_input": {"url": "URL"}}\n```'),
    "ReAct in one string": [
        {
            "question": TASK,
            "transcript": "".join(
                each(lambda _, url, page: [f"Action: fetch\nAction Input: {url}\nObservation: {page}\n"])
            )
            + f"Final Answer: {ANSWER}",
        }
    ],
    "tags": written(
        '<tool_call>{"name": "visit", "arguments": {"url": ["URL"]}}</tool_call>',
        "<tool_response>\n{}\n</tool_response>".format,
    ),
    "tags with parameters": written(
        "<tool_call>\n<function=visit>\n<parameter=url>\nURL\n</parameter></function></tool_call>"
    ),
    "MCP in tags": written(
        '<use_mcp_tool><tool_name>scrape</tool_name><arguments>{"url": "URL"}</arguments></use_mcp_tool>'
    ),
    "a tag named after the tool": written(
        "<web_fetch>\n<url>URL</url>\n</web_fetch>", "[web_fetch] Result:\n{}".format
    ),
    "a code block": written(
        '```python\nimport requests\nprint(requests.get("URL").text)\n```', "exitcode: 0 (ok)\nCode output: {}".format
    ),
    "a recipient": chat(
        lambda _, url, page: [
            said("assistant", json.dumps({"id": url})) | {"recipient": "browser.open"},
            said("tool", page),
        ]
    ),
    "calls as a role": chat(
        lambda _, url, page: [
            {"from": "function_call", "value": json.dumps({"name": "fetch", "arguments": {"url": url}})},
            {"from": "observation", "value": page},
        ]
    ),
    "calls that hold their result": chat(
        lambda id, url, page: [
            said("assistant", "")
            | {"toolCalls": [{"id": id, "name": "web_fetch", "args": {"prompt": f"Read {url}."}, "result": page}]}
        ]
    ),
    "parts with a state": chat(
        lambda id, url, page: [
            {
                "role": "assistant",
                "parts": [
                    {"type": "tool", "tool": "webfetch", "callID": id, "state": {"input": {"url": url}, "output": page}}
                ],
            }
        ]
    ),
    "parts named after the tool": chat(
        lambda id, url, page: [
            {
                "role": "assistant",
                "parts": [{"type": "tool-getPage", "toolCallId": id, "input": {"url": url}, "output": page}],
            }
        ]
    ),
    "calls beside the messages": [
        {
            "messages": [said("user", TASK), said("assistant", ANSWER)],
            "tool_calls": each(
                lambda _, url, page: [{"tool_name": "browse_url", "args": {"url": url}, "result": page}]
            ),
        }
    ],
    "steps with observations": [
        {
            "session_id": "s",
            "steps": [
                {"step_id": 1, "source": "user", "message": TASK},
                *each(
                    lambda id, url, page: [
                        {
                            "step_id": id,
                            "source": "agent",
                            "message": "",
                            "tool_calls": [{"tool_call_id": id, "function_name": "fetch", "arguments": {"url": url}}],
                            "observation": {"results": [{"source_call_id": id, "content": page}]},
                        }
                    ]
                ),
                {"step_id": 4, "source": "agent", "message": ANSWER},
            ],
        }
    ],
    "actions and observations": [
        {"source": "user", "action": "message", "message": TASK, "args": {"content": TASK}},
        *each(
            lambda id, url, page: [
                {"id": id, "source": "agent", "action": "browse", "args": {"url": url}},
                {"source": "agent", "cause": id, "observation": "browse", "content": page},
            ]
        ),
        {"source": "agent", "action": "message", "message": ANSWER, "args": {"content": ANSWER}},
    ],
    "intermediate steps": [
        {
            "input": TASK,
            "intermediate_steps": each(lambda _, url, page: [[{"tool": "requests_get", "tool_input": url}, page]]),
            "output": ANSWER,
        }
    ],
    "numbered keys": [
        {
            "question": TASK,
            "answer": ANSWER,
            "trajectory": {
                key: value
                for n, (url, page) in enumerate(PAGES.items())
                for key, value in {
                    f"tool_name_{n}": "fetch",
                    f"tool_args_{n}": {"url": url},
                    f"observation_{n}": page,
                }.items()
            },
        }
    ],
    "actions as keys": [
        {
            "task": TASK,
            "history": each(
                lambda _, url, page: [{"model_output": {"action": [{"go_to_url": {"url": url}}]}, "result": [page]}]
            ),
            "final_result": ANSWER,
        }
    ],
    "actions as text": [
        {
            "goal": TASK,
            "trajectory": each(
                lambda _, url, page: [{"thought": "Look.", "action": f"goto('{url}')", "observation": page}]
            ),
            "prediction": ANSWER,
        }
    ],
    "events of one's own": [
        {"event": "start", "task": TASK, "session_id": "s"},
        *each(
            lambda _, url, page: [
                {"type": "tool_start", "session_id": "s", "tool": "read_url", "params": {"url": url}},
                {"type": "tool_end", "session_id": "s", "output": page},
            ]
        ),
        {"type": "done", "session_id": "s", "final_answer": ANSWER},
    ],
    "items in a payload": [
        {"type": "response_item", "payload": item}
        for item in [
            said("user", TASK) | {"type": "message"},
            *each(
                lambda id, url, page: [
                    {
                        "type": "function_call",
                        "call_id": id,
                        "name": "shell",
                        "arguments": json.dumps({"command": ["bash", "-lc", f"curl -s {url}"]}),
                    },
                    {
                        "type": "function_call_output",
                        "call_id": id,
                        "output": json.dumps({"output": page, "metadata": {"exit_code": 0}}),
                    },
                ]
            ),
            said("assistant", ANSWER) | {"type": "message"},
        ]
    ],
    "a browser that is read after it moves": chat(
        lambda _, url, page: [
            called(("playwright_navigate", {"url": url})),
            said("tool", f"Navigated to {url}"),
            called(("playwright_get_visible_text", {})),
            said("tool", page),
        ]
    ),
}


@pytest.mark.parametrize("name", LOGS)
def test_each_page_and_the_answer_are_found(name):
    steps = steps_of(*LOGS[name])
    assert {url: body and body.strip() for url, body in bodies(steps).items()} == PAGES
    assert len({step.run_id for step in steps}) == 1
    assert (steps[0].kind, steps[0].text) == ("prompt", TASK)
    assert steps[-1].kind == "answer"
    assert steps[-1].text.endswith(ANSWER)


def test_a_call_in_unknown_words_is_unread_and_not_clean(scan):
    log = [{"task": TASK, "log": [{"did": "scrape_site", "at": A, "got": PAGES[A]}], "answer": ANSWER}]
    audit = scan(log)
    assert (column(audit.runs, "unread"), column(audit.verdicts, "url")) == ([1], [A])


@pytest.mark.parametrize(
    "record",
    [
        {"event": "fetch", "url": A, "took": 3},
        {"spider": "crawler", "pages": [{"url": A, "source": "firecrawl", "content": "Ships"}]},
        {"name": "nightly", "params": {"url": A}, "results": [{"url": A, "status": 200, "body": "Ships"}]},
        {"query": "ships", "results": [{"url": A, "title": "Ships", "content": "Ships came."}], "answer": "Many."},
        {"question": TASK, "answer": ANSWER},
        {"tools": [{"name": "fetch", "parameters": {"type": "object", "properties": {"url": {}}}}]},
    ],
)
def test_other_logs_are_no_runs(record):
    assert [found for found in records_of([record] * 2) if isinstance(found, Step)] == []


@pytest.mark.parametrize(
    "text",
    [
        f'Use this:\n```python\nprint(requests.get("{A}").text)\n```',
        f'In a browser, call fetch("{A}").',
        f"Visit [{A}]({A}) for more.",
        f"Action: visit {A} before Friday",
    ],
)
def test_advice_in_a_chat_is_no_call(text):
    steps = steps_of([said("user", TASK), said("assistant", text), said("user", "Thanks."), said("assistant", text)])
    assert [(step.kind, step.unread) for step in steps] == [("prompt", None), ("answer", None)] * 2
    assert steps[-1].text == text


def test_runs_inside_a_wrapper_stay_apart():
    steps = steps_of({"data": LOGS["ReAct"] * 2})
    assert len({step.run_id for step in steps}) == 2


def places(value):
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, child in children:
        yield value, key
        yield from places(child)


def test_a_value_of_any_type_anywhere_costs_only_its_own_record(scan):
    recorded = [[*map(json.loads, path.read_text().splitlines())] for path in sorted((DATA / "sdk").iterdir())]
    odd = [None, True, -1, 1e308, 10**30, "", "\ud800", "{", [], [[]], [None, 1], {}, {"type": []}, {"url": {}}]
    chance, files = random.Random(7), {}
    after = {"run_id": "after", "messages": [said("user", "Go."), called(("fetch", {"url": B})), said("tool", "x")]}
    for number, log in enumerate([*LOGS.values(), *recorded]):
        for _ in range(12):
            damaged = copy.deepcopy(log)
            for holder, key in chance.sample([*places(damaged)], 3):
                holder[key] = copy.deepcopy(chance.choice(odd))
            records = records_of([*damaged, after], ShardIntake(container="JSONL"))
            assert any(isinstance(step, Step) and step.run_id == "after" and step.fetch for step in records)
            files[f"{number}.jsonl"] = files.get(f"{number}.jsonl", "") + "".join(
                json.dumps(line) + "\n" for line in damaged
            )
    assert scan(files).runs.collect().height >= len(LOGS)
    assert unread(steps_of(after)) == []


@pytest.mark.parametrize(
    ("action", "reply"),
    [
        (
            json.dumps({"command": {"name": "browse_website", "args": {"url": A}}}),
            said("system", "browse_website: Ships"),
        ),
        ("click [12]", said("user", f"Current URL: {A}\n[1] Ships")),
    ],
)
def test_a_result_that_passes_for_a_prompt_is_unread(action, reply):
    assert len(unread(steps_of([said("user", TASK), said("assistant", action), reply, said("assistant", ANSWER)]))) == 1


def home_made(label, answer, run=None):
    call = {label: "tool_call", "tool": "fetch", "args": {"url": A}, "result": PAGES[A]}
    return [(run or {}) | line for line in ({label: "user", "text": TASK}, call, answer)]


def outline(steps):
    return [(step.kind, step.fetch.body if step.fetch else step.text) for step in steps]


WHOLE_RUN = [("prompt", TASK), ("fetch", PAGES[A]), ("answer", ANSWER)]


@pytest.mark.parametrize("label", ["type", "event", "role"])
@pytest.mark.parametrize("word", ["answer", "final", "final_answer", "FinalResponse", "agent.reply", "assistant"])
@pytest.mark.parametrize("key", ["text", "content"])
def test_a_record_labelled_as_the_answer_is_the_answer(label, word, key):
    assert outline(steps_of(*home_made(label, {label: word, key: ANSWER}))) == WHOLE_RUN


@pytest.mark.parametrize(
    "fields", [{"output": ANSWER}, {"data": {"text": ANSWER}}, {"text": ANSWER, "sources": [{"url": A}]}]
)
def test_an_answer_is_found_among_other_fields(fields):
    assert outline(steps_of(*home_made("type", {"type": "final"} | fields))) == WHOLE_RUN


def test_a_record_labelled_as_the_task_is_the_prompt():
    log = [{"type": "question", "text": TASK}, *home_made("type", {"type": "answer", "text": ANSWER})[1:]]
    assert outline(steps_of(*log)) == WHOLE_RUN


def test_the_answers_of_a_crawled_forum_stay_fetches():
    records = records_of([{"type": kind, "link": A, "content": PAGES[A]} for kind in ("question", "answer")])
    assert [record.url for record in records] == [A, A]


@pytest.mark.parametrize("role", ["assistant", "agent", "tool_call", "function_call", "tool_use", "system"])
@pytest.mark.parametrize("result_role", [None, "tool_result", "tool_output"])
def test_a_name_beside_arguments_is_a_call_whatever_the_role(role, result_role):
    call = {"role": role, "tool": "fetch", "args": {"url": A}}
    lines = [call, said(result_role, PAGES[A])] if result_role else [call | {"result": PAGES[A]}]
    assert outline(steps_of(*[said("user", TASK), *lines, said("assistant", ANSWER)])) == WHOLE_RUN


def test_what_a_model_says_beside_its_call_is_not_the_result():
    call = said("assistant", "Let me look.") | {"tool": "fetch", "args": {"url": A}}
    assert outline(steps_of(*[call, said("tool", PAGES[A])])) == [("model", "Let me look."), ("fetch", PAGES[A])]


@pytest.mark.parametrize("word", ["session", "thread", "conversation", "trace", "episode", "run"])
@pytest.mark.parametrize("ending", ["", "_id", "Id"])
def test_interleaved_runs_are_told_apart_by_any_name_for_a_run(word, ending):
    runs = [home_made("event", {"event": "answer", "text": ANSWER}, {word + ending: name}) for name in (0, "b")]
    steps = steps_of(*[line for pair in zip(*runs, strict=True) for line in pair])
    assert [outline(step for step in steps if step.run_id == name) for name in "0b"] == [WHOLE_RUN] * 2


def test_a_traceback_names_no_run():
    log = home_made("type", {"type": "answer", "text": ANSWER})
    log[1]["trace"] = "Traceback (most recent call last):\n  File ..."
    assert len({step.run_id for step in steps_of(*log)}) == 1
