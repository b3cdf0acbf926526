"""Synthetic logs of a given size."""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import count, islice
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from scripts.make_sample_logs import jsonl
from scripts.synthetic import pages, runs
from scripts.synthetic.crawl import Json, at

_DISTINCT_PAGES = 499


@cache
def heavy_page(number: int, kilobytes: int) -> str:
    """Like most pages, mostly scripts and attributes."""
    cards = "".join(
        f'<div class="card card--{word} col-md-4" data-track="{pages.prose((number, word), 12)}">\n'
        f'  <a href="/section/{word}/{number}?ref=related"><span class="icon"></span></a>\n</div>\n'
        for word in pages.WORDS[:20]
    )
    filler = f"<script>window.state = {pages.feed(number, 60)}</script>{cards}"
    page = pages.article(number, 8 * kilobytes, "Café prices – in €.")
    return page.replace("</body>", filler * ((1000 * kilobytes - len(page)) // len(filler)) + "</body>")


def fetches(page: Callable[[int], str]) -> Iterator[Json]:
    for number in count():
        kind = number % _DISTINCT_PAGES
        body = pages.challenge(number) if number % 50 == 0 else f"{page(kind)}<!-- {number} -->"
        url = f"https://h{kind % 200}.example/{kind}"
        yield {"id": str(number), "ts": at(0, number), "url": url, "status": 200, "body": body}


def large_html(kilobytes: int = 150) -> Iterator[Json]:
    return fetches(lambda number: heavy_page(number, kilobytes))


def small_records() -> Iterator[Json]:
    return fetches(cache(lambda number: pages.html(f"Note {number}", f"<p>{pages.prose(number, 48)}</p>")))


def traces() -> Iterator[Json]:
    chat = runs.chat_that_cites_a_wall()
    return (chat | {"conversation_id": f"run-{number}"} for number in count())


def write(path: Path, records: Iterator[Json], megabytes: int, files: int = 1) -> Path:
    """A Parquet file is one row group, which is the hardest kind to read in little memory."""
    rows = megabytes * 1_000_000 * 100 // len(jsonl(islice(records, 100))) // files
    if path.suffix == ".parquet":
        batches = [pa.RecordBatch.from_pylist(list(islice(records, 100))) for _ in range(rows // 100)]
        pq.write_table(
            pa.Table.from_batches(batches), path, row_group_size=rows, write_batch_size=8, compression="zstd"
        )
        return path
    for file in [path] if files == 1 else [path / f"{number}.jsonl" for number in range(files)]:
        file.parent.mkdir(exist_ok=True)
        with pa.output_stream(file, buffer_size=1 << 20) as stream:
            stream.writelines(jsonl([record]) for record in islice(records, max(1, rows)))
    return path


WORKLOADS: dict[str, Callable[[Path, int], Path]] = {
    "html-jsonl": lambda folder, size: write(folder / "log.jsonl", large_html(), size),
    "html-zst": lambda folder, size: write(folder / "log.jsonl.zst", large_html(), size),
    "html-parquet": lambda folder, size: write(folder / "log.parquet", large_html(), size),
    "10000-files": lambda folder, size: write(folder / "logs", large_html(max(10, size // 11)), size, 10_000),
    "small-records": lambda folder, size: write(folder / "log.jsonl", small_records(), size // 4),
    "traces": lambda folder, size: write(folder / "log.jsonl", traces(), size // 10),
}
