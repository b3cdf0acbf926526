import json
import random

import pytest

from fetchaudit.extract.envelopes import open_envelope
from fetchaudit.extract.envelopes.literals import read_literal
from fetchaudit.extract.envelopes.text import TEXT_ENVELOPES
from fetchaudit.model.enums import ToolWarning
from fetchaudit.model.records import Fetch

URL, OTHER, THIRD = "https://quay.example/tides", "https://quay.example/fees", "https://quay.example/map"
PAGE = "Spring tides reach 4.85 metres, and the \"north\" lock isn't open then.\nCall ahead, s'il vous plaît."


def opened(body, tool="fetch", **fields):
    return open_envelope(Fetch(URL, body if isinstance(body, str) else json.dumps(body), tool=tool, **fields))


def block(text):
    return {"type": "text", "text": text}


AROUND_A_PAGE = {
    "blocks": lambda page: [block(page)],
    "mcp": lambda page: {"content": [block(page)], "isError": False},
    "resource": lambda page: {"content": [{"type": "resource", "resource": {"uri": URL, "text": page}}]},
    "output": lambda page: {"output": page},
    "title and content": lambda page: {"title": "Tides", "content": page},
    "status and body": lambda page: {"status_code": 200, "body": page, "took": 3},
    "one of results": lambda page: {"results": [{"url": URL + "/", "raw_content": page}], "failed_results": []},
    "markdown last": lambda page: {"metadata": {"sourceURL": URL}, "markdown": page},
    "typed value": lambda page: {"type": "json", "value": {"url": URL, "content": page}},
    "json in a block": lambda page: [block(json.dumps({"url": URL, "content": page, "routed": None}))],
    "dict repr": lambda page: repr({"url": URL, "text": page}),
    "documents": lambda page: f"[Document(metadata={{'source': {URL!r}}}, page_content={page!r})]",
    "model str": lambda page: f"markdown={page!r} html=None metadata=Meta(url={URL!r}, kind=<Kind.A: 'a'>)",
    "all at once": lambda page: "meta=None content=[TextContent(type='text', text={!r})] isError=False".format(
        json.dumps({"content": [block(f"Contents of {URL}:\n{page}")]})
    ),
    "shell": lambda page: [{"stdout": page, "stderr": "", "outcome": {"type": "exit", "exit_code": 0}}],
    "jina": lambda page: f"Title: Tides\n\nURL Source: {URL}\n\nMarkdown Content:\n{page}",
    "text browser": lambda page: f"Address: {URL}\nTitle: Tides\n=======================\n{page}",
    "labels": lambda page: f"Detailed Results:\n\nTitle: Tides\nURL: {URL}\nContent: undefined\nRaw Content: {page}",
    "heading": lambda page: f"The following text is scraped website content:\n\n{page}",
    "front matter": lambda page: f"---\nmeta-viewport: wide\ntitle: Tides\n---\n{page}",
    "curl": lambda page: f"HTTP/2 200\r\nserver: x\r\n\r\n{page}",
    "screenshot": lambda page: f"Here is a screenshot of [Tides]({URL}).\nOCR has detected the following text:\n{page}",
}


@pytest.mark.parametrize("page", [PAGE, ""], ids=["page", "nothing"])
@pytest.mark.parametrize("name", AROUND_A_PAGE)
def test_the_page_comes_out_whole(name, page):
    (found,) = opened(AROUND_A_PAGE[name](page))
    assert (found.url, found.body, found.error) == (URL, page, None)


@pytest.mark.parametrize("tool", [None, "fetch", "Bash"])
@pytest.mark.parametrize(
    "reply",
    [
        {"id": 1, "userId": 7, "title": "A post", "body": ""},
        {"url": URL, "title": "A bug", "body": "", **{f"field_{letter}": 1 for letter in "abcdefgh"}},
        {"results": [{"url": OTHER, "title": "A hit", "text": "words"}]},
        [{"id": 3, "text": "a comment"}],
        {"data": {"price": 3}, "status": 200},
        {"data": []},
        {"results": []},
        {"status": "ok", "results": [], "errors": []},
        {"error": "rate limited"},
        {"type": "doc", "content": [{"type": "paragraph", "content": [block("words")]}]},
    ],
)
def test_an_apis_own_reply_stays_as_it_is(reply, tool):
    assert opened(reply, tool) == [Fetch(URL, json.dumps(reply), tool=tool)]


@pytest.mark.parametrize(
    ("result", "error"),
    [
        ({"content": [block("no route")], "isError": True}, "no route"),
        ({"type": "error-text", "value": "socket hang up"}, "socket hang up"),
        ({"type": "web_fetch_tool_result_error", "error_code": "unavailable"}, "unavailable"),
        ({"url": URL, "success": False, "message": "timed out"}, "timed out"),
        ({"results": [], "failed_results": [{"url": URL, "error": "refused"}]}, "refused"),
        ("<tool_use_error>It never ran</tool_use_error>", "It never ran"),
        (f"Could not reach {URL}.", f"Could not reach {URL}."),
        (f"HTTP 404 for {URL}.", f"HTTP 404 for {URL}."),
    ],
)
def test_a_failure_flag_becomes_the_error(result, error):
    assert [page.error for page in opened(result)] == [error]


def test_a_tool_that_lists_neither_a_page_nor_a_failure_got_nothing():
    assert [page.body for page in opened({"results": [], "failed_results": []})] == [""]


def test_what_the_envelope_says_is_kept():
    (page,) = opened({"markdown": PAGE, "metadata": {"statusCode": 404, "title": "Gone"}}, None)
    assert (page.envelope, page.envelope_status, page.envelope_title) == ("firecrawl", 404, "Gone")
    (page,) = opened(f"Title: x\nURL Source: {URL}\nWarning: This page maybe requiring CAPTCHA\nMarkdown Content:\nx")
    assert page.envelope_warning == ToolWarning.CAPTCHA
    (page,) = opened(f"### Page\n- Page URL: {URL}\n### Snapshot\n- [Snapshot](page.yml)")
    assert (page.body, page.envelope_warning) == (None, ToolWarning.NO_SNAPSHOT)
    assert opened({"url": URL, "crawled_content": "x" * 1000})[0].tool_cap == 1000
    assert opened("# " + "x" * 4094, "web_fetch")[0].tool_cap == 4096
    assert opened({"title": "Page", "content": "<html><title>Wait</title></html>"})[0].envelope_title is None
    assert opened(PAGE, "WebFetch")[0].summary
    assert opened(PAGE, "visit_page")[0].pageable


@pytest.mark.parametrize(
    "result",
    [
        {"results": [{"url": OTHER, "text": "Fees"}, {"url": URL, "text": PAGE}]},
        [block(f"URL: {OTHER}\nFees"), block(f"URL: {URL}\n{PAGE}")],
        f"# Fees\nURL: {OTHER}\n\nFees\n\n# Tides\nURL: {URL}\n\n{PAGE}\n",
    ],
)
def test_several_pages_go_by_their_urls_and_one_left_out_failed(result):
    pages = opened(result, also_asked=(OTHER, THIRD))
    assert {page.url: (page.body, bool(page.error)) for page in pages} == {
        URL: (PAGE, False),
        OTHER: ("Fees", False),
        THIRD: (None, True),
    }


def test_pages_that_cannot_be_told_apart_are_given_to_no_url():
    pages = opened(PAGE * 9, also_asked=(OTHER,))
    assert [(page.url, page.body, page.error) for page in pages] == [(URL, None, None), (OTHER, None, None)]


def test_a_live_gates_notice_gives_back_its_verdict():
    (page,) = opened([block("[fetch unusable: BLOCKED] a wall")])
    assert (page.body, page.logged_verdict, page.absence, page.stopped) == (None, "BLOCKED", "a wall", True)
    (page,) = opened("[no text] status 204 needs no body", None)
    assert (page.body, page.absence, page.stopped) == (None, "status 204 needs no body", False)


def test_an_envelope_that_the_log_wrapped_or_cut_still_opens():
    assert opened(f'{{"url":\n"{URL}", "content": "High\nwater at')[0].body == "High\nwater at"


def test_literals_are_read_as_python_wrote_them():
    value = {"a": [1, None, True, "it's \\ \x00 \U0001f30a \ud7ff"], "b": {"c": '"'}}
    assert read_literal(repr(value)) == read_literal(json.dumps(value)) == value
    assert read_literal("{'a': 1} and more") is None


def test_no_damage_to_an_envelope_raises():
    chance = random.Random(1)
    for wrap in AROUND_A_PAGE.values():
        result = wrap(PAGE)
        text = result if isinstance(result, str) else json.dumps(result)
        for _ in range(60):
            start = chance.randrange(len(text))
            damaged = text[:start] + chance.choice('{}[]()":,\\=') + text[start + chance.randrange(20) :]
            assert opened(damaged, also_asked=chance.choice([(), (OTHER,)]))


@pytest.mark.parametrize(
    "page", ["HTTP 404 is the status of a missing page.", "Error pages explained\n\nSee " + URL, "x=1"]
)
def test_a_page_that_starts_like_a_notice_stays_as_it_is(page):
    assert opened(page) == [Fetch(URL, page, tool="fetch")]


@pytest.mark.parametrize("envelope", TEXT_ENVELOPES, ids=lambda envelope: envelope.name)
def test_each_known_envelope_opens_its_example(envelope):
    (page,) = opened(envelope.example)
    assert page.envelope == envelope.name
    assert page.error or (page.body or "").strip() in ("", "High water is at noon, and the slip is clear.")
