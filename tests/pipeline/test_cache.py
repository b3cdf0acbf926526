"""A scan that uses the cache gives the tables of a fresh one."""

import gzip
import json
import os
import subprocess
import sys

import polars as pl
import pytest
from containers import parquet, warc
from logs import assert_same_tables, chat, column, fetch, history, jsonl, run, verdicts

import fetchaudit
from fetchaudit.pipeline import edge_cache, ingest, job, placement, scan
from fetchaudit.store.audit import open_audit
from scripts.synthetic import pages

LOG = history([pages.article(1)] * 40 + [pages.STUB])
MORE = history([pages.challenge()] * 2, first_hour=50)


@pytest.fixture(autouse=True)
def _small_pieces(monkeypatch):
    monkeypatch.setattr(ingest, "RANGE_BYTES", 20_000)
    monkeypatch.setattr(ingest, "SPLIT_FROM_BYTES", 4000)


@pytest.fixture
def logs(write):
    folder = write({"log.jsonl": LOG, "run.jsonl": run(fetch(""), "It costs 777.")})
    fetchaudit.scan(folder, out="out")
    return folder


def rescan(logs, **options):
    """The share of the logs that came from the cache."""
    assert_same_tables(
        fetchaudit.scan(logs, out="out", **options), fetchaudit.scan(logs, **options), ignore=["incident_id"]
    )
    intake = open_audit("out")[1]
    return intake.cached_bytes / intake.bytes


def test_unchanged(logs):
    assert rescan(logs) == 1


def test_append_costs_only_the_new_lines(logs):
    with (logs / "log.jsonl").open("ab") as file:
        file.write(jsonl(MORE))
    assert 0.98 < rescan(logs) < 1


def test_a_line_that_was_half_written(logs):
    for half in (jsonl(MORE)[:90], jsonl(MORE)[90:]):
        with (logs / "log.jsonl").open("ab") as file:
            file.write(half)
        assert rescan(logs) > 0.8


def test_rewrite_with_the_same_size_and_time(logs):
    path, before = logs / "log.jsonl", (logs / "log.jsonl").stat()
    path.write_bytes(path.read_bytes().replace(b'"status": 200', b'"status": 500', 1))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert rescan(logs) < 1


def test_rotation(logs):
    (logs / "log.jsonl").rename(logs / "log.jsonl.1")
    (logs / "log.jsonl").write_bytes(jsonl(MORE))
    assert rescan(logs) < 1


def test_deletion(logs):
    (logs / "run.jsonl").unlink()
    assert rescan(logs) == 1


def test_another_config_or_gate(logs, tmp_path):
    (tmp_path / "config.toml").write_text('off = ["empty"]')
    assert rescan(logs, config="config.toml") == rescan(logs, gate="classic") == 0


def test_another_version(logs, monkeypatch):
    monkeypatch.setattr(job, "build_key", lambda: "a later release")
    assert rescan(logs) == 0


@pytest.mark.parametrize("pattern", ["*.index", "*.parquet"])
def test_a_damaged_cache(logs, tmp_path, pattern):
    for path in (tmp_path / "out/.fetchaudit/cache").glob(pattern):
        path.write_bytes(path.read_bytes().replace(b"1", b"2"))
    assert rescan(logs) == 0


@pytest.fixture
def walked(monkeypatch):
    """The runs that scans with a cache have walked through."""
    runs, walk = [], edge_cache._walked
    monkeypatch.setattr(edge_cache, "_walked", lambda steps, new: runs.extend(new["family"]) or walk(steps, new))
    return runs


@pytest.mark.parametrize("bucket_rows", [75_000, 4])
def test_only_new_and_changed_runs_are_walked_again(write, walked, monkeypatch, bucket_rows):
    answers = {"b": "It costs 777.", "c": "Done.", "d": "It costs 4,818."}
    folder = write({f"{name}.jsonl": run(fetch(""), answer, run_id=name) for name, answer in answers.items()})
    fetchaudit.scan(folder, out="out")
    (folder / "a.jsonl").write_bytes(jsonl(run(fetch(""), "It costs 555.", run_id="a")))
    (folder / "d.jsonl").write_bytes(jsonl(run(fetch(""), "It costs 4,919.", run_id="d")))
    monkeypatch.setattr(placement, "BUCKET_ROWS", bucket_rows)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    walked.clear()
    rescan(folder)
    assert sorted(walked) == ["a", "d"]
    evidence = " ".join(open_audit("out")[0].edges.collect()["evidence"])
    assert [figure in evidence for figure in ("555", "777", "4,818", "4,919")] == [True, True, False, True]


def test_a_run_is_walked_again_when_a_later_log_changes_its_verdicts(write, walked):
    folder = write({"run.jsonl": run({"fetch": "f1"}, "It costs 777.")})
    assert fetchaudit.scan(folder, out="out").edges.collect().is_empty()
    (folder / "log.jsonl").write_bytes(jsonl([fetch("") | {"id": "f1"}]))
    rescan(folder)
    assert len(walked) == 2
    assert open_audit("out")[0].runs.collect()["answer_state"].to_list() == ["suspect"]


def test_damaged_edges_are_inferred_again(logs, tmp_path, walked):
    (path,) = (tmp_path / "out/.fetchaudit/cache").glob("*.edges.parquet")
    path.write_bytes(path.read_bytes().replace(b"777", b"778")[:-1])
    rescan(logs)
    assert len(walked) == 1


def test_the_edges_of_a_deleted_log_leave_the_cache(logs, tmp_path):
    (logs / "run.jsonl").unlink()
    rescan(logs)
    assert not [*(tmp_path / "out/.fetchaudit/cache").glob("*.edges.parquet")]


def test_a_scan_that_died_resumes(write, monkeypatch):
    folder = write(LOG)
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(scan, "run_stages", lambda *_: sys.exit())
        fetchaudit.scan(folder, out="out")
    assert rescan(folder) == 1


def test_two_scans_into_one_folder(logs):
    command = [sys.executable, "-m", "fetchaudit", "scan", logs, "--out", "shared", "--json"]
    scans = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(2)]
    assert [json.loads(process.communicate()[0])["fetches"] for process in scans] == [42, 42]
    assert_same_tables(open_audit("shared")[0], fetchaudit.scan(logs))


def test_many_buckets_and_processes_give_the_tables_of_one(write, monkeypatch):
    def crawl(host):
        return [fetch(pages.article(n), f"https://{host}.example/{n}") for n in range(400)]

    folder = write(
        {
            "plain.jsonl": jsonl(LOG) + b"bad line\n" + jsonl(run(fetch(""), "It costs 777.")),
            "packed.jsonl.gz": gzip.compress(jsonl(crawl("packed"))),
            "table.parquet": parquet(crawl("table")),
            "web.warc": b"".join(warc(record["url"], record["body"].encode()) for record in crawl("web")),
        }
    )
    with monkeypatch.context() as patch:
        patch.setattr(ingest, "SPLIT_FROM_BYTES", 1 << 40)
        whole = fetchaudit.scan(folder)
    monkeypatch.setattr(ingest, "PARALLEL_FROM_BYTES", 1)
    monkeypatch.setattr(placement, "BUCKET_ROWS", 100)
    assert len(verdicts(whole)) == 1242
    assert_same_tables(fetchaudit.scan(folder), whole)


def test_the_fetches_of_one_line_keep_their_order_in_many_buckets(write, monkeypatch):
    messages = [{"role": "user", "content": "Read these."}]
    for n in range(40):
        function = {"name": "fetch", "arguments": json.dumps({"url": f"https://a.example/{n}"})}
        messages.append({"role": "assistant", "tool_calls": [{"id": f"c{n}", "function": function}]})
        messages.append(
            {"role": "tool", "tool_call_id": f"c{n}", "content": pages.article(n) if n > 9 else pages.challenge()}
        )
    folder = write([{"messages": messages}])
    whole = fetchaudit.scan(folder)
    monkeypatch.setattr(placement, "BUCKET_ROWS", 100)
    split = fetchaudit.scan(folder)
    assert split.incidents.collect().select("fetches", "open").rows() == [(10, False)]
    assert_same_tables(split, whole)


@pytest.mark.parametrize("bucket_rows", [75_000, 2])
def test_runs_that_only_share_a_file_name_do_not_clear_each_other(write, monkeypatch, bucket_rows):
    monkeypatch.setattr(placement, "BUCKET_ROWS", bucket_rows)
    bodies = [pages.challenge(), *(pages.article(1) for _ in range(8)), pages.STUB]
    folder = write(
        {
            f"task-{n}/trace.jsonl": [chat(f"Question {n}?", body, timestamp=f"2026-03-1{n}T10:00:00Z")]
            for n, body in enumerate(bodies)
        }
    )
    audit = fetchaudit.scan(folder)
    assert audit.runs.sort("source").collect()["answer_state"].to_list() == ["poisoned", *["clean"] * 8, "poisoned"]
    assert column(audit.steps, "verdict").count("DRIFTED") == 1


def test_a_plain_rescan_after_one_that_kept_secrets_stores_none(write, tmp_path):
    logs = write([fetch("", "https://ann:hunter2-secret@a.example/")])
    assert "hunter2" in fetchaudit.scan(logs, out="out", keep_secrets=True).verdicts.collect()["url"][0]
    assert "hunter2" not in fetchaudit.scan(logs, out="out").verdicts.collect()["url"][0]
    stored = [pl.read_parquet(path) for path in (tmp_path / "out").rglob("*.parquet")]
    assert not any("hunter2" in table.select(pl.col(pl.String)).write_csv() for table in stored)
