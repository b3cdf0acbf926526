"""Sixty nights of a made-up crawl of which a week's logs are kept: python -m benchmarks.nights

A night must cost no more once the history is full than it did before there was one.
"""

import argparse
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.speed import measure
from benchmarks.workloads import heavy_page
from scripts.make_sample_logs import jsonl
from scripts.synthetic import pages
from scripts.synthetic.crawl import Json, at

_WEEK = 7


def fetch(night: int, number: int) -> Json:
    """A third of the pages change every night, and one host is walled for a few nights of each month."""
    host, news = number % 20, f"<p>{pages.prose((night, number), 24)}</p>" * (number % 3 == 0)
    body = heavy_page(number % 499, 20).replace("<article>", f"<article><p>Item {number}.</p>{news}")
    body = pages.unknown_wall(number) if host == 0 and night % 30 > 25 else body
    return {"ts": at(night, number), "url": f"https://h{host}.example/{number}", "status": 200, "body": body}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=3000)
    parser.add_argument("--nights", type=int, default=60)
    options = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as name:
        (logs := Path(name, "logs")).mkdir()
        for night in range(options.nights):
            (logs / f"{night}.jsonl").write_bytes(jsonl(fetch(night, number) for number in range(options.pages)))
            (logs / f"{night - _WEEK}.jsonl").unlink(missing_ok=True)
            seconds, peak = measure("fetchaudit", "scan", logs, "--out", Path(name, "out"))
            rows.append((seconds, peak, Path(name, "out/.fetchaudit/history.parquet").stat().st_size / 1e6))
    print("| Nights | Scan | Peak | History file |\n|---|---|---|---|")
    # One night's time varies too much, so each row is the median of three.
    for last in (_WEEK, options.nights // 2, options.nights):
        seconds, peak, size = map(median, zip(*rows[last - 3 : last], strict=True))
        print(f"| {last - 2} to {last} | {seconds:.1f} s | {peak:.0f} MB | {size:.1f} MB |")


if __name__ == "__main__":
    main()
