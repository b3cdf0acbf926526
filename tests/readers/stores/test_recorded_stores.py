"""Stores that the real libraries wrote: see tests/data/stores/record.py."""

import base64
import gzip
import json
import os
import pickle
import shutil
import sqlite3
import sys
from collections import OrderedDict
from contextlib import closing
from pathlib import Path

import pytest
from containers import read, sqlite
from hypothesis import given
from hypothesis import strategies as st
from logs import DATA, column

import fetchaudit
from fetchaudit.readers.stores.pickles import data_of

STORES = DATA / "stores"
CACHES = [
    *("requests-cache.sqlite", "requests-cache-files", "requests-cache-pickles", "scrapy-cache", "wget"),
    *("hishel-0.sqlite", "hishel-0-files", "hishel-1.sqlite", "hishel-2.sqlite"),
]


def bodies(path):
    fetches, intake = read(path)
    assert (intake.rejects, intake.unrecognised) == ([], 0)
    return {fetch.url.rpartition("/")[2]: fetch.body for fetch in fetches}


@pytest.mark.parametrize("name", [*CACHES, "scrapy-feed.xml"])
def test_each_page_comes_out_as_it_was_sent(name):
    found = bodies(STORES / name)
    assert (sorted(found), found["blank"]) == (["blank", "guide", "wall"], "")
    assert "Just a moment" in found["wall"]
    # wget keeps no header, and the page declares no charset of its own.
    assert ("pier at 13" if name == "wget" else "the café pier at 13") in found["guide"]


@pytest.mark.parametrize("name", CACHES)
def test_a_cached_response_has_a_time_and_no_record_of_its_own(name):
    fetches, intake = read(STORES / name)
    assert all(fetch.ts and fetch.logged is None and fetch.content_length is None for fetch in fetches)
    assert all(fields.startswith("ts=") for counts in intake.formats.values() for fields in counts)


@pytest.mark.parametrize("name", ["langgraph.sqlite", "openai-agents.sqlite"])
def test_an_agent_store_gives_runs(name):
    runs = fetchaudit.scan(STORES / name).runs.collect()
    assert dict(runs.select("run_id", "answer_state").rows()) == {"guide": "clean", "wall": "poisoned"}


def test_langgraph_deltas_and_subgraphs_give_each_step_once():
    steps = sorted(read(STORES / "langgraph-channels.sqlite")[0], key=lambda step: (step.run_id, step.sequence))
    expected = [(run, kind) for run in ("delta", "nested") for kind in ("prompt", "fetch", "answer")]
    assert [(step.run_id, step.kind) for step in steps] == expected


def test_caches_are_judged_and_come_from_the_cache_next_time(cli):
    paths = [STORES / "scrapy-cache", STORES / "hishel-2.sqlite"]
    verdicts = column(fetchaudit.scan(paths, out="out").verdicts, "verdict")
    assert sorted(verdicts) == sorted(["OK", "BLOCKED", "EMPTY_SHELL"] * 2)
    assert "100% from the cache" in cli("scan", *paths, "--out", "out").out


def test_a_scrapy_cache_with_every_file_compressed(tmp_path):
    copy = shutil.copytree(STORES / "scrapy-cache", tmp_path / "cache")
    for path in filter(os.path.isfile, copy.rglob("*")):
        path.write_bytes(gzip.compress(path.read_bytes()))
    assert bodies(copy) == bodies(STORES / "scrapy-cache")


def test_a_damaged_scrapy_entry_costs_only_itself(tmp_path):
    first, second, _ = shutil.copytree(STORES / "scrapy-cache", tmp_path / "cache").rglob("meta")
    first.write_text("{'url': ")
    second.with_name("response_body").unlink()
    fetches, intake = read(tmp_path / "cache")
    assert len(fetches) == 1
    assert sorted("damaged" in reason or "no response_body" in reason for _, reason in intake.rejects) == [True] * 2


@pytest.mark.parametrize(
    ("name", "damage", "left"),
    [
        ("requests-cache.sqlite", "UPDATE responses SET value = substr(value, 1, 90) WHERE rowid = 2", 2),
        ("hishel-2.sqlite", "UPDATE entries SET data = x'c1' WHERE rowid = 2", 2),
        ("hishel-0.sqlite", "UPDATE cache SET data = NULL WHERE rowid = 2", 2),
        ("langgraph.sqlite", "UPDATE checkpoints SET type = 'msgpack+aes' WHERE rowid = 2", 2),
        ("openai-agents.sqlite", "UPDATE agent_messages SET message_data = '{' WHERE rowid = 2", 1),
    ],
)
def test_a_damaged_row_is_a_reject_and_the_rest_is_read(tmp_path, name, damage, left):
    with closing(sqlite3.connect(shutil.copy(STORES / name, tmp_path), isolation_level=None)) as database:
        database.execute(damage)
    records, intake = read(tmp_path / name)
    assert [position for position, _ in intake.rejects] == [2]
    assert sum(bool(getattr(record, "fetch", record)) for record in records) >= left


def test_an_earlier_requests_cache_wrote_base85(write):
    entry = {"_content": base64.b85encode(b"<p>Hello</p>").decode(), "url": "https://a.example/x"}
    assert bodies(write({"0123456789abcdef.json": json.dumps(entry)})) == {"x": "<p>Hello</p>"}


class Trap:
    def __reduce__(self):
        return os.mkdir, ("trap-was-sprung",)


@pytest.mark.parametrize("protocol", [3, 4, 5])
def test_a_pickle_is_never_run(write, protocol):
    entry = pickle.dumps({"_content": b"Hello", "url": "https://a.example/", "raw": Trap()}, protocol)
    importing = b"\x80\x04}(\x8c\x03url\x8c\x12https://b.example/\x8c\x03rawcthis\ns\nu."
    sys.modules.pop("this", None)
    rows = [{"key": "a", "value": entry}, {"key": "b", "value": importing}]
    fetches, _ = read(write({"cache.sqlite": sqlite(responses=rows), "0123456789abcdef.pkl": entry}))
    assert [fetch.body for fetch in fetches] == ["Hello", "Hello", None]
    assert (Path("trap-was-sprung").exists(), "this" in sys.modules) == (False, False)
    pickle.loads(entry)
    assert Path("trap-was-sprung").exists()


plain_data = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text() | st.binary(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


@given(plain_data, st.sampled_from([3, 4, 5]))
def test_plain_data_comes_out_of_a_pickle_as_it_went_in(value, protocol):
    assert data_of(pickle.dumps([value, OrderedDict(again=value)], protocol)) == [value, {"again": value}]
