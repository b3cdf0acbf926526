import json

import pytest
from logs import fetch

EXPECTED = {"broken": ["c"], "recovered": ["a"], "still_broken": ["b"]}


def changes(cli, *options):
    found = json.loads(cli("diff", "--json", *options).out)
    return {key: [change["url"][-1] for change in found[key]] for key in EXPECTED}


@pytest.fixture(autouse=True)
def _scanned(cli, write, night):
    cli("scan", write([*night(0, "d"), *night(1, "ab"), *night(2, "bc"), fetch(None, "https://shop.example/c", 99)]))


def test_against_a_time_or_another_audit(cli, write, night):
    assert changes(cli, "--since", "2026-03-03") == EXPECTED
    cli("scan", write(night(1, "ab") + night(1, "a", "gone.example")), "--out", "old")
    assert changes(cli, "--before", "old") == EXPECTED
    assert "not fetched again: 1 page" in cli("diff", "--before", "old").out


def test_a_new_page_counts_as_broken_and_only_that_fails_the_limit(cli):
    assert changes(cli, "--since", "2020-01-01")["broken"] == ["b", "c"]
    assert [cli("diff", "--since", "2026-03-03", "--max-broken", most).code for most in (0, 1)] == [1, 0]


def test_a_period_without_fetches_is_pointed_out(cli):
    assert "No fetch was judged since 2099" in cli("diff", "--since", "2099-01-01").err


@pytest.mark.parametrize("width", [80, 120])
def test_it_is_grouped_by_host_and_fits(cli, monkeypatch, width):
    monkeypatch.setenv("COLUMNS", str(width))
    lines = cli("diff", "--since", "2026-03-03").out.splitlines()
    assert (lines[0], lines[5]) == ("1 broken, 1 recovered, 1 still broken", "  shop.example  1 page")
    assert lines[6].split()[:3] == ["/c", "OK", "BLOCKED"]
    assert max(map(len, lines)) <= width


def test_bad_options(cli):
    for options in [(), ("--since", "1d", "--before", "old"), ("--since", "soon"), ("--before", "nowhere")]:
        assert cli("diff", *options)[:2] == (2, "")
