"""Writers of the files that records come in, and a way to read them without a scan."""

import base64
import csv
import gzip
import io
import json
import sqlite3
from contextlib import closing
from xml.sax.saxutils import escape

import polars as pl
import pyarrow as pa
from logs import fetch, jsonl

from fetchaudit.model.config import Config
from fetchaudit.readers import read_shard
from fetchaudit.readers.shards import Shard, ShardIntake
from fetchaudit.readers.sources import find_sources
from scripts.synthetic import pages


def parquet(rows):
    buffer = io.BytesIO()
    pl.DataFrame(rows).write_parquet(buffer)
    return buffer.getvalue()


def har_entry(url, body, **content):
    response = {"status": 200, "content": {"mimeType": "text/html", "text": body} | content}
    return {"startedDateTime": "2026-03-01T00:00:00Z", "request": {"method": "GET", "url": url}, "response": response}


def warc_record(url, block, kind="response", fields=""):
    head = f"WARC/1.1\r\nWARC-Type: {kind}\r\nWARC-Target-URI: {url}\r\n{fields}Content-Length: {len(block)}\r\n\r\n"
    return head.encode() + block + b"\r\n\r\n"


def warc(url, payload, headers="", kind="response"):
    return warc_record(url, f"HTTP/1.1 200 OK\r\n{headers}\r\n".encode() + payload, kind)


def as_csv(records, header=None, **options):
    text = io.StringIO()
    csv.writer(text, **options).writerows([header or records[0], *(record.values() for record in records)])
    return text.getvalue()


def xml_feed(records):
    items = ("".join(f"<{key}>{escape(str(value))}</{key}>" for key, value in record.items()) for record in records)
    lines = ['<?xml version="1.0" encoding="utf-8"?>', "<items>", *(f"<item>{item}</item>" for item in items)]
    return "\n".join([*lines, "</items>"])


def sqlite(page_size=4096, **tables):
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"PRAGMA page_size = {page_size}")
        for name, rows in tables.items():
            database.execute(f"CREATE TABLE {name} ({', '.join(rows[0])})")
            database.executemany(f"INSERT INTO {name} VALUES (:{', :'.join(rows[0])})", rows)
        database.commit()
        return database.serialize()


def read(given, **config):
    """The records under a path, and what was noted of them all."""
    intake = ShardIntake()
    shards = map(Shard, find_sources(given))
    return [record for shard in shards for record in read_shard(shard, Config(**config), intake)], intake


PAGES = {"https://a.example/": pages.article(1), "https://b.example/": pages.challenge()}
RECORDS = [fetch(body, url) for url, body in PAGES.items()]


def b64(content):
    return base64.b64encode(content if isinstance(content, bytes) else content.encode()).decode()


WARC = [warc(url, body.encode()) for url, body in PAGES.items()]
CONTAINERS = {
    "log.jl": jsonl(RECORDS),
    "log.ndjson.gz": gzip.compress(jsonl(RECORDS)),
    "log.jsonl.zst": pa.compress(jsonl(RECORDS), "zstd", asbytes=True),
    "log[1].jsonl.1": jsonl(RECORDS),
    "array.json": json.dumps(RECORDS, indent=1),
    "under-a-key.json": json.dumps({"crawl": {"pages": RECORDS}}),
    "by-url.json": json.dumps(PAGES),
    "by-column.json": json.dumps({"url": dict(enumerate(PAGES)), "html": dict(enumerate(PAGES.values()))}),
    "docker.log": jsonl({"log": json.dumps(record), "stream": "stdout"} for record in RECORDS),
    "log.csv": pl.DataFrame(RECORDS).write_csv(),
    "log.tsv": pl.DataFrame(RECORDS).write_csv(separator="\t"),
    "log.har": json.dumps({"log": {"entries": [har_entry(u, b64(b), encoding="base64") for u, b in PAGES.items()]}}),
    "day=1/part.parquet": parquet([{"url": url, "response": {"body": body.encode()}} for url, body in PAGES.items()]),
    "feed.xml": xml_feed(RECORDS),
    "crawl.db": sqlite(pages=RECORDS),
    "crawl.db.gz": gzip.compress(sqlite(pages=RECORDS)),
    "log.warc": b"".join(WARC),
    "log.warc.gz": b"".join(map(gzip.compress, WARC)),
}
