from datetime import UTC, datetime

from logs import fetch, history

from fetchaudit.views.health import host_view
from fetchaudit.views.timeline import Span, round_span


def march(day, hour=0):
    return datetime(2026, 3, day, hour, tzinfo=UTC)


def test_cells_are_round_lengths_of_time():
    assert round_span(Span(march(1, 13), march(14, 18)), 36) == (Span(march(1, 12), march(15)), 27)
    assert round_span(Span(None, None), 36) == (Span(None, None), 36)


def test_a_good_last_fetch_does_not_hide_a_url_that_is_still_broken(scan):
    good = "The ferry leaves from the north pier at nine, and is back by noon."
    audit = scan([*history([good, ""]), fetch(good, "https://site.example/other", hour=5)])
    assert host_view(audit, "site.example", 20).partly_broken_urls == 1
