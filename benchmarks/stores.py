"""Time and peak memory of scanning many saved pages, and a large database: python -m benchmarks.stores"""

import argparse
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from benchmarks.speed import measure
from scripts.synthetic import pages

_TEMPLATES = 200
_PAGES_PER_FOLDER = 1000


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


def _distinct(bodies: list[str], number: int) -> str:
    return bodies[number % _TEMPLATES].replace("<p>", f"<p>Item {number}. ", 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=100_000)
    parser.add_argument("--megabytes", type=int, default=1000, help="of the database")
    options = parser.parse_args()
    print("| Store | Scan | Peak | Rescan | Peak |\n|---|---|---|---|---|")
    for name, make, size in (
        (f"{options.pages:,} saved pages", saved_pages, options.pages),
        (f"{options.megabytes:,} MB of SQLite", database, options.megabytes),
    ):
        with tempfile.TemporaryDirectory() as folder:
            scan = ("fetchaudit", "scan", make(Path(folder), size), "--out", Path(folder) / "out")
            cells = [f"{seconds:.1f} s | {peak:.0f} MB" for seconds, peak in (measure(*scan), measure(*scan))]
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
