"""An incident is open for as long as a person would say that it is."""

from logs import column, fetch

import fetchaudit
from scripts.synthetic import pages

GOOD, WALL = pages.article(1, 100), pages.challenge()


def incidents(scan, *nights):
    """Each night is a letter for each URL: x is a wall, and a space is not fetched."""
    log = [
        fetch(
            WALL if letter == "x" else f"{GOOD}<p>{pages.prose(url, 12)}",
            f"https://shop.example/{url}",
            24 * day + url / 60,
        )
        for day, night in enumerate(nights)
        for url, letter in enumerate(night)
        if letter != " "
    ]
    return scan(log).incidents.sort("start").select("urls", "fetches", "open").collect().rows()


def test_the_same_urls_blocked_each_night_are_one_open_incident(scan):
    assert incidents(scan, *["xxx.........."] * 3) == [(3, 9, True)]


def test_it_closes_with_the_last_of_its_urls(scan):
    assert incidents(scan, "xxx..........", "x............") == [(3, 4, True)]
    assert incidents(scan, "xxx..........", "x............", ".............") == [(3, 4, False)]


def test_a_dead_url_does_not_join_two_outages(scan):
    quiet = "x............."
    found = incidents(scan, quiet, "xxxx..........", quiet, "xxxx..........", quiet)
    assert found == [(1, 5, True), (3, 3, False), (3, 3, False)]


def test_an_outage_that_comes_and_goes_is_not_over_at_its_first_good_fetches(scan):
    assert incidents(scan, "xxx..", "..", "xxx", "...") == [(3, 6, True)]


def test_a_host_that_has_long_been_good_has_recovered(cli, write):
    records = [fetch("" if 3 <= n < 7 else pages.article(n), f"https://a.example/{n}", n) for n in range(30)]
    audit = fetchaudit.scan(write(records), out="fetchaudit-out")
    assert (column(audit.incidents, "open"), len(cli("refetch").out.split())) == ([False], 4)
    assert "Partly broken: 4 of 30" in cli("host", "a.example").out
