"""What the Scrapy add-on costs in a real crawl of a local server: python -m benchmarks.scrapy_addon [PAGES [ROUNDS]]

The server answers at once, so the crawl waits for nothing but the CPU: a crawl of the web pays a smaller share. The
spider does what most do: it parses each page, takes out its text and follows its links.
"""

import multiprocessing
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median

import scrapy
from scrapy.crawler import CrawlerProcess

from benchmarks.workloads import heavy_page
from scripts.synthetic import pages
from scripts.synthetic.server import serve

PAGES, ROUNDS, WARM_UP_PAGES = 1000, 3, 20
SITES = {"3 KB pages": pages.article, "100 KB pages": lambda number: heavy_page(number, 100)}
PLAIN = {"LOG_LEVEL": "ERROR", "TELNETCONSOLE_ENABLED": False, "HTTPPROXY_ENABLED": False, "CONCURRENT_REQUESTS": 4}
ADDON = {"ADDONS": {"fetchaudit.scrapy.Addon": 0}}


class Spider(scrapy.Spider):
    name = "benchmark"

    def parse(self, response):
        self.clocks.append((time.perf_counter(), time.process_time()))
        yield {"title": response.css("title::text").get(), "text": response.css("p::text").getall()}
        yield from response.follow_all(css="a.next")


def crawl(origin: str, count: int, settings: dict) -> tuple[float, float]:
    """Milliseconds a page once it is warm: by the clock, and of the crawler's CPU."""
    process, clocks = CrawlerProcess(PLAIN | settings), []
    process.crawl(Spider, start_urls=[f"{origin}/0"], clocks=clocks)
    process.start()
    if len(clocks) < count:
        raise RuntimeError(f"the spider got {len(clocks)} of {count} pages")
    timed = clocks[WARM_UP_PAGES:]
    wall, cpu = ((last - first) * 1000 / (len(timed) - 1) for first, last in zip(timed[0], timed[-1], strict=True))
    return wall, cpu


def linked(page: str, number: int, count: int) -> str:
    children = [child for child in (2 * number + 1, 2 * number + 2) if child < count]
    return page.replace(
        "</body>", "".join(f'<a class="next" href="/{child}">More</a>' for child in children) + "</body>"
    )


def main(count: int = PAGES, rounds: int = ROUNDS) -> None:
    # A reactor starts only once, so each crawl has a process of its own.
    pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1)
    for name, page in SITES.items():
        site = {f"/{number}": linked(page(number), number, count) for number in range(count)}
        with serve(site.__getitem__) as origin, tempfile.TemporaryDirectory() as folder:
            log = Path(folder, "fetches.jsonl")
            modes = {"Scrapy alone": {}, "with the add-on": ADDON, "and its log": ADDON | {"FETCHAUDIT_LOG": str(log)}}
            times = {mode: [] for mode in modes}
            for _ in range(rounds):
                for mode, settings in modes.items():
                    times[mode].append(pool.submit(crawl, origin, count, settings).result())
        base_wall, base_cpu = map(median, zip(*times["Scrapy alone"], strict=True))
        for mode, measured in times.items():
            wall, cpu = map(median, zip(*measured, strict=True))
            print(
                f"{name}, {mode}: {wall:.2f} ms a page ({wall / base_wall - 1:+.0%}),"
                f" {cpu:.2f} ms of CPU ({cpu / base_cpu - 1:+.0%})"
            )
    pool.shutdown()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
