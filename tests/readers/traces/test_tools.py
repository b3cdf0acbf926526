import pytest
from agent_logs import A, B, bodies, one_call, said, steps_of, unread


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("mcp__web__fetch", {"url": A}),
        ("readWebsiteContent", {"website_url": A}),
        ("scrape", {"target": A}),
        ("web.run", {"open": [{"ref_id": A}]}),
        ("read_pdf", {"url": A}),
        ("get_research_page", {"url": A}),
        ("call_tool", {"tool_name": "fetch", "arguments": {"url": A}}),
        ("Bash", {"command": f"curl -sL {A} | head -50"}),
        ("Bash", {"command": f"python3 -c \"import requests; print(requests.get('{A}').text)\""}),
        ("run_python", {"code": f"url = '{A}'\nreply = httpx.get(url)\nprint('Page:', reply.text[:500])"}),
        ("python_interpreter", f"visit_webpage(url='{A}')"),
    ],
)
def test_a_fetch(tool, arguments):
    steps = one_call(tool, arguments)
    assert (bodies(steps), unread(steps)) == ({A: "Some text."}, [])


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("web_search", {"query": A}),
        ("download_file", {"url": A}),
        ("create_bookmark", {"url": A}),
        ("http_request", {"url": A, "method": "POST"}),
        ("fetch_stock_price", {"symbol": "PORT"}),
        ("extract_names", {"text": "Ships"}),
        ("Task", {"prompt": f"Look into {A}"}),
        ("reflect", {"sources": [A, B]}),
        ("browser_type", {"text": A}),
        ("browser_click", {"ref": "e1"}),
        ("Bash", {"command": f"wget {A}; git clone {B}"}),
        ("python", {"code": f"open('a.pdf', 'wb').write(requests.get('{A}').content)"}),
        ("python", {"code": f"sources = {{'a': '{A}'}}\nprint(sources.get('a'))"}),
    ],
)
def test_neither_a_fetch_nor_unread(tool, arguments):
    steps = one_call(tool, arguments)
    assert (bodies(steps), unread(steps)) == ({}, [])


@pytest.mark.parametrize(
    ("tool", "arguments", "advice"),
    [
        ("peek", {"url": A}, "[fetch_tools]"),
        ("peek", {"at": A}, "[fetch_tools]"),
        ("open_webpage", {"result_number": 2}, "[fetch_tools]"),
        ("Bash", {"command": f"curl -s {A} | grep ships"}, "print the page alone"),
        ("Bash", {"command": 'for u in $(cat list); do curl -s "$u"; done'}, "log each fetch"),
        ("python", {"code": f"print(len(requests.get('{A}').text))"}, "print the page alone"),
        ("python", {"code": "print(visit_webpage(hits[0].url))"}, "log each fetch"),
    ],
)
def test_unread_with_advice(tool, arguments, advice):
    steps = one_call(tool, arguments)
    assert not any(bodies(steps).values())
    (why,) = unread(steps)
    assert advice in why


def test_a_page_whose_call_is_missing_is_unread():
    assert len(unread(steps_of([said("tool", "<html><p>Ships</p></html>"), said("assistant", "Many.")]))) == 1


def test_a_browsers_action_takes_its_url_from_the_result():
    assert bodies(one_call("page_down", {}, f"Address: {A}\n=======================\nShips")) == {A: "Ships"}


def test_a_question_about_the_page_makes_the_result_a_summary():
    assert [step.fetch.summary for step in one_call("fetch_url", {"url": A, "prompt": "Why?"}) if step.fetch] == [True]
