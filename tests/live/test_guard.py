import asyncio
import functools
import inspect
import json
from collections import deque, namedtuple
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from http.client import HTTPMessage
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
from agent_logs import called, said
from logs import column, verdicts

from fetchaudit import Gate, Ledger, scan
from scripts.synthetic import pages

URL, PAGE, WALL = "https://site.example/page", pages.article(1), pages.challenge()
STOPPED = "[fetch unusable: BLOCKED] "
SHORT_WALL, URLS = "Just a moment... Enable JavaScript and cookies to continue", [f"{URL}/{name}" for name in "abc"]


@dataclass
class Query:
    url: str


def logged(*names):
    return [tuple(map(json.loads(line).get, names)) for line in Path("log.jsonl").read_text().splitlines()]


@pytest.fixture
def gate():
    return Gate(log="log.jsonl")


def test_a_guarded_tool_looks_the_same_to_a_framework(gate):
    def read(url: str, limit: int = 5) -> str:
        """Reads a page."""

    async def read_later(url: str) -> str:
        """Reads a page later."""

    for tool in (read, read_later):
        for look in (inspect.signature, inspect.getdoc, inspect.get_annotations, inspect.iscoroutinefunction):
            assert look(gate.guard(tool)) == look(tool)
        assert gate.guard(tool).__name__ == tool.__name__


@pytest.mark.parametrize("shape", [str, str.encode, lambda body: httpx.Response(200, text=body)])
def test_the_caller_gets_the_page_or_what_went_wrong(gate, shape):
    def read(url, body):
        return shape(body)

    async def read_later(url, body):
        return shape(body)

    for call in (
        gate.guard(read),
        gate.guard(functools.partial(read)),
        lambda *args: asyncio.run(gate.guard(read_later)(*args)),
        lambda *args: asyncio.run(gate.guard(lambda *args: read_later(*args))(*args)),
    ):
        assert (call(URL, PAGE), call(URL, WALL)[: len(STOPPED)]) == (PAGE, STOPPED)
    assert logged("url", "verdict") == [(URL, "OK"), (URL, "BLOCKED")] * 4


def test_usable_json_keeps_its_type(gate):
    for value in ({"price": 41.9}, [{"price": 41.9}], Query(URL)):
        assert gate.guard(lambda url, value=value: value)(URL) is value
    assert gate.guard(lambda url: {"error": "Rate limit exceeded"})(URL).startswith("[fetch unusable: ")
    assert gate.guard(lambda url: None)(URL).startswith("[no text] ")


def test_a_wall_inside_a_tools_own_json_is_stopped(gate):
    for value in ({"url": URL, "status": 200, "content": WALL}, {"html": WALL}, [{"type": "text", "text": WALL}]):
        assert str(gate.guard(lambda url, value=value: value)(URL)).startswith(STOPPED)
    good = {"url": URL, "status": 200, "content": PAGE}
    assert gate.guard(lambda url: good)(URL) is good


@pytest.mark.parametrize(
    "shape",
    [
        lambda found: list(found.values()),
        dict,
        lambda found: [
            {"url": url, "content": f"Title: \n\nURL Source: {url}\n\nMarkdown Content:\n{body}"}
            for url, body in found.items()
        ],
        lambda found: [
            httpx.Response(200, text=body, request=httpx.Request("GET", url)) for url, body in found.items()
        ],
        lambda found: {"results": [{"url": url, "content": body} for url, body in found.items()]},
        lambda found: json.dumps([{"url": url, "content": body} for url, body in found.items()]),
    ],
)
def test_each_of_several_pages_is_judged_by_itself(gate, shape):
    found = {f"{URL}/1": WALL, f"{URL}/2": pages.prose(1, 100), f"{URL}/3": pages.challenge("other")}
    shown = gate.guard(lambda urls: shape(found))(list(found))
    assert type(shown) is type(shape(found))
    assert (str(shown).count(STOPPED), found[f"{URL}/2"] in str(shown), "<html" in str(shown)) == (2, True, False)
    assert logged("url", "verdict") == list(zip(found, ["BLOCKED", "OK", "BLOCKED"], strict=True))


@pytest.mark.parametrize(
    "shape",
    [
        lambda body: (body, 200),
        lambda body: (200, body.encode()),
        lambda body: [200, {"server": "nginx"}, body],
        lambda body: (URL, body),
        lambda body: (body, None),
        lambda body: [body],
        lambda body: [(body, 200)],
        lambda body: {URL: body},
    ],
)
def test_a_body_is_found_beside_its_status_or_alone_in_a_list(gate, shape):
    good, bad = shape(PAGE), shape(SHORT_WALL)
    assert gate.guard(lambda url: good)(URL) is good
    stopped = gate.guard(lambda url: bad)(URL)
    assert (type(stopped), len(stopped), str(stopped).count(STOPPED)) == (type(bad), len(bad), 1)
    assert logged("url", "verdict") == [(URL, "OK"), (URL, "BLOCKED")]


def test_the_status_beside_a_body_counts(gate):
    text, status = gate.guard(lambda url: (PAGE, 500))(URL)
    assert (text[:16], status, logged("status")) == ("[fetch unusable:", 500, [(500,)])


@pytest.mark.parametrize("shape", [str, lambda body: (body, 200), lambda body: httpx.Response(200, text=body)])
@pytest.mark.parametrize(("gap", "verdict"), [(None, "UNJUDGED"), (TimeoutError(), "FETCH_ERROR")])
def test_a_failed_fetch_in_a_list_hides_no_wall(gate, shape, gap, verdict):
    good, wall, last = gate.guard(lambda urls: [shape(PAGE), shape(SHORT_WALL), gap])(URLS)
    assert (good in (PAGE, (PAGE, 200)), STOPPED in str(wall), last) == (True, True, gap)
    assert logged("url", "verdict") == list(zip(URLS, ["OK", "BLOCKED", verdict], strict=True))


def test_replies_may_come_in_any_order_and_without_a_body(gate):
    replies = [(URLS[2], 200, WALL), (URLS[0], 200, PAGE), (URLS[1], 404, None)]
    wall, good, missing = gate.guard(lambda urls: replies)(URLS)
    assert (wall[2][: len(STOPPED)], good, missing[2][:16]) == (STOPPED, replies[1], "[fetch unusable:")
    assert logged("url", "status") == [reply[:2] for reply in replies]


def test_a_list_with_no_garbage_is_left_as_it_is(gate):
    for value in ((PAGE, PAGE.encode(), None), [], [200, 404], ["red", "green"]):
        assert gate.guard(lambda urls, value=value: value)(URLS) is value


def as_json(bodies):
    return {"results": [{"url": url, "content": body} for url, body in zip(URLS, bodies, strict=True)]}


def as_sections(bodies):
    return "\n\n".join(f"Contents of {url}:\n{body}" for url, body in zip(URLS, bodies, strict=True))


def under_headers(bodies):
    return as_json(
        f"Title: \n\nURL Source: {url}\n\nMarkdown Content:\n{body}" for url, body in zip(URLS, bodies, strict=True)
    )


@pytest.mark.parametrize(
    "shape",
    [as_json, as_sections, under_headers, lambda bodies: [{"type": "text", "text": json.dumps(as_json(bodies))}]],
)
def test_a_wall_that_pages_share_is_replaced_in_each(gate, shape):
    text = pages.prose(1, 100)
    result = str(gate.guard(lambda urls: shape([text, WALL, WALL]))(URLS))
    assert (result.count(STOPPED), text in result, "<html" in result) == (2, True, False)


def test_a_wall_is_cut_out_and_a_good_page_that_quotes_it_stays(gate):
    value = under_headers([f"{pages.prose(1, 900)} It said: {SHORT_WALL}. {pages.prose(2, 900)}", *[SHORT_WALL] * 2])
    for result in (gate.guard(lambda urls: value)(URLS), json.loads(gate.guard(lambda urls: repr(value))(URLS))):
        good, *walls = result["results"]
        assert (good, [wall["content"][: len(STOPPED)] for wall in walls]) == (value["results"][0], [STOPPED] * 2)


class Slotted:
    __slots__ = ("stuff", "took")

    def __init__(self, stuff):
        self.stuff, self.took = stuff, 0.25


Reply = namedtuple("Reply", "address code payload")


@pytest.mark.parametrize("bodies", [(PAGE, WALL), (pages.prose(1, 100), SHORT_WALL)])
@pytest.mark.parametrize(
    "shape",
    [
        lambda body: (f"{URL}/", body),
        lambda body: ("https://www.site.example/page", 200, "OK", body, 0.25),
        lambda body: (200, HTTPMessage(), body.encode()),
        lambda body: (200, [("Server", "x")], body),
        lambda body: (body, {"source": URL, "day": date(2026, 1, 1)}),
        lambda body: ("Fetched it.", {"html": body}),
        lambda body: Reply(URL, 200, body),
        lambda body: {"url": URL, "status": 200, "content": bytearray(body.encode())},
        lambda body: {"stuff": body},
        lambda body: SimpleNamespace(got=SimpleNamespace(items=[Slotted(body)]), note={"status": "Access denied"}),
        lambda body: SimpleNamespace(status_code=200, headers={}, text=body),
        lambda body: deque([body]),
        Slotted,
    ],
)
def test_a_page_is_found_in_a_result_of_any_shape(gate, shape, bodies):
    good, bad = map(shape, bodies)
    assert gate.guard(lambda url: good)(URL) is good
    stopped = gate.guard(lambda url: bad)(URL)
    assert (STOPPED in repr(stopped), repr(bodies[1])[1:-1] in repr(stopped).replace(f'"{SHORT_WALL}"', "")) == (
        True,
        False,
    )
    assert isinstance(stopped, type(bad) if isinstance(bad, tuple) else (str, list))
    assert verdicts(scan("log.jsonl")) == ["OK", "BLOCKED"]


def test_the_headers_beside_a_body_count(gate):
    assert gate.guard(lambda url: (200, {"CF-Mitigated": "challenge"}, PAGE))(URL)[2].startswith(STOPPED)


def test_texts_that_match_no_url_are_still_judged(gate):
    assert [text[: len(STOPPED)] for text in gate.guard(lambda urls: [PAGE, WALL])(URLS)] == [
        PAGE[: len(STOPPED)],
        STOPPED,
    ]


def test_data_of_any_kind_comes_back_as_it_is(gate):
    looped = SimpleNamespace(name="Kettle", price=Decimal("41.9"))
    looped.owner = looped
    for value in ({"rates": {date(2026, 1, 1): 1.5, (1, 2): None}}, looped, (1.5, 2.5), {"ip": "10.0.0.1"}):
        assert gate.guard(lambda url, value=value: value)(URL) is value


@pytest.mark.parametrize("name", ["tool_call_id", "requestId", "timeout"])
def test_what_describes_the_call_is_no_part_of_what_was_asked(gate, name):
    bodies = iter([PAGE] * 3 + [pages.STUB])
    read = gate.guard(lambda url, **options: next(bodies))
    assert [read(URL, **{name: number}) for number in range(4)][-1].startswith("[fetch unusable: DRIFTED] ")


def test_a_fetch_in_a_log_a_trace_and_a_ledger_counts_once(gate):
    read, ledger = gate.guard(lambda url: WALL if url == URL else PAGE), Ledger()
    messages = [said("user", "How much?")]
    for number, url in enumerate([URL, URLS[0], URLS[0]]):
        messages += [
            called(("fetch", {"url": url}, f"c{number}")),
            said("tool", read(url)) | {"tool_call_id": f"c{number}"},
        ]
    Path("trace.json").write_text(json.dumps([*messages, said("assistant", f"It is 41.90, says {URL}")]))
    ledger.fetched("page", gate.check("", URLS[1]))
    ledger.save("steps.jsonl")
    audit = scan(["log.jsonl", "trace.json", "steps.jsonl"])
    assert (verdicts(audit), sum(column(audit.verdicts, "silent"))) == (["BLOCKED", "OK", "OK", "EMPTY_SHELL"], 2)
    assert set(column(audit.steps, "fetch_id")) - {None} == set(column(audit.verdicts, "fetch_id"))
    assert "poisoned" in column(audit.runs, "answer_state")


def test_an_exception_is_logged_and_goes_on(gate):
    @gate.guard
    async def read(url):
        raise TimeoutError("too slow")

    @gate.guard
    def read_strictly(url):
        httpx.Response(403, text=WALL, request=httpx.Request("GET", url)).raise_for_status()

    with pytest.raises(TimeoutError, match="too slow"):
        asyncio.run(read(URL))
    with pytest.raises(httpx.HTTPStatusError):
        read_strictly(URL)
    assert logged("tool", "status", "verdict") == [("read", None, "FETCH_ERROR"), ("read_strictly", 403, "BLOCKED")]


def test_the_url_is_found_among_the_arguments(gate):
    class Browser:
        @gate.guard
        def open(self, referer, url):
            return PAGE

    Browser().open("https://other.example/", URL)
    gate.guard(lambda context, page: PAGE)(object(), page=httpx.URL(URL))
    gate.guard(lambda query: PAGE)(Query(URL))
    gate.guard(lambda **options: PAGE)(url=URL, method="POST")
    gate.guard(lambda address=URL: PAGE)()
    gate.guard(lambda sku: httpx.Response(200, text=PAGE, request=httpx.Request("GET", URL)))("A1")
    assert logged("url") == [(URL,)] * 6
    assert logged("method")[3] == ("POST",)


def test_calls_with_other_options_are_not_compared(gate):
    bodies = iter([PAGE] * 3 + [pages.STUB] * 2)
    read = gate.guard(lambda url, start=0: next(bodies))
    assert [read(URL), read(URL), read(URL, 0), read(URL, start=5000)] == [PAGE] * 3 + [pages.STUB]
    assert read(URL).startswith("[fetch unusable: DRIFTED] ")


def test_what_cannot_be_guarded_is_refused(gate):
    def stream(url):
        yield PAGE

    with pytest.raises(TypeError, match="generator"):
        gate.guard(stream)
    with pytest.raises(TypeError, match="below other decorators"):
        gate.guard(Query(URL))
    with pytest.raises(TypeError, match="cannot judge"):
        gate.guard(lambda url: object())(URL)
