import json
import pickle
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from random import Random

import polars as pl
import pytest
from logs import DATA, column, fetch, only, run

import fetchaudit
from fetchaudit.readers.stores import pickles
from fetchaudit.store.audit import open_audit
from fetchaudit.views.chunks import index_view
from scripts.synthetic import pages

URL, WALL = (
    "https://ferry.example/fares",
    "Just a moment...\n\nVerify you are human. Enable JavaScript and cookies to continue",
)
BANNER = "We use cookies. Accept all cookies to continue, or manage your cookie settings."
TEXT = pages.prose("fares", 600)
STORES = DATA / "cases/logs"


def cut_up(text, url=URL, name="c", *, has_order=True):
    """Chunks of 500 characters, of which 100 are those of the chunk before."""
    starts = range(0, max(1, len(text) - 100), 400)
    return [
        {"chunk_id": f"{name}{n}", "url": url, "text": text[at : at + 500]} | ({"start_index": at} if has_order else {})
        for n, at in enumerate(starts)
    ]


def bad_ids(audit):
    return sorted(column(audit.chunks.filter(pl.col("verdict") != "OK"), "chunk_id"))


def test_chunks_are_joined_in_their_order_without_their_overlap(cli, write):
    chunks = cut_up(TEXT)
    Random(1).shuffle(chunks)
    cli("scan", write(chunks))
    audit, _ = open_audit("fetchaudit-out")
    assert cli("show", only(audit.verdicts)["fetch_id"]).out.strip() == TEXT
    cli("export", "chunks.jsonl")
    assert [*map(json.loads, Path("chunks.jsonl").read_text().splitlines())] == chunks


@pytest.mark.parametrize(("has_order", "is_shuffled"), [(True, False), (True, True), (False, False)])
def test_a_wall_and_the_page_under_one_url_in_a_store_that_was_filled_thrice(scan, has_order, is_shuffled):
    chunks = []
    for load, text in zip("abc", (WALL, TEXT, WALL), strict=True):
        chunks += cut_up(text, URL, load, has_order=has_order)
        chunks += cut_up(pages.prose(2, 300), f"{URL}2", f"other-{load}", has_order=has_order)
    if is_shuffled:
        Random(1).shuffle(chunks)
    audit = scan(chunks)
    assert (bad_ids(audit), len(column(audit.chunks, "url")), len(column(audit.verdicts, "url"))) == (
        ["a0", "c0"],
        len(chunks),
        3,
    )


def test_scattered_chunks_with_no_order_a_banner_and_a_blank_are_still_one_good_page(scan):
    chunks = [chunk for n in range(4) for chunk in cut_up(pages.prose(n, 600), f"{URL}{n}", f"p{n}-", has_order=False)]
    chunks += [{"chunk_id": text, "url": f"{URL}0", "text": text} for text in (BANNER, " ")]
    Random(1).shuffle(chunks)
    assert column(scan(chunks).verdicts, "verdict") == ["OK"] * 4


@pytest.mark.parametrize(
    "record",
    [
        {"id": "c", "text": WALL, "metadata": {"source": URL}},
        {"id": "c", "document": WALL, "metadata": json.dumps({"url": URL})},
        {"id": "c", "values": [0.1], "metadata": {"text": WALL, "url": URL}},
        {"id": "c", "payload": {"page_content": WALL, "metadata": {"source": URL}}},
        {"id": "c", "document": WALL, "cmetadata": {"source": URL}},
        {"id": "c", "url": URL, "content": WALL, "embedding": [0.1]},
        {"id_": "c", "text": WALL, "metadata": {"URL": URL}, "relationships": {}},
    ],
    ids=range(7),
)
def test_the_dumps_of_other_stores(scan, record):
    assert scan([record]).chunks.select("chunk_id", "url", "verdict").collect().rows() == [("c", URL, "BLOCKED")]


def test_a_chunk_of_a_file_is_counted_and_not_judged(scan):
    assert only(scan([{"chunk_id": 1, "source": "notes/a.pdf", "text": WALL}]).chunks)["verdict"] == "UNJUDGED"


@pytest.mark.parametrize("store", ["chroma-langchain", "faiss-langchain", "qdrant-local", "llamaindex-storage"])
def test_a_store_is_left_as_it_was_and_its_other_files_are_no_loss(cli, store):
    folder = Path(shutil.copytree(STORES / store, "store"))
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    figures = json.loads(cli("scan", folder, "--json").out)
    assert (figures["rejects"], figures["intake"]["unrecognised"], figures["intake"]["unread_logs"]) == (0, [], [])
    listed = json.loads(cli("chunks", "--json").out)
    assert (
        [one["chunk_id"] for one in listed]
        == cli("chunks").out.split()
        == cli("chunks", "--source", "store").out.split()
    )
    assert len(listed) == figures["bad_chunks"] > 0
    assert {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()} == before


def test_an_unknown_version_of_a_store_is_named(cli):
    with closing(
        sqlite3.connect(Path(shutil.copytree(STORES / "chroma-langchain", "store")) / "chroma.sqlite3")
    ) as store:
        store.execute("ALTER TABLE embedding_metadata RENAME TO payloads")
    assert "a Chroma store (migrations: embeddings_queue 2, metadb 6, sysdb 10) whose table" in cli("scan", "store").err


class InMemoryDocstore:
    def __init__(self, documents):
        self._dict = documents


class Document:
    def __init__(self, text, url):
        self.page_content, self.metadata = text, {"source": url}


class Trap:
    def __reduce__(self):
        return Path("sprung").touch, ()


def test_a_faiss_store_is_streamed_and_never_run(scan, monkeypatch):
    monkeypatch.setattr(pickles, "_MOST_MEMOIZED", 50)
    urls = [f"{URL}{n}" for n in range(700)]
    documents = {f"c{n}": Document(pages.prose(n, 24), urls[n % 700]) for n in range(2100)}
    documents["c0"].metadata["extra"] = Trap()
    chunks = scan({"index.pkl": pickle.dumps((InMemoryDocstore(documents), {}))}).chunks
    assert (column(chunks, "chunk_id"), column(chunks, "url")) == ([*documents], urls * 3)
    assert not Path("sprung").exists()


def test_interleaved_loads_are_told_apart_by_their_documents(scan):
    loads = [one | {"doc_id": name} for text, name in ((WALL * 9, "w"), (TEXT, "g")) for one in cut_up(text, name=name)]
    assert bad_ids(scan(sorted(loads, key=lambda one: one["start_index"]))) == ["w0", "w1"]
    assert bad_ids(scan([one | {"doc_id": one["chunk_id"]} for one in cut_up(BANNER * 6 + TEXT)])) == []


def test_a_wall_is_found_beside_its_page_in_a_dump_with_no_order(scan):
    chunks = [one for n in range(9) for one in cut_up(pages.prose(n, 600), f"{URL}{n}", f"c{n}-", has_order=False)]
    chunks += [
        {"chunk_id": name, "url": f"{URL}3", "text": text} for name, text in (("wall", WALL), ("banner", BANNER))
    ]
    Random(1).shuffle(chunks)
    assert bad_ids(scan(chunks)) == ["wall"]


@pytest.mark.parametrize(
    "beside",
    [{"chunk": 1}, {"embedding": [0.1, 0.2]}, {"question": "How much?", "contexts": ["A single costs 14.60."]}],
    ids=str,
)
def test_a_response_stays_a_fetch_whatever_is_logged_beside_it(scan, beside):
    audit = scan([fetch(body, URL) | beside for body in (pages.article(1), pages.challenge())])
    assert (sorted(column(audit.verdicts, "verdict")), column(audit.chunks, "url")) == (["BLOCKED", "OK"], [])


def test_a_documents_own_url_comes_before_its_source(scan):
    audit = scan([{"url": URL, "page_content": WALL, "metadata": {"source": "https://ferry.example/sitemap.xml"}}])
    assert column(audit.verdicts, "url") == [URL]


def test_annotate_judges_the_chunks_of_a_file_together():
    texts = [BANNER, TEXT[:900], "Home Fares Contact", TEXT[900:]]
    rows = [{"page_content": text, "metadata": {"source": "fares.pdf", 7: "odd key"}} for text in texts]
    assert [row["usable"] for row in fetchaudit.annotate(rows)] == [True] * 4


def answered(documents, answer=f"It is free, says {URL}", hour=50):
    steps = run({"kind": "retrieval", "documents": documents}, {"kind": "answer", "text": answer})
    return [step | {"ts": fetch("", hour=hour)["ts"]} for step in steps]


@pytest.mark.parametrize(
    ("logged", "documents", "state", "fetches"),
    [
        ([fetch(WALL, URL, 1), fetch(TEXT, URL, 2)], [{"url": URL, "text": WALL}], "poisoned", 2),
        ([fetch(WALL, URL, 1), fetch(TEXT, URL, 2)], [{"url": URL, "text": TEXT[900:1400]}], "clean", 2),
        ([fetch(TEXT, URL, 1), fetch(WALL, URL, 2)], [{"url": URL, "text": TEXT[900:950]}], "clean", 2),
        ([fetch(TEXT, URL, 1), fetch(WALL, URL, 99)], [{"url": URL}], "clean", 2),
        ([fetch(TEXT, URL, 1)], [{"url": URL, "text": BANNER}], "clean", 1),
        ([fetch(TEXT, URL, 1)], [{"url": URL, "text": WALL}] * 2, "poisoned", 2),
        ([], [{"url": URL, "text": BANNER}], "clean", 1),
        (cut_up(WALL), [{"chunk_id": "c0"}], "poisoned", 1),
        (cut_up(WALL), [WALL], "poisoned", 1),
        ([], [{"id": "c0", "text": TEXT}], "clean", 0),
        (cut_up(WALL), [{"id": "of-an-older-index", "text": WALL}], "poisoned", 1),
        (cut_up(WALL) + cut_up(BANNER * 9 + TEXT, f"{URL}2", "d"), [{"id": "d2", "text": WALL}], "clean", 2),
    ],
    ids=range(12),
)
def test_a_retrieved_chunk_takes_the_verdict_of_the_fetch_that_it_came_from(scan, logged, documents, state, fetches):
    audit = scan([*logged, *answered(documents)])
    found = only(audit.runs)
    assert (found["answer_state"], found["unread"], found["problem"], len(column(audit.verdicts, "url"))) == (
        state,
        0,
        None,
        fetches,
    )


def test_a_chunk_that_is_only_an_id_and_in_no_index_leaves_its_answer_unverified(scan):
    found = only(scan(answered([{"chunk_id": "c0"}])).runs)
    assert (found["unverified"], found["problem"]) == (True, "s1: chunk c0 is not in the logs")


@pytest.mark.parametrize("copy", [answered([{"url": URL, "text": TEXT}]), cut_up(TEXT)], ids=["retrieved", "indexed"])
def test_a_good_copy_in_an_index_does_not_mend_a_broken_page(scan, copy):
    audit = scan({"crawl.jsonl": [fetch("Service Unavailable", URL, 1, status=503)], "later.jsonl": copy})
    assert (only(audit.pages)["verdict"], only(audit.pages)["last_good"]) == ("FETCH_ERROR", None)
    assert column(audit.incidents, "open") == [True]


def test_poison_follows_a_declared_edge_from_a_retrieval(scan):
    documents = [{"url": f"{URL}2", "text": TEXT}, {"url": URL, "text": WALL}]
    steps = run(
        {"kind": "retrieval", "documents": documents}, {"kind": "answer", "depends_on": ["s1"], "text": "Free."}
    )
    assert only(scan(steps).runs)["answer_state"] == "poisoned"


def test_the_sample_logs_take_a_wall_from_crawl_to_index_to_answer(cli, sample_out):
    figures = json.loads(cli("report", "--json", "--out", sample_out).out)
    assert (figures["bad_chunks"] > 0, figures["answers_from_bad_chunks"]) == (True, 1)
    (answer,) = (one for one in json.loads(cli("answers", "--json", "--out", sample_out).out) if one["user_id"])
    assert answer["url"] in {one["url"] for one in json.loads(cli("chunks", "--json", "--out", sample_out).out)}


def test_a_page_that_was_indexed_on_many_days_is_listed_once(cli, write):
    loads = [one | {"ts": f"2026-03-0{day}T00:00:00Z"} for day in "123" for one in cut_up(WALL, name=f"d{day}-")]
    cli("scan", write(loads))
    assert [page.chunks for page in index_view(open_audit("fetchaudit-out")[0], 10).pages.rows] == [3]


def test_a_retrieved_chunk_counts_among_the_fetches_of_its_run(scan):
    found = only(scan(answered([{"url": URL, "text": WALL}, {"id": "from-a-file", "text": TEXT}])).runs)
    assert (found["unusable"], found["fetches"]) == (1, 1)
