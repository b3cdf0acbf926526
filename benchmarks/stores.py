"""Time and peak memory of scanning saved pages, a database and indexes: python -m benchmarks.stores"""

import argparse
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from benchmarks.speed import measure
from scripts.make_sample_logs import jsonl
from scripts.synthetic import pages

_TEMPLATES = 200
_PAGES_PER_FOLDER = 1000
_CHUNKS_A_PAGE = 10


def saved_pages(folder: Path, count: int) -> Path:
    bodies = [pages.article(number) for number in range(_TEMPLATES)]
    for number in range(count):
        path = folder / "mirror/shop.example" / str(number // _PAGES_PER_FOLDER) / f"{number}.html"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(_distinct(bodies, number), encoding="utf-8")
    return folder / "mirror"


def database(folder: Path, megabytes: int) -> Path:
    bodies = [pages.article(number, 8000) for number in range(_TEMPLATES)]
    count = megabytes * 10**6 * _TEMPLATES // sum(map(len, bodies))
    rows = ((f"https://site{n % 50}.example/{n}", 200, _distinct(bodies, n)) for n in range(count))
    with closing(sqlite3.connect(folder / "crawl.db")) as connection, connection:
        connection.execute("CREATE TABLE pages (url, status, html)")
        connection.executemany("INSERT INTO pages VALUES (?, ?, ?)", rows)
    return folder / "crawl.db"


def _chunks(count: int) -> Iterator[tuple[str, str, str]]:
    texts = [pages.prose(number, 84) for number in range(_TEMPLATES)]
    for number in range(count):
        page = number // _CHUNKS_A_PAGE
        text = f"Item {number}. {texts[(number * 7 + page // 3) % _TEMPLATES]}"
        yield f"{number:036}", f"https://site{page % 50}.example/{page}", text


def chunk_dump(folder: Path, count: int) -> Path:
    with (folder / "chunks.jsonl").open("wb") as file:
        file.writelines(jsonl([{"chunk_id": name, "url": url, "text": text}]) for name, url, text in _chunks(count))
    return folder / "chunks.jsonl"


def chroma(folder: Path, count: int) -> Path:
    """The tables of a Chroma store that hold its texts."""
    with closing(sqlite3.connect(folder / "chroma.sqlite3")) as store, store:
        store.executescript(
            "CREATE TABLE embeddings_queue (id); CREATE TABLE collections (id, name);"
            "CREATE TABLE segments (id, collection);"
            "CREATE TABLE embeddings (id INTEGER PRIMARY KEY, segment_id, embedding_id);"
            "CREATE TABLE embedding_metadata (id INTEGER, key, string_value, int_value, PRIMARY KEY (id, key))"
        )
        for number, (name, url, text) in enumerate(_chunks(count), 1):
            store.execute("INSERT INTO embeddings VALUES (?, 's', ?)", (number, name))
            facts = [(number, "source", url), (number, "chroma:document", text)]
            store.executemany("INSERT INTO embedding_metadata VALUES (?, ?, ?, NULL)", facts)
    return folder / "chroma.sqlite3"


def _distinct(bodies: list[str], number: int) -> str:
    return bodies[number % _TEMPLATES].replace("<p>", f"<p>Item {number}. ", 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=100_000)
    parser.add_argument("--megabytes", type=int, default=1000, help="of the database")
    parser.add_argument("--chunks", type=int, default=1_000_000)
    options = parser.parse_args()
    print("| Store | Scan | Peak | Rescan | Peak |\n|---|---|---|---|---|")
    for name, make, size in (
        (f"{options.pages:,} saved pages", saved_pages, options.pages),
        (f"{options.megabytes:,} MB of SQLite", database, options.megabytes),
        (f"{options.chunks:,} chunks in JSONL", chunk_dump, options.chunks),
        (f"{options.chunks:,} chunks in Chroma", chroma, options.chunks),
    ):
        if not size:
            continue
        with tempfile.TemporaryDirectory() as folder:
            scan = ("fetchaudit", "scan", make(Path(folder), size), "--out", Path(folder) / "out")
            cells = [f"{seconds:.1f} s | {peak:.0f} MB" for seconds, peak in (measure(*scan), measure(*scan))]
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
