"""The stages after the gate give the same tables for any number of buckets."""

import os
import signal
import subprocess
import sys

import pytest
from logs import ROOT, assert_same_tables, column, fetch, history, run, verdicts

import fetchaudit
from fetchaudit.pipeline import cache, placement, rows, workers
from fetchaudit.store.audit import open_audit
from scripts.synthetic import pages


def test_one_host_spread_over_many_buckets(cli, write, monkeypatch):
    def page(name):
        return f"https://shop.example/{name}"

    log = [
        *(fetch(pages.article(n, 100), page(n), n, id=f"good{n}") for n in range(20)),
        *(fetch(pages.unknown_wall(n), page(n), 30 + n, id=f"wall{n}") for n in range(8)),
        *history([pages.article("long", 2000)] * 3 + [pages.STUB], page("terms")),
        *history([pages.article("own", 100).replace("Own", "")] * 3 + [pages.article(19, 100)], page("cached"), 50),
        *run({"fetch": "wall3"}, fetch(pages.unknown_wall(99), page("in-a-run"), 40), "It costs 777."),
    ]
    folder = write(log)
    cli("scan", folder, "--out", "one")
    cli("baseline", "history.parquet", "--out", "one")
    monkeypatch.setattr(workers.Workers, "_executor", lambda *_: None)
    for out in ("one", "many"):
        fetchaudit.scan(folder, out=out, baseline="history.parquet", cache=False)
        cli("mark", "wall5", "OK", "--out", out)
        monkeypatch.setattr(rows, "_BATCH_RECORDS", 4)
        monkeypatch.setattr(cache, "_ROWS_PER_FILE", 4)
        monkeypatch.setattr(placement, "BUCKET_ROWS", 8)
    one, many = open_audit("one")[0], open_audit("many")[0]
    assert {"host_collapse", "text_collapse", "marked"} <= set(column(one.verdicts, "rule"))
    assert many.verdicts.collect()["fetch_id"].to_list() != one.verdicts.collect()["fetch_id"].to_list()
    assert_same_tables(many, one)


def test_no_task_sorts_more_rows_than_a_bucket_holds(write, monkeypatch):
    sizes, with_ids = [], placement._with_ids
    monkeypatch.setattr(placement, "_with_ids", lambda fetches: sizes.append(fetches.height) or with_ids(fetches))
    monkeypatch.setattr(workers.Workers, "_executor", lambda *_: None)
    monkeypatch.setattr(rows, "_BATCH_RECORDS", 4)
    monkeypatch.setattr(cache, "_ROWS_PER_FILE", 4)
    monkeypatch.setattr(placement, "BUCKET_ROWS", 11)
    log = [fetch(pages.article(n, 100), f"https://shop.example/{n}", n) for n in range(24)]
    fetchaudit.scan(write({f"{start}.jsonl": log[start : start + 4] for start in range(0, 24, 4)}))
    assert sizes == [8, 8, 8]


def test_repeats_in_one_file_are_fetches_and_a_copy_of_the_file_is_not(scan):
    log = [fetch(body, ts="2026-03-01") for body in ("", pages.article(1), "", "")]
    audit = scan({"a.jsonl": log, "copy.jsonl": log})
    assert verdicts(audit) == ["EMPTY_SHELL", "OK", "EMPTY_SHELL", "EMPTY_SHELL"]
    assert len(set(column(audit.verdicts, "fetch_id"))) == 4


def test_paths_or_records_may_come_from_an_iterator(write):
    assert verdicts(fetchaudit.scan(write([fetch("")]).glob("*.jsonl"))) == ["EMPTY_SHELL"]
    assert verdicts(fetchaudit.scan(iter([fetch(""), fetch(None)]))) == ["EMPTY_SHELL", "UNJUDGED"]


# Presses Ctrl-C for the whole process group, as a terminal does, while the workers are still importing.
INTERRUPTED = """
import os, signal, time
from fetchaudit.pipeline import workers

def interrupt(job, task):
    time.sleep(0.15)
    os.killpg(0, signal.SIGINT)
    time.sleep(30)

pool = workers.Workers(None)
pool.count = 2
try:
    pool.map(interrupt, 1, [1, 2], "Reading")
except KeyboardInterrupt:
    time.sleep(0.5)
    pool.close()
    print("interrupted")
"""


@pytest.mark.skipif(os.name != "posix" or signal.getsignal(signal.SIGINT) == signal.SIG_IGN, reason="needs Ctrl-C")
def test_ctrl_c_as_workers_start_prints_no_traceback():
    done = subprocess.run([sys.executable, "-c", INTERRUPTED], capture_output=True, start_new_session=True, cwd=ROOT)
    assert (done.stdout, done.stderr) == (b"interrupted\n", b"")
