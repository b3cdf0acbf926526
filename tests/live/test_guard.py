import asyncio
import functools
import inspect
import json
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest

from fetchaudit import Gate
from scripts.synthetic import pages

URL, PAGE, WALL = "https://site.example/page", pages.article(1), pages.challenge()
STOPPED = "[fetch unusable: BLOCKED] "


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
