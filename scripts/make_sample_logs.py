"""Writes `sample_logs/`, the same every time: python -m scripts.make_sample_logs [FOLDER]"""

import csv
import gzip
import json
import sys
from collections.abc import Iterable
from pathlib import Path

import polars as pl
import pyarrow as pa

from scripts.synthetic import index, pages, runs
from scripts.synthetic.crawl import DAYS, Json, at, crawl


def jsonl(records: Iterable[Json]) -> bytes:
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def write(folder: Path) -> None:
    newsletters = (step for day in range(DAYS) for step in runs.price_watch(day))
    files = {
        "crawler/week-1.jsonl.gz": gzip.compress(jsonl(crawl(0, 7)), mtime=0),
        "crawler/week-2.jsonl.zst": pa.compress(jsonl(crawl(7, DAYS - 1)), "zstd", asbytes=True),
        "agents/runs.jsonl": jsonl([*newsletters, *runs.ten_step_plan()]),
        "agents/chat.json": json.dumps(runs.chat_that_cites_a_wall(), indent=1).encode(),
        "agents/otlp.jsonl": jsonl([runs.spans_that_invent_a_value()]),
        "agents/help-desk.jsonl": jsonl(index.help_desk()),
        "index/chunks.jsonl": jsonl(index.chunks()),
        "exports/firecrawl.json": json.dumps(_firecrawl(), indent=1).encode(),
        "exports/browser.har": json.dumps(_har(), indent=1).encode(),
    } | _mirror()
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    pl.DataFrame(crawl(DAYS - 1, DAYS)).write_parquet(folder / "crawler/today.parquet")
    with (folder / "exports/spreadsheet.csv").open("w", newline="") as file:
        rows = [(f"https://recipes.example/{name}", at(5.1), pages.article(name)) for name in ("pie", "stew", "jam")]
        csv.writer(file, lineterminator="\n").writerows([("Page URL", "Scraped At", "HTML"), *rows])


def _firecrawl() -> Json:
    bodies = {name: pages.markdown(name) for name in ("api", "faq", "changes")}
    data = [
        {"markdown": body, "metadata": {"sourceURL": f"https://docs.example/{name}", "cachedAt": at(2.2)}}
        for name, body in bodies.items()
    ]
    return {"status": "completed", "data": data}


def _mirror() -> dict[str, bytes]:
    """Saved pages, as wget leaves them."""
    bodies = {name: pages.article(name) for name in ("index", "tides", "moorings")}
    bodies["charts"] = pages.html("Harbour office", "<h1>Oops</h1><p>We could not find that page.</p>")
    return {f"saved/{at(8)[:10]}/harbour.example/{name}.html": body.encode() for name, body in bodies.items()}


def _har() -> Json:
    entries = [
        {
            "startedDateTime": at(6.6, number),
            "request": {"method": "GET", "url": f"https://library.example/{name}"},
            "response": {"status": 200, "content": {"mimeType": "text/html", "text": body}},
        }
        for number, (name, body) in enumerate({"events": pages.article("events"), "loans": pages.MAINTENANCE}.items())
    ]
    return {"log": {"version": "1.2", "entries": entries}}


if __name__ == "__main__":
    write(Path(sys.argv[1] if len(sys.argv) > 1 else "sample_logs"))
