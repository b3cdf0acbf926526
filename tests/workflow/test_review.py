"""Doubtful pages are counted, listed and exported, and a reviewer's file of verdicts is taken whole or not at all."""

import csv
import json
from pathlib import Path

import pytest
from logs import column, fetch, jsonl, verdicts

from fetchaudit.store.audit import open_audit
from scripts.synthetic import pages

NEAR = "=Sorry, this page could not be found."
# Whatever the weights, this puts a notice that only the scorer knows between the two lines.
WIDE = "thresholds.score = 1\nthresholds.doubtful = 0.3"
BODIES = {"a": pages.article(1), "b": pages.challenge(), "c": NEAR, "d": pages.article(2)}


@pytest.fixture(autouse=True)
def _scanned(scan):
    log = [fetch(body, f"https://{name}.example/p", 1, id=name) for name, body in BODIES.items()]
    scan([*log, log[0] | {"id": "a2", "ts": "2026-03-05T00:00:00Z"}], WIDE, out="fetchaudit-out")


def now():
    return open_audit("fetchaudit-out")[0]


def test_a_doubtful_page_is_usable_and_counted_apart(cli):
    assert column(now().verdicts, "doubtful") == [False, False, True, False, False]
    figures = json.loads(cli("report", "--json").out)
    assert (figures["doubtful"], figures["silent"]) == (1, 1)
    assert "1 usable fetch is doubtful" in cli("report").out


@pytest.mark.parametrize(
    ("options", "ids"),
    [
        ("", "a c d a2"),
        ("--doubtful exclude", "a d a2"),
        ("--doubtful only", "c"),
        ("--doubtful exclude --unusable", "b c"),
    ],
)
def test_export(cli, options, ids):
    assert cli("export", "some.jsonl", *options.split()).err == ""
    assert [json.loads(line)["id"] for line in Path("some.jsonl").read_text().splitlines()] == ids.split()


def test_the_list_to_review_goes_back_in_with_its_verdicts(cli):
    (row,) = csv.DictReader(cli("review").out.splitlines())
    assert (row["verdict"], row["was"], row["text"]) == ("", "OK", f"'{NEAR}")
    Path("review.csv").write_text(cli("review").out.replace(",,", ",error page,"))
    assert cli("mark", "--from", "review.csv").code == 0
    assert verdicts(now())[2] == "ERROR_PAGE"
    assert (cli("review").out, any(column(now().verdicts, "doubtful"))) == ("", False)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("labels.csv", b"id,verdict\nb,ok\nd,BLOCKED\nc,\n"),
        ("excel.csv", "ID;Verdict\r\nb;OK\r\nd;Blocked\r\n".encode("utf-16")),
        ("labels.jsonl", jsonl([{"fetch_id": "b", "verdict": "OK"}, {"id": "d", "verdict": "BLOCKED", "why": "?"}])),
    ],
)
def test_marks_from_a_file(cli, name, content):
    Path(name).write_bytes(content)
    for _ in range(2):
        assert cli("mark", "--from", name).code == 0
        assert verdicts(now()) == ["OK", "OK", "OK", "BLOCKED", "OK"]
        assert "2 marks" in cli("mark", "--list").out


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("id,verdict\nb,OK\nd,FINE\n", "labels.csv:3: unknown verdict"),
        ("id,verdict\nb,OK\nzz,OK\n", "labels.csv:3: no fetch zz"),
        ("id,verdict\nb,OK\na,OK\na2,BLOCKED\n", "labels.csv:3 and labels.csv:4 give different verdicts"),
        ("id,verdict\nb,OK\nd,OK,OK\n", "labels.csv:3: 3 cells"),
        ("name,verdict\nb,OK\n", "labels.csv:2: each row needs `id`"),
        ("id,label\nb,OK\n", "no row has a `verdict`"),
    ],
)
def test_one_wrong_row_makes_no_mark(cli, rows, message):
    Path("labels.csv").write_text(rows)
    done = cli("mark", "--from", "labels.csv")
    assert (done.code, message in done.err, verdicts(now())[1]) == (2, True, "BLOCKED"), done.err
