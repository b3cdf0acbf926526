"""Each rule carries a hit and a near miss."""

import msgspec
import numpy as np
import pytest
from bodies import judgements

from fetchaudit.gate import scoring
from fetchaudit.gate.rules import BY_NAME, RULES
from fetchaudit.gate.rules.base import EXAMPLE_URL
from fetchaudit.model.config import Scope
from fetchaudit.model.records import Fetch

HOME = "<h1>Harbour Stores</h1><p>Rope, paint and charts for small boats, on the quay since 1921.</p>"


def judged(example, **config):
    fetch = Fetch(EXAMPLE_URL, example, 200) if isinstance(example, str) else example
    return judgements(fetch, **config)[0]


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.name)
def test_a_rule_takes_its_hit_spares_its_near_miss_and_can_be_turned_off(rule):
    hit = judged(rule.hit)
    assert (hit.rule, hit.verdict) == (rule.name, rule.verdict)
    assert hit.reason
    assert judged(rule.hit, off=(rule.name,)).rule != rule.name
    missed = judged(rule.near_miss)
    assert missed.rule != rule.name
    assert missed.verdict == "OK" or rule.find, missed


def test_the_scorer_quotes_the_passage_that_weighed_most():
    menu = "".join(f'<a href="/{word}">{word}</a>' for word in ("Rope", "Paint", "Charts", "Hire", "Contact"))
    found = judged(f"<title>Harbour Stores</title>{menu}<p>Sorry, the page that you asked for does not exist.</p>")
    assert found.reason.startswith('"Sorry, the page that you asked for does not exist." on a page of')
    assert 0.5 <= found.score <= 1


def test_a_score_is_given_to_each_judged_body_and_no_other():
    assert 0 <= judged(HOME).score < 0.5
    assert judged("").score == 1
    assert judged(Fetch(EXAMPLE_URL, None, 500)).score is None
    assert judged(Fetch(EXAMPLE_URL, "", 204)).score is None


def test_the_threshold_can_be_set_for_one_host():
    strict = (Scope(host="site.example", thresholds={"score": 0}),)
    assert judged(HOME, scope=strict).verdict != "OK"
    assert judged(Fetch("https://other.example/", HOME), scope=strict).verdict == "OK"


@pytest.mark.parametrize(("name", "limit"), [("not_found", "short_chars"), ("reader_captcha", "tiny_chars")])
def test_a_lower_limit_spares_a_longer_page(name, limit):
    assert judged(BY_NAME[name].hit, thresholds={limit: 5}).rule != name


@pytest.mark.parametrize(
    ("asked", "final", "verdict"),
    [
        ("/docs/guide/install", "/", "ERROR_PAGE"),
        ("/jobs/552901-support-engineer", "/jobs", "ERROR_PAGE"),
        ("/job/552901/support-engineer", "/search?sort=latest", "ERROR_PAGE"),
        ("/about", "/404", "ERROR_PAGE"),
        ("/about", "/", "OK"),
        ("/en/index.html", "/", "OK"),
        ("/docs/latest/index.html", "/docs/", "OK"),
        ("/p/552901/old-name-of-it", "/products/552901", "OK"),
        ("/blog/2024/how-to-tie-knots", "/posts/how-to-tie-knots", "OK"),
        ("/2024/how-to-tie-knots/amp", "/2024/how-to-tie-knots", "OK"),
    ],
)
def test_redirects_within_a_site(asked, final, verdict):
    fetch = Fetch(f"https://site.example{asked}", HOME, 200, final_url=f"https://site.example{final}")
    assert judged(fetch).verdict == verdict


@pytest.mark.parametrize("charset", ["latin-1", "cp1252", "cp1251", "mac_roman"])
@pytest.mark.parametrize(
    "text",
    [
        "Το πλοίο φεύγει από τη βόρεια προβλήτα κάθε ώρα. ",
        "渡轮每小时从北码头出发，直到天黑为止。",
        "배는 매시간 북쪽 부두에서 출발합니다. ",
    ],
)
def test_another_script_in_the_wrong_charset_is_garbled(text, charset):
    assert judged(text * 4).verdict == "OK"
    assert judged((text * 4).encode().decode(charset, "ignore")).verdict == "GARBLED"


def test_a_few_wrong_accents_leave_a_page_usable():
    assert (
        judged(("Die Fähre fährt stündlich vom Nordkai, außer an Feiertagen. " * 4).encode().decode("latin-1")).verdict
        == "OK"
    )


def test_a_part_that_was_asked_for_is_not_cut():
    cut = Fetch(EXAMPLE_URL, BY_NAME["cut_markup"].hit, 206)
    assert judged(cut).verdict == "OK"
    assert judged(msgspec.structs.replace(cut, content_length=5000)).verdict == "TRUNCATED"
    assert judged(Fetch(EXAMPLE_URL, "", 200, method="DELETE")).verdict == "UNJUDGED"


def test_an_apis_message_needs_a_surer_score_than_a_page(monkeypatch):
    monkeypatch.setattr(scoring, "likelihoods", lambda wording, shapes, urls, weights: np.full(len(urls), 0.6))
    reply, page = judged('{"message": "The tide turns at noon"}'), judged("<p>The tide turns at noon.</p>")
    assert (reply.verdict, reply.score, page.verdict != "OK", page.score) == ("OK", 0.36, True, 0.6)


@pytest.mark.parametrize("reply", ["Order saved ref ab", "All systems normal", "Tide high at noon", "Job queued id xk"])
def test_a_few_plain_words_from_an_endpoint_are_no_shell(reply):
    assert judged(reply).verdict == "OK"
