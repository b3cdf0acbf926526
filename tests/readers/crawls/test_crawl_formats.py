"""One good page and one wall, in every container and dialect of crawl log."""

import gzip
import json
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from containers import CONTAINERS, PAGES, RECORDS, WARC, b64, har_entry, warc
from logs import column, only, verdicts

import fetchaudit
from fetchaudit import AuditError
from scripts.synthetic import pages

DIALECTS = {
    "fetch records": lambda url, body: {
        "Page URL": url,
        "status_code": "200",
        "html": body,
        "timestamp": 1772359200123,
    },
    "Apify": lambda url, body: {"url": url, "crawl": {"loadedUrl": url, "httpStatusCode": 200}, "html": body},
    "Crawl4AI": lambda url, body: {"url": url, "html": body, "cleaned_html": "", "success": True},
    "Firecrawl": lambda url, body: {"rawHtml": body, "metadata": {"sourceURL": url, "statusCode": 200}},
    "Zyte": lambda url, body: {"url": url, "statusCode": 200, "httpResponseBody": b64(body)},
    "Jina Reader": lambda url, body: {"code": 200, "data": {"url": url, "content": body, "usage": {"tokens": 9}}},
    "LangChain": lambda url, body: {"page_content": body, "metadata": {"source": url}},
    "httpx": lambda url, body: {"url": url, "input": url, "words": 9, "body": b64(body)},
    "katana": lambda url, body: {"request": {"endpoint": url}, "response": {"status_code": 200, "body": body}},
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_containers(scan, name):
    audit = scan({name: CONTAINERS[name]})
    assert (column(audit.verdicts, "url"), verdicts(audit)) == ([*PAGES], ["OK", "BLOCKED"])
    assert column(audit.rejects, "reason") == []


@pytest.mark.parametrize("name", DIALECTS)
def test_dialects_are_read_and_named(cli, write, name):
    report = json.loads(cli("scan", write([DIALECTS[name](*page) for page in PAGES.items()]), "--json").out)
    assert (report["verdicts"]["OK"], report["verdicts"]["BLOCKED"]) == (1, 1)
    assert [found["dialect"] for found in report["intake"]["formats"]] == [name.replace("LangChain", "chunks")]


def test_one_object_a_file_beside_files_that_are_not_logs(cli, write):
    files = {f"{n}.json": json.dumps(record, indent=2) for n, record in enumerate(RECORDS)}
    report = cli("scan", write(files | {"notes.md": "# Notes", "logo.png": b"\x89PNG"})).out
    assert "1 of 2 successful" in report
    assert "2 files: not a log" in report


def test_unknown_fields_are_named_with_the_option_that_settles_them(scan):
    log = [{"wo": "https://a.example/", "antwort": {"inhalt": ""}}]
    with pytest.raises(AuditError, match=r"wo, antwort\.inhalt.*--field url=PATH"):
        scan(log)
    assert verdicts(scan(log, fields={"url": "wo", "body": "antwort.inhalt"})) == ["EMPTY_SHELL"]


def test_warc_payloads(scan):
    page = pages.html("Доступ запрещен", "<h1>Доступ запрещен</h1>").encode("cp1251")
    packed = gzip.compress(pages.article(1).encode())
    chunked = b"%x\r\n%s\r\n0\r\n\r\n" % (len(packed), packed)
    records = [
        warc("https://a.example/", page, "Content-Type: text/html; charset=windows-1251\r\n"),
        warc("https://b.example/", chunked, "Transfer-Encoding: chunked\r\nContent-Encoding: gzip\r\n"),
        warc("https://c.example/", pages.article(1).encode(), "Content-Encoding: gzip\r\n"),
        warc("https://d.example/", b"", kind="revisit"),
        warc("https://e.example/", b"%PDF-1.7 \x00\xff"),
    ]
    assert verdicts(scan({"a.warc": b"".join(records)})) == ["BLOCKED", "OK", "OK", "UNJUDGED", "UNJUDGED"]


def test_warc_without_the_extra_gives_the_install_command_and_following_it_helps(write, monkeypatch):
    folder = write({"a.warc": WARC[0], "b.jsonl": RECORDS})
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "fastwarc.warc", None)
        assert "pip install '.[warc]'" in only(fetchaudit.scan(folder, out="out").rejects)["reason"]
    assert len(verdicts(fetchaudit.scan(folder, out="out"))) == 3


def test_a_har_body_that_was_not_saved_is_not_an_empty_one(scan):
    entries = [har_entry("https://a.example/", "", size=5000), har_entry("https://b.example/", "", size=0)]
    assert verdicts(scan({"a.har": json.dumps({"log": {"entries": entries}})})) == ["UNJUDGED", "EMPTY_SHELL"]


def test_previews_and_chunks_are_not_truncated_or_drifted(scan):
    page = pages.article(1, 2000)
    chunks = [page[start : start + 3000] for start in range(0, len(page), 3000)] + ["The end."]
    log = [DIALECTS["LangChain"]("https://a.example/", chunk) for chunk in chunks]
    assert set(verdicts(scan([*log, {"url": "https://b.example/", "body_preview": page[:900]}]))) == {"OK"}


def test_parquet_with_nanoseconds_needs_no_pandas():
    nanoseconds = {"took": pa.duration("ns"), "clock": pa.time64("ns")}
    columns = {name: pa.array([123], kind) for name, kind in nanoseconds.items()}
    columns["ts"] = pa.array([1_772_323_200_000_000_123], pa.timestamp("ns"))
    columns["timings"] = pa.array([{"dns": 1001}], pa.struct({"dns": pa.duration("ns")}))
    pq.write_table(pa.table({"url": ["https://a.example/"], "body": [pages.challenge()], **columns}), "log.parquet")
    code = """if True:
        import sys
        sys.modules["pandas"] = None
        import fetchaudit
        print(fetchaudit.scan("log.parquet").verdicts.collect().select("verdict", "ts").write_csv())"""
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "BLOCKED,2026-03-01T00:00:00" in printed
