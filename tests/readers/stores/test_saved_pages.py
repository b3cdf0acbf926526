"""Folders of pages, and the times that they and other untimed records are given."""

import os
from datetime import UTC, datetime

import pytest
from containers import RECORDS, read
from logs import column, fetch, verdicts

import fetchaudit
from fetchaudit.readers.times import date_in_path
from scripts.synthetic import pages

HERE = "file://saved-pages/"
PAGE = pages.article(1)


def urls(path):
    return [fetch.url for fetch in read(path)[0]]


def micros(*parts):
    return int(datetime(*parts, tzinfo=UTC).timestamp()) * 10**6


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"a.html": PAGE, "b/c.HTM": "", "b/logo.png": b"\x89PNG"}, [HERE + "a.html", HERE + "b/c.HTM"]),
        ({"a.md": "# A", "b.txt": "Address\n1 High St", "README.md": "# Mine"}, [HERE + "a.md", HERE + "b.txt"]),
        ({"a.md": "[](/) Home", "b.txt": "[](/) Home"}, [HERE + "a.md", HERE + "b.txt"]),
        ({"a.html": PAGE, "urls.txt": "https://a.example/"}, [HERE + "a.html"]),
        ({"log.jsonl": RECORDS[:1], "README.md": "# Logs", "docs/howto.txt": "Run it"}, ["https://a.example/"]),
        ({"index.json": "{}", "a.md": "A", "b.md": "B", "c.md": "C"}, [f"{HERE}{name}.md" for name in "abc"]),
        ({"log.json": "{}", "a.md": "---\nsourceURL: 'https://b.example/x'\n---\nText"}, ["https://b.example/x"]),
        ({"shop.example/index.html": PAGE, "shop.example/site.css": "p {}"}, ["https://shop.example/"]),
        ({"shop.example:8080/p.php?id=1.5": PAGE}, ["https://shop.example:8080/p.php?id=1.5"]),
        ({"report.html": '<html><meta name="generator" content="fetchaudit 1">'}, []),
    ],
)
def test_what_is_a_page_and_what_its_url_is(write, files, expected):
    assert urls(write(files)) == expected


def test_only_a_whole_name_marks_a_project_file(write):
    kept = ["NOTICE-of-meeting.md", "readme-driven.md", "requirements-for-visas.md", "requirements-for-visas.txt"]
    skipped = ["README.md", "readme.en.md", "README_zh-CN.md", "LICENSE-MIT.txt", "requirements.txt"]
    skipped += ["requirements-dev.txt", "requirements_gpu.txt", "requirements-test-py311.txt"]
    assert urls(write(dict.fromkeys(kept + skipped, "Some words"))) == [HERE + name for name in kept]


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("blog/2024/03/0{}/index.html", 3),
        ("2026-01-04/blog/2024/03/0{}/index.html", 3),
        ("2026-01-0{}/blog/2024/03/01/index.html", 1),
        ("2026-01-0{}/index.html", 1),
        ("2026/01/0{}/pricing.html", 1),
        ("pricing-2026-01-0{}.html", 1),
    ],
)
def test_an_archive_holds_many_pages_and_nightly_dumps_one(write, name, count):
    audit = fetchaudit.scan(write({name.format(day): pages.article(day) for day in (1, 2, 3)}))
    assert len(set(column(audit.verdicts, "page"))) == count


def test_pages_of_one_name_in_several_scanned_folders_stay_apart(write):
    folder = write({"one/index.html": PAGE, "two/index.html": PAGE})
    assert urls([folder / "one", folder / "two"]) == [HERE + "one/index.html", HERE + "two/index.html"]


def test_front_matter_gives_facts_and_is_not_judged(write):
    text = '\ufeff---\r\nurl: "https://a.example/"\r\nstatus: 403\r\nfetched_at: 2026-03-01\r\n---\r\nNo entry'
    (page,), _ = read(write({"a.md": text}))
    assert (page.url, page.status, page.ts, page.body) == ("https://a.example/", 403, micros(2026, 3, 1), "No entry")


@pytest.mark.parametrize("encoding", ["cp1251", "utf-8", "utf-16"])
def test_a_page_in_its_own_charset_or_saved_again_in_another(write, encoding):
    text = '<html><meta charset="windows-1251"><p>Доступ запрещен</p></html>'
    assert read(write({"a.html": text.encode(encoding)}))[0][0].body == text


DATE = {"Date": "Tue, 03 Mar 2026 00:00:00 GMT"}


@pytest.mark.parametrize(
    ("name", "content", "day", "said"),
    [
        ("2026-03-02/a.jsonl", [fetch("x", ts="2026-03-04", headers=DATE)], 4, ""),
        ("2026-03-02/a.jsonl", [fetch("x", headers=DATE)], 3, "ts=the Date header"),
        ("2026-03-02/a.jsonl", [fetch("x")], 2, "ts=the date in the path"),
        ("a.log", '2026-03-05 00:00:00,000 INFO {"url": "https://a.example/"}', 5, "ts=the line's prefix"),
        ("2026-03-02/a.html", f"HTTP/1.1 200 OK\r\nDate: {DATE['Date']}\r\n\r\n<p>", 3, "ts=the Date header"),
        ("2026-03-02/a.example/2020/01/01/post.html", PAGE, 2, "ts=the date in the path"),
        ("a.example/2020/01/01/post.html", PAGE, 1, "ts=the file's time"),
        ("blog/2020/01/01/index.html", PAGE, 1, "ts=the file's time"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_where_a_time_is_taken_from(write, name, content, day, said):
    folder = write({name: content})
    os.utime(folder / name, ns=(micros(2026, 3, 1) * 1000,) * 2)
    (found,), intake = read(folder)
    assert (found.ts, [*intake.formats.values()]) == (micros(2026, 3, day), [{said: 1}])


@pytest.mark.parametrize(
    ("path", "parts"),
    [
        ("dumps/2026/03/01/a.jsonl", (2026, 3, 1)),
        ("year=2026/month=03/day=01/hour=07/a.parquet", (2026, 3, 1, 7)),
        ("2025-01-01-project/crawl_20260301_101530.csv", (2026, 3, 1, 10, 15, 30)),
        ("feed-2026-03-01T10-15-30+00-00.jl", (2026, 3, 1, 10, 15, 30)),
        ("items/120260301.json", None),
        ("ab20260301cd.json", None),
        ("2026-13-01/a.json", None),
    ],
)
def test_dates_in_paths(path, parts):
    assert date_in_path(path) == (parts and micros(*parts))


def test_drift_works_on_nightly_dumps(write):
    nights = [pages.article(1)] * 8 + [pages.STUB]
    audit = fetchaudit.scan(write({f"2026-03-0{n}/terms.html": body for n, body in enumerate(nights, 1)}))
    assert verdicts(audit) == ["OK"] * 8 + ["DRIFTED"]
    assert "2026-03-09/terms.html" in column(audit.verdicts, "url")[-1]
