import gzip

import httpx
import pytest
import requests
from scrapy import Request
from scrapy.http import Headers, HtmlResponse

from fetchaudit import Gate, sanity_check
from scripts.synthetic import pages
from scripts.synthetic.server import serve

URL, PAGE = "https://site.example/page", pages.article(1)
CLIENTS = {
    "httpx": httpx.get,
    "requests": requests.get,
    "scrapy": lambda url: HtmlResponse(url, body=httpx.get(url).content),
}


def from_httpx(status=200, method="GET", **options):
    return httpx.Response(status, request=httpx.Request(method, URL), **options)


@pytest.mark.parametrize("client", CLIENTS)
def test_a_response_is_judged_by_its_body(client):
    with serve({"/wall": pages.challenge(), "/good": PAGE}.get) as origin:
        wall, good = (CLIENTS[client](f"{origin}/{path}") for path in ("wall", "good"))
    assert (Gate().check(wall).verdict, Gate().check(wall).url) == ("BLOCKED", f"{origin}/wall")
    assert (Gate().check(good).observation, sanity_check(wall)[0]) == (PAGE, "BLOCKED")


def test_a_response_gives_its_status_and_arguments_override_it():
    assert Gate().check(from_httpx(500, text=PAGE)).verdict == "FETCH_ERROR"
    result = Gate().check(from_httpx(500, text=PAGE), httpx.URL("https://other.example/"), 200)
    assert (result.verdict, result.url) == ("OK", "https://other.example/")
    assert Gate().check(httpx.Response(200, text="")).verdict == "EMPTY_SHELL"
    assert Gate().check(from_httpx(method="HEAD")).verdict == "UNJUDGED"


def test_a_redirected_response_belongs_to_the_url_that_was_asked_for():
    login, body = "https://site.example/login?next=/page", pages.html("Site", "<p>Welcome back to the site.</p>")
    by_httpx = httpx.Response(200, request=httpx.Request("GET", login), text=body, history=[from_httpx(302)])
    by_scrapy = HtmlResponse(login, body=body.encode(), request=Request(login, meta={"redirect_urls": [URL]}))
    expected = Gate().check(body, URL, 200, final_url=login)
    assert Gate().check(by_httpx) == Gate().check(by_scrapy) == expected
    assert expected.verdict == "BLOCKED"


def test_a_response_is_decoded_once_and_by_its_charset():
    page = pages.article(1, fact="Цена: сорок рублей")
    headers = {"Content-Type": "text/html; charset=koi8-r", "Content-Encoding": "gzip"}
    response = from_httpx(content=gzip.compress(page.encode("koi8-r")), headers=headers)
    assert Gate().check(response).observation == page


@pytest.mark.parametrize("shape", [dict, Headers, httpx.Headers, lambda headers: list(headers.items())])
def test_headers_count_in_every_shape(shape):
    assert Gate().check(PAGE, URL, headers=shape({"CF-Mitigated": "challenge"})).verdict == "BLOCKED"


@pytest.mark.parametrize("shape", [bytearray, memoryview])
def test_buffers_are_bytes(shape):
    assert (Gate().check(shape(PAGE.encode())).observation, sanity_check(shape(b""))[0]) == (PAGE, "EMPTY_SHELL")


@pytest.mark.parametrize("value", [object(), 200, {"price": 1}, [PAGE], httpx.Request("GET", URL), Request(URL)])
def test_anything_else_is_refused(value):
    for check in (Gate().check, sanity_check):
        with pytest.raises(TypeError, match=type(value).__name__):
            check(value)


def test_replies_to_a_post_are_not_compared():
    gate = Gate()
    for _ in range(3):
        gate.check(PAGE, URL)
    assert gate.check(pages.STUB, URL, method="post").verdict == "OK"
    assert gate.check(from_httpx(method="POST", text=pages.STUB)).verdict == "OK"
    assert gate.check(pages.STUB, URL, method="GET").verdict == "DRIFTED"
