"""Times a whole scan beside three ways of doing less: python -m benchmarks.speed [WORKLOAD or PATH ...]

A PATH is a file or a folder of JSONL or Parquet logs with a `body` field.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from statistics import median

import psutil

from benchmarks.workloads import WORKLOADS


def measure(*arguments: object) -> tuple[float, float]:
    """Wall seconds, and the peak megabytes of a Python command and its workers, without shared libraries."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, "-m", *map(str, arguments)], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            memory = [member.memory_info() for member in (process, *process.children(recursive=True))]
            peak = max(peak, sum(used.rss - getattr(used, "shared", 0) for used in memory))
        time.sleep(0.05)
    if process.returncode:
        raise SystemExit(f"{arguments} failed")
    return time.perf_counter() - start, peak / 1e6


def compare(logs: Path, folder: Path, rivals: list[str], rounds: int) -> list[str]:
    """Each round runs everything once, so that a machine's changing speed falls on all alike."""
    rows = []
    for number in range(rounds):
        scan = ("fetchaudit", "scan", logs, "--out", folder / f"out{number}")
        seconds, peak = measure(*scan)
        rows.append(
            [
                seconds,
                peak,
                measure(*scan)[0],
                *(measure("benchmarks.rivals", name, logs)[0] / seconds for name in rivals),
            ]
        )
    seconds, peak, again, *ratios = map(median, zip(*rows, strict=True))
    return [f"{seconds:.1f} s", f"{peak:.0f} MB", f"{again:.1f} s", *(f"{ratio:.2f}" for ratio in ratios)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("inputs", nargs="*", default=list(WORKLOADS), help=f"paths, or any of: {', '.join(WORKLOADS)}")
    parser.add_argument("--megabytes", type=int, default=1000, help="of large HTML; the other workloads follow")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--rivals", nargs="*", default=["loop", "duckdb", "parse"])
    options = parser.parse_args()
    headers = ["Logs", "Scan", "Peak", "Rescan", *(f"{name} ÷ scan" for name in options.rivals)]
    print(f"| {' | '.join(headers)} |\n|{'---|' * len(headers)}")
    for name in options.inputs:
        with tempfile.TemporaryDirectory() as folder:
            logs = WORKLOADS[name](Path(folder), options.megabytes) if name in WORKLOADS else Path(name)
            # A trace has no `body` field for the classic rules to read.
            rivals = [rival for rival in options.rivals if name != "traces"]
            print(f"| {name} | {' | '.join(compare(logs, Path(folder), rivals, options.rounds))} |", flush=True)


if __name__ == "__main__":
    main()
