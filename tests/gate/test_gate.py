import base64
import json

import pytest
from bodies import judgements
from hypothesis import given
from hypothesis import strategies as st
from logs import DATA, column, fetch, only, verdicts

import fetchaudit
from fetchaudit import Gate, sanity_check
from fetchaudit.model.records import Fetch
from scripts.synthetic import pages
from scripts.synthetic.pages import article, html

PAGE = article(1)
MENU = "".join(f'<a href="/{word}">{word.title()} services</a>' for word in pages.WORDS * 2)
URL = "https://site.example/page"

GOOD = {
    "article": PAGE,
    "comment form captcha": PAGE.replace("</main>", '<div class="g-recaptcha"></div></main>'),
    "passive vendor script": PAGE.replace("</body>", '<script src="/cdn-cgi/challenge-platform/x.js"></script></body>'),
    "article about walls": article(2, 900, 'Seeing "Access denied" or "Verify you are human" is common.'),
    "optional closing tags": PAGE.removesuffix("</body></html>"),
    "short page": html("Hours", "<h1>Opening hours</h1><p>Monday to Friday, nine to five.</p>"),
    "help about limits": html("Errors", "<h1>Errors</h1><p>You get a 429 when you are rate limited.</p>"),
    "roadworks": html("Roads", "<h1>Roads</h1><p>The bridge is closed for maintenance until Friday.</p>"),
    "protected form": html("Contact", "<p>12 High Street. This site is protected by reCAPTCHA.</p>"),
    "out of stock": html("Mug", "<h1>Mug</h1><p>$12.99. Sorry, this item is temporarily unavailable.</p>"),
    "trade prices": html("Bolt", "<h1>M8 bolt</h1><p>Zinc plated, box of 200. Please log in to see prices.</p>"),
    "noscript beside content": html(
        "Hours", f"<noscript>Enable JavaScript</noscript><h1>Hours</h1><p>{pages.prose(1, 24)}</p>"
    ),
    "terse JSON": '{"ok": true}',
    "JSON with brackets in a string": '{"note": "open { and ["}',
    "robots file": "# Generated\nUser-agent: *\nDisallow: /wiki/Special:Search",
    "record of a status": '{"probe": "front page", "status": 404, "message": "Gone"}',
    "record of a failure": '{"job": "b12", "status": "failed", "error": "Tests timed out", "duration": 312}',
    "polling reply": '{"status": "pending", "message": "Job is queued, please wait"}',
    "empty list": html("Careers", "<h1>Careers</h1><p>There are no open positions. Please check back later.</p>"),
    "plain word": "pong",
    "feed": '<?xml version="1.0"?><rss><item><title>Tide tables</title></item></rss>',
    "Markdown": pages.markdown(1),
    "blank lines first": "\n" * 5000 + PAGE + " " * 5000,
    "pageable": f"Contents of {URL}:\n{pages.prose(1, 90)}\n\n<error>Content truncated. Call the fetch tool with a "
    "start_index of 5000 to get more content.</error>",
}
BAD = {
    "cloudflare": (pages.challenge(), "BLOCKED"),
    "datadome": (html("site.example", '<script src="https://ct.captcha-delivery.com/c.js"></script>'), "BLOCKED"),
    "akamai": (html("Access Denied", "<h1>Access Denied</h1>You don't have permission to access this."), "BLOCKED"),
    "cookie script": ('<html><script>document.cookie="a=1";location.reload()</script></html>', "BLOCKED"),
    "login": (html("Sign in", '<form><input name="user"><input type="password">Sign in</form>'), "BLOCKED"),
    "rate limit": (html("Too Many Requests", "<p>You have sent too many requests.</p>"), "BLOCKED"),
    "geographic": (html("Sorry", "<p>This site is not available in your country.</p>"), "BLOCKED"),
    "Russian wall": (html("Доступ запрещен", "<h1>Доступ запрещен</h1>"), "BLOCKED"),
    "reader wrapper": (f"Title: Just a moment...\n\nURL Source: {URL}\n\nMarkdown Content:\nWait", "BLOCKED"),
    "empty": ("", "EMPTY_SHELL"),
    "skeleton": (pages.SHELL, "EMPTY_SHELL"),
    "noscript": (html("App", "<noscript>You need to enable JavaScript to run this app.</noscript>"), "EMPTY_SHELL"),
    "wrapper around nothing": (f"Contents of {URL}:\n", "EMPTY_SHELL"),
    "cut HTML": (pages.cut(PAGE), "TRUNCATED"),
    "cut in a script": (PAGE.replace("</body></html>", "<script>let a = '<p>"), "TRUNCATED"),
    "cut JSON": (pages.feed(1, 9)[:-30], "TRUNCATED"),
    "cut XML": ('<?xml version="1.0"?><rss><item><title>Tide', "TRUNCATED"),
    "cut notice": (pages.markdown(1) + "\n[content truncated]", "TRUNCATED"),
    "soft 404": (pages.NOT_FOUND, "ERROR_PAGE"),
    "404 inside menus": (
        html("Agency", f"{MENU}<h1>Hmm</h1><p>Sorry, that link is mistyped or has moved.</p>"),
        "ERROR_PAGE",
    ),
    "German 404": (html("Seite nicht gefunden", "<h1>Seite nicht gefunden</h1>"), "ERROR_PAGE"),
    "Japanese 404": (html("ページが見つかりません", "<h1>ページが見つかりません</h1>"), "ERROR_PAGE"),
    "maintenance": (pages.MAINTENANCE, "ERROR_PAGE"),
    "parked": (html("site.example", "<p>This domain is for sale.</p>"), "ERROR_PAGE"),
    "API error in Finnish": ('{"status": 503, "message": "Palvelu nukkuu"}', "ERROR_PAGE"),
    "API error": ('{"error": "backend unreachable"}', "ERROR_PAGE"),
    "GraphQL error": ('{"data": null, "errors": [{"message": "no such field"}]}', "ERROR_PAGE"),
    "an object's name": ("<Response [200]>", "EMPTY_SHELL"),
    "a client's exception": ("HTTPSConnectionPool(host='a.example', port=443): Read timed out.", "FETCH_ERROR"),
    "gzip": (pages.garbled(PAGE), "GARBLED"),
    "PDF": ("%PDF-1.7\n1 0 obj", "GARBLED"),
    "tool failure": (f"Failed to fetch {URL} - status code 500", "FETCH_ERROR"),
}


@pytest.mark.parametrize("name", GOOD)
def test_good_pages_pass(name):
    assert sanity_check(GOOD[name], URL, 200)[0] == "OK"


@pytest.mark.parametrize("name", BAD)
def test_garbage_is_named(name):
    body, verdict = BAD[name]
    assert sanity_check(body, URL, 200)[0] == sanity_check(body)[0] == verdict


def test_a_body_is_judged_alike_alone_and_in_a_batch(scan):
    bodies = [
        *GOOD.values(),
        *(body for body, _ in BAD.values()),
        html("A &amp; B", f"<p>{'fish &amp; chips ' * 400}</p>"),
    ]
    audit = scan([fetch(body, f"https://h{number}.example/") for number, body in enumerate(bodies)])
    together = zip(verdicts(audit), column(audit.verdicts, "reason"), strict=True)
    assert list(together) == [sanity_check(body, URL, 200) for body in bodies]


@pytest.mark.parametrize(
    ("summary", "verdict"),
    [
        ("The provided content is mostly JavaScript, but it does give the fares: 4.50 single, 8 return.", "OK"),
        ("I'm unable to read the timetable, which is in a binary/compressed format.", "GARBLED"),
        ("The course is mostly about CSS and JavaScript, and takes six weeks.", "OK"),
    ],
)
def test_a_summary_that_describes_what_it_got_instead(summary, verdict):
    fetches = [Fetch(URL, summary, tool="WebFetch", summary=True)]
    assert judgements(*fetches)[0].verdict == verdict


def test_a_long_number_holds_no_status():
    assert len({Gate().check(pages.unknown_wall(ticket)).score for ticket in (5404, 1403, 7777)}) == 1


def test_faults_reported_against_other_tools():
    audit = fetchaudit.scan(DATA / "reported/cases.jsonl")
    found = dict(zip(column(audit.verdicts, "record_id"), verdicts(audit), strict=True))
    labels = [json.loads(line) for line in (DATA / "reported/labels.jsonl").read_text().splitlines()]
    assert [case for case in labels if found[case["id"]] not in (case["label"], case.get("also"))] == []


@pytest.mark.parametrize(
    ("fields", "verdict", "silent"),
    [
        ({"status": 404, "body": pages.NOT_FOUND}, "FETCH_ERROR", False),
        ({"status": 403, "body": pages.challenge()}, "BLOCKED", False),
        ({"body": pages.challenge()}, "BLOCKED", True),
        ({"body": None, "status": None, "error": "timeout"}, "FETCH_ERROR", False),
        ({"body": None}, "UNJUDGED", False),
        ({"body": None, "verdict": "BLOCKED"}, "BLOCKED", True),
        ({"status": 301, "body": ""}, "UNJUDGED", False),
        ({"status": 204, "body": ""}, "UNJUDGED", False),
        ({"body": "", "content_type": "image/png"}, "UNJUDGED", False),
        ({"headers": {"CF-Mitigated": "challenge"}}, "BLOCKED", True),
        ({"body": GOOD["short page"], "final_url": "https://site.example/login?next=page"}, "BLOCKED", True),
        ({"body": "a,b\n1,2\n", "content_type": "text/csv", "content_length": 9000}, "TRUNCATED", True),
        ({"body": "pages/0.html"}, "UNJUDGED", False),
        ({"body": base64.b64encode(pages.challenge().encode()).decode()}, "BLOCKED", True),
        ({"method": "POST", "body": '{"q": 1}', "response": pages.challenge()}, "BLOCKED", True),
        ({"content_length": 10 * len(PAGE)}, "OK", False),
        ({"tool": "WebFetch", "body": "I cannot answer: the page is only a captcha."}, "BLOCKED", True),
    ],
)
def test_what_the_log_says_besides_the_body(scan, fields, verdict, silent):
    row = only(scan([fetch(PAGE) | fields]).verdicts)
    assert (row["verdict"], row["silent"]) == (verdict, silent)


def test_the_reason_quotes_the_evidence():
    result = Gate().check(pages.challenge())
    assert (result.rule, result.reason[:34]) == ("cloudflare", '"_cf_chl_opt" in the markup, and "')


def test_only_visible_text_is_counted(scan):
    body = "<html><!-- <script> --><style>p{}</style><p>one  two</p><script>'</p>'</script>a &lt; b</html>"
    assert only(scan([fetch(body)]).verdicts)["text_chars"] == len("one two a < b")


@given(
    st.lists(st.sampled_from(["<", ">", "<p>", "<script", "</script>", "<!--", "-->", "é", "\0", " ", '{"', "&#0;"]))
)
def test_any_markup_gets_a_verdict(pieces):
    verdict, reason = sanity_check("".join(pieces))
    assert verdict in ("OK", "EMPTY_SHELL", "TRUNCATED", "GARBLED")
    assert reason


def test_the_classic_gate_is_the_three_checks_and_no_more(scan):
    cases = {
        GOOD["comment form captcha"]: "BLOCKED",
        GOOD["optional closing tags"]: "TRUNCATED",
        pages.SHELL: "EMPTY_SHELL",
        " \n": "EMPTY_SHELL",
        pages.NOT_FOUND: "OK",
        "<script " * 20_000: "OK",
    }
    assert verdicts(scan([fetch(body, status=500) for body in cases], gate="classic")) == list(cases.values())


@pytest.mark.parametrize(
    ("body", "path", "verdict"),
    [
        ("", "robots.txt", "OK"),
        ("User-agent: *", "robots.txt", "OK"),
        ("<h1>404 Not Found</h1>", "robots.txt", "ERROR_PAGE"),
        ("Weiter lesen", "2026/neue-mole-im-hafen", "EMPTY_SHELL"),
        ("Quay Clips - Start Watching", "videos/new-pier-opens", "EMPTY_SHELL"),
        ("Order saved - thank you", "checkout", "OK"),
        ("healthy", "api/is-it-up", "OK"),
        ("# Quay\n\n- [Docs](/docs)\n- [Blog](/blog)", "llms.txt", "OK"),
        ("https://site.example/\nhttps://site.example/hours", "sitemap.txt", "OK"),
        ('{"code": "401", "title": "Advanced Knots", "credits": 3}', "course", "OK"),
        ("Error: 403 Client Error: Forbidden for url", "page", "FETCH_ERROR"),
        ("BEGIN:VCALENDAR\nVERSION:2.0\nEND:VCALENDAR", "events.ics", "OK"),
        ('{"success": false, "code": 7, "msg": "token expired"}', "api/orders", "ERROR_PAGE"),
        ("4.20", "tide-at-noon", "OK"),
    ],
)
def test_a_few_characters_are_judged_by_what_the_url_asks_for(body, path, verdict):
    assert sanity_check(body, f"https://site.example/{path}", 200)[0] == verdict
