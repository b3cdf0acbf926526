"""A hit and a near miss for every rule, which a scan and a live gate have to agree on."""

import json

import pytest
from logs import column, fetch, history, verdicts

from fetchaudit import Gate
from fetchaudit.drift import DRIFT_RULES
from scripts.synthetic import pages
from scripts.synthetic.pages import article, feed, html, prose

STEADY = [feed(day, 20) for day in range(10)]
SWINGING = [feed(day, items) for day, items in enumerate([9, 30, 2, 14, 40, 1, 22, 5])]
CASINO = "<p>" + "Jackpot spins every night, bonus inside. " * 60
HOST = "https://site.example"


def text(chars, seed=1):
    return prose(seed, chars)[:chars].strip()


def crawl(*pairs):
    return [fetch(body, f"{HOST}/{path}", hour) for hour, (path, body) in enumerate(pairs)]


def crowd(other_chars, urls=5):
    others = [(f"other-{n}", text(chars, f"other {n}")) for n, chars in enumerate(other_chars)]
    return crawl(*others, *((f"item-{n}", text(600)) for n in range(urls)))


def dead_paths(*paths):
    return crawl(("a", article("a")), ("b", article("b")), *((path, article("home", 900)) for path in ("", *paths)))


def report(month):
    return html("Monthly report", f"<h1>Monthly report for {month}</h1><p>{prose('report', 300)}</p>")


def in_menus(words):
    menu = "".join(f'<li><a href="/{n}">{prose(n, 12)[:30]}</a></li>' for n in range(200))
    return html("Garden notes", f"<nav><ul>{menu}</ul></nav><main><h1>Notes</h1><p>{prose(1, words)}</p></main>")


def sizes(*chars):
    return history(map(text, chars))


APRIL = [("april", report("April"))] * 3
# The last fetch of the hit is flagged by that rule, and no fetch of the near miss by any.
EXAMPLES = [
    ("kind_changed", "no longer JSON", history([*STEADY, article(1)]), history([*STEADY[:2], article(1)])),
    (
        "keys_gone",
        "every key is gone",
        history([*STEADY, json.dumps({"greeting": prose(1, 140)})]),
        history([*STEADY, json.dumps({"updated": "now", "greeting": prose(1, 140)})]),
    ),
    ("list_emptied", "a steady list", history([*STEADY, feed(11, 0)]), history([*SWINGING, feed(11, 0)])),
    ("text_collapse", "steady", sizes(8000, 8500, 9000, 1900), sizes(8000, 8500, 9000, 2100)),
    ("text_collapse", "fixed, so a smaller drop counts", sizes(*[8000] * 5, 3100), sizes(*[8000] * 5, 3300)),
    (
        "text_collapse",
        "swinging, so it has to be deeper",
        sizes(8000, 16_000, 12_000, 1100),
        sizes(8000, 16_000, 12_000, 1300),
    ),
    (
        "text_collapse",
        "behind its menus",
        history([*[in_menus(400)] * 4, in_menus(60)]),
        history([*[in_menus(400)] * 4, in_menus(132)]),
    ),
    (
        "page_replaced",
        "another title",
        history([*[article(1)] * 5, html("Casino", CASINO)]),
        history([*[html("Casino", f"<p>{prose(1, 400)}")] * 5, html("Casino", CASINO)]),
    ),
    ("host_collapse", "two texts twice as long", crowd([1250, 1250]), crowd([1250, 1150])),
    (
        "host_collapse",
        "one page in all parts of a site",
        crawl(*((f"{folder}/page", text(600)) for folder in "abcde")),
        crawl(*((f"{folder}/page", f"{text(600)} Item {n}.") for n, folder in enumerate("abcde"))),
    ),
    ("host_collapse", "five URLs", crowd([5000, 5000]), crowd([5000, 5000], urls=4)),
    (
        "host_collapse",
        "the home page",
        dead_paths(*"cdefg"),
        dead_paths("en", "en-gb", "en-us", "index.html", "home", "c"),
    ),
    (
        "repeated_listing",
        "five page numbers",
        crawl(*((f"shop?page={n}", text(4000)) for n in range(1, 6))),
        crawl(*((f"shop?colour={n}", text(4000)) for n in range(1, 6))),
    ),
    (
        "wrong_page",
        "exactly another's text",
        crawl(("march", report("March")), *APRIL, ("april", report("March"))),
        crawl(("march", report("March")), *APRIL, ("april", report("May"))),
    ),
    (
        "wrong_page",
        "no second name for one page",
        crawl(("march", report("March")), *APRIL, ("april", report("March"))),
        crawl(("latest", report("April")), *APRIL, ("latest", report("May")), ("april", report("May"))),
    ),
]


def test_every_rule_has_an_example():
    assert {rule for rule, *_ in EXAMPLES} == DRIFT_RULES.keys()


@pytest.mark.parametrize(
    ("rule", "hit", "near_miss"), [pytest.param(rule, *logs, id=f"{rule}: {name}") for rule, name, *logs in EXAMPLES]
)
def test_a_hit_and_a_near_miss(scan, rule, hit, near_miss):
    elsewhere = [record | {"url": record["url"].replace("site.", "other.")} for record in near_miss]
    audit = scan([*hit, *elsewhere])
    assert column(audit.verdicts, "rule")[len(hit) - 1] == rule
    assert set(verdicts(audit)[len(hit) :]) == {"OK"}

    gate = Gate()
    live = [gate.check(record["body"], record["url"], 200) for record in (*hit, *elsewhere)]
    assert live[len(hit) - 1].rule == rule
    assert all(live[len(hit) :])


@pytest.mark.parametrize("rule", ["host_collapse", "wrong_page"])
def test_a_scope_turns_a_host_rule_off(scan, rule):
    hit = next(hit for name, _, hit, _ in EXAMPLES if name == rule)
    assert set(verdicts(scan(hit, f'[[scope]]\nhost = "site.example"\noff = ["{rule}"]'))) == {"OK"}


def test_the_home_page_that_dead_paths_serve_is_good_and_is_not_suggested(cli, write):
    home = html("Hotel Linden", f"<h1>Hotel Linden</h1><p>{prose('home', 48)}</p>")
    log = crawl(("a", article("a")), ("b", article("b")), *((path, home) for path in (*"cde", "", *"fg")))
    cli("scan", write(log))
    assert cli("refetch").out.split() == [f"{HOST}/{path}" for path in "cdefg"]
    assert cli("suggest").out == ""


def test_menus_do_not_make_a_stub_the_new_normal(scan):
    assert verdicts(scan(history([*[in_menus(400)] * 4, *[in_menus(60)] * 6])))[4:] == ["DRIFTED"] * 6


def test_text_that_a_redesign_moves_among_the_menus_is_not_lost(scan):
    moved = in_menus(60).replace("</nav>", f"<p>{prose(1, 340)}</p></nav>")
    assert set(verdicts(scan(history([*[in_menus(400)] * 4, moved])))) == {"OK"}


def test_a_home_page_that_has_been_longer_collapses_with_its_host(scan):
    walls = [(path, pages.unknown_wall(n)) for n, path in enumerate([*"cdef", ""])]
    assert verdicts(scan(crawl(("", article(0)), ("a", article(1)), *walls)))[2:] == ["DRIFTED"] * 5


def test_another_urls_text_is_flagged_whenever_it_comes_back_until_it_lasts(scan):
    wrong = ("april", report("March"))
    log = crawl(("march", report("March")), *APRIL, wrong, APRIL[0], *[wrong] * 5)
    assert "".join(verdict[0] for verdict in verdicts(scan(log))) == "OOOODODDDOO"
