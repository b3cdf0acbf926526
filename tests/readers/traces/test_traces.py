"""Every trace format tells the same story."""

import json

import polars as pl
import pytest
from logs import DATA, column, jsonl, only, verdicts
from stories import CALLS, PAGES, STORIES, TASK, anthropic, claude_code, mcp

import fetchaudit


def assert_tells_the_story(audit):
    assert sorted(verdicts(audit)) == ["BLOCKED", "OK"]
    assert only(audit.runs)["answer_state"] == "poisoned"
    assert "cites_unread" in column(audit.edges, "kind")
    assert column(audit.rejects, "reason") == []


@pytest.mark.parametrize("name", STORIES)
def test_formats_written_from_their_specs(scan, name):
    assert_tells_the_story(scan(STORIES[name]))
    assert_tells_the_story(scan({"whole.json": json.dumps(STORIES[name], indent=2)}))


@pytest.mark.parametrize("path", sorted((DATA / "sdk").iterdir()), ids=lambda path: path.stem)
def test_output_of_real_sdks(path):
    audit = fetchaudit.scan(path)
    assert_tells_the_story(audit)
    assert column(audit.steps, "kind").count("prompt") == 1


def test_phoenix_parquet(tmp_path):
    spans = [json.loads(line) for line in (DATA / "sdk/openinference-sdk-dump.jsonl").read_text().splitlines()]
    kept = ("name", "parent_id", "start_time", "end_time")
    rows = [
        {name: span[name] for name in kept}
        | {f"{group}.{key}": str(value) for group in ("context", "attributes") for key, value in span[group].items()}
        for span in spans
    ]
    pl.DataFrame(rows, infer_schema_length=None).write_parquet(tmp_path / "spans.parquet")
    assert_tells_the_story(fetchaudit.scan(tmp_path / "spans.parquet"))


def test_mcp_gives_verdicts_and_no_run(scan):
    desktop = "".join(
        f"2026-03-01T00:00:00Z [web] [info] Message from {'client' if 'method' in m else 'server'}: {json.dumps(m)}\n"
        for m in mcp()
    )
    for files in ({"mcp.jsonl": jsonl(mcp())}, {"mcp.log": desktop}):
        audit = scan(files)
        assert (verdicts(audit), column(audit.runs, "run_id")) == (["OK", "BLOCKED"], [])


def test_a_sub_agent_carries_its_state_to_the_parent(scan):
    parent = claude_code(anthropic("Task", lambda _: {"prompt": TASK}, [("job", "", "It will double.")], "Done."))
    child = claude_code(anthropic(), parent_tool_use_id="job")
    audit = scan([*parent[:2], *child, *parent[2:]])
    assert column(audit.runs, "parent_run_id") == [None, "s"]
    result = audit.steps.filter(run_id="s", kind="tool")
    assert (only(result)["state"], only(audit.edges.filter(kind="sub_agent"))["from_run"]) == ("poisoned", "s/job")


def test_a_note_of_the_harness_is_not_part_of_a_sub_agents_answer(scan):
    parent = claude_code(
        anthropic("Task", lambda _: {"prompt": TASK}, [("job", "", "Sorry.\nagentId: ad77b8b9")], "Done.")
    )
    parent[2]["tool_use_result"] = {"content": [{"type": "text", "text": "Sorry."}]}
    child = claude_code(anthropic()[:-1], parent_tool_use_id="job")
    audit = scan([*parent[:2], *child, *parent[2:]])
    assert only(audit.steps.filter(run_id="s/job", kind="answer"))["excerpt"] == "Sorry."


def test_a_call_that_returns_several_pages(scan):
    result = json.dumps({"results": [{"url": url, "raw_content": body} for url, body in PAGES.items()]})
    assert_tells_the_story(
        scan([{"messages": anthropic("tavily_extract", lambda _: {"urls": [*PAGES]}, [("c", "", result)])}])
    )


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("web_search", lambda url: {"query": url}),
        ("Bash", lambda url: {"command": f"curl -o page.html {url}"}),
        ("look", lambda url: {"where": {"at": url}}),
    ],
)
def test_calls_that_are_not_fetches(scan, tool, arguments):
    assert verdicts(scan([{"messages": anthropic(tool, arguments)}])) == []


def test_the_config_names_a_fetch_tool(scan):
    log = [{"messages": anthropic("look", lambda url: {"where": {"at": url}})}]
    assert_tells_the_story(scan(log, '[fetch_tools]\nlook = "where.at"'))


def test_missing_and_redacted_results_are_unjudged(scan):
    log = claude_code(anthropic(calls=[("a", "https://a.example/", "[REDACTED]"), CALLS[0]])[:4])
    audit = scan([*log, {"type": "new-kind-of-record", "sessionId": "s"}])
    assert (verdicts(audit), only(audit.runs)["unjudged"]) == (["UNJUDGED"] * 2, 2)


def test_a_tool_that_may_be_a_fetch_is_pointed_out(cli, write):
    assert "[fetch_tools]" in cli("scan", write([{"messages": anthropic("peek")}])).out


def test_conversations_that_share_a_file_stay_apart(scan):
    log = [message | {"conversation_id": name} for message in anthropic() for name in "ab"]
    assert scan(log).runs.select("run_id", "fetches").collect().rows() == [("a", 2), ("b", 2)]
