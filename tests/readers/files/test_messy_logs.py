"""Logs as people save them, and as crashes leave them."""

import gzip
import json
from datetime import UTC, datetime

import pytest
from containers import as_csv, parquet, read
from hypothesis import given
from hypothesis import strategies as st
from logs import column, fetch, jsonl, only, verdicts

from fetchaudit.readers.files import json_lines
from scripts.synthetic import pages

TIME = datetime(2026, 3, 14, 10, tzinfo=UTC)
RECORDS = [
    fetch(body, f"https://h{n}.example/", ts=TIME.isoformat())
    for n, body in enumerate([pages.article(1, fact="Café; open"), pages.challenge(), pages.SHELL])
]
VERDICTS = ["OK", "BLOCKED", "EMPTY_SHELL"]


LINES, ARRAY, TABLE = jsonl(RECORDS).decode(), json.dumps(RECORDS, indent=1), as_csv(RECORDS)
SAVED = {
    "bom.jsonl": LINES.encode("utf-8-sig"),
    "utf16.jsonl": LINES.encode("utf-16"),
    "crlf.jsonl": LINES.replace("\n", "\r\n"),
    "blank-lines.jsonl": "\n" + LINES.replace("\n", "\n \n"),
    "no-last-newline.jsonl": LINES.rstrip(),
    "lost-newline.jsonl": LINES.replace("\n", "", 1),
    "really-lines.json": LINES,
    "really-an-array.jsonl": ARRAY,
    "bom.json": ARRAY.replace("\n", "\r\n").encode("utf-8-sig"),
    "UPPER.JSON": json.dumps([{key.upper(): value for key, value in record.items()} for record in RECORDS]),
    "bom.csv": TABLE.encode("utf-8-sig"),
    "latin1.csv": TABLE.encode("cp1252"),
    "semicolons.csv": as_csv(RECORDS, delimiter=";"),
    "title-row.csv": "Crawl of March,,,\r\n\r\n" + TABLE + ",,,\r\n\r\n",
    "headings.csv": as_csv(RECORDS, [" URL", "Status Code", "HTML", "Fetched At "]),
    "floats.csv": as_csv([record | {"status": "200.0"} for record in RECORDS]),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it(scan, name):
    audit = scan({name: SAVED[name]})
    rows = audit.verdicts.select("verdict", "status", "ts").collect().rows()
    assert (rows, column(audit.rejects, "reason")) == ([(verdict, 200, TIME) for verdict in VERDICTS], [])


@pytest.mark.parametrize(
    "spelling",
    [
        *(TIME.timestamp(), int(TIME.timestamp()) * 1000, str(int(TIME.timestamp())), "20260314100000"),
        *("2026-03-14 10:00", "2026-03-14T12:00:00+02:00", "14.03.2026 10:00", "Sat, 14 Mar 2026 10:00:00 GMT"),
    ],
)
def test_spellings_of_a_time(scan, spelling):
    assert only(scan([fetch("x", ts=spelling)]).verdicts)["ts"] == TIME


def test_an_ambiguous_date_is_named_and_the_config_settles_it(cli, write, scan):
    log = [fetch("x", ts="03/04/2026")]
    assert "day-first or month-first" in cli("scan", write(log)).out
    assert only(scan(log, 'dates = "day-first"').verdicts)["ts"].month == 4


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"url": "https://a.example/", "body": "<ht', "cut off"),
        (b"{'url': 1}", "not valid JSON"),
        (b"42", "a JSON number where an object was expected"),
        (b'{"a":' * 5000 + b"1" + b"}" * 5000, "nested deeper"),
        (b'{"step_id": "s1", "text": "x"}', "needs both run_id and step_id"),
        (b'{"url": "https://a.example/", "body": "' + b"x" * 200_000 + b'"}', "longer than the limit"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_line_costs_only_itself(scan, monkeypatch, line, cause):
    monkeypatch.setattr(json_lines, "MAX_BYTES", 100_000)
    audit = scan({"log.jsonl": jsonl(RECORDS[:1]) + line + b"\n" + jsonl(RECORDS[1:])})
    reject = only(audit.rejects)
    assert (verdicts(audit), column(audit.verdicts, "position")) == (VERDICTS, [1, 3, 4])
    assert (reject["source"].endswith("log.jsonl"), reject["position"], cause in reject["reason"]) == (True, 2, True)


@pytest.mark.parametrize("ending", [rb'\ud83d"', b'\xe2\x82"', b'", "score": NaN'])
def test_what_loggers_leave_when_they_cut_a_body_is_rescued(scan, ending):
    line = b'{"url": "https://a.example/", "body": "<html><div><div><div><p>Hello' + ending + b"}"
    assert verdicts(scan({"log.jsonl": line})) == ["TRUNCATED"]


def test_a_cut_archive_keeps_its_start_and_a_corrupt_file_costs_only_itself(scan):
    archive = gzip.compress(jsonl(fetch(pages.article(n), f"https://a.example/{n}") for n in range(300)))
    audit = scan({"cut.jsonl.gz": archive[:-2000], "bad.parquet": parquet(RECORDS)[:-9]})
    assert 250 < len(verdicts(audit)) < 300
    assert [source.rpartition("/")[2] for source in column(audit.rejects, "source")] == ["bad.parquet", "cut.jsonl.gz"]


def test_a_csv_quote_that_is_never_closed_costs_only_its_row(scan):
    rows = ['https://a.example/0,"cut\noff', *(f"https://a.example/{n},text" for n in range(1, 50))]
    audit = scan({"log.csv": "\n".join(["url,body", *rows])})
    assert (column(audit.verdicts, "position"), only(audit.rejects)["position"]) == (list(range(4, 53)), 2)


def test_a_csv_with_no_header_is_refused_by_name(cli, write):
    assert "log.csv:1: the table has no header" in cli("scan", write({"log.csv": TABLE.split("\n", 1)[1]})).err


def test_a_logger_that_cuts_every_body_is_pointed_out(cli, write):
    log = [fetch(pages.article(n)[:900], f"https://a.example/{n}") for n in range(6)]
    assert "6 cut pages are all about 900 bytes" in cli("scan", write(log)).out


def test_a_copied_log_counts_once(scan):
    assert verdicts(scan({"log.jsonl": RECORDS, "log.jsonl.1": RECORDS})) == VERDICTS


damage = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 30), st.binary(max_size=4)), min_size=1, max_size=3)


def damaged(content, wounds):
    for place, length, replacement in wounds:
        at = int(place * len(content))
        content = content[:at] + replacement + content[at + length :]
    return content


@given(damage)
def test_every_line_of_a_damaged_jsonl_file_is_accounted_for(write, wounds):
    content = damaged(jsonl(fetch("text", f"https://a.example/{n}") for n in range(6)), wounds)
    records, intake = read(write({"log.jsonl": jsonl(RECORDS[:1]) + content}) / "log.jsonl")
    seen = {record.location.position for record in records} | {position for position, _ in intake.rejects}
    expected = {n for n, line in enumerate(content.split(b"\n"), 2) if line.strip(b"\x00\x1a\x1e, \t\r")}
    assert len(expected - seen) <= intake.unrecognised


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | st.just("https://a.example/"),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["role", "content", "type", "id"]), inner)
    ),
    max_leaves=4,
)
KEYS = "url body status ts id headers error tool run_id step_id kind depends_on fetch messages sessionId type jsonrpc"


@given(st.lists(st.dictionaries(st.sampled_from([*KEYS.split(), "spanId", "traceId"]), values), max_size=20))
def test_values_of_any_type_never_crash_a_scan(scan, records):
    audit = scan([RECORDS[0], *(RECORDS[1] | record for record in records), *records])
    assert verdicts(audit)[0] == "OK"
