"""The cost of the live gate and the ledger: python -m benchmarks.live"""

import tempfile
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.workloads import heavy_page
from fetchaudit import Gate, Ledger
from scripts.synthetic import pages

URLS, FETCHES_EACH, STEPS, LINKS = 100, 21, 200, 4000


def milliseconds(call: Callable[[], object]) -> float:
    return median(_timed(call) for _ in range(200)) * 1000


def _timed(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def main() -> None:
    gate = Gate()
    bodies = {"100 KB page": heavy_page(1, 100), "3 KB page": pages.article(1), "wall": pages.challenge()}
    with tempfile.TemporaryDirectory() as folder:
        gates = (gate, Gate(log=Path(folder, "fetches.jsonl")))
        for name, body in bodies.items():
            plain, logged = (milliseconds(partial(one.check, body, "https://a.example/", 200)) for one in gates)
            print(f"Gate.check, {name}: {plain:.2f} ms, and {logged:.2f} ms with a log")

    for number in range(URLS * FETCHES_EACH):
        gate.check(pages.article(number % URLS, fact=pages.prose(number, 40)), f"https://a.example/{number % URLS}")
    with tempfile.TemporaryDirectory() as folder:
        gate.save(path := Path(folder, "baseline.parquet"))
        tracemalloc.start()
        gate = Gate(path)
        print(f"A URL with a full history: {path.stat().st_size // URLS} bytes on disk,", end=" ")
        print(f"{tracemalloc.get_traced_memory()[0] // URLS} in memory")
        tracemalloc.stop()

    good, bad = gate.check("fine"), gate.check("")

    def run() -> None:
        ledger = Ledger()
        ledger.fetched("0", bad)
        for step in range(1, STEPS):
            ledger.derive(str(step), [str(step - 1), str(step // 2)])
        ledger.fetched("0", good)

    print(f"Ledger, {STEPS} steps and a refetch that confirms them all: {milliseconds(run):.1f} ms")

    def chain() -> Ledger:
        ledger = Ledger()
        ledger.derive("d0", [])
        for link in range(1, LINKS):
            ledger.fetched(f"f{link}", bad if link % 2 else good)
            ledger.derive(f"d{link}", [f"f{link}", f"d{link - 1}"])
        return ledger

    seconds = _timed(chain)
    tracemalloc.start()
    chain()
    megabytes = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    print(f"Ledger, a chain of {LINKS:,} links with every other fetch bad: {seconds:.1f} s, {megabytes:.1f} MB")


if __name__ == "__main__":
    main()
