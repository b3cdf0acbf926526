"""Somebody's own table in SQLite."""

import shutil
import sqlite3
import zlib
from contextlib import closing
from pathlib import Path

import pytest
from containers import PAGES, RECORDS, read, sqlite
from hypothesis import given, settings
from hypothesis import strategies as st
from logs import fetch, verdicts

import fetchaudit
from fetchaudit import AuditError
from fetchaudit.model.config import Config
from fetchaudit.readers import read_shard
from fetchaudit.readers.shards import Shard, ShardIntake
from fetchaudit.readers.sources import find_sources
from fetchaudit.readers.stores import database

QUEUE = [{"url": "https://c.example/", "status": "waiting"}]


def urls(path, **config):
    return [fetch.url for fetch in read(path, **config)[0]]


def test_the_table_with_bodies_is_taken_and_named(write):
    rows = [
        {"link": url, "html": zlib.compress(body.encode()), "created_at": "2026-03-01"} for url, body in PAGES.items()
    ]
    fetches, intake = read(write({"crawl": sqlite(frontier=QUEUE, pages=rows)}))
    assert {fetch.url: fetch.body for fetch in fetches} == PAGES
    assert [fetch.logged for fetch in fetches] == rows
    assert intake.container == "SQLite table pages"
    assert intake.formats == {"fetch records": {"url=link body=html ts=created_at": 2}}


def test_several_tables_need_a_choice(scan):
    files = {"crawl.db": sqlite(monday=RECORDS[:1], tuesday=RECORDS[1:])}
    with pytest.raises(AuditError, match=r"monday, tuesday.*--field table=NAME"):
        scan(files)
    with pytest.raises(AuditError, match="did you mean 'tuesday'"):
        scan(files, fields={"table": "tusday"})
    assert verdicts(scan(files, fields={"table": "tuesday"})) == ["BLOCKED"]


def test_an_unknown_database_is_described(write):
    folder = write({"crawl.db": sqlite(seiten=[{"wo": "https://a.example/", "inhalt": "x"}])})
    assert "(seiten: wo, inhalt): pass --field table=NAME" in read(folder)[1].skipped
    assert urls(folder, fields={"url": "wo", "body": "inhalt"}) == ["https://a.example/"]


def test_a_view_and_a_table_without_rowids():
    with closing(sqlite3.connect("crawl.db")) as owner:
        owner.executescript(
            """CREATE TABLE "my pages" (url PRIMARY KEY, body) WITHOUT ROWID;
            INSERT INTO "my pages" VALUES ('https://a.example/', CAST(x'e9' AS TEXT)), ('https://b.example/', 'y');
            CREATE VIEW some AS SELECT * FROM "my pages" WHERE body = 'y'"""
        )
    assert urls("crawl.db") == [*PAGES]
    assert urls("crawl.db", fields={"table": "some"}) == ["https://b.example/"]


@pytest.fixture(params=["WAL", "DELETE"])
def owner(request, tmp_path):
    (tmp_path / "logs").mkdir()
    with closing(sqlite3.connect("logs/crawl.db", timeout=0, isolation_level=None)) as owner:
        owner.executescript(f"PRAGMA journal_mode = {request.param}; CREATE TABLE pages (url, status, body)")
        owner.executemany("INSERT INTO pages VALUES (:url, :status, :body)", RECORDS)
        yield owner


def test_a_database_is_left_as_it_was(owner, tmp_path):
    copied = shutil.copytree(tmp_path / "logs", tmp_path / "copied", ignore=shutil.ignore_patterns("*-shm"))
    owner.close()
    for folder in (tmp_path / "logs", copied):
        before = {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.iterdir()}
        assert urls(folder) == [*PAGES]
        assert {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.iterdir()} == before


def test_its_owner_can_write_while_it_is_read(owner):
    fetches = read_shard(Shard(*find_sources("logs")), Config(), ShardIntake())
    next(fetches)
    owner.execute("UPDATE pages SET body = 'changed'")
    assert [fetch.body for fetch in fetches] == ["changed"]


@pytest.mark.parametrize("path", ["logs", "logs/crawl.db"])
def test_a_rescan_sees_new_rows(owner, path):
    fetchaudit.scan(path, out="out")
    owner.execute("INSERT INTO pages VALUES ('https://c.example/', 200, '')")
    assert verdicts(fetchaudit.scan(path, out="out")) == ["OK", "BLOCKED", "EMPTY_SHELL"]


def test_a_locked_database_is_tried_again_next_time(owner, monkeypatch):
    monkeypatch.setattr(database, "_PATIENCE_SECONDS", 0)
    owner.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
    _, intake = read("logs")
    assert (intake.is_temporary, "locked" in intake.rejects[0][1]) == (True, True)


def test_a_damaged_page_costs_only_its_rows(write):
    content = bytearray(sqlite(pages=[fetch("text " * 100, f"https://a.example/{n}") for n in range(1, 101)]))
    content[5 * 4096 : 6 * 4096] = bytes(4096)
    fetches, intake = read(write({"crawl.db": bytes(content)}))
    lost = sorted(set(range(1, 101)) - {fetch.location.position for fetch in fetches})
    assert 0 < len(lost) < 10
    assert intake.rejects == [(lost[0], f"rows {lost[0]} to {lost[-1]} of pages are on damaged or missing pages")]


@settings(max_examples=60)
@given(st.integers(2, 39), st.integers(0, 4095), st.binary(min_size=1, max_size=12), st.booleans())
def test_every_row_of_a_damaged_database_is_read_or_accounted_for(page, offset, noise, is_in_the_header):
    content = bytearray(sqlite(pages=[fetch("text " * 100, f"https://a.example/{n}") for n in range(1, 281)]))
    start = page * 4096 + (offset % 12 if is_in_the_header else offset)
    content[start : start + len(noise)] = noise
    Path("crawl.db").write_bytes(content)
    fetches, intake = read("crawl.db")
    assert len(fetches) >= 280 or intake.rejects or intake.unrecognised


def test_a_view_may_use_json_functions():
    with closing(sqlite3.connect("crawl.db")) as owner:
        owner.executescript(
            """CREATE TABLE items (item);
            INSERT INTO items VALUES ('{"at": "https://a.example/", "got": "x"}');
            CREATE VIEW pages AS SELECT json_extract(item, '$.at') AS url, item ->> 'got' AS body FROM items"""
        )
    assert urls("crawl.db", fields={"table": "pages"}) == ["https://a.example/"]


def test_a_crashed_writers_changes_are_rolled_back(tmp_path):
    Path("crawl.db").write_bytes(sqlite(pages=RECORDS * 50))
    with closing(sqlite3.connect("crawl.db", isolation_level=None)) as owner:
        # With so small a cache, the changes reach the file before they are committed.
        owner.executescript("PRAGMA cache_size = 1; BEGIN; UPDATE pages SET url = 'https://never.example/'")
        crashed = shutil.copytree(tmp_path, tmp_path / "crashed", ignore=shutil.ignore_patterns("crashed"))
    before = {path: path.read_bytes() for path in crashed.iterdir()}
    assert b"never.example" in before[crashed / "crawl.db"]
    assert urls(crashed) == [*PAGES] * 50
    assert {path: path.read_bytes() for path in crashed.iterdir()} == before
