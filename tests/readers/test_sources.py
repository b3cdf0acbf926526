"""Which record is the later one, and what its time is."""

import os
from datetime import UTC, datetime

import pytest
from logs import column, fetch, verdicts

import fetchaudit
from fetchaudit.model.records import RoughTime
from fetchaudit.readers.times import parse_time
from scripts.synthetic import pages

GOOD, WALL = fetch(pages.article(1)), fetch(pages.challenge())


def is_broken(logs):
    return column(fetchaudit.scan(logs).incidents, "open") == [True]


@pytest.mark.parametrize(
    "names",
    [
        *(("f.jsonl.1", "f.jsonl"), ("f.jsonl.10", "f.jsonl.9"), ("f.1.jsonl", "f.jsonl"), ("f.jsonl.old", "f.jsonl")),
        *(("crawl-9.jsonl", "crawl-10.jsonl"), ("run9/a.jsonl", "run10/a.jsonl"), ("part.1.jsonl", "part.2.jsonl")),
    ],
)
def test_rotated_and_numbered_logs_go_by_their_names(write, names):
    logs = write(dict(zip(names, ([GOOD], [WALL]), strict=True)))
    os.utime(logs / names[1], (0, 10**9))
    assert is_broken(logs)


def test_other_untimed_logs_go_by_when_they_were_written(write):
    logs = write({"monday.jsonl": [GOOD], "friday.jsonl": [WALL]})
    assert not is_broken(logs)
    os.utime(logs / "monday.jsonl", (0, 10**9))
    assert is_broken(logs)


@pytest.mark.parametrize("time", ["03/04/2026 10:00", None, "2026-03-01", "soon"])
def test_a_line_with_no_exact_time_keeps_its_place(write, time):
    assert is_broken(write([GOOD | {"ts": "2026-03-01T10:00"}, WALL | {"ts": time}]))
    assert not is_broken(write([WALL | {"ts": time}, GOOD | {"ts": "2026-03-01T10:00"}]))


@pytest.mark.parametrize(
    "text",
    [
        *(f"2026-03-04{between}15-06-07" for between in " T-_"),
        *(
            "2026_03_04_15_06_07",
            "2026-03-04 15.06.07",
            "20260304-150607",
            "2026-03-04T15-06-07Z",
            "04.03.2026 15-06-07",
        ),
        *("2026-03-04 10:06:07 EST-0500", "2026-03-04 17:06:07 UTC +02:00", "2026-03-04T17-06-07+02:00"),
        *("Wed Mar 04 2026 16:06:07 GMT+0100 (Central European Time)", "March 4, 2026 10:06:07 AM -0500"),
    ],
)
def test_a_time_is_read_as_it_was_meant(text):
    assert parse_time(text, None) == datetime(2026, 3, 4, 15, 6, 7, tzinfo=UTC).timestamp() * 10**6


def test_only_a_date_is_rough():
    texts = ("2026-03-04", "20260304", "March 4, 2026", "2026-03-04T00:00:00Z", "March 4, 2026 00:00")
    assert [isinstance(parse_time(text, None), RoughTime) for text in texts] == [True] * 3 + [False] * 2


def test_fetches_under_one_date_stay_apart(scan):
    assert len(verdicts(scan({f"2026-03-01/{region}.jsonl": [GOOD] for region in ("de", "fr")}))) == 2
    dated = {f"{name}.jsonl": [GOOD | {"ts": "2026-03-01", "region": name[:2]}] for name in ("de", "de-copy", "fr")}
    assert len(verdicts(scan(dated))) == 2


@pytest.mark.parametrize(
    ("name", "count"),
    [
        *(("blog/2024-03-0{}/index.html", 3), ("tagebuch/2024-03-0{}.html", 3), ("2024-03-0{}-weekly.html", 3)),
        *(
            ("news/2024/03/0{}/roundup.html", 3),
            ("snapshots/2024-03-0{}/index.html", 1),
            ("shop/2024-03-0{}/a.html", 1),
        ),
    ],
)
def test_dated_posts_are_pages_of_their_own(scan, name, count):
    audit = scan({name.format(day): pages.article(day) for day in (1, 2, 3)})
    assert len(set(column(audit.verdicts, "page"))) == count
