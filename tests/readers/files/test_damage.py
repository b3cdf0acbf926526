"""Damage a valid log at one spot, or cut it anywhere: each record is then read or accounted for."""

import bz2
import csv
import gzip
import json
import lzma

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from containers import as_csv, har_entry, parquet, read, sqlite, warc, xml_feed
from hypothesis import given
from hypothesis import strategies as st
from logs import fetch, jsonl

from fetchaudit.readers import base
from fetchaudit.readers.files import delimited, json_documents, xml_feeds
from fetchaudit.readers.files.parquet import _row_bytes

MANY = [fetch(f"Page, number {n}", f"https://a.example/{n}") for n in range(8)]
URLS = [record["url"] for record in MANY]
LINES = jsonl(MANY)
HAR = {"log": {"pages": [{"id": "p", "title": URLS[0]}], "entries": [har_entry(url, "Text") for url in URLS]}}
TEXT = {
    "log.jsonl": LINES,
    "utf16.jsonl": LINES.decode().encode("utf-16"),
    "app.log": b"".join(b"2026-03-01 10:00:00,123 INFO " + line for line in LINES.splitlines(keepends=True)),
    "log.json": json.dumps(MANY, indent=1).encode(),
    "compact.json": json.dumps(MANY).encode(),
    "by-url.json": json.dumps({record["url"]: record["body"] for record in MANY}).encode(),
    "log.har": json.dumps(HAR, indent=1).encode(),
    "log.csv": as_csv(MANY, quoting=csv.QUOTE_ALL).encode(),
    "feed.xml": xml_feed(MANY).encode(),
    "log.warc": b"".join(warc(record["url"], record["body"].encode()) for record in MANY),
}
WHOLE = TEXT | {
    "log.jsonl.gz": gzip.compress(LINES, mtime=0),
    "log.jsonl.bz2": bz2.compress(LINES, 1),
    "log.jsonl.xz": lzma.compress(LINES),
    "log.jsonl.zst": pa.compress(LINES, "zstd", asbytes=True),
    "log.parquet": parquet(MANY),
    "crawl.db": sqlite(512, pages=[record | {"note": "x" * 150} for record in MANY]),
}


def urls_and_rejects(folder):
    fetches, intake = read(folder)
    return [fetch.url for fetch in fetches], intake.rejects


@pytest.mark.parametrize("name", WHOLE)
def test_the_undamaged_file_is_read_without_complaint(write, name):
    assert urls_and_rejects(write({name: WHOLE[name]})) == (URLS, [])


@pytest.mark.parametrize("name", WHOLE)
@given(place=st.integers(0, 999), byte=st.sampled_from(b'\x00\xff"{,<\n'))
def test_a_record_lost_to_a_wrong_byte_is_owned_up_to(write, name, place, byte):
    content = bytearray(WHOLE[name])
    content[place * len(content) // 1000] = byte
    records, intake = read(write({name: bytes(content)}))
    assert len(records) >= len(MANY) or intake.rejects or intake.skipped or intake.unrecognised or intake.irrelevant


@pytest.mark.parametrize("name", WHOLE)
@given(place=st.integers(1, 999))
def test_a_cut_file_gives_its_whole_records_and_owns_up_to_the_rest(write, name, place):
    content = WHOLE[name][: max(1, place * len(WHOLE[name]) // 1000)]
    records, intake = read(write({name: content}))
    begun = sum(url.encode() in content.replace(b"\0", b"") for url in URLS) if name in TEXT else len(MANY)
    assert [record.url for record in records[:-1]] == URLS[: max(0, len(records) - 1)]
    assert len(records) >= begun or intake.rejects or intake.skipped
    assert name not in TEXT or len(records) >= begun - 1


@pytest.mark.parametrize("name", ["log.json", "compact.json", "by-url.json", "log.har", "feed.xml", "log.csv"])
def test_a_bad_record_costs_only_itself(write, name):
    body = b'"Text"' if name == "log.har" else b"Page, number 3"
    at = WHOLE[name].index(body, WHOLE[name].index(URLS[3].encode()))
    urls, rejects = urls_and_rejects(write({name: WHOLE[name][:at] + b'<" x' + WHOLE[name][at:]}))
    assert (urls, len(rejects)) == (URLS[:3] + URLS[4:], 1)


@pytest.mark.parametrize("indent", [None, 2])
def test_a_large_har_is_read_entry_by_entry(write, monkeypatch, indent):
    monkeypatch.setattr(json_documents, "WHOLE_CHARS", 1000)
    monkeypatch.setattr(json_documents, "_READ_CHARS", 100)
    har = {"log": HAR["log"] | {"entries": [har_entry(url, "x" * 40_000) for url in URLS], "comment": "The end"}}
    fetches, intake = read(write({"a.har": json.dumps(har, indent=indent)}))
    assert [fetch.logged for fetch in fetches] == har["log"]["entries"]
    assert (intake.rejects, intake.unrecognised, intake.notes) == ([], 0, {})


@pytest.mark.parametrize("body", ["x" * 3_000_000, "line\n" * 600_000], ids=["one line", "many lines"])
@pytest.mark.parametrize("name", ["a.csv", "a.json", "a.xml"])
def test_a_record_past_the_limit_is_refused_by_name(write, monkeypatch, name, body):
    for module in (base, delimited, delimited, json_documents, xml_feeds):
        monkeypatch.setattr(module, "MAX_BYTES", 1 << 20)
    content = {"a.csv": as_csv, "a.json": json.dumps, "a.xml": xml_feed}[name]([MANY[0], fetch(body), MANY[1]])
    urls, ((_, reason),) = urls_and_rejects(write({name: content}))
    assert (urls, "limit of 1 MB" in reason) == (URLS[:2], True)


@pytest.mark.parametrize("closing", ['a 5 inch nail"', '"quoted"', '"', "plain"])
def test_an_open_csv_quote_swallows_no_rows(write, closing):
    bodies = ['"never closed', "one", "two", closing + '\nmore"' * (closing == '"'), "last"]
    content = "url,status,body\n" + "".join(f"{url},200,{body}\n" for url, body in zip(URLS, bodies, strict=False))
    assert urls_and_rejects(write({"a.csv": content})) == (URLS[1:5], [(2, "a quoted cell is never closed")])


@pytest.mark.parametrize("body", ["Links:\nhttps://b.example/", "url,name,age\nhttps://b.example/,Ann,7"])
def test_a_csv_cell_may_hold_lines_that_start_with_a_url(write, body):
    assert [found.body for found in read(write({"a.csv": as_csv([fetch(body)])}))[0]] == [body]


def test_each_line_with_a_stray_quote_is_looked_at_a_few_times_at_most(write, monkeypatch):
    looks, is_open = [], delimited._CsvRows._is_open
    monkeypatch.setattr(delimited._CsvRows, "_is_open", lambda *given: looks.append(1) or is_open(*given))
    _, rejects = urls_and_rejects(write({"a.csv": "url,status,body\n" + 'https://a.example/,200,a",b,"c\n' * 200}))
    assert (len(rejects), len(looks) <= 3 * 200) == (200, True)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("total.csv", as_csv(MANY) + "Total,1600,\r\n"),
        ("fenced.csv", f"```csv\n{as_csv(MANY)}```\n"),
        ("fenced.json", f"```json\n{json.dumps(MANY, indent=1)}\n```\n"),
        ("fenced.jsonl", f"```jsonl\n{LINES.decode()}```\n"),
        ("prefixed.jsonl", TEXT["app.log"]),
        ("app.log.1.gz", gzip.compress(b"starting the crawler\n" * 5000 + LINES)),
        ("app.gz", gzip.compress(TEXT["app.log"])),
        ("app.log.old", TEXT["app.log"]),
        ("appended.json", json.dumps(MANY[:4], indent=1) + json.dumps(MANY[4:], indent=1)),
        ("appended.xml", xml_feed(MANY[:4]) + xml_feed(MANY[4:])),
        ("no-mark.jsonl", LINES.decode().encode("utf-16-le")),
    ],
    ids=lambda value: value if str(value).count(".") and len(value) < 20 else "",
)
def test_what_surrounds_the_records_is_no_fetch_and_hides_none(write, name, content):
    assert urls_and_rejects(write({name: content})) == (URLS, [])


def test_a_remark_above_a_json_array_costs_only_itself(write):
    urls, rejects = urls_and_rejects(write({"a.json": b"// from Monday\n" + TEXT["log.json"]}))
    assert (urls, len(rejects)) == (URLS, 1)


def test_one_large_record_with_a_list_of_links_is_still_a_record(write, monkeypatch):
    monkeypatch.setattr(json_documents, "WHOLE_CHARS", 1000)
    record = {"links": [{"url": URLS[1]}]} | fetch("x" * 3_000_000, URLS[0])
    assert urls_and_rejects(write({"a.json": json.dumps(record)})) == (URLS[:1], [])


def test_a_feed_expands_no_entity(write):
    feed = xml_feed(MANY[:2]).replace("<items>", '<!DOCTYPE items [<!ENTITY e "expanded">]><items>')
    urls, rejects = urls_and_rejects(write({"a.xml": feed.replace("number 0", "&e;")}))
    assert (urls, rejects) == (URLS[1:2], [(1, "the item is not valid XML: undefined entity")])


def test_a_body_that_parquet_stores_once_counts_at_its_size(tmp_path):
    table = pa.table({"url": ["https://a.example/"] * 50, "body": ["a" * 10**6] * 50})
    pq.write_table(table, file := tmp_path / "a.parquet")
    with file.open("rb") as stream:
        assert _row_bytes(stream, pq.ParquetFile(stream), 0) > 10**6
