"""From a row of the tables back to its record, and sources that are not files."""

import json
from pathlib import Path
from types import MappingProxyType

import pandas as pd
import polars as pl
import pytest
from containers import CONTAINERS, PAGES, RECORDS, read
from logs import DATA, ROOT, column

import fetchaudit
from fetchaudit import AuditError
from fetchaudit.model.config import Config
from fetchaudit.model.records import Location
from fetchaudit.readers import SourceFinder, read_shard, reopen
from fetchaudit.readers.files import json_lines
from fetchaudit.readers.shards import Shard, ShardIntake
from fetchaudit.readers.sources import find_sources


def assert_each_record_reopens(path):
    count = 0
    for source in find_sources(path):
        shard = Shard(*SourceFinder().find(source.name, source.path, source.root, is_page=source.is_page))
        assert shard.source == source
        for record in read_shard(Shard(source), Config(), ShardIntake()):
            assert list(reopen(shard, {record.location}, Config())) == [record]
            count += 1
    assert count


def test_every_container_and_saved_page_reopens(write):
    assert_each_record_reopens(write(CONTAINERS))
    assert_each_record_reopens(write({"2026-03-01/a/b.md": "Text", "c.txt": "More"}))


@pytest.mark.parametrize("path", [DATA / "stores", ROOT / "sample_logs/agents/chat.json"], ids=["stores", "chat"])
def test_every_store_and_a_conversation_reopens(path):
    assert_each_record_reopens(path)


def test_only_the_wanted_line_is_decoded(write, monkeypatch):
    decoded = []
    monkeypatch.setattr(json_lines, "_decode", lambda line: decoded.append(line) or json.loads(line))
    (found,) = reopen(Shard(*find_sources(write(RECORDS * 5))), {Location(8, 1)}, Config())
    assert (found.logged, len(decoded)) == (RECORDS[1], 1)


@pytest.mark.parametrize(
    ("name", "content", "logged"),
    [
        ("a.json", json.dumps({"timestamp": "2026-03-01", "pages": RECORDS}), RECORDS),
        ("a.log", "".join(f"2026-03-01 10:00:00 INFO {json.dumps(record)}\n" for record in RECORDS), RECORDS),
        ("a.json", json.dumps(PAGES), [{"url": url, "body": body} for url, body in PAGES.items()]),
        ("a.warc", CONTAINERS["log.warc"], [None, None]),
    ],
    ids=["envelope", "prefix", "by-url", "warc"],
)
def test_logged_is_the_logs_own_record_or_nothing(write, name, content, logged):
    assert [fetch.logged for fetch in read(write({name: content}))[0]] == logged


def test_a_source_that_cannot_be_read_again_says_why(write):
    (source,) = find_sources(write(RECORDS))
    Path(source.path).unlink()
    with pytest.raises(AuditError, match="is gone"):
        SourceFinder().find(source.name, source.path)
    for source in (*find_sources("-"), *find_sources(RECORDS)):
        with pytest.raises(AuditError, match="cannot be read again"):
            SourceFinder().find(source.name, source.path)


def test_an_untimed_fetch_has_one_id_however_its_path_is_typed(write, tmp_path):
    folder = write({"log.jsonl": RECORDS, "a.html": ""})
    (tmp_path / "link").symlink_to(folder)
    assert len({tuple(column(fetchaudit.scan(path).verdicts, "fetch_id")) for path in (folder, "./link/")}) == 1


GAPPY = [*RECORDS, {"url": "https://c.example/", "status": None, "body": None}]


@pytest.mark.parametrize(
    "given",
    [
        pl.DataFrame(GAPPY),
        pl.LazyFrame(GAPPY),
        pl.DataFrame(GAPPY).to_arrow(),
        pd.DataFrame(GAPPY),
        pd.DataFrame(GAPPY).convert_dtypes().set_index("url"),
        GAPPY,
        map(MappingProxyType, GAPPY),
    ],
    ids=["polars", "lazy", "arrow", "pandas", "pandas-nullable", "dicts", "iterator"],
)
def test_frames(given):
    fetches, intake = read(given)
    assert [{"url": fetch.url, "status": fetch.status, "body": fetch.body} for fetch in fetches] == GAPPY
    assert ([fetch.location.position for fetch in fetches], intake.rejects, intake.notes) == ([1, 2, 3], [], {})


def test_what_is_neither_paths_nor_records(write):
    assert len(read(write(RECORDS).glob("*.jsonl"))[0]) == 2
    assert read([RECORDS[0], 7])[1].rejects == [(2, "a dict was expected, not int")]
    with pytest.raises(AuditError, match="cannot scan"):
        find_sources(7)
