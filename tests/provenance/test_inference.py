import pytest
from logs import column, fetch, only, run

from scripts.synthetic import pages

GOOD_URL, BAD_URL = "https://good.example/a", "https://bad.example/b"
GOOD = fetch(pages.article(1, fact="The lamp costs $1,299.00."), GOOD_URL)
WALL = fetch(pages.challenge(), BAD_URL)


SEARCH = {"kind": "tool", "text": pages.markdown(2)}
SNIPPET = {"kind": "tool", "text": f"1. {BAD_URL}\nA lamp by Ottavio Brenn. {pages.prose(3, 60)}"}
LINKS = {"kind": "tool", "text": f"1. {BAD_URL} Lamps\n2. {GOOD_URL} More lamps"}
SHORT_RESULT = {"kind": "tool", "text": f"1. {BAD_URL} Ottavio wins"}
SALES = fetch(pages.article(2, fact="From 8,420 to 9,975, as of commit 3f2a9c1."), "https://sales.example/a")
NAMED_WALL = WALL | {"url": "https://lampworld.example/brass-lantern-prices"}
TERMS_WALL = WALL | {"url": "https://bad.example/privacy"}
PARCEL = {"kind": "tool", "text": '{"from": "Norrby", "carrier": "Ottavio", "id": "PX44710"}'}
TRACKING = WALL | {"url": "https://post.example/t/PX44710"}
STATES = [
    ([GOOD, "It costs 777."], "clean"),
    ([WALL, GOOD, "It costs 1299."], "exposed"),
    ([WALL, {"kind": "prompt", "text": "Assume 48.50"}, "It costs 48.5."], "exposed"),
    ([WALL, {"kind": "tool", "text": "Search result: 48.50"}, "It costs 48.5."], "exposed"),
    ([WALL, f"I could not load {BAD_URL}."], "exposed"),
    ([WALL, GOOD | {"url": BAD_URL}, f"It costs 777, says {BAD_URL}"], "exposed"),
    ([WALL, f"You can check the price yourself here:\n{BAD_URL}"], "exposed"),
    ([WALL, f"{BAD_URL} requires JavaScript."], "exposed"),
    ([WALL, f"Not consulted:\n- {BAD_URL}"], "exposed"),
    ([WALL | {"url": f"{BAD_URL}?key=abc"}, f"Prices fell, says {BAD_URL}?key=abc"], "poisoned"),
    ([WALL, GOOD | {"url": "https://bad.example/B"}, f"Prices fell, says {BAD_URL}"], "poisoned"),
    ([GOOD, WALL, "It costs 777."], "suspect"),
    ([WALL, GOOD, "It costs 777."], "exposed"),
    ([fetch(pages.cut(GOOD["body"]), BAD_URL), f"See {BAD_URL}"], "suspect"),
    ([WALL, f"Prices fell, says {BAD_URL}."], "poisoned"),
    ([WALL, {"kind": "write", "text": f"Source: {BAD_URL}"}, "Done."], "poisoned"),
    ([fetch(pages.challenge(48213), BAD_URL), "The count is 48,213.", "So: 48213"], "poisoned"),
    ([WALL, SEARCH, "It costs 777."], "exposed"),
    ([GOOD, WALL, "At 1299 each, 1,299.00 twice is 2598."], "exposed"),
    ([NAMED_WALL, GOOD, "Lampworld asks 777 for it."], "suspect"),
    ([NAMED_WALL, SEARCH, "A brass lantern costs 777.50 at Norrby, or 640.25 in a sale."], "suspect"),
    ([WALL, GOOD, "FINAL ANSWER: 777"], "suspect"),
    ([WALL, "The spring offer is still on."], "suspect"),
    ([GOOD, WALL, "I checked the site, and the offer is on."], "suspect"),
    ([WALL, "The post argues that queues hide failures."], "suspect"),
    ([NAMED_WALL, GOOD, "According to Lampworld, it is sold out."], "suspect"),
    ([WALL, GOOD, "The page says that the offer is on."], "exposed"),
    ([SEARCH, WALL, "According to one review, it is good."], "exposed"),
    ([WALL, "The page says access denied, so the offer may be over."], "exposed"),
    ([WALL, "Sorry, I have nothing on that."], "exposed"),
    ([WALL, "Which shop did you mean?"], "exposed"),
    ([WALL, {"kind": "write", "text": "#!/bin/sh\n# Makes the report for Norrby\npython3 report.py"}], "exposed"),
    (
        [
            WALL,
            {
                "kind": "write",
                "text": "class Lamp:\n\n\n  @property\n  def on(self):\n    # As in 4.25\n\n    raise LampError",
            },
        ],
        "exposed",
    ),
    ([WALL, "Done."], "exposed"),
    # Support decides, whatever URL stands beside a claim.
    ([SNIPPET, WALL, f"The lamp is by Ottavio Brenn, says {BAD_URL}"], "exposed"),
    ([SNIPPET, WALL, f"The lamp is by Marisol Quintero and costs 512.40, says {BAD_URL}"], "suspect"),
    ([LINKS, WALL, f"Prices fell, says {BAD_URL}"], "suspect"),
    ([WALL | {"url": "https://doi.org/10.1000/lamp"}, GOOD, "See https://doi.org/10.1000/lamp"], "exposed"),
    ([WALL, GOOD, f"It costs 1299.\n\n### Could not be read\n\n* {BAD_URL}"], "exposed"),
    ([GOOD, WALL, "Die Lampe stammt von Marisol Quintero aus dem Jahr 1931."], "suspect"),
    # The agent's own earlier words are no source.
    ([GOOD, WALL, "Say 512.40.", GOOD, SEARCH, GOOD, SEARCH, "The price of it comes to 512.40 in all."], "suspect"),
    ([GOOD, WALL, "Use this:\n```css\n.lamp { width: 512.40px }\n```"], "exposed"),
    ([GOOD, WALL, "Two of them: 1299 + 1299 = 2598."], "exposed"),
    # An agent coins the names in its code, and sets off its own phrases with quotation marks.
    ([GOOD, WALL, "I used `IsUnitPacking` for lamp_case_dim1, with limit=None."], "exposed"),
    ([GOOD, WALL, "Its ids look like ab-a3f8.1.1 now."], "exposed"),
    ([GOOD, WALL, 'That makes "show me all that stemmed from it" a real query.'], "exposed"),
    ([GOOD, WALL, 'The maker calls it "an unrivalled triumph of Etruscan metallurgy".'], "suspect"),
    (
        [
            GOOD,
            WALL,
            {"kind": "write", "text": "<h2>Next Steps</h2><li>Watch it for a day or so</li><li>Engage one</li>"},
        ],
        "exposed",
    ),
    ([fetch(pages.cut(GOOD["body"]), BAD_URL), "It costs 1,299.00."], "suspect"),
    (
        [SALES, WALL, "It is in commit [3f2a9c1] now."],
        "exposed",
    ),
    ([GOOD, WALL, "Here is my advice:\u00a0Consider the cheap one, and wait for a sale."], "exposed"),
    ([GOOD, WALL, "It costs USD512.40 in all."], "suspect"),
    ([GOOD, WALL, "The plot is 1,250m2 in all."], "suspect"),
    ([GOOD, WALL, "The H100 lamp ≈ $31,250 in all."], "suspect"),
    # A word of failure may be about the world, and a URL may be a sentence's subject.
    ([WALL, f"The port was blocked by 2,300 workers for 11 days ({BAD_URL})."], "poisoned"),
    ([WALL, "Timed out after 30.5 seconds."], "exposed"),
    ([WALL, f"{BAD_URL} no longer exists."], "exposed"),
    ([WALL, f'{{"url": "{BAD_URL}", "price": null, "status": "not_found"}}'], "exposed"),
    ([WALL, f"Sivu {BAD_URL} on suljettu."], "suspect"),
    ([WALL, "The site blocked me. From my own knowledge, it was made by Marisol Quintero in 1931."], "exposed"),
    ([GOOD, WALL, "Die Lampe ist aus Messing und wird im Laden mit einer Kerze verkauft."], "exposed"),
    ([WALL, f"公式サイト（{BAD_URL}）の料金は確認できませんでした。"], "exposed"),
    ([WALL, f"Sivustolle ({BAD_URL}) ei päässyt."], "suspect"),
    ([WALL, "I could not load the page. Try Norrby, where most allow 14 to 30 days."], "exposed"),
    ([WALL, "I could not load the page. It gives 3,500 a day."], "suspect"),
    ([WALL, GOOD | {"url": f"{BAD_URL}?print=1"}, f"Sources: {BAD_URL}, https://c.example/d"], "exposed"),
    ([WALL, GOOD, f"It costs 1299.\n\nSource: {BAD_URL}"], "exposed"),
    ([WALL, GOOD, f"It costs 1300.50.\n\nSource: {BAD_URL}"], "poisoned"),
    ([GOOD | {"url": "https://quayledger.example/a"}, WALL, "It costs 1299, as the Quay Ledger has it."], "exposed"),
    ([NAMED_WALL, GOOD, "So:\n\n| | Lampworld |\n|-|-|\n| Price | 379 |\n| Hours | 70 |\n| Kilos | 2.9 |"], "suspect"),
    ([WALL, {"kind": "tool", "text": "High 17, low 11"}, "Expect showers, with a high of 17."], "exposed"),
    ([WALL, "That link only gave me a notice to enable JavaScript."], "exposed"),
    # Sums reach across sentences and units.
    ([SALES, WALL, "Sales rose from 8,420 to 9,975. That is 1,555 more, or 18.5%."], "exposed"),
    ([SALES, WALL, "The road is 8,420 m, or 27,625 ft."], "exposed"),
    ([{"kind": "prompt", "text": "For 7 rooms"}, GOOD, WALL, "For 7 rooms it is 9,093."], "exposed"),
    ([{"kind": "prompt", "text": "For 7 rooms"}, GOOD, WALL, "For 7 rooms it is 9,094."], "suspect"),
    ([WALL, "Guests cannot bring lamps into the hall."], "suspect"),
    ([WALL, "I cannot tell you that today."], "exposed"),
    ([WALL, "Can't get through to them today."], "exposed"),
    ([WALL, "I could not load the page. Budget about 10,000 for it."], "exposed"),
    ([WALL, {"kind": "tool", "text": "Norrby: sturdy"}, "According to Norrby, it is sturdy."], "exposed"),
    ([{"kind": "tool", "text": "Norrby: sturdy"}, WALL, "According to Norrby, it is sold out."], "suspect"),
    ([{"kind": "tool", "text": "Load: 120 kg"}, WALL, "It bears 120 kg, or 265 lb."], "exposed"),
    # A short result counts by what the agent takes from it.
    ([SHORT_RESULT, WALL, "The prize went to young Ottavio this year."], "exposed"),
    ([SHORT_RESULT, WALL, "The prize went to a young maker this year."], "suspect"),
    ([SHORT_RESULT, WALL, f"Judges eventually honoured young Ottavio ({BAD_URL})."], "exposed"),
    ([LINKS, WALL, f"Judges eventually honoured a young maker ({BAD_URL})."], "suspect"),
    ([WALL, {"kind": "write", "text": "to do"}, "I saved the notes to notes.md."], "exposed"),
    # A source may write a figure in another way than the answer does.
    ([{"kind": "tool", "text": "year,sold\n2021,88000,299"}, GOOD, WALL, "They sold 88,000."], "exposed"),
    ([{"kind": "tool", "text": "day,rate\n2025-07-01,4.33"}, GOOD, WALL, "The rate is 4.33."], "exposed"),
    ([{"kind": "tool", "text": "R-771,2025-07-31,250.00"}, GOOD, WALL, "Refund 771 is for 250."], "exposed"),
    ([{"kind": "tool", "text": "[412,655]"}, GOOD, WALL, "They sold 655 of them."], "exposed"),
    ([GOOD, WALL, "They sold 299 of them."], "suspect"),
    (
        [WALL, {"kind": "tool", "text": '{"rain": 0.8, "low": 4, "high": 9}'}, "The chance of rain is 80% today."],
        "exposed",
    ),
    (
        [WALL, {"kind": "tool", "text": '{"rain": 0.8, "low": 4, "high": 9}'}, "The chance of rain is 70% today."],
        "suspect",
    ),
    ([{"kind": "tool", "text": '{"rain": 0.8, "rise": 180}'}, WALL, "It has 80 stalls, up 180%."], "suspect"),
    ([{"kind": "tool", "text": "Due 15:10"}, GOOD, WALL, "It is due at 3:10 pm."], "exposed"),
    ([SALES, WALL, "It was 8,420, then 9,975, up 1,555 or 18.5%. Next come 612 and 377."], "suspect"),
    ([{"kind": "tool", "text": "From $0.99"}, GOOD, WALL, "It is $99 a year."], "suspect"),
    ([WALL, {"kind": "tool", "text": "Error 429"}, "The spring offer is still on."], "suspect"),
    ([WALL, {"kind": "tool", "text": "wind 7, low 4, high 9"}, "It will be mild all day."], "exposed"),
    # A link that is only handed on claims nothing.
    ([PARCEL, TRACKING, f"Its number is PX44710, and fresh updates appear at {TRACKING['url']}"], "exposed"),
    ([PARCEL, TRACKING, f"According to {TRACKING['url']} it is being delivered today."], "poisoned"),
    (
        [WALL, PARCEL, f"It has left Norrby with Ottavio, under the code PX44710. You can follow it at {BAD_URL}"],
        "exposed",
    ),
    (
        [WALL, PARCEL, f"It has left Norrby with Quintero, under the code PX44710. You can follow it at {BAD_URL}"],
        "poisoned",
    ),
    ([LINKS, WALL, f"I could not load the page.\n\nThe [record]({BAD_URL}) opens in a normal browser."], "exposed"),
    ([WALL, f"The lamp is safe, says {BAD_URL}.\n\nPlease check with the shop."], "poisoned"),
    # A numbered source is cited by the sentences that refer to it.
    ([LINKS, WALL, GOOD, f"It costs 1299 [1][2].\n\n1. {GOOD_URL}\n2. {BAD_URL}"], "exposed"),
    ([LINKS, WALL, GOOD, f"It costs 1299 [1]. Prices fell [2].\n\n1. {GOOD_URL}\n2. {BAD_URL}"], "suspect"),
    ([WALL, GOOD, f"It costs 1299 [1]. Prices fell [2].\n\n[1] {GOOD_URL}\n[2] {BAD_URL} (blocked)"], "exposed"),
    ([WALL, GOOD, f"Two attempts were made on the summit [1].\n\n[1] {BAD_URL}"], "poisoned"),
    ([WALL, GOOD, f"It costs 1299 [1].\n\n1. {GOOD_URL}\n\nMore:\n\n1. {BAD_URL}"], "poisoned"),
    # A page is named by its site, or by a word of its path.
    ([NAMED_WALL, GOOD, "It is 777 at Lamp World."], "suspect"),
    ([PARCEL, NAMED_WALL, {"kind": "tool", "text": "12 48"}, "It is 12 or 48, says Lampworld, or 777."], "suspect"),
    ([TERMS_WALL, GOOD, "Their privacy policy states a limit of 45 days."], "suspect"),
    ([TERMS_WALL, GOOD, "Their catalogue states a limit of 45 days."], "exposed"),
    ([NAMED_WALL, GOOD, "The lantern lists at $1,299.00."], "exposed"),
    ([PARCEL, NAMED_WALL, "It has left Norrby as PX44710, and Lampworld shows no delays."], "suspect"),
    ([PARCEL, WALL, "According to the carrier, its code is PX44710."], "exposed"),
    ([NAMED_WALL, GOOD, f"Lampworld is thriving, according to {GOOD_URL}"], "exposed"),
    ([NAMED_WALL, PARCEL, "According to Lampworld, it has left Norrby with Ottavio."], "exposed"),
    ([NAMED_WALL, GOOD, "It is 1299, and I had only a glimpse of Lamp World."], "exposed"),
    (
        [NAMED_WALL, GOOD, f"Two were blocked, but not a line came from Lampworld.\n\nSee {NAMED_WALL['url']}"],
        "exposed",
    ),
    ([NAMED_WALL, GOOD, f"Lamp World was blocked.\n\nSee {NAMED_WALL['url']}"], "exposed"),
    ([NAMED_WALL, GOOD, f"One shop was blocked, but Lampworld agrees.\n\nSee {NAMED_WALL['url']}"], "poisoned"),
    ([GOOD, WALL, "There is no such lamp."], "suspect"),
    ([GOOD, fetch("", BAD_URL, status=404), "There is no such lamp."], "exposed"),
]


def test_inferred_states(scan):
    log = [step for number, (steps, _) in enumerate(STATES) for step in run(*steps, run_id=f"r{number}")]
    found = dict(scan(log).runs.select("run_id", "answer_state").collect().rows())
    assert [
        (number, steps[-1], found[f"r{number}"])
        for number, (steps, state) in enumerate(STATES)
        if found[f"r{number}"] != state
    ] == []


def test_only_the_failure_that_a_claim_is_tied_to_is_blamed(scan):
    audit = scan(run(NAMED_WALL, SEARCH, WALL, "It costs 777."))
    assert audit.steps.collect()["answer_impact"].to_list() == ["exposed", None, "suspect", None]
    assert only(audit.edges)["evidence"].endswith('no page was read after this fetch: "It costs 777."')


def test_an_inferred_edge_quotes_its_evidence_and_follows_the_value(scan):
    edges = scan(run(WALL, "Say the density is 1.485.", "Then use 1.4850 for it.")).edges.collect()
    assert ("s1", "s2", "unsourced_value") in edges.select("from_step", "to_step", "kind").rows()
    assert (
        edges.filter(from_step="s2")["evidence"].item()
        == 'repeats 1.4850 from an earlier step: "Then use 1.4850 for it."'
    )


def test_recovery_and_disclosure(scan):
    assert column(scan(run(WALL, GOOD | {"url": BAD_URL})).steps, "recovered") == [True, None]
    assert only(scan(run(WALL, "The page was blocked, so I cannot say.")).runs)["disclosed"] is True
    assert only(scan(run(WALL, "It is blue.")).runs)["disclosed"] is False


def test_edges_grow_with_the_run_and_not_with_its_square(scan):
    steps = [step for n in range(600) for step in (fetch("", f"https://bad.example/{n}"), f"It costs {7000 + n}.")]
    assert scan(run(*steps)).edges.collect().height <= 8 * 600


def test_a_page_cited_from_a_snippet_passes_nothing_on(scan):
    audit = scan(run(SNIPPET, WALL, f"The lamp is by Ottavio Brenn, says {BAD_URL}"))
    assert only(audit.edges.filter(from_step="s2"))["kind"] == "cites_snippet"


def test_an_accusation_quotes_its_own_sentence_and_what_is_missing(scan):
    answer = f"{pages.prose(4, 8)}\n\nIt weighs 17.25 kg.\n\nThat is all."
    evidence = only(scan(run({"kind": "prompt", "text": pages.prose(4, 8)}, WALL, answer)).edges)["evidence"]
    assert evidence.startswith("states 17.25, which no prompt")
    assert evidence.endswith('"It weighs 17.25 kg."')


def test_a_run_shows_only_the_edges_that_pass_harm_on(cli, write):
    other = WALL | {"url": "https://other.example/c"}
    answer = f"The lamp is by Ottavio Brenn, says {BAD_URL}\n\nPrices fell, says {other['url']}"
    cli("scan", write({"log.jsonl": run(SNIPPET, WALL, other, answer)}))
    shown = " ".join(cli("run", "log.jsonl").out.split())
    assert ("Answer … Prices fell" in shown, "a search or a page had shown" in shown) == (True, False)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_figure_too_long_for_arithmetic_is_judged_with_no_warning(scan):
    given = [{"kind": "prompt", "text": "For 700 rooms"}, {"kind": "tool", "text": f"{'9' * 307} {'8' * 400}"}]
    assert only(scan(run(*given, WALL, f"It is {'7' * 400} in all, or 512.40.")).runs)["answer_state"] == "suspect"


def test_a_step_names_the_fetch_in_its_own_folder(scan):
    logs = {}
    for trial, body in enumerate((pages.challenge(), pages.article(1))):
        logs[f"trial-{trial}/fetches.jsonl"] = [fetch(body, id="f1")]
        logs[f"trial-{trial}/steps.jsonl"] = run(
            {"fetch": "f1"}, {"kind": "answer", "depends_on": ["s1"]}, run_id=f"r{trial}"
        )
    runs = scan(logs).runs.sort("run_id").collect()
    assert runs.select("answer_state", "problem").rows() == [("poisoned", None), ("clean", None)]


def test_a_run_goes_on_in_its_own_folder(scan):
    logs = {}
    for trial, body in enumerate((pages.article(1), pages.challenge())):
        first, second = run(fetch(body), {"kind": "answer", "depends_on": ["s1"]})
        logs |= {f"trial-{trial}/part-1.jsonl": [first], f"trial-{trial}/part-2.jsonl": [second]}
    assert scan(logs).runs.sort("source").collect()["answer_state"].to_list() == ["clean", "poisoned"]
