import polars as pl
import pytest
from logs import column, fetch, history

from fetchaudit.views.suggest import suggest
from scripts.synthetic import pages

NOTICE = "Our shopkeeper counts the lanterns in the cellar every morning."


def verdicts(*rows):
    """Each row is a path, a verdict, an excerpt and the length of the main text."""
    frame = pl.DataFrame(rows, ["page", "verdict", "excerpt", "_main_chars"], orient="row")
    return frame.lazy().with_columns(
        fingerprint="excerpt", fetch_id="page", host=pl.lit("a.example"), text_chars=70, content_kind=pl.lit("html")
    )


def test_a_recurring_notice_is_offered():
    (found,) = suggest(verdicts(("/a", "DRIFTED", NOTICE, 63), ("/b", "DRIFTED", NOTICE, 63)))
    assert found.text in NOTICE


def test_the_text_of_a_good_home_page_is_not_offered():
    rows = verdicts(("/a", "DRIFTED", NOTICE, 63), ("/b", "DRIFTED", NOTICE, 63), ("/", "OK", NOTICE, 63))
    assert suggest(rows.with_columns(excerpt=pl.when(pl.col("verdict") != "OK").then("excerpt"))) == []


@pytest.mark.parametrize(
    ("text", "main_chars"),
    [("home lamps and rugs our story get in touch", 0), ("Home Lamps Rugs Our Story Follow Us terms of sale", 49)],
)
def test_menus_are_not_offered(text, main_chars):
    assert suggest(verdicts(("/a", "DRIFTED", text, main_chars), ("/b", "DRIFTED", text, main_chars))) == []


@pytest.mark.parametrize("repeats", [1, 3])
def test_the_report_advises_suggest_only_when_it_has_something(cli, write, repeats):
    logs = write([*history([pages.article("terms")] * 6), *(fetch(NOTICE, hour=9 + n) for n in range(repeats))])
    out = cli("scan", logs).out
    assert ("DRIFTED" in out, "fetchaudit suggest" in out, "fetchaudit export" in out) == (True, repeats > 1, True)


def test_a_suggestion_condemns_no_good_page(cli, write, scan):
    elsewhere = fetch(f"The ferry leaves at noon. {NOTICE}", "https://other.example/")
    far_down = fetch(f"{pages.prose(1, 40)} {NOTICE}", "https://site.example/stock")
    records = [*history([pages.article("terms")] * 6 + [NOTICE] * 3), elsewhere, far_down]
    cli("scan", write(records))
    found = scan(records, cli("suggest").out).verdicts
    assert [rule[:4] for rule in column(found, "rule")] == ["pass"] * 6 + ["seen"] * 3 + ["pass"] * 2
