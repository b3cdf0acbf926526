"""Redirects that are logged hop by hop, and fetches with no body that still tell how a page stands."""

import httpx
import pytest
from logs import column, fetch, history, verdicts

import fetchaudit
from scripts.synthetic import pages

SITE, PAGE = "https://site.example", pages.article(1)
FORM = "<title>Sign in</title><form>Username <input name=user> Password <input type=password> Log in</form>"


def hop(path, to, hour=None):
    return fetch("", SITE + path, hour, status=302, headers={"Location": to})


@pytest.mark.parametrize("order", [list, reversed])
@pytest.mark.parametrize(
    ("end", "body", "verdict"),
    [
        ("/login", FORM, "BLOCKED"),
        ("/gate", pages.challenge(), "BLOCKED"),
        ("/", PAGE, "ERROR_PAGE"),
        ("/new/item-4711", PAGE, "UNJUDGED"),
    ],
    ids=range(4),
)
def test_the_first_hop_takes_the_verdict_of_the_end(scan, order, end, body, verdict):
    records = [hop("/shop/item-4711", "../between"), hop("/between", f"{SITE}{end}"), fetch(body, SITE + end)]
    audit = scan({f"{number}.jsonl": [record] for number, record in enumerate(order(records))})
    found = dict(audit.verdicts.select("url", "verdict").collect().rows())
    assert (found[f"{SITE}/shop/item-4711"], found[f"{SITE}/between"]) == (verdict, "UNJUDGED")


def test_a_loop_of_redirects_ends(scan):
    assert verdicts(scan([hop("/a", "/b"), hop("/b", "/c"), hop("/c", "/b")])) == ["UNJUDGED"] * 3


def test_a_hook_judges_the_end_under_the_url_that_was_asked_for(cli):
    gate, results = fetchaudit.Gate(log="log.jsonl"), []

    def reply(asked):
        is_form = asked.url.path == "/login"
        return httpx.Response(200, html=FORM) if is_form else httpx.Response(302, headers={"location": "/login"})

    site = httpx.MockTransport(reply)
    hooks = {"response": [lambda response: results.append(response.read() * 0 or gate.check(response))]}
    for path in ("/p", "/login"):
        httpx.Client(transport=site, follow_redirects=True, event_hooks=hooks).get(SITE + path)
    expected = [(f"{SITE}/p", "UNJUDGED"), (f"{SITE}/p", "BLOCKED"), (f"{SITE}/login", "OK")]
    assert [(result.url, result.verdict) for result in results] == expected
    assert verdicts(fetchaudit.scan("log.jsonl", out="fetchaudit-out")) == [verdict for _, verdict in expected]
    assert cli("refetch").out.split() == [f"{SITE}/p"]


@pytest.mark.parametrize(
    ("first", "last", "is_broken"),
    [
        (PAGE, fetch("", hour=2, status=304), False),
        ("", fetch("", hour=2, status=304), True),
        (PAGE, hop("/page", "/moved", 2), False),
    ],
    ids=range(3),
)
def test_a_reply_with_no_body_can_show_that_a_page_works(cli, write, first, last, is_broken):
    logs = write([*history([first]), fetch("Busy", hour=1, status=503), last, fetch(PAGE, f"{SITE}/moved", 3)])
    audit = fetchaudit.scan(logs, out="fetchaudit-out")
    assert (any(column(audit.incidents, "open")), bool(cli("refetch").out)) == (is_broken, is_broken)
    assert ("Broken since" in cli("url", f"{SITE}/page").out) == is_broken
