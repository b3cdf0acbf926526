"""Times each command and call, on a small and on a large synthetic input: python -m benchmarks.interfaces

`benchmarks.live`, `benchmarks.scrapy_addon` and `benchmarks.stores` go further into gates, Scrapy and stores.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

import polars as pl
from distributed import Client

import fetchaudit
from benchmarks.workloads import small_records, traces
from fetchaudit.workflow.watch import Watcher
from scripts.make_sample_logs import jsonl

_FETCHES_A_RUN = 50
_COMMANDS = (
    *("report", "report --since 2026-03-02", "report --html report.html", "report --metrics out.prom", "answers --csv"),
    *("run run-0", "host h0.example", "url https://h0.example/0", "explain 0", "show 0", "diff --since 2026-03-02"),
    *("refetch", "review", "suggest", "chunks", "baseline baseline.parquet", "export clean.jsonl --latest"),
    *("export all.jsonl --all --annotate", "mark 0 OK"),
)


def tasks(folder: Path, count: int) -> Iterator[tuple[str, Callable[[], object]]]:
    """Each thing to time, with its name. Later ones use what earlier ones wrote."""

    def command(words: str) -> Callable[[], object]:
        line = [sys.executable, "-m", "fetchaudit", *words.split()]
        return lambda: subprocess.run(line, cwd=folder, capture_output=True, check=True)

    (logs := folder / "logs").mkdir()
    records = [*islice(small_records(), count + 1)]
    (logs / "crawl.jsonl").write_bytes(jsonl(records[:-1]))
    (logs / "runs.jsonl").write_bytes(jsonl(islice(traces(), 1 + count // _FETCHES_A_RUN)))
    yield "`scan`", command("scan logs")
    yield "`scan` again", command("scan logs")
    yield from ((f"`{words}`", command(words)) for words in _COMMANDS)

    out = folder / "fetchaudit-out"
    watcher = Watcher([str(logs)], str(out), None, lambda: fetchaudit.scan(logs, out=out), print)
    watcher.start()
    yield "`watch`, an idle look", watcher.look
    with (logs / "crawl.jsonl").open("ab") as log:
        log.write(jsonl(records[-1:]))
    yield "`watch`, a look after one more line", watcher.look

    frame, gate = pl.DataFrame(records[:-1]), fetchaudit.Gate()
    guarded = gate.guard(lambda url, body: body)
    fetchaudit.annotate(frame.head(1))
    yield "`scan(frame)`", lambda: fetchaudit.scan(frame)
    yield "`annotate(frame)`", lambda: fetchaudit.annotate(frame)
    yield "`Gate.check` on ten rows", lambda: [gate.check(one["body"], one["url"], 200) for one in records[:10]]
    yield "`guard` on ten rows", lambda: [guarded(one["url"], one["body"]) for one in records[:10]]
    with Client(threads_per_worker=1, dashboard_address=None) as client:
        yield "`scan(client=...)` on a local Dask", lambda: fetchaudit.scan(logs, out=folder / "dask", client=client)


def seconds(task: Callable[[], object]) -> str:
    start = time.perf_counter()
    task()
    taken = time.perf_counter() - start
    return f"{taken:.1f} s" if taken >= 0.1 else f"{1000 * taken:.0f} ms"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fetches", type=int, nargs="+", default=[10, 200_000])
    sizes, rows = parser.parse_args().fetches, dict[str, list[str]]()
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            for name, task in tasks(Path(folder), size):
                rows.setdefault(name, []).append(seconds(task))
    print(f"| | {' | '.join(f'{size:,} fetches' for size in sizes)} |\n|---|{'---|' * len(sizes)}")
    print("\n".join(f"| {name} | {' | '.join(times)} |" for name, times in rows.items()))


if __name__ == "__main__":
    main()
