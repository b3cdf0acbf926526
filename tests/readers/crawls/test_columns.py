"""Records that are read as columns give just what they give one by one."""

import random

import polars as pl
import pytest
from containers import RECORDS, parquet, read
from hypothesis import given, settings
from hypothesis import strategies as st
from logs import assert_same_tables, jsonl
from msgspec.structs import replace

import fetchaudit
from fetchaudit.model.config import Config
from fetchaudit.pipeline.rows import hashes_of
from fetchaudit.readers import read_batches
from fetchaudit.readers.crawls import columns
from fetchaudit.readers.crawls.layouts import DETAILS, FIELDS
from fetchaudit.readers.shards import Shard, ShardIntake
from fetchaudit.readers.sources import find_sources

KEYS = [path.split(".")[0] for paths in (FIELDS | DETAILS).values() for path in paths[:4]]
KEYS += ["URL", "Status Code", "markdown", "snippet", "title", "type", "role", "messages", "metadata", "cleaned_html"]
VALUES = [None, "", 0, 200, 404, 200.0, True, "200", 1772359200, "2026-03-01T10:00:00Z", "03/04/2026", "HEAD", "base64"]
VALUES += ["https://b.example/ ", "a/b.html", "PGh0bWw+PGJvZHk+PC9ib2R5Pg==", "text/HTML", [], ["x"], {"status": 500}]


PLAIN = {"id": "a", "ts": "2026-03-01T10:00:00Z", "status": 200, "content_type": "text/html", "error": None}
ODD_LINES = [
    b"",
    b"42",
    b'{"url": "https://a.example/", "url": 1}',
    b'{"url": "https://a.example/", "body": "\\ud83d"}',
]


def records(dice):
    """Mostly alike, as a log's are."""
    base = {dice.choice(["url", "link"]): "https://a.example/", dice.choice(["body", "html", "text"]): "Héllo"}
    base |= dict(dice.sample(sorted(PLAIN.items()), dice.randrange(6)))
    odd = {dice.choice([*KEYS, *base]): dice.choice(VALUES) for _ in range(dice.randrange(3))}
    return [base | (odd if dice.random() < 0.3 else {}) for _ in range(6)]


def in_batches(folder):
    intake = ShardIntake()
    return [*(one for batch in read_batches(Shard(*find_sources(folder)), Config(), intake) for one in batch)], intake


def comparable(record):
    return replace(record, logged=None, hashes=hashes_of(record)) if hasattr(record, "hashes") else record


@pytest.mark.parametrize("name", ["a.jsonl", "2026-03-01/a.jsonl", "a.parquet"])
def test_both_ways_give_the_same_records(write, name):
    dice, as_columns = random.Random(1), 0
    for _ in range(300):
        rows = records(dice)
        try:
            content = parquet(rows) if "parquet" in name else jsonl(rows) + dice.choice([b""] * 20 + ODD_LINES)
        except (TypeError, pl.exceptions.PolarsError):
            continue
        (quick, its_intake), (slow, intake) = in_batches(folder := write({name: content})), read(folder)
        assert ([*map(comparable, quick)], its_intake) == ([*map(comparable, slow)], intake), rows
        as_columns += any(getattr(one, "hashes", None) for one in quick)
    assert as_columns > 50


@settings(max_examples=10)
@given(st.randoms(use_true_random=False))
def test_both_ways_give_the_same_tables(write, dice):
    bodies = ("Plain text.", "<p>Markup", "Title: A\nURL Source: https://a.example/\n\nMarkdown Content:\nWrapped")
    plain = [{"url": "https://a.example/", "body": body} for body in bodies]
    folder = write({f"{number}.jsonl": records(dice) for number in range(5)} | {"plain.jsonl": plain})
    quick = fetchaudit.scan(folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(columns, "_LEAST_RECORDS", 1000)
        assert_same_tables(quick, fetchaudit.scan(folder))


def test_records_that_share_a_line_keep_apart(write):
    fetches, _ = read(write({"a.jsonl": jsonl(RECORDS).replace(b"\n", b"", 1)}))
    assert [(fetch.location.position, fetch.location.item) for fetch in fetches] == [(1, 1), (1, 2)]
