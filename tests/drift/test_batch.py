import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from logs import column, fetch, history, only, verdicts

from scripts.synthetic import pages
from scripts.synthetic.pages import article, feed

PAGE, LONG = article(1), article(1, 3000)
STEADY = [feed(day, 20) for day in range(10)]


def crawl(bodies, hour=None):
    return [fetch(body, f"https://shop.example/item/{number}", hour) for number, body in enumerate(bodies)]


@pytest.mark.parametrize(
    ("past", "latest", "rule"),
    [
        ([LONG] * 3, pages.STUB, "text_collapse"),
        ([pages.markdown(1)] * 3, "# Terms\n\nSee the printed edition.", "text_collapse"),
        (STEADY, pages.STUB, "kind_changed"),
        (STEADY, json.dumps({"greeting": pages.prose(1, 140)}), "keys_gone"),
        (STEADY, feed(11, 0), "list_emptied"),
        ([PAGE] * 5, pages.html("Casino", "<p>" + "Jackpot spins every night, bonus inside. " * 60), "page_replaced"),
    ],
)
def test_a_fetch_that_its_history_contradicts(scan, past, latest, rule):
    audit = scan(history([*past, latest]))
    assert verdicts(audit) == ["OK"] * len(past) + ["DRIFTED"]
    assert column(audit.verdicts, "rule")[-1] == rule


@pytest.mark.parametrize(
    "bodies",
    [
        pytest.param([feed(day, items) for day, items in enumerate([9, 30, 2, 0, 14, 40, 1, 0, 22])], id="live feed"),
        pytest.param([article(1, words) for words in range(100, 3000, 300)], id="growth"),
        pytest.param([PAGE] * 6 + [article(1, 250)] * 6, id="redesign"),
        pytest.param(['{"ok": true}'] * 9, id="terse endpoint"),
        pytest.param([LONG] * 2 + [pages.STUB], id="too little history"),
        pytest.param([article(day) for day in range(12)], id="new story each time"),
    ],
)
def test_ordinary_change_is_quiet(scan, bodies):
    assert set(verdicts(scan(history(bodies)))) == {"OK"}


def test_a_page_of_the_day_is_flagged_only_until_it_is_known_to_rotate(scan):
    days = [pages.html(word, " ".join(f"{word}{n}" for n in range(300))) for word in ("ash", "elm", "fir", "oak")]
    assert verdicts(scan(history([page for page in days for _ in range(24)]))).count("DRIFTED") == 3


def test_the_reason_can_be_checked(scan):
    audit = scan(history(["word " * 400, "word " * 420, "word " * 410, "just this"]))
    assert column(audit.verdicts, "reason")[-1] == "9 characters of text; the last 3 fetches had 1,999 to 2,099"


def test_a_stub_never_becomes_normal_but_a_substantial_page_does(scan):
    assert verdicts(scan(history([LONG] * 4 + [pages.STUB] * 60)))[4:] == ["DRIFTED"] * 60
    assert verdicts(scan(history([LONG] * 4 + [PAGE] * 9)))[4:] == ["DRIFTED"] * 3 + ["OK"] * 6


def test_spellings_of_a_url_share_a_history_and_file_order_stands_in_for_time(scan):
    urls = ["https://Site.example/a#top", "http://site.example/a/", "https://site.example:443/a?utm_source=x"]
    log = [*(fetch(LONG, url) for url in urls), fetch(pages.STUB, "https://site.example/a?fbclid=1")]
    assert verdicts(scan(log)) == ["OK", "OK", "OK", "DRIFTED"]


def test_a_host_that_collapses_in_a_single_crawl(scan):
    audit = scan(crawl([*map(article, range(3)), *map(pages.unknown_wall, range(100, 106))]))
    assert verdicts(audit) == ["OK"] * 3 + ["DRIFTED"] * 6
    assert (only(audit.incidents)["url"], only(audit.incidents)["open"]) == (None, True)
    assert column(audit.verdicts, "fingerprint")[-1] == "a44c6148b6a92428", "stored fingerprints must never change"


def test_a_scope_on_other_urls_does_not_hide_a_collapse(scan):
    docs = [fetch(article(n), f"https://shop.example/docs/{n}") for n in range(3)]
    config = '[[scope]]\nurl = "*/docs/*"\noff = ["empty"]'
    assert verdicts(scan([*docs, *crawl(map(pages.unknown_wall, range(6)))], config))[3:] == ["DRIFTED"] * 6


def test_short_pages_that_differ_in_their_readings_are_different_pages(scan):
    gauges = [f"Station {n}. The water level is 3.{n} m and falling." for n in range(7)]
    assert set(verdicts(scan(crawl([*map(article, range(3)), *gauges])))) == {"OK"}


def test_replies_to_posts_are_not_compared(scan):
    assert set(verdicts(scan([row | {"method": "POST"} for row in history([*STEADY, '{"cart": 1}'])]))) == {"OK"}


def test_a_terse_json_stub_never_becomes_normal(scan):
    bodies = ['{"price": 5, "currency": "EUR", "sku": "a"}'] * 4 + ['{"notice": "back after lunch"}'] * 9
    assert verdicts(scan(history(bodies)))[4:] == ["DRIFTED"] * 9


def test_a_host_that_always_gives_one_short_reply_is_quiet(scan):
    assert set(verdicts(scan(crawl(["Thank you, we have your order."] * 12), "thresholds.score = 1"))) == {"OK"}


def test_an_incident_is_one_row_and_hosts_count_by_day(scan):
    audit = scan(history([PAGE] * 22 + [pages.challenge()] * 4 + [PAGE]))
    incident = only(audit.incidents)
    assert (incident["fetches"], incident["verdict"], incident["open"]) == (4, "BLOCKED", False)
    assert (incident["start"].hour, incident["end"].hour) == (22, 1)
    assert audit.hosts.select("fetches", "blocked", "silent").collect().rows() == [(24, 2, 2), (3, 2, 2)]


def test_what_suggest_prints_catches_the_wall_on_first_sight(cli, write, scan):
    cli("scan", write(crawl([*map(article, range(3)), *map(pages.unknown_wall, range(100, 106))])))
    later = [fetch(pages.unknown_wall(7), "https://shop.example/new"), fetch(PAGE)]
    assert verdicts(scan(later, cli("suggest").out)) == ["BLOCKED", "OK"]


bodies = st.sampled_from([LONG, LONG, LONG, PAGE, pages.STUB, pages.SHELL, feed(1, 9), pages.markdown(1)])
timed_logs = st.lists(st.tuples(st.integers(0, 1), bodies), min_size=8, max_size=30).map(
    lambda picks: [fetch(body, f"https://s.example/{n}", hour, id=str(hour)) for hour, (n, body) in enumerate(picks)]
)


def outcomes(audit):
    return set(audit.verdicts.select("record_id", "fetch_id", "verdict", "reason").collect().rows())


@settings(max_examples=15)
@given(timed_logs, st.randoms())
def test_splitting_and_shuffling_timed_logs_changes_no_verdict(scan, log, random):
    shuffled, cut = random.sample(log, len(log)), random.randrange(1, len(log))
    assert outcomes(scan({"a.jsonl": shuffled[:cut], "b.jsonl": shuffled[cut:]})) == outcomes(scan(log))


@settings(max_examples=15)
@given(timed_logs, st.integers(1, 29))
def test_later_fetches_never_change_an_earlier_verdict(scan, log, cut):
    assert outcomes(scan(log[:cut])) <= outcomes(scan(log))


@pytest.mark.parametrize(
    ("text", "verdict"), [("{} kettles in stock", "OK"), ("closed, so come again in {} minutes", "DRIFTED")]
)
def test_pages_that_differ_in_a_count_are_different_pages(scan, text, verdict):
    short = [f"<p>The main warehouse by the harbour says: {text.format(17 * n + 500)}.</p>" for n in range(6)]
    assert verdicts(scan(crawl([*map(article, range(3)), *short])))[3:] == [verdict] * 6
