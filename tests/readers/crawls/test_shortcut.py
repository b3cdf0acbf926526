"""The direct way to a `Fetch` gives just what the router gives."""

import random

import pytest
from containers import RECORDS, read
from logs import jsonl

from fetchaudit.model.config import Config
from fetchaudit.readers.base import Context
from fetchaudit.readers.crawls.layouts import DETAILS, FIELDS
from fetchaudit.readers.crawls.shortcut import Shortcut
from fetchaudit.readers.router import Router
from fetchaudit.readers.shards import ShardIntake, Source

KEYS = [path.split(".")[0] for paths in (FIELDS | DETAILS).values() for path in paths[:4]]
KEYS += ["URL", "Status Code", "markdown", "snippet", "title", "type", "role", "messages", "metadata", "cleaned_html"]
VALUES = [None, "", 0, 200, 404, 200.0, True, "200", 1772359200, "2026-03-01T10:00:00Z", "03/04/2026", "HEAD", "base64"]
VALUES += ["https://b.example/ ", "a/b.html", "PGh0bWw+PGJvZHk+PC9ib2R5Pg==", "text/HTML", [], ["x"], {"status": 500}]


@pytest.mark.parametrize("path", ["a.jsonl", "2026-03-01/a.jsonl"])
def test_it_gives_what_the_router_gives(path):
    dice, taken = random.Random(1), 0
    for _ in range(3000):
        record = {dice.choice(["url", "link"]): "https://a.example/", dice.choice(["body", "html", "text"]): "Hello"}
        record |= {dice.choice(KEYS): dice.choice(VALUES) for _ in range(dice.randrange(4))}
        direct, routed = (ShardIntake(container="JSONL") for _ in range(2))
        if fetch := Shortcut(Context(Source(path, path), Config(), direct)).fetch(7, record):
            assert ([fetch], direct) == (Router(Source(path, path), Config(), routed).route(7, record), routed), record
            taken += 1
    assert 1000 < taken < 2500


def test_it_takes_a_native_record():
    record = RECORDS[0] | {"id": 1, "ts": "2026-03-01T10:00:00Z", "content_type": "text/html", "error": None}
    assert Shortcut(Context(Source("", ""), Config(), ShardIntake())).fetch(1, record).record_id == "1"


def test_records_that_share_a_line_keep_apart(write):
    fetches, _ = read(write({"a.jsonl": jsonl(RECORDS).replace(b"\n", b"", 1)}))
    assert [(fetch.location.position, fetch.location.item) for fetch in fetches] == [(1, 1), (1, 2)]
